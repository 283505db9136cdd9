//! An event as it is published, and as it is sent.

pub mod curl;
#[cfg(feature = "server")]
pub mod event;
#[cfg(feature = "server")]
pub mod request;
