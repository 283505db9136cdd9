//! Each transaction against its events, with the keys that find it.

use std::collections::BTreeSet;
use std::fmt::Debug;

use infi_domain::event::stored_statement;
use infi_domain::id::EventId;
use infi_domain::transaction::{Details, Family, Stage, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Kind, Pass};
use crate::error::Result;
use crate::index::{GroupTotals, TransactionWrites, search_key};
use crate::journal::{Change, Journal};
use crate::packed;
use crate::rebuild::{EVENTS_PER_READ, Rebuild, read_history};
use crate::store::transactions::{Existing, SearchKey, TransactionRow};
use crate::store::{Part, Writes};

/// What finds the transactions of one chunk, each entry under its transaction's key.
struct Findable {
    id_keys: FxHashSet<(i64, i64)>,
    reference_keys: FxHashSet<(i64, i64)>,
    other_references: BTreeSet<(i64, String)>,
}

impl Pass<'_> {
    /// Gives what the transactions add up to, once they are as they should be.
    pub(super) async fn check_transactions(&mut self) -> Result<GroupTotals> {
        self.report_progress("sorting search keys", 0, 0);
        let mut logged_keys = self.snapshot.sort_search_keys().await?;
        logged_keys.sort_unstable_by_key(|key| key.id);
        let total = self.snapshot.count("transactions").await?;
        let mut totals = GroupTotals::default();
        let mut rows = self.snapshot.transactions_after(-1).await?;
        while let Some(last) = rows.last().map(|row| row.id) {
            self.check_chunk(&rows, &logged_keys, &mut totals).await?;
            self.report.transactions += rows.len() as u64;
            self.report_progress("checking transactions", self.report.transactions, total);
            rows = self.snapshot.transactions_after(last).await?;
        }
        Ok(totals)
    }

    async fn check_chunk(
        &mut self,
        rows: &[TransactionRow],
        logged: &[SearchKey],
        totals: &mut GroupTotals,
    ) -> Result<()> {
        let start =
            |row: &TransactionRow| Rebuild::new(row.identity(), packed::unpack(row).unwrap_or_else(|_| salvaged(row)));
        let mut rebuilds: Vec<Rebuild> = rows.iter().map(start).collect();
        read_history(&mut self.snapshot, &mut rebuilds).await?;
        let findable = self.findable(rows, logged).await?;

        let (mut repairs, mut unlinking) = (TransactionWrites::default(), Writes::of_a_command());
        for (stored, mut rebuild) in rows.iter().zip(rebuilds) {
            let Some(right) = self.right_row(stored, &mut rebuild)? else { continue };
            let about = format_args!("transaction {}", stored.transaction_id);
            for event in rebuild.foreign_events.iter().copied().map(EventId) {
                self.found(
                    Kind::Transaction,
                    stored.merchant_id,
                    format_args!("{about}: {event} is not one of its events"),
                );
                unlinking.remove_later_event(stored.id, event.0);
            }
            for event in rebuild.unreadable_events.iter().copied().map(EventId) {
                self.found(
                    Kind::Transaction,
                    stored.merchant_id,
                    format_args!("{about}: the payload of {event} is damaged"),
                );
            }
            if !findable.repair(&right, rebuild.references, &mut repairs) {
                self.found(Kind::Search, stored.merchant_id, format_args!("{about}: not all of its ids find it"));
            }
            totals.add(&right);
            if right != *stored {
                self.found(
                    Kind::Transaction,
                    stored.merchant_id,
                    format_args!("{about}: {}", differences(stored, &right)),
                );
                if right.status_and_money() == stored.status_and_money() {
                    repairs.save_quietly(right, Existing::Maybe);
                } else {
                    repairs.save_as_changed_now(right, Existing::Maybe);
                }
            }
        }
        self.repair(Part::Index, unlinking).await?;
        if repairs.is_empty() {
            return Ok(());
        }
        let as_read: FxHashMap<i64, &TransactionRow> = rows.iter().map(|row| (row.id, row)).collect();
        let store = &self.engine.store;
        self.repair_between_rounds(async |progress, writes| {
            // A row that an event has changed since the snapshot is left for the next pass.
            let current = store.transactions(&repairs.row_keys()).await?;
            let unchanged: FxHashSet<i64> =
                current.iter().filter(|row| as_read[&row.id] == *row).map(|row| row.id).collect();
            let mut repairs = repairs.clone();
            repairs.retain_rows(|key| unchanged.contains(&key));
            repairs.write(progress, writes);
            Ok(())
        })
        .await
    }

    fn right_row(&self, stored: &TransactionRow, rebuild: &mut Rebuild) -> Result<Option<TransactionRow>> {
        let Some(transaction) = rebuild.take_transaction() else { return Ok(None) };
        let is_pending = self.pending.notices.contains(&(stored.merchant_id, stored.transaction_id.clone()));
        let has_whole_history =
            rebuild.has_first_event && stored.id >= self.engine.horizon() && rebuild.unreadable_events.is_empty();
        let notice = if is_pending {
            stored.notice()
        } else if has_whole_history {
            rebuild.notice
        } else {
            stored.notice().further(rebuild.notice)
        };
        let right = TransactionRow::new(stored.identity(), &transaction, notice)?;
        Ok(Some(TransactionRow { changed_at: stored.changed_at, ..right }))
    }

    async fn findable(&mut self, rows: &[TransactionRow], logged: &[SearchKey]) -> Result<Findable> {
        let (first, last) = (rows[0].id, rows[rows.len() - 1].id);
        let mut keys = self.snapshot.search_keys_of(&(first..=last)).await?;
        keys.extend(
            &logged[logged.partition_point(|key| key.id < first)..logged.partition_point(|key| key.id <= last)],
        );
        let of_kind =
            |is_id: bool| keys.iter().filter(move |key| (key.group_id == 0) == is_id).map(|key| (key.id, key.hash));
        Ok(Findable {
            id_keys: of_kind(true).collect(),
            reference_keys: of_kind(false).collect(),
            other_references: self.snapshot.other_references(&(first..=last)).await?.into_iter().collect(),
        })
    }

    /// An event that no transaction has goes through the journal again, and the indexer files it.
    pub(super) async fn check_that_events_have_transactions(&mut self) -> Result<()> {
        self.report_progress("checking that each event has its transaction", 0, 0);
        self.snapshot.sort_later_events().await?;
        let mut unlinked = self.snapshot.unlinked_events_after(-1).await?;
        while let Some(last) = unlinked.last().copied() {
            unlinked.retain(|event| !self.pending.events.contains(event));
            for ids in unlinked.chunks(EVENTS_PER_READ) {
                let (mut journal, mut writes) = (Journal::default(), Writes::of_a_command());
                for event in self.snapshot.stored_events(ids).await? {
                    let head = event.head();
                    self.found(
                        Kind::Transaction,
                        head.merchant,
                        format_args!("transaction {}: it lacks {}", head.transaction_id, head.id),
                    );
                    if let Ok(statement) = stored_statement(event.id, &event.name, &event.payload) {
                        journal.note(&Change::published(&head, &statement)?.replayed())?;
                    }
                }
                journal.add_to(&mut writes);
                self.repair(Part::Ledger, writes).await?;
            }
            unlinked = self.snapshot.unlinked_events_after(last).await?;
        }
        Ok(())
    }
}

