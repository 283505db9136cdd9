//! Transactions, which are kept for good, and what finds and sums them.

use infi_domain::Millis;
use sqlx::FromRow;

use super::backend::bulk::{Action, Bulk, row};
use super::{Destination, Store, Writes, sql};
use crate::base::error::Result;
use crate::base::ids::{GroupId, MerchantKey};

#[derive(FromRow, Clone, Debug, Default, PartialEq)]
pub struct TransactionRow {
    pub id: i64,
    pub merchant_id: MerchantKey,
    pub group_id: GroupId,
    pub changed_at: Millis,
    pub balance_cents: i64,
    pub notice: i64,
    pub unnotified: i64,
    pub amount_cents: Option<i64>,
    pub fee_cents: Option<i64>,
    pub net_cents: Option<i64>,
    pub refunded_cents: Option<i64>,
    pub paid_at: Option<Millis>,
    pub expires_at: Option<i64>,
    pub transaction_id: String,
    pub r#type: String,
    pub status: String,
    pub end_to_end_id: Option<String>,
    pub refund_end_to_end_id: Option<String>,
    pub conflicting_end_to_end_id: Option<String>,
    pub external_ref: Option<String>,
    pub pix_payload: Option<String>,
    pub statements: Vec<u8>,
}

#[derive(FromRow, Clone, Debug, PartialEq, Eq, Hash)]
pub struct TransactionGroup {
    pub merchant_id: MerchantKey,
    pub withdrawal: i64,
    pub status: String,
    pub unnotified: i64,
}

#[derive(FromRow, Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub total: i64,
    pub amount_cents: i64,
    pub balance_cents: i64,
}

#[derive(FromRow, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SearchKey {
    /// 0 for a transactionId.
    pub group_id: i64,
    pub hash: i64,
    /// The transaction's.
    pub id: i64,
}

/// Whether a row being written may be there already. Allowing for that costs PostgreSQL an index probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Existing {
    Maybe,
    No,
}

pub(super) static NEW_TRANSACTIONS: Bulk = Bulk {
    table: "transactions",
    columns: &[
        "id",
        "merchant_id",
        "group_id",
        "changed_at",
        "balance_cents",
        "notice",
        "unnotified",
        "amount_cents",
        "fee_cents",
        "net_cents",
        "refunded_cents",
        "paid_at",
        "expires_at",
        "transaction_id",
        "type",
        "status",
        "end_to_end_id",
        "refund_end_to_end_id",
        "conflicting_end_to_end_id",
        "external_ref",
        "pix_payload",
        "statements",
    ],
    action: Action::Insert(""),
};
static CHANGED_TRANSACTIONS: Bulk = Bulk { action: Action::Overwrite, ..NEW_TRANSACTIONS };
static MERGED_TRANSACTIONS: Bulk = Bulk { table: "transactions", columns: &["id"], action: Action::Delete };
static OTHER_REFERENCES: Bulk = Bulk {
    table: "other_references",
    columns: &["transaction_key", "reference"],
    action: Action::Insert("ON CONFLICT DO NOTHING"),
};
static LATER_EVENTS: Bulk = Bulk {
    table: "later_events",
    columns: &["transaction_key", "event_id"],
    action: Action::Insert("ON CONFLICT DO NOTHING"),
};
static WRONG_LATER_EVENTS: Bulk = Bulk { action: Action::Delete, ..LATER_EVENTS };
static NEW_SEARCH_KEYS: Bulk =
    Bulk { table: "search_keys", columns: &["group_id", "hash", "id"], action: Action::Insert("") };
static FURTHER_SEARCH_KEYS: Bulk = Bulk { action: Action::Insert("ON CONFLICT DO NOTHING"), ..NEW_SEARCH_KEYS };
static ADDED_TOTALS: Bulk = Bulk {
    table: "transaction_groups",
    columns: &["id", "merchant_id", "withdrawal", "status", "unnotified", "total", "amount_cents", "balance_cents"],
    action: Action::Insert(
        "ON CONFLICT (id) DO UPDATE SET total = transaction_groups.total + excluded.total,
            amount_cents = transaction_groups.amount_cents + excluded.amount_cents,
            balance_cents = transaction_groups.balance_cents + excluded.balance_cents",
    ),
};
static SET_TOTALS: Bulk = Bulk { action: Action::Overwrite, ..ADDED_TOTALS };

impl Writes {
    /// Their values take megabytes, and growing by doubling would leave as much again with the allocator.
    pub fn expect_new_transactions(&mut self, count: usize) {
        if count > 0 {
            self.values_of(&NEW_TRANSACTIONS).reserve_exact(count * NEW_TRANSACTIONS.columns.len());
        }
    }

