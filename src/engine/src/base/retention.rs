//! Where the history begins.

use infi_domain::Millis;
use infi_domain::id::first_key_at;

use super::clock::Clock;

#[derive(Clone)]
pub struct Retention {
    clock: Clock,
    pub span: Millis,
}

impl Retention {
    pub fn new(clock: Clock, span: Millis) -> Self {
        Self { clock, span }
    }

    /// The lowest key still in the history. Older rows are hidden, purged or not.
    pub fn horizon(&self) -> i64 {
        first_key_at(self.clock.now() - self.span + 1)
    }

    /// Whether an event or a delivery is still in the history.
    pub fn keeps(&self, id: impl Into<i64>) -> bool {
        id.into() >= self.horizon()
    }
}
