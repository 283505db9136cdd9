//! Pages and searches over the index. None of them counts or skips rows.

use std::ops::Range;

use infi_domain::Millis;
use infi_domain::id::{DeliveryId, EventId};
use sqlx::FromRow;

use super::index::DeliveryGroup;
use super::transactions::{Totals, TransactionGroup, TransactionRow};
use super::{Destination, Store, sql};
use crate::base::error::Result;
use crate::base::ids::{GroupId, MerchantKey};

#[derive(FromRow)]
pub struct CountedDeliveries {
    pub id: GroupId,
    #[sqlx(flatten)]
    pub group: DeliveryGroup,
    pub total: i64,
}

#[derive(FromRow)]
pub struct CountedTransactions {
    pub id: GroupId,
    #[sqlx(flatten)]
    pub group: TransactionGroup,
    #[sqlx(flatten)]
    pub totals: Totals,
}

/// A run of keys to read, from either end.
#[derive(Clone)]
pub struct KeyRange {
    pub keys: Range<i64>,
    pub oldest_first: bool,
}

impl KeyRange {
    /// Goes on after `key`.
    pub fn pass(&mut self, key: i64) {
        match self.oldest_first {
            true => self.keys.start = self.keys.start.max(key.saturating_add(1)),
            false => self.keys.end = self.keys.end.min(key),
        }
    }
}

/// A table whose rows are kept by `group_id`.
struct Grouped {
    table: &'static str,
    /// The table with each group's `total`.
    counted_in: Option<&'static str>,
}

const DELIVERIES: Grouped = Grouped { table: "grouped_deliveries", counted_in: Some("delivery_groups") };
const TRANSACTIONS: Grouped = Grouped { table: "transactions", counted_in: Some("transaction_groups") };
const SEARCH_KEYS: Grouped = Grouped { table: "search_keys", counted_in: None };

pub(super) const DELIVERY_GROUP_COLUMNS: &str = "id, merchant_id, webhook_id, event, state, last_outcome, total";

pub(super) const TRANSACTION_GROUP_COLUMNS: &str =
    "id, merchant_id, withdrawal, status, unnotified, total, amount_cents,
    balance_cents";

impl Store {
    pub async fn delivery_groups(&self, merchant: MerchantKey) -> Result<Vec<CountedDeliveries>> {
        sql(format!("SELECT {DELIVERY_GROUP_COLUMNS} FROM delivery_groups WHERE merchant_id = $1"))
            .bind(merchant)
            .all(self)
            .await
    }

    pub async fn transaction_groups(&self, merchant: MerchantKey) -> Result<Vec<CountedTransactions>> {
        sql(format!("SELECT {TRANSACTION_GROUP_COLUMNS} FROM transaction_groups WHERE merchant_id = $1"))
            .bind(merchant)
            .all(self)
            .await
    }

    pub async fn transaction_groups_among(&self, ids: &[GroupId]) -> Result<Vec<CountedTransactions>> {
        sql(format!("SELECT {TRANSACTION_GROUP_COLUMNS} FROM transaction_groups WHERE id = ANY($1)"))
            .among(ids, self)
            .await
    }

    /// The first `most` keys in the merchant's groups that `admit` takes.
    pub async fn deliveries_in(
        &self,
        merchant: MerchantKey,
        admit: impl Fn(&DeliveryGroup) -> bool,
        range: &KeyRange,
        most: usize,
    ) -> Result<Vec<DeliveryId>> {
        loop {
            let groups = self.delivery_groups(merchant).await?;
            let admitted: Vec<GroupId> = groups.iter().filter(|one| admit(&one.group)).map(|one| one.id).collect();
            let keys = self.keys_in(DELIVERIES, &admitted, range, most).await?;
            // A row that has just moved into a group that didn't exist a moment ago would be missed.
            let now: i64 =
                sql("SELECT count(*) FROM delivery_groups WHERE merchant_id = $1").bind(merchant).scalar(self).await?;
            if now as usize == groups.len() {
                return Ok(keys.into_iter().map(DeliveryId).collect());
            }
        }
    }

    pub async fn transactions_in(&self, groups: &[GroupId], range: &KeyRange, most: usize) -> Result<Vec<i64>> {
        self.keys_in(TRANSACTIONS, groups, range, most).await
    }

