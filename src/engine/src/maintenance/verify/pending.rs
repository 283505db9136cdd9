//! What the ledger holds and the index is not expected to: changes still in the journal, or set aside.

use std::collections::{HashMap, HashSet};

use infi_domain::delivery::outcome::Outcome;
use rustc_hash::FxHashSet;

use crate::base::error::Result;
use crate::base::ids::{MerchantKey, TargetId};
use crate::formats::journal::{self, Change};
use crate::index::{Rollups, Route, group};
use crate::store::Snapshot;
use crate::store::index::DeliveryGroup;

#[derive(Default)]
pub struct Pending {
    pub unindexed_events: u64,
    pub events: FxHashSet<i64>,
    /// By merchant and transactionId.
    pub notices: HashSet<(MerchantKey, String)>,
    pub deliveries: FxHashSet<i64>,
    pub targets: FxHashSet<TargetId>,
    /// These two start below zero by what is pending. With the whole ledger added, they are what the index should hold.
    pub group_counts: HashMap<DeliveryGroup, i64>,
    pub rollups: Rollups,
}

impl Pending {
    pub async fn read(snapshot: &mut Snapshot) -> Result<Self> {
        let mut pending = Self::default();
        let mut rows = snapshot.journal_after(-1).await?;
        while let Some(last) = rows.last().map(|row| row.id) {
            for change in rows.iter().flat_map(|row| journal::read(row.format, &row.changes)).flatten() {
                pending.note(change);
            }
            rows = snapshot.journal_after(last).await?;
        }
        pending.unindexed_events = pending.events.len() as u64;

        // `reindex` replays a transaction's own changes, and works the rest out from the ledger.
        let mut rows = snapshot.set_aside_after(-1).await?;
        while let Some(last) = rows.last().map(|row| row.id) {
            for row in rows.iter().filter(|row| row.transaction_id.is_some()) {
                journal::read(row.format, &row.changes).flatten().for_each(|change| pending.note(change));
            }
            rows = snapshot.set_aside_after(last).await?;
        }
        Ok(pending)
    }

    fn note(&mut self, change: Change<'_>) {
        match change {
            Change::Published { statement, .. } => {
                self.events.insert(statement.event());
            }
            Change::Notified { merchant, transaction_id } => {
                self.notices.insert((merchant, transaction_id.to_owned()));
            }
            Change::NoticeExpired { .. } => {}
            Change::Moved { delivery, merchant, webhook, event, from, to } => {
                self.deliveries.insert(delivery);
                self.rollups.moved(merchant, delivery, to, from);
                for (listed_state, change) in [(to, -1), (from, 1)] {
                    if let Some(listed_state) = listed_state {
                        *self
                            .group_counts
                            .entry(group(Route { merchant, webhook, event }, listed_state))
                            .or_default() += change;
                    }
                }
            }
            Change::Attempted { merchant, target, at, duration, outcome, .. } => {
                self.targets.insert(target);
                if let Some(outcome) = Outcome::from_code(outcome) {
                    self.rollups.attempted(merchant, at, duration, outcome, -1);
                }
            }
        }
    }
}
