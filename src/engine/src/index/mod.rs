//! Keeps transactions, lists, searches and totals up with the ledger.
//!
//! Their keys are scattered, so writing them with each publish would dirty a page apiece. Instead every
//! commit appends one journal row, and a round here takes in many of them, merged and sorted.

mod deliveries;
mod health;
mod rollups;
mod round;
mod set_aside;
mod totals;
mod transaction_writes;
mod transactions;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

pub use self::deliveries::{group, group_of};
pub use self::rollups::{Rollups, start_of};
pub use self::round::JOURNAL_BYTES_PER_ROUND;
pub use self::totals::{GroupTotals, Sums};
pub use self::transaction_writes::{TransactionWrites, search_key, search_range};
use crate::Engine;
use crate::base::clock::duration;
use crate::base::error::{Error, Result};

/// About 1,700 events. This much starts a round early, so that catching up never takes a reader long.
const JOURNAL_BYTES_WORTH_A_ROUND: usize = 512 << 10;
/// Under heavy traffic a reader waits this long for the index, then reads it as it stands.
const PATIENCE_WHEN_BUSY: Duration = Duration::from_millis(15);
/// Traffic is heavy when this many commits arrive while a reader waits.
const BUSY_COMMITS: i64 = 4;
/// An index that has not caught up for this long is not read as it stands.
const LONGEST_LAG: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Signals {
    wanted: Notify,
    rounds: watch::Sender<()>,
    /// Bytes that this node's writer has added since the last round began.
    journalled: AtomicUsize,
    working: AtomicBool,
    /// When the last round that took in the whole journal began.
    caught_up_at: Mutex<Option<Instant>>,
}

impl Signals {
    pub fn is_working(&self) -> bool {
        self.working.load(Ordering::Relaxed)
    }

    fn is_recent(&self) -> bool {
        self.caught_up_at.lock().is_some_and(|at| at.elapsed() < LONGEST_LAG)
    }

    pub fn journal_grew(&self, bytes: usize) {
        if self.journalled.fetch_add(bytes, Ordering::Relaxed) + bytes >= JOURNAL_BYTES_WORTH_A_ROUND {
            self.journalled.store(0, Ordering::Relaxed);
            self.wanted.notify_one();
        }
    }
}

impl Engine {
    pub(crate) async fn run_indexer(self) {
        let interval = duration(self.settings.poll);
        loop {
            self.indexer.journalled.store(0, Ordering::Relaxed);
            self.indexer.working.store(true, Ordering::Relaxed);
            let (began, round) = (Instant::now(), self.index_round().await);
            self.indexer.working.store(false, Ordering::Relaxed);
            self.indexer.rounds.send_replace(());
            match round {
                Ok(bytes) if bytes >= JOURNAL_BYTES_PER_ROUND => continue,
                // When it is stale, another node took in the same rows.
                Ok(_) | Err(Error::Stale) => *self.indexer.caught_up_at.lock() = Some(began),
                Err(error) => {
                    tracing::warn!(%error, "indexing will be tried again");
                    sleep(interval).await;
                }
            }
            timeout(interval, self.indexer.wanted.notified()).await.ok();
        }
    }

    /// Waits until the index holds what was committed before the call, so that readers see their own writes.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        if self.writer.is_crowded() && self.indexer.is_recent() {
            self.indexer.wanted.notify_one();
            return Ok(());
        }
        self.wait_for_index(PATIENCE_WHEN_BUSY).await
    }

    /// For answers that must be exact even under heavy traffic.
    pub(crate) async fn catch_up_fully(&self) -> Result<()> {
        self.wait_for_index(PATIENCE).await
    }

    async fn wait_for_index(&self, patience_when_busy: Duration) -> Result<()> {
        let (started, mut rounds) = (Instant::now(), self.indexer.rounds.subscribe());
        let Some((_, goal)) = self.store.unindexed().await? else { return Ok(()) };
        loop {
            self.indexer.wanted.notify_one();
            timeout(PATIENCE_WHEN_BUSY, rounds.changed()).await.ok();
            let Some((first, last)) = self.store.unindexed().await? else { return Ok(()) };
            if first > goal {
                return Ok(());
            } else if started.elapsed() >= PATIENCE {
                return Err(Error::TimedOut);
            } else if last - goal >= BUSY_COMMITS && started.elapsed() >= patience_when_busy && self.indexer.is_recent()
            {
                return Ok(());
            }
        }
    }
}
