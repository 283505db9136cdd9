//! Finds the events that a webhook has not got.

use std::ops::Range;
use std::sync::Arc;

use infi_domain::delivery::State;
use infi_domain::id::{DELIVERIES_PER_EVENT, DeliveryId, EventId};

use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::base::model::{Delivery, EventHead};
use crate::base::retention::Retention;
use crate::directory::Webhook;
use crate::store::Store;
use crate::store::index::DeliveryGroup;
use crate::store::listing::KeyRange;

const CANDIDATES: usize = 1000;

pub struct Missing {
    pub event: Arc<EventHead>,
    pub delivery: MissingDelivery,
}

/// The event's delivery to the webhook's URL.
pub enum MissingDelivery {
    Stored(DeliveryId),
    ToCreate(DeliveryId),
}

pub struct MissingEvents {
    store: Arc<Store>,
    retention: Retention,
}

impl MissingEvents {
    pub(crate) fn new(store: Arc<Store>, retention: Retention) -> Self {
        Self { store, retention }
    }

    /// Looks at the oldest candidates in `keys`, and moves its start past them.
    pub async fn next_missing(
        &self,
        merchant: MerchantKey,
        webhook: &Webhook,
        keys: &mut Range<i64>,
    ) -> Result<Vec<Missing>> {
        let is_candidate = |group: &DeliveryGroup| {
            let is_got = group.webhook_id == webhook.id.0 && group.state == State::Success as i64;
            !is_got && webhook.categories.take(&group.event)
        };
        let range = KeyRange { keys: keys.start.max(self.retention.horizon())..keys.end, oldest_first: true };
        let candidates = self.store.deliveries_in(merchant, is_candidate, &range, CANDIDATES).await?;
        let mut events: Vec<EventId> = candidates.into_iter().map(DeliveryId::event).collect();
        events.dedup();
        keys.start = events.last().map_or(keys.end, |last| last.0 + DELIVERIES_PER_EVENT);

        let (events, deliveries) = tokio::try_join!(self.store.events(&events), self.store.deliveries_of(&events))?;
        let mut rest = deliveries.as_slice();
        let missing = events.into_iter().filter_map(|event| {
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|delivery| delivery.event.id <= event.id));
            let is_ours = |delivery: &Delivery| delivery.webhook == webhook.id || delivery.target == webhook.target;
            if own.iter().any(|delivery| is_ours(delivery) && delivery.progress.state == State::Success) {
                return None;
            }
            let delivery = match own.iter().find(|delivery| delivery.target == webhook.target) {
                Some(delivery) => MissingDelivery::Stored(delivery.id),
                None if own.len() < DELIVERIES_PER_EVENT as usize => {
                    MissingDelivery::ToCreate(event.id.delivery(own.len()))
                }
                None => return None,
            };
            Some(Missing { event: Arc::new(event), delivery })
        });
        Ok(missing.collect())
    }
}
