//! The rules of infi-webhooks. Nothing here does I/O, and time is always an argument.

pub mod access;
mod base;
pub mod delivery;
#[cfg(feature = "server")]
pub mod explain;
#[cfg(feature = "server")]
pub mod money;
pub mod view;
pub mod webhook;
pub mod wire;

#[cfg(feature = "server")]
use self::base::members;
#[cfg(feature = "server")]
pub use self::base::text;
pub use self::base::{format, id, json, problem};

/// An instant in epoch milliseconds, or a span in milliseconds.
pub type Millis = i64;

/// Stands in for whatever may not be shown.
pub const HIDDEN: &str = "***";

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(2027),
        failure_persistence: None,
        ..Default::default()
    }
}
