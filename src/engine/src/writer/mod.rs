//! One commit for many events. Publishers hand their work to one task and finished attempts to another,
//! and each commits whatever has piled up. A publish that arrives alone waits for nothing.

mod queue;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::sleep;

pub use self::queue::Queue;
use crate::base::error::{Error, Result};
use crate::formats::journal::Journal;
use crate::index::signals::IndexSignals;
use crate::store::{Destination, Store, Writes};

pub const TRIES: usize = 16;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(200);

pub trait BatchWriter {
    type Work;
    const DESTINATION: Destination;

    /// Plans from memory, and reads the database only when the commit finds the plan out of date.
    /// What is stored leaves `batch`.
    async fn commit(&self, batch: &mut Vec<Self::Work>) -> Result<()>;

    fn after_outage(&self, batch: Vec<Self::Work>);
}

pub struct Committer {
    store: Arc<Store>,
    signals: Arc<IndexSignals>,
    failing: AtomicBool,
}

impl Committer {
    pub(crate) fn new(store: Arc<Store>, signals: Arc<IndexSignals>) -> Self {
        Self { store, signals, failing: Default::default() }
    }

    pub fn is_failing(&self) -> bool {
        self.failing.load(Ordering::Relaxed)
    }

    pub async fn write<W: BatchWriter>(&self, writer: &W, mut batch: Vec<W::Work>) {
        match writer.commit(&mut batch).await {
            Ok(()) => self.failing.store(false, Ordering::Relaxed),
            // One bad row must not fail its neighbours.
            Err(Error::BadRow(_) | Error::Corrupt(_) | Error::Stale) if batch.len() > 1 => {
                for mut alone in batch.into_iter().map(|one| vec![one]) {
                    if let Err(error) = writer.commit(&mut alone).await {
                        self.fail(writer, alone, error).await;
                    }
                }
            }
            Err(error) => self.fail(writer, batch, error).await,
        }
    }

    async fn fail<W: BatchWriter>(&self, writer: &W, batch: Vec<W::Work>, error: Error) {
        tracing::error!(%error, of = ?W::DESTINATION, count = batch.len(), "commit failed");
        if !matches!(error, Error::BadRow(_) | Error::Corrupt(_)) {
            self.failing.store(true, Ordering::Relaxed);
            writer.after_outage(batch);
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }

    /// Tells whether `writes` were stored, or else assumed something that no longer holds.
    pub(crate) async fn commit_unless_stale(
        &self,
        destination: Destination,
        mut writes: Writes,
        journal: Journal,
    ) -> Result<bool> {
        let journal_bytes = journal.add_to(&mut writes);
        if !writes.is_empty() {
            match self.store.commit(destination, writes).await {
                Err(Error::Stale) => return Ok(false),
                committed => committed?,
            }
        }
        self.signals.journal_grew(journal_bytes);
        Ok(true)
    }

    /// Shows whether writing works again after a failure, when no traffic does.
    pub(crate) async fn probe_writes(&self) -> Result<()> {
        let mut writes = Writes::default();
        writes.add_journal(Journal::default().into_row());
        self.store.commit(Destination::NewEvents, writes).await?;
        self.failing.store(false, Ordering::Relaxed);
        Ok(())
    }
}
