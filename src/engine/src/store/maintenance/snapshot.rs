//! The ledger and the index as they stood at one instant, for reading them whole. It holds up no writer.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use infi_domain::id::EventId;
use infi_domain::{DAY, HOUR, Millis};
use sqlx::{Executor, FromRow, PgConnection, SqliteConnection};

use crate::base::error::Result;
use crate::base::ids::{GroupId, MerchantKey, TargetId};
use crate::base::model::EventHead;
use crate::store::backend::sqlite;
use crate::store::health::{HEALTH_COLUMNS, HealthRow};
use crate::store::index::JournalRow;
use crate::store::listing::{
    CountedDeliveries, CountedTransactions, DELIVERY_GROUP_COLUMNS, TRANSACTION_GROUP_COLUMNS,
};
use crate::store::rollups::{Counts, RollupKey, RollupRow};
use crate::store::set_aside::{SetAside, select_set_aside};
use crate::store::transactions::{SearchKey, TransactionRow, select_transactions};
use crate::store::{Sql, Store, sql};

/// How many rows a scan reads at a time.
pub const CHUNK: usize = 2000;

pub enum Snapshot {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

#[derive(FromRow)]
pub struct StoredEvent {
    pub id: i64,
    pub merchant_id: MerchantKey,
    pub name: String,
    pub transaction_id: String,
    pub payload: Vec<u8>,
    /// Whether any of its deliveries succeeded.
    pub is_accepted: i64,
}

impl StoredEvent {
    pub fn head(&self) -> EventHead {
        let (name, transaction_id) = (self.name.clone(), self.transaction_id.clone());
        EventHead { id: EventId(self.id), merchant: self.merchant_id, name, transaction_id, amount: None }
    }
}

/// A transaction with several rows, and the keys of two of them.
#[derive(FromRow)]
pub struct RepeatedTransaction {
    pub merchant_id: MerchantKey,
    pub transaction_id: String,
    pub first: i64,
    pub last: i64,
}

#[derive(FromRow)]
pub struct RoutedEvent {
    pub id: i64,
    pub merchant_id: MerchantKey,
    pub name: String,
    pub fan_out: i64,
}

#[derive(FromRow)]
pub struct DeliveryState {
    pub id: i64,
    pub webhook_id: i64,
    pub state: i64,
    pub last_outcome: Option<i64>,
}

#[derive(FromRow)]
pub struct AttemptResult {
    pub delivery_id: i64,
    pub number: i64,
    pub target_id: TargetId,
    pub started_at: Millis,
    pub duration: Millis,
    pub outcome: i64,
}

#[derive(FromRow, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListedDelivery {
    pub id: i64,
    pub group_id: GroupId,
}

const RESULT_COLUMNS: &str = "delivery_id, number, started_at, duration, outcome";
const ATTEMPT_RESULTS: &str = "SELECT delivery_id, number, started_at, duration, outcome,
    coalesce((SELECT target_id FROM deliveries WHERE id = delivery_id), 0) AS target_id FROM attempts";

fn within(select: Sql, keys: &RangeInclusive<i64>) -> Sql {
    select.bind(*keys.start()).bind(*keys.end())
}

impl Store {
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let mut snapshot = match self {
            Self::Sqlite(sqlite) => Snapshot::Sqlite(sqlite.readers.acquire().await?.detach()),
            Self::Postgres(postgres) => {
                let mut connection = postgres.pool.acquire().await?.detach();
                let for_long_reads = "SET idle_in_transaction_session_timeout = 0; SET statement_timeout = 0;
                    SET work_mem = '64MB'; SET default_transaction_isolation = 'repeatable read'";
                connection.execute(for_long_reads).await?;
                Snapshot::Postgres(connection)
            }
        };
        snapshot.execute("BEGIN").await?;
        snapshot.renew().await.map(|()| snapshot)
    }
}

impl Snapshot {
    async fn execute(&mut self, statement: impl Into<Cow<'static, str>>) -> Result<()> {
        sql(statement).all::<()>(self).await.map(drop)
    }

    /// Moves it on to the present.
    pub async fn renew(&mut self) -> Result<()> {
        let mut applied_before = None;
        loop {
            self.execute("ROLLBACK").await?;
            self.execute("BEGIN").await?;
            let applied: i64 = sql("SELECT applied FROM index_progress WHERE id = 1").scalar(&mut *self).await?;
            // SQLite holds each file from its first read, and a round in between may have trimmed the journal.
            // If the index has not moved, the gap is real, as after restoring one file alone.
            let has_gap = self.first_id("journal").await?.is_some_and(|oldest| oldest > applied + 1);
            if !has_gap || applied_before.replace(applied) == Some(applied) {
                return Ok(());
            }
        }
    }

