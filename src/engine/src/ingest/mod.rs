//! Takes in published events.

pub mod event_writer;
pub mod publisher;
