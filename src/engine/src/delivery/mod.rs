//! Sends deliveries, and records what came of each attempt.

pub mod attempts;
pub mod dispatcher;
pub mod lanes;
pub mod recorder;
pub mod sender;
