//! The search keys and other references that find each transaction.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

use crate::base::error::Result;
use crate::index::{TransactionWrites, search_key};
use crate::store::Snapshot;
use crate::store::transactions::{Existing, SearchKey, TransactionRow};

/// What finds a range of transactions, each entry under its transaction's key.
pub struct Findable {
    id_keys: FxHashSet<(i64, i64)>,
    reference_keys: FxHashSet<(i64, i64)>,
    other_references: BTreeSet<(i64, String)>,
}

impl Findable {
    /// `logged` has the keys that may not be in their table yet, in order of transaction.
    pub async fn read(
        snapshot: &mut Snapshot,
        transactions: RangeInclusive<i64>,
        logged: &[SearchKey],
    ) -> Result<Self> {
        let mut keys = snapshot.search_keys_of(&transactions).await?;
        let from_first = &logged[logged.partition_point(|key| key.id < *transactions.start())..];
        keys.extend(from_first.iter().take_while(|key| key.id <= *transactions.end()));
        let of_kind =
            |is_id: bool| keys.iter().filter(move |key| (key.group_id == 0) == is_id).map(|key| (key.id, key.hash));
        Ok(Self {
            id_keys: of_kind(true).collect(),
            reference_keys: of_kind(false).collect(),
            other_references: snapshot.other_references(&transactions).await?.into_iter().collect(),
        })
    }

    /// Adds what is missing for `row` to be found by its id and by each of `references`. Tells whether nothing was.
    pub fn repair(
        &self,
        row: &TransactionRow,
        mut references: BTreeSet<String>,
        repairs: &mut TransactionWrites,
    ) -> bool {
        let (key, merchant) = (row.id, row.merchant_id);
        let mut is_whole = self.id_keys.contains(&(key, search_key(&row.transaction_id, merchant)));
        if !is_whole {
            repairs.make_findable_by_id(key, merchant, &row.transaction_id, Existing::Maybe);
        }
        let kept = self.other_references.range((key, String::new())..(key + 1, String::new()));
        references.extend(kept.map(|(_, reference)| reference.clone()));
        for reference in references {
            if !self.reference_keys.contains(&(key, search_key(&reference, merchant))) {
                repairs.make_findable_by_reference(key, merchant, &reference, Existing::Maybe);
                is_whole = false;
            }
            if !row.has_reference(&reference) && !self.other_references.contains(&(key, reference.clone())) {
                repairs.keep_references(row, [reference]);
                is_whole = false;
            }
        }
        is_whole
    }
}
