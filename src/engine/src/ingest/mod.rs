//! Takes in published events.

pub mod event_writer;
pub mod idempotency;
pub mod inbox;
pub mod publisher;
pub mod submission;
