//! What every part may use.

pub mod clock;
pub mod error;
pub mod metrics;
pub mod model;
pub mod paging;
pub mod progress_reporter;
pub mod settings;
pub mod vault;
