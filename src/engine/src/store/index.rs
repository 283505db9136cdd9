//! The indexer's side of the store: it takes the journal in, and writes what lists and searches read.

use infi_domain::Millis;
use sqlx::FromRow;

use super::bulk::{Action, Bulk, row};
use super::{Part, Store, Writes, sql};
use crate::error::Result;

#[derive(FromRow, Clone, Copy)]
pub struct IndexProgress {
    pub version: i64,
    pub applied: i64,
    pub stamp: Millis,
    pub reference_keys: i64,
}

impl IndexProgress {
    /// The group of search keys that new references join.
    pub fn reference_group(self) -> i64 {
        1 + (self.reference_keys >> 20)
    }
}

#[derive(FromRow, Clone, PartialEq, Eq, Hash)]
pub struct DeliveryGroup {
    pub merchant_id: i64,
    pub webhook_id: i64,
    pub event: String,
    pub state: i64,
    pub last_outcome: Option<i64>,
}

#[derive(FromRow, Clone, PartialEq, Eq, Hash)]
pub struct TransactionGroup {
    pub merchant_id: i64,
    pub withdrawal: i64,
    pub status: String,
    pub unnotified: i64,
}

#[derive(FromRow, Clone, Copy, Default)]
pub struct Totals {
    pub total: i64,
    pub amount_cents: i64,
    pub balance_cents: i64,
}

#[derive(FromRow)]
pub struct TransactionRow {
    pub id: i64,
    pub merchant_id: i64,
    pub group_id: i64,
    pub changed_at: Millis,
    pub transaction_id: String,
    pub standing: Vec<u8>,
}

static PROGRESS: Bulk = Bulk {
    table: "index_progress",
    columns: &["id", "version", "applied", "stamp", "reference_keys"],
    action: Action::Replace,
};
static TAKEN_JOURNAL: Bulk = Bulk { table: "journal", columns: &["id"], action: Action::Delete };
static DELIVERY_GROUPS: Bulk = Bulk {
    table: "delivery_groups",
    columns: &["id", "merchant_id", "webhook_id", "event", "state", "last_outcome", "total"],
    action: Action::Insert("ON CONFLICT (id) DO UPDATE SET total = delivery_groups.total + excluded.total"),
};
static JOINED: Bulk = Bulk { table: "grouped_deliveries", columns: &["group_id", "id"], action: Action::Insert("") };
static LEFT: Bulk = Bulk { action: Action::Delete, ..JOINED };
static TRANSACTION_GROUPS: Bulk = Bulk {
    table: "transaction_groups",
    columns: &[
        "id",
        "merchant_id",
        "withdrawal",
        "status",
        "unnotified",
        "total",
        "amount_cents",
        "balance_cents",
        "changed_at",
    ],
    action: Action::Insert(
        "ON CONFLICT (id) DO UPDATE SET total = transaction_groups.total + excluded.total,
            amount_cents = transaction_groups.amount_cents + excluded.amount_cents,
            balance_cents = transaction_groups.balance_cents + excluded.balance_cents, changed_at = excluded.changed_at",
    ),
};
static NEW_TRANSACTIONS: Bulk = Bulk {
    table: "transactions",
    columns: &["id", "merchant_id", "group_id", "changed_at", "transaction_id", "standing"],
    action: Action::Insert(""),
};
static CHANGED_TRANSACTIONS: Bulk = Bulk {
    action: Action::Insert(
        "ON CONFLICT (id) DO UPDATE
            SET group_id = excluded.group_id, changed_at = excluded.changed_at, standing = excluded.standing",
    ),
    ..NEW_TRANSACTIONS
};
static LATER_EVENTS: Bulk =
    Bulk { table: "later_events", columns: &["transaction_key", "event_id"], action: Action::Insert("") };
static NEW_SEARCH_KEYS: Bulk =
    Bulk { table: "search_keys", columns: &["group_id", "hash", "id"], action: Action::Insert("") };
/// For a transaction that may have the key already. On PostgreSQL the clause adds an index probe.
static FURTHER_SEARCH_KEYS: Bulk = Bulk { action: Action::Insert("ON CONFLICT DO NOTHING"), ..NEW_SEARCH_KEYS };

impl Writes {
    pub fn count_deliveries(&mut self, id: i64, group: &DeliveryGroup, change: i64) {
        let DeliveryGroup { merchant_id, webhook_id, ref event, state, last_outcome } = *group;
        self.push(&DELIVERY_GROUPS, row![id, merchant_id, webhook_id, event.as_str(), state, last_outcome, change]);
    }

    pub fn move_delivery(&mut self, group: i64, delivery: i64, joins: bool) {
        self.push(if joins { &JOINED } else { &LEFT }, row![group, delivery]);
    }

