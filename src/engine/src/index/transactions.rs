//! Folds events into transactions, and keeps their search keys and totals.

use std::collections::HashMap;
use std::ops::Range;

use infi_domain::text;
use infi_domain::transaction::{Stage, Statement, Transaction};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::store::Writes;
use crate::store::index::{IndexProgress, Totals, TransactionGroup, TransactionRow};
use crate::vault::fingerprint;

const MERCHANT_BITS: u32 = 20;
/// Fewer than a page, so that a sweep moves on even if it passes back only `nextUpdatedSince`.
const CHANGES_PER_STAMP: i64 = 10;

/// A search key is 42 bits of the text's hash, then the merchant: one key finds a merchant's matches, and
/// one range finds everyone's. Matches are checked against the text itself.
pub fn search_range(text: &str, merchant: Option<i64>) -> Range<i64> {
    let (hash, _) = fingerprint(0, text::trimmed(text).as_bytes());
    let first = (hash >> (MERCHANT_BITS + 2)) << MERCHANT_BITS;
    match merchant.map(|merchant| first + merchant % (1 << MERCHANT_BITS)) {
        Some(key) => key..key + 1,
        None => first..first + (1 << MERCHANT_BITS),
    }
}

fn search_key(text: &str, merchant: i64) -> i64 {
    search_range(text, Some(merchant)).start
}

/// How far the transaction's `transaction.paid` has got. Stored by position.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Notice {
    #[default]
    None,
    Awaited,
    Accepted,
}

/// The `standing` column.
#[derive(Serialize, Deserialize)]
pub struct Standing {
    pub transaction: Transaction,
    notice: Notice,
    /// False while it has only been recorded.
    pub has_event: bool,
}

impl Standing {
    pub fn of(row: &TransactionRow) -> Result<Self> {
        Ok(postcard::from_bytes(&row.standing)?)
    }

    pub fn group(&self, merchant_id: i64) -> TransactionGroup {
        let standing = self.transaction.standing();
        let is_still_paid = (Stage::Paid..Stage::Refunded).contains(&self.transaction.stage());
        TransactionGroup {
            merchant_id,
            withdrawal: self.transaction.is_withdrawal().into(),
            status: standing.status.clone(),
            unnotified: (self.notice == Notice::Awaited && is_still_paid).into(),
        }
    }
}

#[derive(Default)]
struct Heard {
    statements: Vec<Statement>,
    notice: Notice,
}

/// What a round heard, by merchant and transactionId.
#[derive(Default)]
pub struct News(HashMap<(i64, String), Heard>);

impl News {
    pub fn published(&mut self, merchant: i64, transaction_id: &str, is_paid_notice: bool, statement: Statement) {
        let heard = self.0.entry((merchant, transaction_id.to_owned())).or_default();
        heard.statements.reserve_exact(usize::from(heard.statements.is_empty()));
        heard.statements.push(statement);
        heard.notice = heard.notice.max(if is_paid_notice { Notice::Awaited } else { Notice::None });
    }

    pub fn notified(&mut self, merchant: i64, transaction_id: &str) {
        self.0.entry((merchant, transaction_id.to_owned())).or_default().notice = Notice::Accepted;
    }

    pub fn hashes(&self) -> Vec<i64> {
        let hashes = self.0.keys().map(|(merchant, id)| search_key(id, *merchant));
        let mut hashes: Vec<i64> = hashes.collect();
        hashes.sort_unstable();
        hashes
    }

    pub fn write(self, known: Vec<TransactionRow>, progress: &mut IndexProgress, writes: &mut Writes) -> Result<()> {
        let (stamp, reference_group) = (progress.stamp, progress.reference_group());
        let known: HashMap<_, _> = known.iter().map(|row| ((row.merchant_id, &*row.transaction_id), row)).collect();
        let mut groups = Groups::default();
        let (mut rows, mut search_keys) = (Vec::with_capacity(self.0.len()), Vec::new());
        for ((merchant, transaction_id), heard) in self.0 {
            let row = known.get(&(merchant, &*transaction_id));
            let Some(key) = row.map(|row| row.id).or(heard.statements.first().map(|said| said.event)) else { continue };
            let is_new = row.is_none();
            for said in &heard.statements {
                let references = [&said.end_to_end_id, &said.external_ref].into_iter().flatten();
                search_keys.extend(references.map(|text| (reference_group, search_key(text, merchant), key, is_new)));
                if said.event != key {
                    writes.add_later_event(key, said.event);
                }
            }
            let has_event = heard.statements.iter().any(|said| !said.is_record);
            let mut statements = heard.statements.into_iter();
            let mut standing = if let Some(row) = row {
                let before = Standing::of(row)?;
                groups.count(merchant, &before, -1)?;
                before
            } else {
                search_keys.push((0, search_key(&transaction_id, merchant), key, is_new));
                Standing {
                    transaction: Transaction::new(statements.next().unwrap_or_default()),
                    notice: Notice::None,
                    has_event: false,
                }
            };
            statements.for_each(|said| standing.transaction.hear(said));
            standing.has_event |= has_event;
            standing.notice = standing.notice.max(heard.notice);
            let (group_id, standing) = (groups.count(merchant, &standing, 1)?, postcard::to_stdvec(&standing)?);
            rows.push((
                TransactionRow {
                    id: key,
                    merchant_id: merchant,
                    group_id,
                    changed_at: stamp,
                    transaction_id,
                    standing,
                },
                is_new,
            ));
        }
        rows.sort_unstable_by_key(|(row, _)| row.id);
        let mut changed = rustc_hash::FxHashMap::<i64, i64>::default();
        for (mut row, is_new) in rows {
            let earlier = changed.entry(row.merchant_id).or_default();
            row.changed_at += *earlier / CHANGES_PER_STAMP;
            *earlier += 1;
            progress.stamp = progress.stamp.max(row.changed_at);
            writes.save_transaction(row, is_new);
        }
        search_keys.sort_unstable();
        search_keys.dedup();
        progress.reference_keys += search_keys.iter().filter(|(group, ..)| *group > 0).count() as i64;
        search_keys.into_iter().for_each(|(group, hash, key, is_new)| writes.add_search_key(group, hash, key, is_new));
        groups.0.iter().for_each(|(group, (id, change))| writes.count_transactions(*id, group, *change, stamp));
        Ok(())
    }
}

/// Each group's id, and the change in its totals.
#[derive(Default)]
struct Groups(HashMap<TransactionGroup, (i64, Totals)>);

impl Groups {
    /// Adds the transaction to its group, or with a `sign` of -1 takes it out. Gives the group's id.
    fn count(&mut self, merchant: i64, standing: &Standing, sign: i64) -> Result<i64> {
        use std::collections::hash_map::Entry;
        let (id, totals) = match self.0.entry(standing.group(merchant)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let TransactionGroup { withdrawal, status, unnotified, .. } = new.key();
                let (id, _) = fingerprint(merchant, &postcard::to_stdvec(&(withdrawal, status, unnotified))?);
                new.insert((id, Totals::default()))
            }
        };
        totals.total += sign;
        totals.amount_cents += sign * standing.transaction.member(|said| said.amount).unwrap_or(0);
        totals.balance_cents += sign * standing.transaction.balance();
        Ok(*id)
    }
}
