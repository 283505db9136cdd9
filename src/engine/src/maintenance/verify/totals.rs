//! Balances, and the totals of the groups that transactions are listed by.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Kind, Pass};
use crate::base::error::Result;
use crate::base::ids::{GroupId, MerchantKey};
use crate::index::{GroupTotals, Sums};
use crate::store::maintenance::snapshot::CHUNK;

impl Pass<'_> {
    pub(super) async fn check_totals(&mut self, GroupTotals(mut right): GroupTotals) -> Result<()> {
        let mut stored = FxHashMap::default();
        let mut balances = BTreeMap::<MerchantKey, [i128; 2]>::new();
        for one in self.snapshot.transaction_groups().await? {
            balances.entry(one.group.merchant_id).or_default()[0] += i128::from(one.totals.balance_cents);
            right.entry(one.id).or_insert_with(|| (one.group.clone(), Sums::default()));
            stored.insert(one.id, (one.group, Sums::from(one.totals)));
        }

        let mut corrections = Vec::new();
        for (id, (group, sums)) in right {
            balances.entry(group.merchant_id).or_default()[1] += sums.balance;
            let (stored_group, stored_sums) = stored.remove(&id).unwrap_or_else(|| (group.clone(), Sums::default()));
            if stored_group != group || stored_sums != sums {
                let difference = format_args!("status {:?} is summed as {stored_sums}, and has {sums}", group.status);
                self.found(Kind::TransactionList, group.merchant_id, difference);
                corrections.push((id, group, sums.plus(stored_sums, -1)));
            }
        }
        for (merchant, [stored, right]) in balances.into_iter().filter(|(_, [stored, right])| stored != right) {
            let difference = format_args!("its transactions are summed as {stored} cents, and add up to {right}");
            self.found(Kind::Balance, merchant, difference);
        }

        let store = &self.verifier.store;
        for corrections in corrections.chunks(CHUNK) {
            self.repair_between_rounds(async |progress, writes| {
                let ids: Vec<GroupId> = corrections.iter().map(|(id, ..)| *id).collect();
                let current = store.transaction_groups_among(&ids).await?;
                let current: FxHashMap<GroupId, Sums> = current.iter().map(|one| (one.id, one.totals.into())).collect();
                for (position, (id, group, change)) in corrections.iter().enumerate() {
                    let sums = current.get(id).copied().unwrap_or_default().plus(*change, 1);
                    sums.replace_stored(*id, group, progress.key(position), writes);
                }
                Ok(())
            })
            .await?;
        }
        Ok(())
    }
}
