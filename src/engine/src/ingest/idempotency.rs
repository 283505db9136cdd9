//! Finds the events that were already accepted under an idempotency key.

use std::sync::Arc;

use bytes::Bytes;
use infi_domain::id::EventId;
use infi_domain::problem::Problem;
use infi_domain::view::Receipt;
use infi_domain::wire::event::Event;
use rustc_hash::FxHashMap;

use super::inbox::Publishing;
use super::submission::Submission;
use crate::base::error::Result;
use crate::base::model::IdempotencyKey;
use crate::base::retention::Retention;
use crate::store::ledger::TakenKey;
use crate::store::{Destination, Store, Writes};

/// Events already accepted under an idempotency key.
#[derive(Default)]
pub struct AcceptedEvents(pub FxHashMap<IdempotencyKey, (Bytes, Receipt)>);

impl AcceptedEvents {
    /// Refuses a call that reuses a key for another body, whether stored or within the call itself.
    pub fn check(&self, submissions: &[Submission]) -> Result<(), Problem> {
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

pub struct IdempotencyKeys {
    store: Arc<Store>,
    retention: Retention,
}

impl IdempotencyKeys {
    pub(crate) fn new(store: Arc<Store>, retention: Retention) -> Self {
        Self { store, retention }
    }

    pub async fn earlier(&self, batch: &[Publishing]) -> Result<AcceptedEvents> {
        let keys: Vec<_> = batch.iter().flat_map(|one| &one.submissions).filter_map(|one| one.key).collect();
        let (mut earlier, mut expired) = (AcceptedEvents::default(), Writes::default());
        let taken = self.store.keys_taken(&keys).await?;
        let kept: Vec<EventId> =
            taken.iter().map(|taken| taken.event).filter(|event| self.retention.keeps(*event)).collect();
        let events: FxHashMap<EventId, (Bytes, Receipt)> = (self.store.keyed_events(&kept).await?.into_iter())
            .map(|event| (event.id, (event.payload.into(), Receipt { event_id: event.id, deliveries: event.fan_out })))
            .collect();
        for TakenKey { key, event } in taken {
            match events.get(&event) {
                Some(first) => drop(earlier.0.insert(key, first.clone())),
                None => expired.release_key(key, event),
            }
        }
        if !expired.is_empty() {
            self.store.commit(Destination::NewEvents, expired).await?;
        }
        Ok(earlier)
    }

    /// The event, if this very body is stored under the key. A repeat gets its first answer even if it would be
    /// refused today.
    pub(crate) async fn repeat_under(&self, key: IdempotencyKey, body: &[u8]) -> Result<Option<Event>> {
        let Ok(event) = Event::parse_repeat(body) else { return Ok(None) };
        let mut taken = self.store.keys_taken(&[key]).await?;
        taken.retain(|taken| taken.key == key && self.retention.keeps(taken.event));
        let stored = self.store.payloads(&taken.iter().map(|taken| taken.event).collect::<Vec<_>>()).await?;
        Ok(stored.values().any(|payload| *payload == event.payload.as_bytes()).then_some(event))
    }
}
