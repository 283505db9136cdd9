//! Keeps transactions, lists, searches and totals up with the ledger.
//!
//! Their keys are scattered, so writing them with each publish would dirty a page apiece. Instead every
//! commit appends one journal row, and a round here takes in many of them, merged and sorted.

mod deliveries;
mod health;
mod rollups;
mod round;
mod set_aside;
pub mod signals;
#[cfg(test)]
mod tests;
mod totals;
mod transaction_writes;
mod transactions;
pub mod waiter;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use infi_domain::Millis;
use tokio::time::{Instant, sleep, timeout};

pub use self::deliveries::{Route, group, group_of};
pub use self::rollups::{Rollups, start_of};
pub use self::round::JOURNAL_BYTES_PER_ROUND;
use self::signals::IndexSignals;
pub use self::totals::{GroupTotals, Sums};
pub use self::transaction_writes::{TransactionWrites, search_key, search_range};
use crate::base::clock::Clock;
use crate::base::error::Error;
use crate::base::settings::Timing;
use crate::directory::Directory;
use crate::store::Store;

pub struct Indexer {
    store: Arc<Store>,
    directory: Arc<Directory>,
    signals: Arc<IndexSignals>,
    clock: Clock,
    timing: Timing,
    incident_delay: Millis,
}

impl Indexer {
    pub(crate) fn new(
        store: Arc<Store>,
        directory: Arc<Directory>,
        signals: Arc<IndexSignals>,
        clock: Clock,
        timing: Timing,
        incident_delay: Millis,
    ) -> Self {
        Self { store, directory, signals, clock, timing, incident_delay }
    }

    pub(crate) async fn run(self: Arc<Self>) {
        let interval = self.timing.poll;
        loop {
            self.signals.journalled.store(0, Ordering::Relaxed);
            self.signals.working.store(true, Ordering::Relaxed);
            let (began, round) = (Instant::now(), self.index_round().await);
            self.signals.working.store(false, Ordering::Relaxed);
            self.signals.rounds.send_replace(());
            match round {
                Ok(bytes) if bytes >= JOURNAL_BYTES_PER_ROUND => continue,
                // When it is stale, another node took in the same rows.
                Ok(_) | Err(Error::Stale) => *self.signals.caught_up_at.lock() = Some(began),
                Err(error) => {
                    tracing::warn!(%error, "indexing will be tried again");
                    sleep(interval).await;
                }
            }
            timeout(interval, self.signals.wanted.notified()).await.ok();
        }
    }
}
