//! Turns published events into rows, and acts on them once those are stored.

use std::mem::take;
use std::sync::Arc;

use infi_domain::Millis;
use infi_domain::delivery::Progress;
use infi_domain::id::EventId;
use infi_domain::problem::Problem;
use infi_domain::view::Receipt;
use rustc_hash::FxHashMap;

use super::idempotency::{AcceptedEvents, IdempotencyKeys};
use super::inbox::{Inbox, Publishing};
use super::submission::Submission;
use crate::base::clock::Clock;
use crate::base::error::{Error, Result};
use crate::base::ids::{Ids, MerchantKey};
use crate::base::metrics::Metrics;
use crate::base::model::Delivery;
use crate::base::settings::Timing;
use crate::delivery::attempts::AttemptRunner;
use crate::delivery::lanes::{Lanes, Queued, Slot, Traffic};
use crate::delivery::sender::OutgoingDelivery;
use crate::directory::{Directory, Merchant};
use crate::formats::journal::{Change, Journal};
use crate::store::{Destination, Writes};
use crate::writer::{BatchWriter, Committer, TRIES};

const FEW_PUBLISHES: usize = 24;
/// The token of a lease taken at creation. Later ones come from the row's version, which starts here.
const FIRST_LEASE: i64 = 1;

pub struct EventWriter {
    inbox: Arc<Inbox>,
    committer: Arc<Committer>,
    directory: Arc<Directory>,
    idempotency: Arc<IdempotencyKeys>,
    lanes: Arc<Lanes>,
    attempts: Arc<AttemptRunner>,
    metrics: Arc<Metrics>,
    ids: Arc<Ids>,
    clock: Clock,
    timing: Timing,
}

impl EventWriter {
    #[expect(clippy::too_many_arguments, reason = "they name all that it may touch")]
    pub(crate) fn new(
        inbox: Arc<Inbox>,
        committer: Arc<Committer>,
        directory: Arc<Directory>,
        idempotency: Arc<IdempotencyKeys>,
        lanes: Arc<Lanes>,
        attempts: Arc<AttemptRunner>,
        metrics: Arc<Metrics>,
        ids: Arc<Ids>,
        clock: Clock,
        timing: Timing,
    ) -> Self {
        Self { inbox, committer, directory, idempotency, lanes, attempts, metrics, ids, clock, timing }
    }

    pub(crate) async fn run(self: Arc<Self>) {
        while let Some(waiting) = self.inbox.filled().await {
            if waiting < FEW_PUBLISHES {
                // Requests that have already arrived join this commit. With none, it costs no time.
                tokio::task::yield_now().await;
            }
            self.committer.write(&*self, self.inbox.take_all()).await;
        }
    }
}

impl BatchWriter for EventWriter {
    type Work = Publishing;
    const DESTINATION: Destination = Destination::NewEvents;

    async fn commit(&self, batch: &mut Vec<Publishing>) -> Result<()> {
        let mut earlier = AcceptedEvents::default();
        for _ in 0..TRIES {
            let mut plan = Plan::new(self, batch, earlier).await?;
            if self
                .committer
                .commit_unless_stale(Self::DESTINATION, take(&mut plan.writes), take(&mut plan.journal))
                .await?
            {
                plan.carry_out(self, take(batch));
                return Ok(());
            }
            self.directory.refresh(&plan.into_merchants()).await?;
            earlier = self.idempotency.earlier(batch).await?;
        }
        Err(Error::Stale)
    }

    /// Publishers get a 503 when their reply is dropped.
    fn after_outage(&self, _: Vec<Publishing>) {}
}

#[derive(Default)]
struct Plan {
    writes: Writes,
    journal: Journal,
    merchants: FxHashMap<MerchantKey, Arc<Merchant>>,
    created: u64,
    answers: Vec<Result<Vec<Receipt>, Problem>>,
    /// First attempts skip the queue: they are written already leased, and handed over in memory.
    first_attempts: Vec<(OutgoingDelivery, Slot)>,
    queued: Vec<Queued>,
}

