//! Why an attempt or a signature check failed.

pub mod diagnosis;
mod reserialise;
pub mod slips;
