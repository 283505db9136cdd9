//! One commit for many events. Publishers and finished attempts hand their work to a single task, which
//! commits whatever has piled up. A publish that arrives alone waits for nothing.

mod amend;
mod plan;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use infi_domain::problem::Problem;
use infi_domain::view::Receipt;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::{sleep, timeout};

use self::amend::Amending;
pub use self::amend::Amendment;
use self::plan::{Earlier, Plan};
use crate::error::{Error, Result};
use crate::model::Delivery;
use crate::store::Part;
use crate::{Engine, Submission};

/// Bytes of events that may wait for a commit. Past it, publishers get a 503.
const ROOM: usize = 64 << 20;
const OVERHEAD_PER_EVENT: usize = 1024;
/// Nobody waits on an automatic attempt's record, so it rides with the next publish if one comes this soon.
const LINGER: Duration = Duration::from_millis(3);
/// Keeps a burst of records from making one long commit for the publishes beside them.
const AMENDMENTS_PER_COMMIT: usize = 1024;
const FEW: usize = 24;
const TRIES: usize = 16;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(200);

struct Publishing {
    submissions: Vec<Submission>,
    reply: oneshot::Sender<Result<Vec<Receipt>, Problem>>,
    _room: OwnedSemaphorePermit,
}

#[derive(Default)]
struct Batch {
    publishing: Vec<Publishing>,
    amending: Vec<Amending>,
}

impl Batch {
    fn len(&self) -> usize {
        self.publishing.len() + self.amending.len()
    }

    fn one_by_one(self) -> impl Iterator<Item = Self> {
        let publishing = self.publishing.into_iter().map(|one| Self { publishing: vec![one], amending: Vec::new() });
        publishing.chain(self.amending.into_iter().map(|one| Self { publishing: Vec::new(), amending: vec![one] }))
    }
}

pub struct Inbox {
    waiting: Mutex<Batch>,
    room: Arc<Semaphore>,
    /// Signals work that someone waits on.
    urgent: Notify,
    /// Signals any work.
    any: Notify,
    closing: AtomicBool,
    failing: AtomicBool,
}

impl Default for Inbox {
    fn default() -> Self {
        Self {
            waiting: Mutex::default(),
            room: Arc::new(Semaphore::new(ROOM)),
            urgent: Notify::new(),
            any: Notify::new(),
            closing: AtomicBool::new(false),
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
        self.waiting.lock().publishing.push(Publishing { submissions, reply, _room: room });
        self.urgent.notify_one();
        Ok(answer.await.map_err(|_| Problem::unavailable())??)
    }

    /// The amendment is kept, and tried again, until it is stored.
    pub fn amend_later(&self, delivery: Delivery, amendment: Amendment) {
        self.waiting.lock().amending.push(Amending::new(delivery, amendment, None));
        self.any.notify_one();
    }

    /// Like `amend_later`, but waits for the first try.
    pub async fn amend(&self, amendments: Vec<(Delivery, Amendment)>) -> Result<()> {
        let mut answers = Vec::new();
        self.waiting.lock().amending.extend(amendments.into_iter().map(|(delivery, amendment)| {
            let (reply, answer) = oneshot::channel();
            answers.push(answer);
            Amending::new(delivery, amendment, Some(reply))
        }));
        self.urgent.notify_one();
        for answer in answers {
            answer.await.map_err(|_| Problem::unavailable())?;
        }
        Ok(())
    }

    /// The writer stops once it has stored what it holds.
    pub fn close(&self) {
        self.room.close();
        self.closing.store(true, Ordering::SeqCst);
        self.urgent.notify_one();
    }

    pub fn is_failing(&self) -> bool {
        self.failing.load(Ordering::Relaxed)
    }

    async fn next(&self) -> Option<Batch> {
        loop {
            let closing = self.closing.load(Ordering::SeqCst);
            let (publishing, amending) = {
                let waiting = self.waiting.lock();
                (waiting.publishing.len(), waiting.amending.len())
            };
            if publishing + amending == 0 {
                if closing {
                    return None;
                }
                tokio::select! { () = self.urgent.notified() => {}, () = self.any.notified() => {} }
                continue;
            }
            if publishing == 0
                && amending < AMENDMENTS_PER_COMMIT
                && !self.waiting.lock().amending.iter().any(Amending::is_awaited)
            {
                let woken = timeout(LINGER, self.urgent.notified()).await.is_ok();
                if woken && !closing {
                    continue;
                }
            }
            if publishing < FEW {
                // Requests that have already arrived join this commit. With none, it costs no time.
                tokio::task::yield_now().await;
            }
            let mut waiting = self.waiting.lock();
            let taken = waiting.amending.len().min(AMENDMENTS_PER_COMMIT);
            let amending = waiting.amending.drain(..taken).collect();
            return Some(Batch { publishing: std::mem::take(&mut waiting.publishing), amending });
        }
    }
}

impl Engine {
    pub(crate) async fn run_writer(self) {
        while let Some(mut batch) = self.writer.next().await {
            match self.commit(&mut batch).await {
                Ok(()) => self.writer.failing.store(false, Ordering::Relaxed),
                // One bad row must not fail its neighbours.
                Err(Error::BadRow(_) | Error::Corrupt(_) | Error::Stale) if batch.len() > 1 => {
                    for mut alone in batch.one_by_one() {
                        if let Err(error) = self.commit(&mut alone).await {
                            self.fail(alone, error).await;
                        }
                    }
                }
                Err(error) => self.fail(batch, error).await,
            }
        }
    }

    /// Plans from memory, and reads the database only when the commit finds the plan out of date.
    async fn commit(&self, batch: &mut Batch) -> Result<()> {
        let mut earlier = Earlier::default();
        if batch.amending.iter().any(Amending::is_in_doubt) {
            self.reread(&mut batch.amending).await?;
        }
        for _ in 0..TRIES {
            let (plan, writes) = Plan::new(self, batch, &earlier).await?;
            let committed = if writes.is_empty() { Ok(()) } else { self.store.commit(Part::Ledger, writes).await };
            match committed {
                Ok(()) => {
                    plan.carry_out(self, std::mem::take(batch));
                    return Ok(());
                }
                Err(Error::Stale) => {
                    self.refresh_merchants(&plan.into_merchants()).await?;
                    earlier = Earlier::read(self, batch).await?;
                    self.reread(&mut batch.amending).await?;
                }
                Err(error) => return Err(error),
            }
        }
        Err(Error::Stale)
    }

    /// Publishers get a 503 when their reply is dropped. Finished attempts are kept until the database is back.
    async fn fail(&self, batch: Batch, error: Error) {
        tracing::error!(%error, publishes = batch.publishing.len(), records = batch.amending.len(), "commit failed");
        drop(batch.publishing);
        if matches!(error, Error::BadRow(_) | Error::Corrupt(_)) {
            return;
        }
        self.writer.failing.store(true, Ordering::Relaxed);
        self.writer.waiting.lock().amending.splice(..0, batch.amending.into_iter().map(Amending::in_doubt));
        sleep(PAUSE_AFTER_FAILURE).await;
    }

    /// Shows whether writing works again after a failure, when no traffic does.
    pub(crate) async fn probe_writes(&self) -> Result<()> {
        let mut writes = crate::store::Writes::default();
        writes.add_journal(Vec::new());
        self.store.commit(Part::Ledger, writes).await?;
        self.writer.failing.store(false, Ordering::Relaxed);
        Ok(())
    }
}
