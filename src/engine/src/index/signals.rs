//! What writers, readers and the indexer tell each other.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

/// About 1,700 events. This much starts a round early, so that catching up never takes a reader long.
const JOURNAL_BYTES_WORTH_A_ROUND: usize = 512 << 10;
/// An index that has not caught up for this long is not read as it stands.
const LONGEST_LAG: Duration = Duration::from_secs(2);
/// With this many publishes waiting for a commit, the index can't be up to date.
const MANY_WAITING_PUBLISHES: usize = 8;

#[derive(Default)]
pub struct IndexSignals {
    pub(super) wanted: Notify,
    pub(super) rounds: watch::Sender<()>,
    /// Bytes that this node's writer has added since the last round began.
    pub(super) journalled: AtomicUsize,
    waiting_publishes: AtomicUsize,
    pub(super) working: AtomicBool,
    /// When the last round that took in the whole journal began.
    pub(super) caught_up_at: Mutex<Option<Instant>>,
}

impl IndexSignals {
    pub fn is_working(&self) -> bool {
        self.working.load(Ordering::Relaxed)
    }

    pub(super) fn is_recent(&self) -> bool {
        self.caught_up_at.lock().is_some_and(|at| at.elapsed() < LONGEST_LAG)
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.waiting_publishes.load(Ordering::Relaxed) >= MANY_WAITING_PUBLISHES
    }

    /// Counts a publish as waiting until the result is dropped.
    pub fn publish_is_waiting(&self) -> WaitingPublish<'_> {
        self.waiting_publishes.fetch_add(1, Ordering::Relaxed);
        WaitingPublish(self)
    }

    pub fn journal_grew(&self, bytes: usize) {
        if self.journalled.fetch_add(bytes, Ordering::Relaxed) + bytes >= JOURNAL_BYTES_WORTH_A_ROUND {
            self.journalled.store(0, Ordering::Relaxed);
            self.wanted.notify_one();
        }
    }
}

pub struct WaitingPublish<'a>(&'a IndexSignals);

impl Drop for WaitingPublish<'_> {
    fn drop(&mut self) {
        self.0.waiting_publishes.fetch_sub(1, Ordering::Relaxed);
    }
}
