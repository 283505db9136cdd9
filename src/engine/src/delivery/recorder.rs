//! Changes to deliveries that already exist.

use std::sync::Arc;
use std::time::Duration;

use infi_domain::Millis;
use infi_domain::delivery::{Progress, State};
use infi_domain::id::DeliveryId;
use infi_domain::problem::Problem;
use infi_domain::webhook::category::PAID;
use rustc_hash::FxHashMap;
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::lanes::{Lanes, Queued, Traffic};
use crate::base::error::{Error, Result};
use crate::base::ids::TargetId;
use crate::base::model::{Attempt, Delivery};
use crate::formats::journal::{Change, Journal};
use crate::store::{Destination, Store, Writes};
use crate::writer::{BatchWriter, Committer, Queue, TRIES};

/// No merchant waits on an attempt's record, so records gather for this long.
const LINGER: Duration = Duration::from_millis(20);
/// On SQLite, a publish may have to wait for this many.
const UPDATES_PER_COMMIT: usize = 1024;
const ORPHANS_PER_BATCH: usize = 500;

pub enum DeliveryUpdate {
    Attempted(Attempt),
    UrlRemoved,
    /// Nothing was sent under this lease.
    Released(i64),
}

pub struct QueuedUpdate {
    /// As last seen. The commit fails as stale if the row has changed since.
    delivery: Delivery,
    update: DeliveryUpdate,
    reply: Option<oneshot::Sender<()>>,
    in_doubt: bool,
}

impl QueuedUpdate {
    pub fn new(delivery: Delivery, update: DeliveryUpdate, reply: Option<oneshot::Sender<()>>) -> Self {
        Self { delivery, update, reply, in_doubt: false }
    }

    fn acknowledge(self) {
        if let Some(reply) = self.reply {
            reply.send(()).ok();
        }
    }
}

impl BatchWriter for Recorder {
    type Work = QueuedUpdate;
    const DESTINATION: Destination = Destination::Ledger;

    async fn commit(&self, batch: &mut Vec<QueuedUpdate>) -> Result<()> {
        if batch.iter().any(|one| one.in_doubt) {
            self.reread(batch).await?;
        }
        for _ in 0..TRIES {
            let Plan { writes, journal, queued } = Plan::new(batch, &self.retry_schedule)?;
            if self.committer.commit_unless_stale(Self::DESTINATION, writes, journal).await? {
                for Queued { merchant, target, due_at } in queued {
                    self.lanes.expect(merchant, target, due_at, Traffic::Backlog);
                }
                batch.drain(..).for_each(QueuedUpdate::acknowledge);
                return Ok(());
            }
            self.reread(batch).await?;
        }
        Err(Error::Stale)
    }

    /// They are kept until the database is back. A commit that failed may have been applied all the same,
    /// if only its answer was lost.
    fn after_outage(&self, batch: Vec<QueuedUpdate>) {
        self.queue.put_back(batch.into_iter().map(|one| QueuedUpdate { in_doubt: true, reply: None, ..one }));
    }
}

#[derive(Default)]
struct Plan {
    writes: Writes,
    journal: Journal,
    queued: Vec<Queued>,
}

impl Plan {
    fn new(updates: &[QueuedUpdate], schedule: &[Millis]) -> Result<Self> {
        let mut plan = Self::default();
        // Several updates may meet one delivery. They apply in turn, to the newest copy among them.
        let mut changed: FxHashMap<DeliveryId, (&Delivery, Progress)> = FxHashMap::default();
        for QueuedUpdate { delivery, .. } in updates {
            let newest = changed.entry(delivery.id).or_insert((delivery, delivery.progress));
            if newest.0.version < delivery.version {
                *newest = (delivery, delivery.progress);
            }
        }
        for QueuedUpdate { delivery, update, .. } in updates {
            let Some((_, progress)) = changed.get_mut(&delivery.id) else { continue };
            *progress = match update {
                DeliveryUpdate::UrlRemoved => progress.without_url(),
                DeliveryUpdate::Released(lease) => progress.released(*lease, delivery.id.created_at()),
                DeliveryUpdate::Attempted(attempt) => {
                    let after = progress.after(attempt.finished, schedule);
                    plan.writes.add_attempt(delivery, after.attempts, after.counted > progress.counted, attempt);
                    plan.journal.note(&Change::Attempted {
                        merchant: delivery.event.merchant,
                        target: delivery.target,
                        delivery: delivery.id.0,
                        at: attempt.finished.started_at,
                        duration: attempt.duration,
                        outcome: attempt.finished.outcome.code(),
                    })?;
                    after
                }
            };
        }
        let mut changed: Vec<_> = changed.into_values().collect();
        changed.sort_unstable_by_key(|(before, _)| before.id);
        for (before, after) in changed {
            let event = &*before.event;
            plan.writes.change_delivery(before, after);
            plan.journal.moved(before, Some(before.progress), Some(after))?;
            plan.queued.extend(after.due_at.map(|due_at| Queued {
                merchant: event.merchant,
                target: before.target,
                due_at,
            }));
            if after.state == State::Success && before.progress.state != State::Success && event.name == PAID {
                plan.journal
                    .note(&Change::Notified { merchant: event.merchant, transaction_id: &event.transaction_id })?;
            }
        }
        Ok(plan)
    }
}

