//! The indexer's side of the store: it takes the journal in, and writes what lists and searches read.

use infi_domain::Millis;
use infi_domain::id::first_key_at;
use sqlx::FromRow;

use super::backend::bulk::{Action, Bulk, row};
use super::{Destination, Store, Writes, sql};
use crate::base::error::Result;
use crate::base::ids::{GroupId, MerchantKey};

#[derive(FromRow, Clone, Copy)]
pub struct IndexProgress {
    pub version: i64,
    pub applied: i64,
    pub stamp: Millis,
    pub reference_keys: i64,
}

impl IndexProgress {
    /// Each commit has a later stamp than the one before, whatever the clock does.
    pub fn for_commit_at(self, now: Millis) -> Self {
        Self { stamp: now.max(self.stamp + 1), ..self }
    }

    /// An id for the commit's `position`th new row, above those of every earlier commit.
    pub fn key(self, position: usize) -> i64 {
        first_key_at(self.stamp) + position as i64
    }

    /// The group of search keys that new references join.
    pub fn reference_group(self) -> i64 {
        1 + (self.reference_keys >> 20)
    }
}

#[derive(FromRow, Clone, PartialEq, Eq, Hash)]
pub struct DeliveryGroup {
    pub merchant_id: MerchantKey,
    pub webhook_id: i64,
    pub event: String,
    pub state: i64,
    pub last_outcome: Option<i64>,
}

#[derive(FromRow, Clone)]
pub struct JournalRow {
    /// 0 until it is stored.
    pub id: i64,
    pub format: i64,
    pub(super) merchants: String,
    pub changes: Vec<u8>,
}

impl JournalRow {
    pub fn new(format: i64, mut merchants: Vec<MerchantKey>, changes: Vec<u8>) -> Self {
        merchants.sort_unstable();
        merchants.dedup();
        let merchants = merchants.iter().map(MerchantKey::to_string).collect::<Vec<_>>().join(",");
        Self { id: 0, format, merchants, changes }
    }

    pub fn with_id(self, id: i64) -> Self {
        Self { id, ..self }
    }

    pub fn merchants(&self) -> impl Iterator<Item = MerchantKey> {
        self.merchants.split(',').flat_map(str::parse).map(MerchantKey)
    }
}

const PROGRESS_COLUMNS: &str = "version, applied, stamp, reference_keys";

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
static MISSING_FROM_GROUP: Bulk = Bulk { action: Action::Insert("ON CONFLICT DO NOTHING"), ..JOINED };
static CORRECTED_DELIVERY_GROUPS: Bulk = Bulk {
    action: Action::Insert(
        "ON CONFLICT (id) DO UPDATE SET total = delivery_groups.total + excluded.total, merchant_id = excluded.merchant_id,
            webhook_id = excluded.webhook_id, event = excluded.event, state = excluded.state,
            last_outcome = excluded.last_outcome",
    ),
    ..DELIVERY_GROUPS
};

impl Writes {
    pub fn count_deliveries(&mut self, id: GroupId, group: &DeliveryGroup, change: i64) {
        self.write_delivery_group(&DELIVERY_GROUPS, id, group, change);
    }

    /// Also puts right what the stored row says that the group is.
    pub fn correct_delivery_group(&mut self, id: GroupId, group: &DeliveryGroup, change: i64) {
        self.write_delivery_group(&CORRECTED_DELIVERY_GROUPS, id, group, change);
    }

    fn write_delivery_group(&mut self, bulk: &'static Bulk, id: GroupId, group: &DeliveryGroup, change: i64) {
        let DeliveryGroup { merchant_id, webhook_id, ref event, state, last_outcome } = *group;
        self.push(bulk, row![id, merchant_id, webhook_id, event.as_str(), state, last_outcome, change]);
    }

    pub fn move_delivery(&mut self, group: GroupId, delivery: i64, joins: bool) {
        self.push(if joins { &JOINED } else { &LEFT }, row![group, delivery]);
    }

    pub fn restore_delivery(&mut self, group: GroupId, delivery: i64) {
        self.push(&MISSING_FROM_GROUP, row![group, delivery]);
    }

    fn save_progress(&mut self, progress: IndexProgress) {
        self.push(&PROGRESS, row![1, progress.version, progress.applied, progress.stamp, progress.reference_keys]);
    }
}

impl Store {
    pub async fn index_progress(&self) -> Result<IndexProgress> {
        sql(format!("SELECT {PROGRESS_COLUMNS} FROM index_progress WHERE id = 1")).one(self).await
    }

    /// The first and last journal rows that the index has not taken in.
    pub async fn unindexed(&self) -> Result<Option<(i64, i64)>> {
        let select = sql("SELECT (SELECT min(id) FROM journal WHERE id > applied),
            (SELECT max(id) FROM journal WHERE id > applied) FROM index_progress WHERE id = 1");
        let (first, last): (Option<i64>, Option<i64>) = select.one(self).await?;
        Ok(first.zip(last))
    }

    /// The next journal rows, up to about `bytes`.
    pub async fn journal(&self, progress: IndexProgress, bytes: i64) -> Result<Vec<JournalRow>> {
        let sizes = sql("SELECT id, CAST(length(changes) AS BIGINT) FROM journal WHERE id > $1 ORDER BY id LIMIT 8192");
        let mut room = bytes;
        let fitting =
            sizes.bind(progress.applied).all::<(i64, i64)>(self).await?.into_iter().take_while(|(_, size)| {
                room -= size;
                room + size > 0
            });
        let ids: Vec<i64> = fitting.map(|(id, _)| id).collect();
        sql("SELECT id, format, merchants, changes FROM journal WHERE id = ANY($1) ORDER BY id").among(&ids, self).await
    }

    /// Commits a round that took in the journal rows `taken`, unless another round came first.
    pub async fn commit_index(&self, mut writes: Writes, progress: IndexProgress, taken: &[i64]) -> Result<()> {
        match self {
            // Ids follow commit order, and the journal is in the other file: keep a cursor, and trim afterwards.
            Self::Sqlite(sqlite) => {
                let last = taken.last().copied();
                writes.save_progress(IndexProgress { applied: last.unwrap_or(progress.applied), ..progress });
                self.commit(Destination::Index, writes).await?;
                match last {
                    Some(applied) => sqlite.trim_journal(applied).await,
                    None => Ok(()),
                }
            }
            // Ids may commit out of order, so a cursor could skip one: delete exactly the rows taken.
            Self::Postgres(_) => {
                writes.save_progress(progress);
                taken.iter().for_each(|id| writes.push(&TAKEN_JOURNAL, row![*id]));
                self.commit(Destination::Index, writes).await
            }
        }
    }

    /// Fails as `commit_index` would, and stores nothing.
    pub async fn rehearse_index(&self, mut writes: Writes, progress: IndexProgress) -> Result<()> {
        writes.save_progress(progress);
        match self {
            Self::Sqlite(sqlite) => sqlite.rehearse(Destination::Index, writes).await,
            Self::Postgres(postgres) => Box::pin(postgres.rehearse(writes)).await,
        }
    }
}
