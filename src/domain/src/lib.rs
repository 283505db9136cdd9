//! The rules of infi-webhooks. Nothing here does I/O, and time is always an argument.

pub mod category;
pub mod curl;
pub mod delivery;
pub mod format;
pub mod id;
pub mod json;
pub mod outcome;
pub mod problem;
pub mod role;
pub mod view;

#[cfg(feature = "server")]
pub mod address;
#[cfg(feature = "server")]
pub mod diagnosis;
#[cfg(feature = "server")]
pub mod event;
#[cfg(feature = "server")]
pub mod headers;
#[cfg(feature = "server")]
pub mod health;
#[cfg(feature = "server")]
pub mod latency;
#[cfg(feature = "server")]
pub mod mask;
#[cfg(feature = "server")]
mod members;
#[cfg(feature = "server")]
pub mod party;
#[cfg(feature = "server")]
pub mod quota;
#[cfg(feature = "server")]
pub mod request;
#[cfg(feature = "server")]
mod reserialise;
#[cfg(feature = "server")]
pub mod signature;
#[cfg(feature = "server")]
pub mod slips;
#[cfg(feature = "server")]
pub mod text;
#[cfg(feature = "server")]
pub mod transaction;
#[cfg(feature = "server")]
pub mod webhook_url;
#[cfg(feature = "server")]
pub mod window;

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