impl Plan {
    async fn new(writer: &EventWriter, batch: &[Publishing], mut earlier: AcceptedEvents) -> Result<Self> {
        let mut plan = Self::default();
        for submission in batch.iter().flat_map(|one| &one.submissions) {
            if !plan.merchants.contains_key(&submission.merchant) {
                let merchant = writer.directory.cached(submission.merchant).await?;
                plan.writes.assume_merchant(merchant.key, merchant.version);
                plan.merchants.insert(merchant.key, merchant);
            }
        }
        let now = writer.clock.now();
        for publishing in batch {
            let answer = match earlier.check(&publishing.submissions) {
                Ok(()) => {
                    let receipts =
                        publishing.submissions.iter().map(|one| plan.publish(writer, one, &mut earlier, now));
                    Ok(receipts.collect::<Result<_>>()?)
                }
                Err(problem) => Err(problem),
            };
            plan.answers.push(answer);
        }
        Ok(plan)
    }

    fn publish(
        &mut self,
        writer: &EventWriter,
        submission: &Submission,
        earlier: &mut AcceptedEvents,
        now: Millis,
    ) -> Result<Receipt> {
        if let Some((_, receipt)) = submission.key.and_then(|key| earlier.0.get(&key)) {
            return Ok(*receipt);
        }
        let created_at = submission.stored_as_of.unwrap_or(now);
        let event = Arc::new(submission.head(EventId(writer.ids.next_at(created_at))));
        let merchant = &self.merchants[&submission.merchant];
        let mut receipt = Receipt { event_id: event.id, deliveries: 0 };
        for webhook in
            merchant.webhooks.iter().filter(|webhook| !event.name.is_empty() && webhook.categories.take(&event.name))
        {
            let may_start = !webhook.paused && submission.stored_as_of.is_none();
            let slot = may_start.then(|| writer.lanes.slot_for_new_event(merchant.key, webhook.target, now)).flatten();
            let delivery = Delivery {
                id: event.id.delivery(receipt.deliveries as usize),
                version: FIRST_LEASE,
                event: event.clone(),
                webhook: webhook.id,
                target: webhook.target,
                progress: match slot {
                    Some(_) => Progress::queued(now + writer.timing.lease, FIRST_LEASE),
                    None => Progress::queued(created_at, 0),
                },
            };
            receipt.deliveries += 1;
            self.writes.add_delivery(&delivery);
            self.journal.moved(&delivery, None, Some(delivery.progress))?;
            match slot {
                Some(slot) => {
                    let outgoing =
                        OutgoingDelivery { delivery, webhook: webhook.clone(), payload: submission.payload.clone() };
                    self.first_attempts.push((outgoing, slot));
                }
                None if may_start => {
                    self.queued.push(Queued { merchant: merchant.key, target: webhook.target, due_at: now })
                }
                None => {}
            }
        }
        if receipt.deliveries == 0 {
            self.journal.unmatched(merchant.key, event.id, &event.name, true)?;
        }
        self.created += u64::from(!event.name.is_empty());
        self.writes.add_event(&event, submission.payload.clone(), submission.key, receipt.deliveries);
        self.journal.note(&Change::published(&event, &submission.statement)?)?;
        earlier.0.extend(submission.key.map(|key| (key, (submission.payload.clone(), receipt))));
        Ok(receipt)
    }

    fn carry_out(self, writer: &EventWriter, batch: Vec<Publishing>) {
        writer.metrics.published.inc_by(self.created);
        for (publishing, answer) in batch.into_iter().zip(self.answers) {
            publishing.reply.send(answer).ok();
        }
        for (outgoing, slot) in self.first_attempts {
            writer.attempts.start(outgoing, slot);
        }
        for Queued { merchant, target, due_at } in self.queued {
            writer.lanes.expect(merchant, target, due_at, Traffic::NewEvents);
        }
    }

    /// Gives the plan up, which frees its slots, and tells whose webhooks it relied on.
    fn into_merchants(self) -> Vec<MerchantKey> {
        self.merchants.into_keys().collect()
    }
}
