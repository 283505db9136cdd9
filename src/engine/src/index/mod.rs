//! Keeps lists, searches and totals up with the ledger.
//!
//! Their keys are scattered, so writing them with each publish would dirty a page apiece. Instead every
//! commit appends one journal row, and a round here takes in many of them, merged and sorted.

mod deliveries;
mod health;
mod rollups;
mod transactions;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use infi_domain::outcome::Outcome;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};

pub use self::deliveries::group_of;
pub use self::rollups::start_of;
pub use self::transactions::{Standing, search_range};
use crate::Engine;
use crate::clock::duration;
use crate::error::{Error, Result};
use crate::journal::{self, Change};
use crate::store::Writes;

/// About 1,700 events. This much starts a round early, so that catching up never takes a reader long.
const JOURNAL_BYTES_WORTH_A_ROUND: usize = 512 << 10;
/// Bounds a round's memory.
const JOURNAL_BYTES_PER_ROUND: i64 = 1 << 20;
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

    /// Tells how many bytes of journal it took in.
    async fn index_round(&self) -> Result<i64> {
        if self.store.unindexed().await?.is_none() {
            return Ok(0);
        }
        let mut progress = self.store.index_progress().await?;
        progress.stamp = self.now().max(progress.stamp + 1);
        let rows = self.store.journal(progress, JOURNAL_BYTES_PER_ROUND).await?;
        let taken: Vec<i64> = rows.iter().map(|(id, _)| *id).collect();
        let bytes = rows.iter().map(|(_, changes)| changes.len() as i64).sum();

        let (mut writes, news, attempts) = spawn_blocking(move || digest(&rows)).await??;
        let (hashes, targets) = (news.hashes(), attempts.targets());
        let (known, health) =
            tokio::try_join!(self.store.transactions_hashed(&hashes), self.store.health_of(&targets))?;
        let patience = self.settings.patience_with_failures();
        let fold = move || {
            attempts.write(health, patience, &mut writes);
            news.write(known, &mut progress, &mut writes).map(|()| (writes, progress))
        };
        let (writes, progress) = spawn_blocking(fold).await??;
        self.store.commit_index(writes, progress, &taken).await.map(|()| bytes)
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

fn digest(rows: &[(i64, Vec<u8>)]) -> Result<(Writes, transactions::News, health::Attempts)> {
    let (mut moves, mut news) = (deliveries::Moves::default(), transactions::News::default());
    let (mut rollups, mut attempts) = (rollups::Rollups::default(), health::Attempts::default());
    for change in rows.iter().flat_map(|(_, row)| journal::read(row)) {
        match change? {
            Change::Moved { delivery, merchant, webhook, event, from, to } => {
                rollups.moved(merchant, delivery, from, to);
                moves.note(delivery, (merchant, webhook, event), from, to);
            }
            Change::Published { merchant, transaction_id, is_paid_notice, statement } => {
                news.published(merchant, transaction_id, is_paid_notice, statement.into_owned());
            }
            Change::Notified { merchant, transaction_id } => news.notified(merchant, transaction_id),
            Change::Attempted { merchant, target, delivery, at, duration, outcome } => {
                let outcome = Outcome::from_code(outcome).ok_or(Error::Corrupt("an attempt's outcome"))?;
                rollups.attempted(merchant, at, duration, outcome);
                attempts.note(merchant, target, delivery, at, outcome);
            }
        }
    }
    let mut writes = Writes::default();
    moves.write(&mut writes)?;
    rollups.write(&mut writes);
    Ok((writes, news, attempts))
}
