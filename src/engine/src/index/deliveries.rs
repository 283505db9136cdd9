//! Keeps each delivery in the group of its state.

use rustc_hash::FxHashMap;

use crate::base::error::Result;
use crate::base::ids::{GroupId, MerchantKey};
use crate::base::model::Delivery;
use crate::base::vault::fingerprint;
use crate::formats::journal::{ListedState, listed_state};
use crate::store::Writes;
use crate::store::index::DeliveryGroup;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Route<'a> {
    pub merchant: MerchantKey,
    /// 0 for an event that matched none.
    pub webhook: i64,
    pub event: &'a str,
}

pub fn group(route: Route<'_>, ListedState { state, last_outcome }: ListedState) -> DeliveryGroup {
    DeliveryGroup {
        merchant_id: route.merchant,
        webhook_id: route.webhook,
        event: route.event.to_owned(),
        state,
        last_outcome,
    }
}

pub fn group_of(delivery: &Delivery) -> DeliveryGroup {
    let route = Route { merchant: delivery.event.merchant, webhook: delivery.webhook.0, event: &delivery.event.name };
    group(route, listed_state(delivery.progress))
}

impl DeliveryGroup {
    pub fn id(&self) -> Result<GroupId> {
        let packed =
            postcard::to_stdvec(&(self.merchant_id, self.webhook_id, &self.event, self.state, self.last_outcome))?;
        Ok(GroupId(fingerprint(0, &packed).0))
    }
}

/// Where each delivery was before the round, and where it is after. Most are created and delivered within
/// one round, and so are written once.
#[derive(Default)]
pub struct Moves<'a>(FxHashMap<(i64, Route<'a>), [Option<ListedState>; 2]>);

impl<'a> Moves<'a> {
    pub fn note(&mut self, delivery: i64, route: Route<'a>, from: Option<ListedState>, to: Option<ListedState>) {
        self.0.entry((delivery, route)).or_insert([from, to])[1] = to;
    }

    pub fn write(self, writes: &mut Writes) -> Result<()> {
        let mut groups: FxHashMap<(Route<'_>, ListedState), Vec<(i64, bool)>> = FxHashMap::default();
        for ((delivery, route), [from, to]) in self.0.into_iter().filter(|(_, [from, to])| from != to) {
            for (listed_state, joins) in [(from, false), (to, true)] {
                if let Some(listed_state) = listed_state {
                    groups.entry((route, listed_state)).or_default().push((delivery, joins));
                }
            }
        }
        for ((route, listed_state), mut members) in groups {
            let group = group(route, listed_state);
            let id = group.id()?;
            let change = members.iter().map(|(_, joins)| if *joins { 1 } else { -1 }).sum();
            writes.count_deliveries(id, &group, change);
            members.sort_unstable();
            members.into_iter().for_each(|(delivery, joins)| writes.move_delivery(id, delivery, joins));
        }
        Ok(())
    }
}
