//! Folds a round's events into their transactions.

use std::collections::HashMap;

use infi_domain::money::{Statement, Transaction};

use super::totals::GroupTotals;
use super::transaction_writes::{TransactionWrites, search_key};
use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::formats::packed;
use crate::formats::transaction_row::{Identity, Notice};
use crate::store::Writes;
use crate::store::index::IndexProgress;
use crate::store::transactions::{Existing, TransactionRow};

/// What a round brings to one transaction.
#[derive(Default)]
pub struct Changes {
    statements: Vec<Statement>,
    notice: Notice,
    has_replay: bool,
}

impl Changes {
    pub fn add_statement(&mut self, statement: Statement, is_replay: bool) {
        // Most have one event in a round, and a first push would make room for four.
        self.statements.reserve_exact(usize::from(self.statements.is_empty()));
        self.statements.push(statement);
        self.has_replay |= is_replay;
    }

    pub fn add_notice(&mut self, notice: Notice) {
        self.notice = self.notice.further(notice);
    }
}

/// By merchant and transactionId.
#[derive(Default)]
pub struct TransactionChanges(HashMap<(MerchantKey, String), Changes>);

impl TransactionChanges {
    pub fn of(&mut self, merchant: MerchantKey, transaction_id: &str) -> &mut Changes {
        self.0.entry((merchant, transaction_id.to_owned())).or_default()
    }

    /// The search keys of their transactionIds.
    pub fn hashes(&self) -> Vec<i64> {
        let mut hashes: Vec<i64> = self.0.keys().map(|(merchant, id)| search_key(id, *merchant)).collect();
        hashes.sort_unstable();
        hashes
    }

    /// `known` holds those of the transactions that are stored.
    pub fn write(self, known: Vec<TransactionRow>, progress: &mut IndexProgress, writes: &mut Writes) -> Result<()> {
        let known: HashMap<_, _> = known.iter().map(|row| ((row.merchant_id, &*row.transaction_id), row)).collect();
        let (mut rows, mut totals) = (TransactionWrites::with_capacity(self.0.len()), GroupTotals::default());
        for ((merchant, transaction_id), changes) in self.0 {
            let before = known.get(&(merchant, &*transaction_id)).copied();
            let first_event = changes.statements.first().map(|statement| statement.event);
            let Some(key) = before.map(|row| row.id).or(first_event) else { continue };
            let existing = if before.is_none() && !changes.has_replay { Existing::No } else { Existing::Maybe };
            if before.is_none() {
                rows.make_findable_by_id(key, merchant, &transaction_id, existing);
            }
            let mut references: Vec<String> = before.iter().flat_map(|row| row.references()).map(Into::into).collect();
            for statement in &changes.statements {
                if statement.event != key {
                    writes.add_later_event(key, statement.event);
                }
                for reference in statement.references() {
                    if !before.is_some_and(|row| row.has_reference(reference)) {
                        rows.make_findable_by_reference(key, merchant, reference, existing);
                        references.push(reference.to_owned());
                    }
                }
            }

            let mut statements = changes.statements;
            statements.extend(before.map(packed::unpack).transpose()?.unwrap_or_default());
            let Some(transaction) = Transaction::new(statements) else { continue };
            let notice = changes.notice.further(before.map(TransactionRow::notice).unwrap_or_default());
            let mut after = TransactionRow::new(Identity { key, merchant, transaction_id }, &transaction, notice)?;
            rows.keep_references(&after, references);
            totals.add(&after);
            if let Some(before) = before {
                totals.subtract(before);
                after.changed_at = before.changed_at;
            }
            match before {
                None => rows.save_as_changed_now(after, Existing::No),
                Some(before) if *before != after => rows.save_as_changed_now(after, Existing::Maybe),
                Some(_) => {}
            }
        }
        rows.write(progress, writes);
        totals.add_to_stored(writes)
    }
}
