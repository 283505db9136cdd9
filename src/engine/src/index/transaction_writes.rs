//! Writes transactions and their search keys in the order of their keys, and gives each change its `updatedAt`.

use std::ops::Range;

use infi_domain::text;
use rustc_hash::FxHashMap;

use crate::base::ids::MerchantKey;
use crate::base::vault::fingerprint;
use crate::store::Writes;
use crate::store::index::IndexProgress;
use crate::store::transactions::{Existing, SearchKey, TransactionRow};

const MERCHANT_BITS: u32 = 20;
/// Fewer than a page, so that a sweep moves on even if it passes back only `nextUpdatedSince`.
const CHANGES_PER_STAMP: i64 = 10;

/// A search key is 42 bits of the text's hash, then the merchant: one key finds a merchant's matches, and
/// one range finds everyone's. Matches are checked against the text itself.
pub fn search_range(text: &str, merchant: Option<MerchantKey>) -> Range<i64> {
    let (hash, _) = fingerprint(0, text::trimmed(text).as_bytes());
    let first = (hash >> (MERCHANT_BITS + 2)) << MERCHANT_BITS;
    match merchant.map(|merchant| first + merchant.0 % (1 << MERCHANT_BITS)) {
        Some(key) => key..key + 1,
        None => first..first + (1 << MERCHANT_BITS),
    }
}

pub fn search_key(text: &str, merchant: MerchantKey) -> i64 {
    search_range(text, Some(merchant)).start
}

#[derive(Clone)]
struct Saved {
    row: TransactionRow,
    existing: Existing,
    is_changed_now: bool,
}

#[derive(Clone, Default)]
pub struct TransactionWrites {
    rows: Vec<Saved>,
    /// Each is a hash and a transaction's key.
    id_keys: Vec<(i64, i64, Existing)>,
    reference_keys: Vec<(i64, i64, Existing)>,
    other_references: Vec<(i64, String)>,
}

impl TransactionWrites {
    pub fn with_capacity(rows: usize) -> Self {
        Self { rows: Vec::with_capacity(rows), ..Self::default() }
    }

    /// Reconcilers will get it in their next sweep.
    pub fn save_as_changed_now(&mut self, row: TransactionRow, existing: Existing) {
        self.rows.push(Saved { row, existing, is_changed_now: true });
    }

    /// Its `changed_at` stays as given.
    pub fn save_quietly(&mut self, row: TransactionRow, existing: Existing) {
        self.rows.push(Saved { row, existing, is_changed_now: false });
    }

    pub fn make_findable_by_id(&mut self, key: i64, merchant: MerchantKey, transaction_id: &str, existing: Existing) {
        self.id_keys.push((search_key(transaction_id, merchant), key, existing));
    }

    pub fn make_findable_by_reference(&mut self, key: i64, merchant: MerchantKey, reference: &str, existing: Existing) {
        self.reference_keys.push((search_key(reference, merchant), key, existing));
    }

    /// Stores those that `row` has no column for.
    pub fn keep_references(&mut self, row: &TransactionRow, references: impl IntoIterator<Item = String>) {
        let others = references.into_iter().filter(|reference| !row.has_reference(reference));
        self.other_references.extend(others.map(|reference| (row.id, text::trimmed(&reference).to_owned())));
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
            && self.id_keys.is_empty()
            && self.reference_keys.is_empty()
            && self.other_references.is_empty()
    }

    pub fn row_keys(&self) -> Vec<i64> {
        self.rows.iter().map(|saved| saved.row.id).collect()
    }

    pub fn retain_rows(&mut self, keep: impl Fn(i64) -> bool) {
        self.rows.retain(|saved| keep(saved.row.id));
    }

    pub fn write(mut self, progress: &mut IndexProgress, writes: &mut Writes) {
        let first_stamp = progress.stamp;
        let mut changes_by_merchant = FxHashMap::<MerchantKey, i64>::default();
        self.rows.sort_by_cached_key(|saved| saved.row.id);
        writes.expect_new_transactions(self.rows.iter().filter(|saved| saved.existing == Existing::No).count());
        for Saved { mut row, existing, is_changed_now } in self.rows {
            if is_changed_now {
                let earlier = changes_by_merchant.entry(row.merchant_id).or_default();
                row.changed_at = first_stamp + *earlier / CHANGES_PER_STAMP;
                *earlier += 1;
                progress.stamp = progress.stamp.max(row.changed_at);
            }
            writes.save_transaction(row, existing);
        }

        for (group_id, mut keys) in [(0, self.id_keys), (progress.reference_group(), self.reference_keys)] {
            keys.sort_unstable();
            keys.dedup();
            if group_id != 0 {
                progress.reference_keys += keys.len() as i64;
            }
            for (hash, id, existing) in keys {
                writes.add_search_key(SearchKey { group_id, hash, id }, existing);
            }
        }

        self.other_references.sort_unstable();
        self.other_references.dedup();
        for (key, reference) in self.other_references {
            writes.add_other_reference(key, reference);
        }
    }
}