    async fn keys_in(&self, table: Grouped, groups: &[GroupId], range: &KeyRange, most: usize) -> Result<Vec<i64>> {
        let order = if range.oldest_first { "id" } else { "id DESC" };
        let text = self.merged("id", table, "id >= $2 AND id < $3", order, most);
        sql(text).bind(groups).bind(range.keys.start).bind(range.keys.end).column(self).await
    }

    /// `(changed_at, key)` of the transactions that come after `after` in that order, up to the stamp `through`.
    pub async fn changes_in(
        &self,
        groups: &[GroupId],
        after: (Millis, i64),
        through: Millis,
        most: usize,
    ) -> Result<Vec<(Millis, i64)>> {
        let condition = "(changed_at, id) > ($2, $3) AND changed_at <= $4";
        let text = self.merged("changed_at, id", TRANSACTIONS, condition, "changed_at, id", most);
        sql(text).bind(groups).bind(after.0).bind(after.1).bind(through).all(self).await
    }

    /// The first `most` rows in `order` over the groups in `$1`, reading at most that many of each.
    fn merged(&self, columns: &str, grouped: Grouped, condition: &str, order: &str, most: usize) -> String {
        let (rows, page) =
            (format!("SELECT {columns} FROM {}", grouped.table), format!("ORDER BY {order} LIMIT {most}"));
        if let Self::Sqlite(_) = self {
            // SQLite leaves each group as soon as its rows can no longer make the page.
            return format!("{rows} WHERE group_id = ANY($1) AND {condition} {page}");
        }
        // With `=`, PostgreSQL would drop the group from the order, and might walk the primary key for a rare one.
        let (group, direction) =
            ("group_id = ANY(ARRAY[group_key])", if order.ends_with("DESC") { "DESC" } else { "" });
        // Rows that passed through a group stay in its index until a vacuum. Its total tells when to stop.
        let total = grouped
            .counted_in
            .map(|groups| format!(", (SELECT total FROM {groups} WHERE id = group_key AND total >= 0)"));
        format!(
            "SELECT {columns} FROM unnest($1) AS wanted(group_key), LATERAL (
                {rows} WHERE {group} AND {condition} ORDER BY group_id {direction}, {order} LIMIT least({most}{})
            ) part {page}",
            total.unwrap_or_default()
        )
    }

    /// The newest transactions before `before` with a key in `hashes`: for their transactionId, or for a
    /// reference in the first `reference_groups` groups.
    pub async fn search(
        &self,
        reference_groups: i64,
        hashes: Range<i64>,
        before: i64,
        most: usize,
    ) -> Result<Vec<TransactionRow>> {
        let ranges =
            (0..=reference_groups).map(|group| [group, hashes.start, i64::MIN]..=[group, hashes.end - 1, i64::MAX]);
        let mut keys: Vec<i64> = self.buffered_keys(Destination::Index, ranges).iter().map(|[.., id]| *id).collect();
        keys.retain(|key| *key < before);
        // With one hash, each group is already in the order wanted.
        let hash = if hashes.end - hashes.start == 1 { "hash = $2 AND $2 < $3" } else { "hash >= $2 AND hash < $3" };
        // On PostgreSQL, group 0 and the others have an index each.
        let ids = format!(
            "SELECT id FROM search_keys WHERE group_id = 0 AND {hash} AND id < $4 ORDER BY id DESC LIMIT {most}"
        );
        let references =
            self.merged("id", SEARCH_KEYS, &format!("group_id <> 0 AND {hash} AND id < $4"), "id DESC", most);
        let select = sql(format!("SELECT id FROM ({references}) by_reference UNION ALL SELECT id FROM ({ids}) by_id"));
        let groups: Vec<i64> = (1..=reference_groups).collect();
        keys.extend(
            select.bind(groups.as_slice()).bind(hashes.start).bind(hashes.end).bind(before).column::<i64>(self).await?,
        );
        keys.sort_unstable_by_key(|key| std::cmp::Reverse(*key));
        keys.dedup();
        keys.truncate(most);
        self.transactions(&keys).await
    }

    /// The events of these transactions, oldest first.
    pub async fn events_of(&self, transactions: &[i64]) -> Result<Vec<EventId>> {
        let later = sql("SELECT event_id FROM later_events WHERE transaction_key = ANY($1)").bind(transactions);
        let mut events = [later.column::<i64>(self).await?.as_slice(), transactions].concat();
        events.sort_unstable();
        Ok(events.into_iter().map(EventId).collect())
    }
}
