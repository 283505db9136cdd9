//! Lets a reader wait for the index.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::signals::IndexSignals;
use crate::base::error::{Error, Result};
use crate::store::Store;

/// Under heavy traffic a reader waits this long for the index, then reads it as it stands.
const INDEX_WAIT_TIMEOUT_WHEN_BUSY: Duration = Duration::from_millis(15);
/// Traffic is heavy when this many commits arrive while a reader waits.
const BUSY_COMMITS: i64 = 4;
const INDEX_WAIT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct IndexWaiter {
    store: Arc<Store>,
    signals: Arc<IndexSignals>,
}

impl IndexWaiter {
    pub(crate) fn new(store: Arc<Store>, signals: Arc<IndexSignals>) -> Self {
        Self { store, signals }
    }

    /// Waits until the index holds what was committed before the call, so that readers see their own writes.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        if self.signals.is_crowded() && self.signals.is_recent() {
            self.signals.wanted.notify_one();
            return Ok(());
        }
        self.wait_for_index(INDEX_WAIT_TIMEOUT_WHEN_BUSY).await
    }

    /// For answers that must be exact even under heavy traffic.
    pub(crate) async fn catch_up_fully(&self) -> Result<()> {
        self.wait_for_index(INDEX_WAIT_TIMEOUT).await
    }

    async fn wait_for_index(&self, timeout_when_busy: Duration) -> Result<()> {
        let (started, mut rounds) = (Instant::now(), self.signals.rounds.subscribe());
        let Some((_, goal)) = self.store.unindexed().await? else { return Ok(()) };
        loop {
            self.signals.wanted.notify_one();
            timeout(INDEX_WAIT_TIMEOUT_WHEN_BUSY, rounds.changed()).await.ok();
            let Some((first, last)) = self.store.unindexed().await? else { return Ok(()) };
            if first > goal {
                return Ok(());
            } else if started.elapsed() >= INDEX_WAIT_TIMEOUT {
                return Err(Error::TimedOut);
            } else if last - goal >= BUSY_COMMITS && started.elapsed() >= timeout_when_busy && self.signals.is_recent()
            {
                return Ok(());
            }
        }
    }
}