    pub async fn count(&mut self, table: &'static str) -> Result<u64> {
        Ok(sql(format!("SELECT count(*) FROM {table}")).scalar::<i64>(self).await? as u64)
    }

    pub async fn first_id(&mut self, table: &'static str) -> Result<Option<i64>> {
        sql(format!("SELECT min(id) FROM {table}")).scalar(self).await
    }

    /// A temporary table of what `select` gives, which can be read by ranges of its `id`.
    async fn sort_by_id(&mut self, name: &str, select: &str) -> Result<()> {
        self.execute(format!("CREATE TEMPORARY TABLE {name} AS {select} ORDER BY id")).await?;
        self.execute(format!("CREATE INDEX {name}_index ON {name} (id)")).await
    }

    /// Each merchant's key and merchantId.
    pub async fn merchants(&mut self) -> Result<Vec<(MerchantKey, String)>> {
        sql("SELECT id, public_id FROM merchants").all(self).await
    }

    /// The first rows after the id `after` that the index has not taken in.
    pub async fn journal_after(&mut self, after: i64) -> Result<Vec<JournalRow>> {
        let select = sql("SELECT id, format, merchants, changes FROM journal
            WHERE id > $1 AND id > (SELECT applied FROM index_progress WHERE id = 1) ORDER BY id LIMIT 64");
        select.bind(after).all(self).await
    }

    pub async fn set_aside_after(&mut self, after: i64) -> Result<Vec<SetAside>> {
        select_set_aside(after).all(self).await
    }

    pub async fn transactions_after(&mut self, after: i64) -> Result<Vec<TransactionRow>> {
        select_transactions(&format!("WHERE id > $1 ORDER BY id LIMIT {CHUNK}")).bind(after).all(self).await
    }

    pub async fn repeated_transactions(&mut self) -> Result<Vec<RepeatedTransaction>> {
        let select = sql("SELECT merchant_id, transaction_id, min(id) AS first, max(id) AS last FROM transactions
            GROUP BY merchant_id, transaction_id HAVING count(*) > 1");
        select.all(self).await
    }

    pub async fn transaction_groups(&mut self) -> Result<Vec<CountedTransactions>> {
        sql(format!("SELECT {TRANSACTION_GROUP_COLUMNS} FROM transaction_groups")).all(self).await
    }

    /// Each is a transaction's key and an event's.
    pub async fn later_events(&mut self, transactions: &RangeInclusive<i64>) -> Result<Vec<(i64, i64)>> {
        let select = sql("SELECT transaction_key, event_id FROM later_events WHERE transaction_key BETWEEN $1 AND $2");
        within(select, transactions).all(self).await
    }

    /// Each with its transaction's key.
    pub async fn other_references(&mut self, transactions: &RangeInclusive<i64>) -> Result<Vec<(i64, String)>> {
        let select = "SELECT transaction_key, reference FROM other_references WHERE transaction_key BETWEEN $1 AND $2";
        within(sql(select), transactions).all(self).await
    }

    /// Those that are still in the history.
    pub async fn stored_events(&mut self, ids: &[i64]) -> Result<Vec<StoredEvent>> {
        let select = sql("SELECT id, merchant_id, name, transaction_id, payload,
                (SELECT count(*) FROM deliveries d WHERE d.id BETWEEN e.id AND e.id + 31 AND d.state = 1) AS is_accepted
            FROM events e WHERE id = ANY($1) ORDER BY id");
        select.bind(ids).all(self).await
    }

    /// Prepares `search_keys_of`, and gives the keys that SQLite has logged and may not have put in their table.
    pub async fn sort_search_keys(&mut self) -> Result<Vec<SearchKey>> {
        self.sort_by_id("sorted_keys", "SELECT id, group_id, hash FROM search_keys").await?;
        let mut logged = Vec::new();
        if let Self::Sqlite(_) = self {
            for (format, entry) in sql("SELECT format, entry FROM indexed.key_log").all::<(i64, Vec<u8>)>(self).await? {
                let keys = sqlite::added_by(format, &entry)?.into_iter();
                logged.extend(keys.map(|[group_id, hash, id]| SearchKey { group_id, hash, id }));
            }
        }
        Ok(logged)
    }

    pub async fn search_keys_of(&mut self, transactions: &RangeInclusive<i64>) -> Result<Vec<SearchKey>> {
        within(sql("SELECT id, group_id, hash FROM sorted_keys WHERE id BETWEEN $1 AND $2"), transactions)
            .all(self)
            .await
    }

    /// Prepares `unlinked_events_after`.
    pub async fn sort_later_events(&mut self) -> Result<()> {
        let select = "SELECT event_id AS id FROM later_events l
            WHERE EXISTS (SELECT 1 FROM transactions t WHERE t.id = l.transaction_key)";
        self.sort_by_id("linked_events", select).await
    }

    /// The first events after `after` that belong to no transaction.
    pub async fn unlinked_events_after(&mut self, after: i64) -> Result<Vec<i64>> {
        let select = sql(format!(
            "SELECT id FROM events e WHERE id > $1
                AND NOT EXISTS (SELECT 1 FROM transactions t WHERE t.id = e.id)
                AND NOT EXISTS (SELECT 1 FROM linked_events l WHERE l.id = e.id)
            ORDER BY id LIMIT {CHUNK}"
        ));
        select.bind(after).column(self).await
    }

    pub async fn events_after(&mut self, after: i64) -> Result<Vec<RoutedEvent>> {
        let select =
            format!("SELECT id, merchant_id, name, fan_out FROM events WHERE id > $1 ORDER BY id LIMIT {CHUNK}");
        sql(select).bind(after).all(self).await
    }

    pub async fn deliveries_within(&mut self, ids: &RangeInclusive<i64>) -> Result<Vec<DeliveryState>> {
        let select = sql("SELECT id, webhook_id, state, last_outcome FROM deliveries WHERE id BETWEEN $1 AND $2");
        within(select, ids).all(self).await
    }

    pub async fn attempts_within(&mut self, deliveries: &RangeInclusive<i64>) -> Result<Vec<AttemptResult>> {
        within(sql(format!("{ATTEMPT_RESULTS} WHERE delivery_id BETWEEN $1 AND $2")), deliveries).all(self).await
    }

    /// Prepares `failed_attempts_after`.
    pub async fn sort_failed_attempts(&mut self) -> Result<()> {
        let select = format!(
            "SELECT started_at AS id, {RESULT_COLUMNS}, target_id
            FROM ({ATTEMPT_RESULTS} WHERE outcome NOT BETWEEN 200 AND 299) failed"
        );
        self.sort_by_id("failed_attempts", &select).await
    }

    /// The first attempts that got no 2xx, after the one with this start, delivery and number.
    pub async fn failed_attempts_after(
        &mut self,
        [started_at, delivery, number]: [i64; 3],
    ) -> Result<Vec<AttemptResult>> {
        let select = sql(format!(
            "SELECT {RESULT_COLUMNS}, target_id FROM failed_attempts
            WHERE id >= $1 AND (id, delivery_id, number) > ($1, $2, $3)
            ORDER BY id, delivery_id, number LIMIT {CHUNK}"
        ));
        select.bind(started_at).bind(delivery).bind(number).all(self).await
    }

    /// Prepares `listed_deliveries`.
    pub async fn sort_listed_deliveries(&mut self) -> Result<()> {
        self.sort_by_id("sorted_deliveries", "SELECT id, group_id FROM grouped_deliveries").await
    }

    pub async fn listed_deliveries(&mut self, ids: &RangeInclusive<i64>) -> Result<Vec<ListedDelivery>> {
        within(sql("SELECT id, group_id FROM sorted_deliveries WHERE id BETWEEN $1 AND $2"), ids).all(self).await
    }

    pub async fn delivery_groups(&mut self) -> Result<Vec<CountedDeliveries>> {
        sql(format!("SELECT {DELIVERY_GROUP_COLUMNS} FROM delivery_groups")).all(self).await
    }

    /// The day's own rollups, and those of its hours.
    pub async fn rollups_of_day(&mut self, day: Millis) -> Result<Vec<(RollupKey, Counts)>> {
        let select =
            crate::store::rollups::select_rollups(&format!("span IN ({HOUR}, {DAY}) AND start BETWEEN $1 AND $2"));
        let rows: Vec<RollupRow> = within(select, &(day..=day + DAY - 1)).all(self).await?;
        Ok(rows.iter().map(|row| (row.key, row.counts())).collect())
    }

    pub async fn health(&mut self) -> Result<Vec<HealthRow>> {
        sql(format!("SELECT {HEALTH_COLUMNS} FROM health h")).all(self).await
    }
}
