//! What comes of an attempt, and what that does to a delivery and its webhook.

#[cfg(feature = "server")]
pub mod health;
#[cfg(feature = "server")]
pub mod latency;
pub mod outcome;
mod progress;
#[cfg(feature = "server")]
pub mod window;

pub use self::progress::{FailureReason, Finished, Progress, State, Status, Trigger};
