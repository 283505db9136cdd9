use std::sync::Arc;

type Listener = dyn Fn(&'static str, u64, u64) + Send + Sync;

/// Hears how far a long job has got.
#[derive(Clone)]
pub struct ProgressReporter(Arc<Listener>);

impl ProgressReporter {
    /// `listener` gets the step, how much of it is done, and out of how much. A step of unknown size has 0.
    pub fn new(listener: impl Fn(&'static str, u64, u64) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    pub(crate) fn report(&self, step: &'static str, done: u64, total: u64) {
        (self.0)(step, done, total);
    }
}
