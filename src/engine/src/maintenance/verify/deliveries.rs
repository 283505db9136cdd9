//! The lists of deliveries against the ledger.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;
use std::ops::RangeInclusive;

use infi_domain::delivery::outcome::Outcome;
use infi_domain::id::{DELIVERIES_PER_EVENT, DeliveryId, time_of};
use rustc_hash::FxHashMap;

use super::health::LastSuccesses;
use super::rollups::RollupCheck;
use super::{Kind, Pass};
use crate::base::error::Result;
use crate::base::ids::{GroupId, MerchantKey};
use crate::formats::journal::{ListedState, UNMATCHED};
use crate::index::{Route, group};
use crate::store::index::DeliveryGroup;
use crate::store::maintenance::snapshot::{ListedDelivery, RoutedEvent};
use crate::store::{Destination, Writes};

/// What the ledger has added up to so far.
struct Tally {
    group_counts: HashMap<DeliveryGroup, i64>,
    rollups: RollupCheck,
    last_successes: LastSuccesses,
}

impl Pass<'_> {
    /// Checks the rollups on the way, as they come from the same rows.
    pub(super) async fn check_deliveries(&mut self) -> Result<LastSuccesses> {
        self.report_progress("sorting the lists of deliveries", 0, 0);
        self.snapshot.sort_listed_deliveries().await?;
        let stored_groups = self.snapshot.delivery_groups().await?;
        let owners: FxHashMap<GroupId, MerchantKey> =
            stored_groups.iter().map(|one| (one.id, one.group.merchant_id)).collect();
        let mut tally = Tally {
            group_counts: take(&mut self.pending.group_counts),
            rollups: self.start_rollup_check().await?,
            last_successes: LastSuccesses::default(),
        };

        let (total, mut done, mut checked_up_to) = (self.snapshot.count("events").await?, 0, -1);
        while checked_up_to < i64::MAX {
            let events = self.snapshot.events_after(checked_up_to).await?;
            // The last range has no end, so that it takes in whatever is listed beyond the last event.
            let end = events.last().map_or(i64::MAX, |event| event.id + DELIVERIES_PER_EVENT - 1);
            self.check_listing(&events, checked_up_to + 1..=end, &owners, &mut tally).await?;
            self.check_rollups(&mut tally.rollups, events.last().map(|event| time_of(event.id))).await?;
            (checked_up_to, done) = (end, done + events.len() as u64);
            self.report_progress("checking the deliveries of events", done, total);
        }

        let mut stored: FxHashMap<GroupId, _> =
            stored_groups.into_iter().map(|one| (one.id, (one.group, one.total))).collect();
        let mut corrections = Vec::new();
        for (group, count) in tally.group_counts {
            let id = group.id()?;
            let (stored_group, stored_count) = stored.remove(&id).unwrap_or_else(|| (group.clone(), 0));
            if stored_group != group || stored_count != count {
                corrections.push((id, group, stored_count, count));
            }
        }
        let emptied = stored.into_iter().filter(|(_, (_, count))| *count != 0);
        corrections.extend(emptied.map(|(id, (group, count))| (id, group, count, 0)));
        let mut repairs = Writes::of_a_command();
        for (id, group, stored_count, count) in corrections {
            let difference = if stored_count == count {
                format!("a group of {} deliveries is labelled as others", group.event)
            } else {
                format!("a group of {} counts {stored_count} deliveries, and has {count}", group.event)
            };
            self.found(Kind::DeliveryList, group.merchant_id, difference);
            repairs.correct_delivery_group(id, &group, count - stored_count);
        }
        self.repair(Destination::Index, repairs).await?;
        Ok(tally.last_successes)
    }

    /// `owners` gives each stored group's merchant.
    async fn check_listing(
        &mut self,
        events: &[RoutedEvent],
        ids: RangeInclusive<i64>,
        owners: &FxHashMap<GroupId, MerchantKey>,
        tally: &mut Tally,
    ) -> Result<()> {
        let by_id: FxHashMap<i64, &RoutedEvent> = events.iter().map(|event| (event.id, event)).collect();
        let event_of = |delivery: i64| by_id.get(&DeliveryId(delivery).event().0).copied();

        let mut members = FxHashMap::<_, Vec<i64>>::default();
        for event in events.iter().filter(|event| event.fan_out == 0 && !event.name.is_empty()) {
            members
                .entry((Route { merchant: event.merchant_id, webhook: 0, event: &event.name }, UNMATCHED))
                .or_default()
                .push(event.id);
        }
        for delivery in self.snapshot.deliveries_within(&ids).await? {
            let Some(event) = event_of(delivery.id) else { continue };
            let listed_state = ListedState { state: delivery.state, last_outcome: delivery.last_outcome };
            members
                .entry((
                    Route { merchant: event.merchant_id, webhook: delivery.webhook_id, event: &event.name },
                    listed_state,
                ))
                .or_default()
                .push(delivery.id);
            tally.rollups.right.moved(event.merchant_id, delivery.id, None, Some(listed_state));
            self.report.deliveries += 1;
        }
        for attempt in self.snapshot.attempts_within(&ids).await? {
            if let Some((event, outcome)) = event_of(attempt.delivery_id).zip(Outcome::from_code(attempt.outcome)) {
                tally.rollups.right.attempted(event.merchant_id, attempt.started_at, attempt.duration, outcome, 1);
                tally.last_successes.note(event.merchant_id, &attempt, outcome);
            }
        }

        // Each with its merchant.
        let mut missing = BTreeMap::new();
        for ((route, listed_state), deliveries) in members {
            let group = group(route, listed_state);
            let group_id = group.id()?;
            missing.extend(deliveries.iter().map(|&id| (ListedDelivery { id, group_id }, group.merchant_id)));
            *tally.group_counts.entry(group).or_default() += deliveries.len() as i64;
        }
        let mut repairs = Writes::of_a_command();
        for listed in self.snapshot.listed_deliveries(&ids).await? {
            if missing.remove(&listed).is_none() && !self.pending.deliveries.contains(&listed.id) {
                let merchant = owners.get(&listed.group_id).copied().unwrap_or(MerchantKey::NONE);
                self.found(
                    Kind::DeliveryList,
                    merchant,
                    format_args!("{} is in the wrong list", DeliveryId(listed.id)),
                );
                repairs.move_delivery(listed.group_id, listed.id, false);
            }
        }
        for (listed, merchant) in missing {
            if !self.pending.deliveries.contains(&listed.id) {
                self.found(
                    Kind::DeliveryList,
                    merchant,
                    format_args!("{} is missing from its list", DeliveryId(listed.id)),
                );
                repairs.restore_delivery(listed.group_id, listed.id);
            }
        }
        self.repair(Destination::Index, repairs).await
    }
}