pub struct Recorder {
    store: Arc<Store>,
    committer: Arc<Committer>,
    lanes: Arc<Lanes>,
    retry_schedule: Vec<Millis>,
    queue: Queue<QueuedUpdate>,
}

impl Recorder {
    pub(crate) fn new(
        store: Arc<Store>,
        committer: Arc<Committer>,
        lanes: Arc<Lanes>,
        retry_schedule: Vec<Millis>,
    ) -> Self {
        Self { store, committer, lanes, retry_schedule, queue: Default::default() }
    }

    /// The update is kept, and tried again, until it is stored.
    pub fn record_later(&self, delivery: Delivery, update: DeliveryUpdate) {
        self.queue.push([QueuedUpdate::new(delivery, update, None)]);
    }

    /// Like `record_later`, but waits for the first try.
    pub async fn record(&self, updates: Vec<(Delivery, DeliveryUpdate)>) -> Result<()> {
        let mut answers = Vec::new();
        self.queue.push(updates.into_iter().map(|(delivery, update)| {
            let (reply, answer) = oneshot::channel();
            answers.push(answer);
            QueuedUpdate::new(delivery, update, Some(reply))
        }));
        for answer in answers {
            answer.await.map_err(|_| Problem::unavailable())?;
        }
        Ok(())
    }

    /// Ends about `most` pending deliveries to a URL that no webhook has.
    pub(crate) async fn end_orphans(&self, target: TargetId, most: usize) -> Result<()> {
        for _ in 0..most.div_ceil(ORPHANS_PER_BATCH) {
            let orphans = self.store.deliveries(&self.store.orphans(target, ORPHANS_PER_BATCH as i64).await?).await?;
            if orphans.is_empty() {
                break;
            }
            self.record(orphans.into_iter().map(|orphan| (orphan, DeliveryUpdate::UrlRemoved)).collect()).await?;
        }
        Ok(())
    }

    pub(crate) async fn run(self: Arc<Self>) {
        while let Some(waiting) = self.queue.filled().await {
            if waiting < UPDATES_PER_COMMIT {
                sleep(LINGER).await;
            }
            self.committer.write(&*self, self.queue.take(UPDATES_PER_COMMIT)).await;
        }
    }

    /// `run` ends once it has stored what it holds.
    pub fn close(&self) {
        self.queue.close();
    }

    /// Brings each update's copy up to date, and drops those already stored or whose delivery was purged.
    async fn reread(&self, updates: &mut Vec<QueuedUpdate>) -> Result<()> {
        let ids: Vec<DeliveryId> = updates.iter().map(|one| one.delivery.id).collect();
        let stored: FxHashMap<_, _> = self.store.deliveries(&ids).await?.into_iter().map(|row| (row.id, row)).collect();
        let mut wanted = Vec::with_capacity(updates.len());
        for one in updates.iter() {
            wanted.push(match (stored.get(&one.delivery.id), &one.update) {
                (Some(row), DeliveryUpdate::Attempted(attempt)) if one.in_doubt && row.progress.attempts > 0 => {
                    let ours = (attempt.finished.started_at, attempt.duration);
                    !self.store.attempts(row.id).await?.iter().any(|row| (row.started_at, row.duration) == ours)
                }
                (row, _) => row.is_some(),
            });
        }
        let mut wanted = wanted.into_iter();
        updates.extract_if(.., |_| wanted.next() == Some(false)).for_each(QueuedUpdate::acknowledge);
        for one in updates {
            one.delivery = stored[&one.delivery.id].clone();
        }
        Ok(())
    }
}
