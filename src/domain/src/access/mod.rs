//! Who may do and see what, and how often.

#[cfg(feature = "server")]
pub mod mask;
#[cfg(feature = "server")]
pub mod quota;
pub mod role;
