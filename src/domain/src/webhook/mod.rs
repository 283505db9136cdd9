//! What a webhook is set up with.

#[cfg(feature = "server")]
pub mod address;
pub mod category;
#[cfg(feature = "server")]
pub mod headers;
#[cfg(feature = "server")]
pub mod signature;
#[cfg(feature = "server")]
pub mod url;