impl Findable {
    /// Adds what is missing for `row` to be found by its id and by each of `references`. Tells whether nothing was.
    fn repair(&self, row: &TransactionRow, mut references: BTreeSet<String>, repairs: &mut TransactionWrites) -> bool {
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

/// What a row's columns say, for when its packed statements are damaged. They stand in for its first event.
fn salvaged(row: &TransactionRow) -> Vec<Statement> {
    let family = if row.is_withdrawal() { Family::Withdrawal } else { Family::Pix };
    let is_paid = row.balance_cents != 0 && !Stage::of(family, "", &row.status).says_where_the_money_is();
    let details = Details {
        amount: row.amount_cents,
        fee: row.fee_cents,
        net: row.net_cents,
        paid_at: row.paid_at,
        end_to_end_id: row.end_to_end_id.clone(),
        external_ref: row.external_ref.clone(),
        pix_payload: row.pix_payload.clone(),
        expires_at: row.expires_at,
    };
    vec![Statement {
        event: row.id,
        details,
        refunded: row.refunded_cents,
        refund_end_to_end_id: row.refund_end_to_end_id.clone(),
        ..Statement::of_event(family, if is_paid { "paid" } else { "" }, row.status.clone())
    }]
}

/// Names the columns that differ. Those that may hold personal data come without their values.
fn differences(stored: &TransactionRow, right: &TransactionRow) -> String {
    let mut found = Vec::new();
    let mut shown = |column: &str, stored: Option<&dyn Debug>, right: Option<&dyn Debug>| {
        let [stored, right] =
            [stored, right].map(|value| value.map_or("null".to_owned(), |value| format!("{value:?}")));
        if stored != right {
            found.push(format!("{column} is {stored} and should be {right}"));
        }
    };
    fn optional(value: &Option<impl Debug>) -> Option<&dyn Debug> {
        value.as_ref().map(|value| value as &dyn Debug)
    }
    shown("type", Some(&stored.r#type), Some(&right.r#type));
    shown("status", Some(&stored.status), Some(&right.status));
    shown("balance_cents", Some(&stored.balance_cents), Some(&right.balance_cents));
    shown("amount_cents", optional(&stored.amount_cents), optional(&right.amount_cents));
    shown("fee_cents", optional(&stored.fee_cents), optional(&right.fee_cents));
    shown("net_cents", optional(&stored.net_cents), optional(&right.net_cents));
    shown("refunded_cents", optional(&stored.refunded_cents), optional(&right.refunded_cents));
    shown("paid_at", optional(&stored.paid_at), optional(&right.paid_at));
    shown("expires_at", optional(&stored.expires_at), optional(&right.expires_at));
    shown("notice", Some(&stored.notice), Some(&right.notice));
    shown("unnotified", Some(&stored.unnotified), Some(&right.unnotified));
    let unshown = [
        ("end_to_end_id", stored.end_to_end_id != right.end_to_end_id),
        ("refund_end_to_end_id", stored.refund_end_to_end_id != right.refund_end_to_end_id),
        ("conflicting_end_to_end_id", stored.conflicting_end_to_end_id != right.conflicting_end_to_end_id),
        ("external_ref", stored.external_ref != right.external_ref),
        ("pix_payload", stored.pix_payload != right.pix_payload),
        ("group_id", stored.group_id != right.group_id),
        ("statements", stored.statements != right.statements),
    ];
    found.extend(unshown.iter().filter(|(_, differs)| *differs).map(|(column, _)| format!("{column} differs")));
    found.join("; ")
}
