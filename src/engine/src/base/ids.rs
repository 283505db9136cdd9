//! Draws time-ordered keys for new rows.

use infi_domain::Millis;
use infi_domain::id::KeySequence;
use parking_lot::Mutex;

use super::clock::Clock;

pub struct Ids {
    clock: Clock,
    sequence: Mutex<KeySequence>,
}

impl Ids {
    pub fn new(clock: Clock) -> Self {
        Self { clock, sequence: Mutex::default() }
    }

    pub fn next(&self) -> i64 {
        self.next_at(self.clock.now())
    }

    pub fn next_at(&self, at: Millis) -> i64 {
        self.sequence.lock().next(at, rand::random)
    }
}
