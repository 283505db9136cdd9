//! What every rule is written with: ids, text, JSON and refusals.

pub mod format;
pub mod id;
pub mod json;
#[cfg(feature = "server")]
pub mod members;
pub mod problem;
#[cfg(feature = "server")]
pub mod text;