    pub fn save_transaction(&mut self, row: TransactionRow, existing: Existing) {
        let cells = row![
            row.id,
            row.merchant_id,
            row.group_id,
            row.changed_at,
            row.balance_cents,
            row.notice,
            row.unnotified,
            row.amount_cents,
            row.fee_cents,
            row.net_cents,
            row.refunded_cents,
            row.paid_at,
            row.expires_at,
            row.transaction_id,
            row.r#type,
            row.status,
            row.end_to_end_id,
            row.refund_end_to_end_id,
            row.conflicting_end_to_end_id,
            row.external_ref,
            row.pix_payload,
            row.statements,
        ];
        self.push(if existing == Existing::No { &NEW_TRANSACTIONS } else { &CHANGED_TRANSACTIONS }, cells);
    }

    /// Only for a row that has been merged into another.
    pub fn remove_transaction(&mut self, key: i64) {
        self.push(&MERGED_TRANSACTIONS, row![key]);
    }

    pub fn add_other_reference(&mut self, transaction: i64, reference: String) {
        self.push(&OTHER_REFERENCES, row![transaction, reference]);
    }

    pub fn add_later_event(&mut self, transaction: i64, event: i64) {
        self.push(&LATER_EVENTS, row![transaction, event]);
    }

    pub fn remove_later_event(&mut self, transaction: i64, event: i64) {
        self.push(&WRONG_LATER_EVENTS, row![transaction, event]);
    }

    pub fn add_search_key(&mut self, key: SearchKey, existing: Existing) {
        let bulk = if existing == Existing::No { &NEW_SEARCH_KEYS } else { &FURTHER_SEARCH_KEYS };
        self.push(bulk, row![key.group_id, key.hash, key.id]);
    }

    pub fn add_to_totals(&mut self, id: GroupId, group: &TransactionGroup, change: Totals) {
        self.write_totals(&ADDED_TOTALS, id, group, change);
    }

    pub fn set_totals(&mut self, id: GroupId, group: &TransactionGroup, totals: Totals) {
        self.write_totals(&SET_TOTALS, id, group, totals);
    }

    fn write_totals(&mut self, bulk: &'static Bulk, id: GroupId, group: &TransactionGroup, totals: Totals) {
        let TransactionGroup { merchant_id, withdrawal, ref status, unnotified } = *group;
        let Totals { total, amount_cents, balance_cents } = totals;
        self.push(
            bulk,
            row![id, merchant_id, withdrawal, status.as_str(), unnotified, total, amount_cents, balance_cents],
        );
    }
}

pub(super) fn select_transactions(rest: &str) -> super::Sql {
    sql(format!("SELECT {} FROM transactions {rest}", NEW_TRANSACTIONS.columns.join(", ")))
}

impl Store {
    pub async fn transactions(&self, keys: &[i64]) -> Result<Vec<TransactionRow>> {
        select_transactions("WHERE id = ANY($1)").among(keys, self).await
    }

    /// Those whose transactionId has one of these search keys.
    pub async fn transactions_hashed(&self, hashes: &[i64]) -> Result<Vec<TransactionRow>> {
        let ranges = hashes.iter().map(|&hash| [0, hash, i64::MIN]..=[0, hash, i64::MAX]);
        let buffered: Vec<i64> = self.buffered_keys(Destination::Index, ranges).iter().map(|[.., id]| *id).collect();
        let select = sql("SELECT id FROM search_keys WHERE group_id = 0 AND hash = ANY($1)");
        let stored = select.among(hashes, self).await?.into_iter().map(|(id,): (i64,)| id);
        self.transactions(&buffered.into_iter().chain(stored).collect::<Vec<_>>()).await
    }

    /// Those of `transactions` that have this among their other references.
    pub async fn holding_reference(&self, transactions: &[i64], reference: &str) -> Result<Vec<i64>> {
        let select =
            sql("SELECT transaction_key FROM other_references WHERE reference = $1 AND transaction_key = ANY($2)");
        Ok(select.bind(reference).among(transactions, self).await?.into_iter().map(|(key,): (i64,)| key).collect())
    }

    /// Transactions still marked unnotified that have not changed since `before`.
    pub async fn forgotten_notices(&self, before: Millis) -> Result<Vec<TransactionRow>> {
        let groups = sql("SELECT id FROM transaction_groups WHERE unnotified = 1 AND total > 0").column(self).await?;
        let oldest = self.changes_in(&groups, (0, 0), before - 1, 1000).await?;
        let mut rows = self.transactions(&oldest.into_iter().map(|(_, key)| key).collect::<Vec<_>>()).await?;
        rows.retain(|row| row.changed_at < before);
        Ok(rows)
    }

    pub async fn conflicting_payments(&self) -> Result<i64> {
        sql("SELECT count(*) FROM transactions WHERE conflicting_end_to_end_id IS NOT NULL").scalar(self).await
    }
}
