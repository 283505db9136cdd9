//! Turns published events into rows, and acts on them once those are stored.

use std::mem::take;
use std::sync::Arc;

use bytes::Bytes;
use infi_domain::Millis;
use infi_domain::delivery::Progress;
use infi_domain::id::EventId;
use infi_domain::problem::Problem;
use infi_domain::view::Receipt;
use rustc_hash::FxHashMap;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::base::error::{Error, Result};
use crate::base::model::{Delivery, IdempotencyKey};
use crate::delivery::lanes::{Slot, Traffic};
use crate::delivery::sender::Parcel;
use crate::directory::Merchant;
use crate::formats::journal::{Change, Journal};
use crate::store::{Part, Writes};
use crate::writer::{Inbox, TRIES, Work};
use crate::{Engine, Submission};

/// The token of a lease taken at creation. Later ones come from the row's version, which starts here.
const FIRST_LEASE: i64 = 1;

pub struct Publishing {
    pub submissions: Vec<Submission>,
    pub reply: oneshot::Sender<Result<Vec<Receipt>, Problem>>,
    pub _room: OwnedSemaphorePermit,
}

impl Work for Publishing {
    const PART: Part = Part::NewEvents;

    async fn commit(engine: &Engine, batch: &mut Vec<Self>) -> Result<()> {
        let mut earlier = Earlier::default();
        for _ in 0..TRIES {
            let mut plan = Plan::new(engine, batch, earlier).await?;
            if engine.commit_unless_stale(Self::PART, take(&mut plan.writes), take(&mut plan.journal)).await? {
                plan.carry_out(engine, take(batch));
                return Ok(());
            }
            engine.refresh_merchants(&plan.into_merchants()).await?;
            earlier = Earlier::read(engine, batch).await?;
        }
        Err(Error::Stale)
    }

    /// Publishers get a 503 when their reply is dropped.
    fn after_outage(_: &Inbox, _: Vec<Self>) {}
}

/// Events already accepted under an idempotency key.
#[derive(Default)]
struct Earlier(FxHashMap<IdempotencyKey, (Bytes, Receipt)>);

impl Earlier {
    async fn read(engine: &Engine, batch: &[Publishing]) -> Result<Self> {
        let keys: Vec<_> = batch.iter().flat_map(|one| &one.submissions).filter_map(|one| one.key).collect();
        let (mut earlier, mut expired) = (Self::default(), Writes::default());
        let taken = engine.store.keys_taken(&keys).await?;
        let kept: Vec<i64> = taken.iter().map(|(_, event)| *event).filter(|event| *event >= engine.horizon()).collect();
        let events: FxHashMap<i64, (Bytes, Receipt)> = (engine.store.keyed_events(&kept).await?.into_iter())
            .map(|event| {
                (event.id, (event.payload.into(), Receipt { event_id: EventId(event.id), deliveries: event.fan_out }))
            })
            .collect();
        for (key, event) in taken {
            match events.get(&event) {
                Some(first) => drop(earlier.0.insert(key, first.clone())),
                None => expired.release_key(key, EventId(event)),
            }
        }
        if !expired.is_empty() {
            engine.store.commit(Publishing::PART, expired).await?;
        }
        Ok(earlier)
    }

