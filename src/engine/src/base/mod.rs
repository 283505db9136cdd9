//! What every part may use.

pub mod clock;
pub mod error;
pub mod ids;
pub mod metrics;
pub mod model;
pub mod paging;
pub mod progress_reporter;
pub mod retention;
pub mod settings;
pub mod tasks;
pub mod vault;