    pub fn count_transactions(&mut self, id: i64, group: &TransactionGroup, change: Totals, stamp: Millis) {
        let TransactionGroup { merchant_id, withdrawal, ref status, unnotified } = *group;
        let Totals { total, amount_cents: amount, balance_cents: balance } = change;
        let cells = row![id, merchant_id, withdrawal, status.as_str(), unnotified, total, amount, balance, stamp];
        self.push(&TRANSACTION_GROUPS, cells);
    }

    pub fn save_transaction(&mut self, row: TransactionRow, is_new: bool) {
        let text = super::query::Value::Text(Some(row.transaction_id));
        let cells = row![row.id, row.merchant_id, row.group_id, row.changed_at, text, row.standing];
        self.push(if is_new { &NEW_TRANSACTIONS } else { &CHANGED_TRANSACTIONS }, cells);
    }

    pub fn add_later_event(&mut self, transaction: i64, event: i64) {
        self.push(&LATER_EVENTS, row![transaction, event]);
    }

    pub fn add_search_key(&mut self, group: i64, hash: i64, transaction: i64, is_new: bool) {
        self.push(if is_new { &NEW_SEARCH_KEYS } else { &FURTHER_SEARCH_KEYS }, row![group, hash, transaction]);
    }
}

impl Store {
    pub async fn index_progress(&self) -> Result<IndexProgress> {
        sql("SELECT * FROM index_progress WHERE id = 1").one(self).await
    }

    /// The first and last journal rows that the index has not taken in.
    pub async fn unindexed(&self) -> Result<Option<(i64, i64)>> {
        let select = sql("SELECT (SELECT min(id) FROM journal WHERE id > applied),
            (SELECT max(id) FROM journal WHERE id > applied) FROM index_progress WHERE id = 1");
        let (first, last): (Option<i64>, Option<i64>) = select.one(self).await?;
        Ok(first.zip(last))
    }

    /// `(id, changes)` of the next journal rows, up to about `bytes`.
    pub async fn journal(&self, progress: IndexProgress, bytes: i64) -> Result<Vec<(i64, Vec<u8>)>> {
        let sizes = sql("SELECT id, CAST(length(changes) AS BIGINT) FROM journal WHERE id > $1 ORDER BY id LIMIT 8192");
        let mut room = bytes;
        let fitting =
            sizes.bind(progress.applied).all::<(i64, i64)>(self).await?.into_iter().take_while(|(_, size)| {
                room -= size;
                room + size > 0
            });
        let ids: Vec<i64> = fitting.map(|(id, _)| id).collect();
        sql("SELECT id, changes FROM journal WHERE id = ANY($1) ORDER BY id").among(&ids, self).await
    }

    /// Commits a round that took in the journal rows `taken`, unless another round came first.
    pub async fn commit_index(&self, mut writes: Writes, progress: IndexProgress, taken: &[i64]) -> Result<()> {
        let IndexProgress { version, applied, stamp, reference_keys } = progress;
        match self {
            // Ids follow commit order, and the journal is in the other file: keep a cursor, and trim afterwards.
            Self::Sqlite(sqlite) => {
                let applied = taken.last().copied().unwrap_or(applied);
                writes.push(&PROGRESS, row![1, version, applied, stamp, reference_keys]);
                self.commit(Part::Index, writes).await?;
                sqlite.trim_journal(applied).await
            }
            // Ids may commit out of order, so a cursor could skip one: delete exactly the rows taken.
            Self::Postgres(_) => {
                writes.push(&PROGRESS, row![1, version, 0, stamp, reference_keys]);
                taken.iter().for_each(|id| writes.push(&TAKEN_JOURNAL, row![*id]));
                self.commit(Part::Index, writes).await
            }
        }
    }

    /// Transactions still marked unnotified that have not changed since `before`.
    pub async fn forgotten_notices(&self, before: Millis) -> Result<Vec<TransactionRow>> {
        let groups = sql("SELECT id FROM transaction_groups WHERE unnotified = 1 AND total > 0").ids(self).await?;
        let oldest = self.changes_in(&groups, (0, 0), before - 1, 1000).await?;
        let mut rows = self.transactions(&oldest.into_iter().map(|(_, key)| key).collect::<Vec<_>>()).await?;
        rows.retain(|row| row.changed_at < before);
        Ok(rows)
    }

    pub async fn transactions_hashed(&self, hashes: &[i64]) -> Result<Vec<TransactionRow>> {
        let ranges = hashes.iter().map(|&hash| [0, hash, i64::MIN]..=[0, hash, i64::MAX]);
        let buffered: Vec<i64> = self.buffered_keys(Part::Index, ranges).iter().map(|[.., id]| *id).collect();
        let select = sql("SELECT id FROM search_keys WHERE group_id = 0 AND hash = ANY($1)");
        let stored = select.among(hashes, self).await?.into_iter().map(|(id,): (i64,)| id);
        self.transactions(&buffered.into_iter().chain(stored).collect::<Vec<_>>()).await
    }
}