    /// Refuses a call that reuses a key for another body, whether stored or within the call itself.
    fn check(&self, submissions: &[Submission]) -> Result<(), Problem> {
        let mut within = FxHashMap::default();
        for (position, submission) in submissions.iter().enumerate() {
            let Some(key) = submission.key else { continue };
            let first = match self.0.get(&key) {
                Some((payload, _)) => payload,
                None if submissions.len() == 1 => continue,
                None => *within.entry(key).or_insert(&submission.payload),
            };
            if *first != submission.payload {
                let problem =
                    Problem::conflict("idempotency_conflict", "Esta Idempotency-Key já foi usada com outro corpo.");
                return Err(if submissions.len() > 1 {
                    problem.within(&format!("events[{position}]"))
                } else {
                    problem
                });
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Plan {
    writes: Writes,
    journal: Journal,
    merchants: FxHashMap<i64, Arc<Merchant>>,
    created: u64,
    answers: Vec<Result<Vec<Receipt>, Problem>>,
    /// First attempts skip the queue: they are written already leased, and handed over in memory.
    first_attempts: Vec<(Parcel, Slot)>,
    /// The merchant, target and due time of what was left in the queue.
    queued: Vec<(i64, i64, Millis)>,
}

impl Plan {
    async fn new(engine: &Engine, batch: &[Publishing], mut earlier: Earlier) -> Result<Self> {
        let mut plan = Self::default();
        for submission in batch.iter().flat_map(|one| &one.submissions) {
            if !plan.merchants.contains_key(&submission.merchant) {
                let merchant = engine.cached_merchant(submission.merchant).await?;
                plan.writes.assume_merchant(merchant.key, merchant.version);
                plan.merchants.insert(merchant.key, merchant);
            }
        }
        let now = engine.now();
        for publishing in batch {
            let answer = match earlier.check(&publishing.submissions) {
                Ok(()) => {
                    let receipts =
                        publishing.submissions.iter().map(|one| plan.publish(engine, one, &mut earlier, now));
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
        engine: &Engine,
        submission: &Submission,
        earlier: &mut Earlier,
        now: Millis,
    ) -> Result<Receipt> {
        if let Some((_, receipt)) = submission.key.and_then(|key| earlier.0.get(&key)) {
            return Ok(*receipt);
        }
        let created_at = submission.stored_as_of.unwrap_or(now);
        let event = Arc::new(submission.head(EventId(engine.new_key(created_at))));
        let merchant = &self.merchants[&submission.merchant];
        let mut receipt = Receipt { event_id: event.id, deliveries: 0 };
        for webhook in
            merchant.webhooks.iter().filter(|webhook| !event.name.is_empty() && webhook.categories.take(&event.name))
        {
            let may_start = !webhook.paused && submission.stored_as_of.is_none();
            let slot = may_start.then(|| engine.lanes.slot_for_new_event(merchant.key, webhook.target, now)).flatten();
            let delivery = Delivery {
                id: event.id.delivery(receipt.deliveries as usize),
                version: FIRST_LEASE,
                event: event.clone(),
                webhook: webhook.id,
                target: webhook.target,
                progress: match slot {
                    Some(_) => Progress::queued(now + engine.settings.lease(), FIRST_LEASE),
                    None => Progress::queued(created_at, 0),
                },
            };
            receipt.deliveries += 1;
            self.writes.add_delivery(&delivery);
            self.journal.moved(&delivery, None, Some(delivery.progress))?;
            match slot {
                Some(slot) => {
                    let parcel = Parcel { delivery, webhook: webhook.clone(), payload: submission.payload.clone() };
                    self.first_attempts.push((parcel, slot));
                }
                None if may_start => self.queued.push((merchant.key, webhook.target, now)),
                None => {}
            }
        }
        if receipt.deliveries == 0 {
            self.journal.unmatched(merchant.key, event.id.0, &event.name, true)?;
        }
        self.created += u64::from(!event.name.is_empty());
        self.writes.add_event(&event, submission.payload.clone(), submission.key, receipt.deliveries);
        self.journal.note(&Change::published(&event, &submission.statement)?)?;
        earlier.0.extend(submission.key.map(|key| (key, (submission.payload.clone(), receipt))));
        Ok(receipt)
    }

    fn carry_out(self, engine: &Engine, batch: Vec<Publishing>) {
        engine.metrics.published.inc_by(self.created);
        for (publishing, answer) in batch.into_iter().zip(self.answers) {
            publishing.reply.send(answer).ok();
        }
        for (parcel, slot) in self.first_attempts {
            engine.start_attempt(parcel, slot);
        }
        for (merchant, target, due_at) in self.queued {
            engine.lanes.expect(merchant, target, due_at, Traffic::NewEvents);
        }
    }

    /// Gives the plan up, which frees its slots, and tells whose webhooks it relied on.
    fn into_merchants(self) -> Vec<i64> {
        self.merchants.into_keys().collect()
    }
}
