//! One commit for many events. Publishers hand their work to one task and finished attempts to another,
//! and each commits whatever has piled up. A publish that arrives alone waits for nothing.

mod queue;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use infi_domain::problem::Problem;
use infi_domain::view::Receipt;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::sleep;

use self::queue::Queue;
use crate::base::error::{Error, Result};
use crate::base::model::Delivery;
use crate::delivery::recorder::Amending;
use crate::delivery::recorder::Amendment;
use crate::formats::journal::Journal;
use crate::ingest::event_writer::Publishing;
use crate::store::{Part, Writes};
use crate::{Engine, Submission};

/// Bytes of events that may wait for a commit. Past it, publishers get a 503.
const ROOM: usize = 64 << 20;
const OVERHEAD_PER_EVENT: usize = 1024;
const FEW_PUBLISHES: usize = 24;
const CROWD: usize = 8;
/// No merchant waits on an attempt's record, so records gather for this long.
const LINGER: Duration = Duration::from_millis(20);
/// On SQLite, a publish may have to wait for this many.
const AMENDMENTS_PER_COMMIT: usize = 1024;
pub const TRIES: usize = 16;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(200);

pub trait Work: Sized {
    const PART: Part;

    /// Plans from memory, and reads the database only when the commit finds the plan out of date.
    /// What is stored leaves `batch`.
    async fn commit(engine: &Engine, batch: &mut Vec<Self>) -> Result<()>;

    fn after_outage(inbox: &Inbox, batch: Vec<Self>);
}

pub struct Inbox {
    publishing: Queue<Publishing>,
    pub amending: Queue<Amending>,
    room: Arc<Semaphore>,
    failing: AtomicBool,
}

impl Default for Inbox {
    fn default() -> Self {
        Self {
            publishing: Queue::default(),
            amending: Queue::default(),
            room: Arc::new(Semaphore::new(ROOM)),
            failing: AtomicBool::new(false),
        }
    }
}

impl Inbox {
    pub async fn publish(&self, submissions: Vec<Submission>) -> Result<Vec<Receipt>> {
        let bytes: usize = submissions.iter().map(|one| one.payload.len() + OVERHEAD_PER_EVENT).sum();
        let room =
            self.room.clone().try_acquire_many_owned(bytes.min(ROOM) as u32).map_err(|_| Problem::unavailable())?;
        let (reply, answer) = oneshot::channel();
        self.publishing.push([Publishing { submissions, reply, _room: room }]);
        Ok(answer.await.map_err(|_| Problem::unavailable())??)
    }

    /// The amendment is kept, and tried again, until it is stored.
    pub fn amend_later(&self, delivery: Delivery, amendment: Amendment) {
        self.amending.push([Amending::new(delivery, amendment, None)]);
    }

    /// Like `amend_later`, but waits for the first try.
    pub async fn amend(&self, amendments: Vec<(Delivery, Amendment)>) -> Result<()> {
        let mut answers = Vec::new();
        self.amending.push(amendments.into_iter().map(|(delivery, amendment)| {
            let (reply, answer) = oneshot::channel();
            answers.push(answer);
            Amending::new(delivery, amendment, Some(reply))
        }));
        for answer in answers {
            answer.await.map_err(|_| Problem::unavailable())?;
        }
        Ok(())
    }

    /// Each writer stops once it has stored what it holds.
    pub fn refuse_events(&self) {
        self.room.close();
        self.publishing.close();
    }

    pub fn refuse_records(&self) {
        self.amending.close();
    }

    /// Whether so many publishes wait for a commit that the index can't be up to date.
    pub fn is_crowded(&self) -> bool {
        // Each waiting call's permit holds a reference.
        Arc::strong_count(&self.room) > CROWD
    }

    pub fn is_failing(&self) -> bool {
        self.failing.load(Ordering::Relaxed)
    }
}

impl Engine {
    pub(crate) async fn write_events(self) {
        while let Some(waiting) = self.writer.publishing.filled().await {
            if waiting < FEW_PUBLISHES {
                // Requests that have already arrived join this commit. With none, it costs no time.
                tokio::task::yield_now().await;
            }
            self.write(self.writer.publishing.take(usize::MAX)).await;
        }
    }

    pub(crate) async fn write_attempts(self) {
        while let Some(waiting) = self.writer.amending.filled().await {
            if waiting < AMENDMENTS_PER_COMMIT {
                sleep(LINGER).await;
            }
            self.write(self.writer.amending.take(AMENDMENTS_PER_COMMIT)).await;
        }
    }

    async fn write<W: Work>(&self, mut batch: Vec<W>) {
        match W::commit(self, &mut batch).await {
            Ok(()) => self.writer.failing.store(false, Ordering::Relaxed),
            // One bad row must not fail its neighbours.
            Err(Error::BadRow(_) | Error::Corrupt(_) | Error::Stale) if batch.len() > 1 => {
                for mut alone in batch.into_iter().map(|one| vec![one]) {
                    if let Err(error) = W::commit(self, &mut alone).await {
                        self.fail(alone, error).await;
                    }
                }
            }
            Err(error) => self.fail(batch, error).await,
        }
    }

    async fn fail<W: Work>(&self, batch: Vec<W>, error: Error) {
        tracing::error!(%error, of = ?W::PART, count = batch.len(), "commit failed");
        if !matches!(error, Error::BadRow(_) | Error::Corrupt(_)) {
            self.writer.failing.store(true, Ordering::Relaxed);
            W::after_outage(&self.writer, batch);
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }

    /// Tells whether `writes` were stored, or else assumed something that no longer holds.
    pub(crate) async fn commit_unless_stale(&self, part: Part, mut writes: Writes, journal: Journal) -> Result<bool> {
        let journal_bytes = journal.add_to(&mut writes);
        if !writes.is_empty() {
            match self.store.commit(part, writes).await {
                Err(Error::Stale) => return Ok(false),
                committed => committed?,
            }
        }
        self.indexer.journal_grew(journal_bytes);
        Ok(true)
    }

    /// Shows whether writing works again after a failure, when no traffic does.
    pub(crate) async fn probe_writes(&self) -> Result<()> {
        let mut writes = Writes::default();
        writes.add_journal(Journal::default().into_row());
        self.store.commit(Part::NewEvents, writes).await?;
        self.writer.failing.store(false, Ordering::Relaxed);
        Ok(())
    }
}
