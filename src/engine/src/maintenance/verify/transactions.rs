//! Each transaction against its events, with the keys that find it.

use std::fmt::Debug;

use infi_domain::id::EventId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::salvage::salvaged;
use super::search::Findable;
use super::{Kind, Pass};
use crate::base::error::Result;
use crate::formats::packed;
use crate::formats::transaction_row::Notice;
use crate::index::{GroupTotals, TransactionWrites};
use crate::maintenance::rebuild::{Rebuild, read_history};
use crate::store::transactions::{Existing, SearchKey, TransactionRow};
use crate::store::{Destination, Writes};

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
        let findable = Findable::read(&mut self.snapshot, rows[0].id..=rows[rows.len() - 1].id, logged).await?;

        let (mut repairs, mut unlinking) = (TransactionWrites::default(), Writes::of_a_command());
        for (stored, mut rebuild) in rows.iter().zip(rebuilds) {
            let right = self.right_row(stored, &mut rebuild)?;
            let mut found = |kind, what: &str| {
                self.found(kind, stored.merchant_id, format_args!("transaction {}: {what}", stored.transaction_id));
            };
            totals.add(right.as_ref().unwrap_or(stored));
            let Some(right) = right else {
                found(Kind::Transaction, "its statements are damaged, and its events have expired: restore its row");
                continue;
            };
            for event in rebuild.foreign_events {
                found(Kind::Transaction, &format!("{} is not one of its events", EventId(event)));
                unlinking.remove_later_event(stored.id, event);
            }
            for event in rebuild.unreadable_events {
                found(Kind::Transaction, &format!("the payload of {} is damaged", EventId(event)));
            }
            if !findable.repair(&right, rebuild.references, &mut repairs) {
                found(Kind::Search, "not all of its ids find it");
            }
            if right != *stored {
                found(Kind::Transaction, &differences(stored, &right));
                if right.status_and_money() == stored.status_and_money() {
                    repairs.save_quietly(right, Existing::Maybe);
                } else {
                    repairs.save_as_changed_now(right, Existing::Maybe);
                }
            }
        }
        self.repair(Destination::Index, unlinking).await?;
        if repairs.is_empty() {
            return Ok(());
        }
        let as_read: FxHashMap<i64, &TransactionRow> = rows.iter().map(|row| (row.id, row)).collect();
        let store = &self.verifier.store;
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

    /// `None` when the row is damaged past repair.
    fn right_row(&self, stored: &TransactionRow, rebuild: &mut Rebuild) -> Result<Option<TransactionRow>> {
        let Some(transaction) = rebuild.take_transaction() else { return Ok(None) };
        let is_pending = self.pending.notices.contains(&(stored.merchant_id, stored.transaction_id.clone()));
        let has_whole_history = rebuild.has_first_event && rebuild.unreadable_events.is_empty();
        let notice = if is_pending {
            stored.notice()
        } else if has_whole_history && stored.notice() != Notice::Expired {
            rebuild.notice
        } else {
            stored.notice().further(rebuild.notice)
        };
        let right = TransactionRow::new(stored.identity(), &transaction, notice)?;
        // With its statements damaged and its first event gone, the columns are the only record of the money.
        let is_a_guess = !rebuild.has_first_event && right.status_and_money() != stored.status_and_money();
        if is_a_guess && packed::unpack(stored).is_err() {
            return Ok(None);
        }
        Ok(Some(TransactionRow { changed_at: stored.changed_at, ..right }))
    }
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
