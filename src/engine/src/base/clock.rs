use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use infi_domain::Millis;

/// The only source of time. The SQL takes it as a parameter, so time zones play no part.
#[derive(Clone)]
pub enum Clock {
    System,
    /// Stands still until it is set.
    Settable(Arc<AtomicI64>),
}

impl Clock {
    pub fn now(&self) -> Millis {
        match self {
            Self::System => SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, millis),
            Self::Settable(now) => now.load(Ordering::SeqCst),
        }
    }
}

pub fn millis(span: Duration) -> Millis {
    span.as_millis().try_into().unwrap_or(Millis::MAX)
}

pub fn duration(span: Millis) -> Duration {
    Duration::from_millis(span.try_into().unwrap_or(0))
}
