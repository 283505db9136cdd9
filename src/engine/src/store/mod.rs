//! All the SQL. Statements are written once, in the dialect that both databases share; `sqlite` and
//! `postgres` hold only bulk writes, the claim and the merge of groups.

mod backend;

pub mod alerts;
pub mod audit;
pub mod deliveries;
pub mod health;
pub mod index;
pub mod ledger;
pub mod listing;
pub mod maintenance;
pub mod merchants;
pub mod queue;
pub mod recoveries;
pub mod rollups;
pub mod set_aside;
pub mod tokens;
pub mod transactions;
pub mod users;

use std::ops::RangeInclusive;
use std::time::Duration;

use futures_util::future::BoxFuture;
use sqlx::migrate::{Migrate, MigrateError, Migrator};

pub use self::backend::bulk::Writes;
pub use self::backend::copy::{backup, copy_to_postgres};
use self::backend::postgres;
pub use self::backend::query::Tx;
use self::backend::query::{Sql, sql};
use self::backend::sqlite::{self, Key};
pub use self::ledger::EVENTS_PER_READ;
pub use self::maintenance::snapshot::Snapshot;
use crate::base::error::{Error, Result};
use crate::base::settings::Database;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    CreateIfMissing,
    MustExist,
    /// It must exist too, and is never upgraded.
    MustBeUpToDate,
}

/// What a commit writes to. Each has its own writer, so that a publish waits for neither of the others,
/// except that on SQLite new events and the rest of the ledger share a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    NewEvents,
    Ledger,
    Index,
}

pub enum Store {
    Sqlite(sqlite::Sqlite),
    Postgres(Box<postgres::Postgres>),
}

impl Store {
    pub async fn open(database: &Database, opening: Opening) -> Result<Self> {
        Ok(match database {
            Database::Sqlite(folder) => Self::Sqlite(sqlite::Sqlite::open(folder, opening).await?),
            Database::Postgres(url) => Self::Postgres(Box::new(postgres::Postgres::open(url, opening).await?)),
        })
    }

    /// A transaction on the ledger, for the rare writes.
    pub fn begin(&self) -> BoxFuture<'_, Result<Tx>> {
        match self {
            Self::Sqlite(sqlite) => Box::pin(sqlite.begin()),
            Self::Postgres(postgres) => {
                Box::pin(async { Ok(Tx::Postgres(postgres::in_time(postgres.pool.begin()).await?)) })
            }
        }
    }

    /// Applies all the writes and syncs them, or none. `Error::Stale` means that a row was not as assumed.
    pub fn commit(&self, destination: Destination, writes: Writes) -> BoxFuture<'_, Result<()>> {
        match self {
            Self::Sqlite(sqlite) => Box::pin(sqlite.commit(destination, writes)),
            Self::Postgres(postgres) => Box::pin(postgres.commit(destination, writes)),
        }
    }

    /// One statement in a transaction of its own. Tells how many rows it changed.
    async fn write(&self, statement: Sql) -> Result<u64> {
        let mut tx = self.begin().await?;
        let changed = statement.run(&mut tx).await?;
        tx.commit().await.map(|()| changed)
    }

    /// The destination's hashed keys that are stored but not yet in their table. Ask before reading the table.
    fn buffered_keys(&self, destination: Destination, ranges: impl Iterator<Item = RangeInclusive<Key>>) -> Vec<Key> {
        match self {
            Self::Sqlite(sqlite) => sqlite.buffered_keys(destination, ranges),
            Self::Postgres(_) => Vec::new(),
        }
    }

    /// Gives the buffers' memory back once traffic has stopped for `quiet`.
    pub async fn drain_keys(&self, quiet: Duration) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.drain_keys(quiet).await,
            Self::Postgres(_) => Ok(()),
        }
    }

    /// Whether other processes may be delivering from the same data.
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    /// The first start stores `candidate`. Every start gets back what is stored.
    pub async fn key_check(&self, candidate: Vec<u8>) -> Result<Vec<u8>> {
        let read = || sql("SELECT key_check FROM installation");
        if let Some((stored,)) = read().optional(self).await? {
            return Ok(stored);
        }
        self.write(
            sql("INSERT INTO installation (id, key_check) VALUES (1, $1) ON CONFLICT DO NOTHING").bind(candidate),
        )
        .await?;
        read().scalar(self).await
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(sqlite) => sqlite.close().await,
            Self::Postgres(postgres) => postgres.pool.close().await,
        }
    }
}

async fn has_migrations_to_run(migrator: &Migrator, connection: &mut impl Migrate) -> Result<bool> {
    let applied = connection.list_applied_migrations(&migrator.table_name).await?;
    Ok(migrator.iter().any(|migration| applied.iter().all(|one| one.version != migration.version)))
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        Self::Setup(match error {
            MigrateError::VersionMissing(version) => {
                format!("the database is newer than this program (it has migration {version}): upgrade infi-webhooks")
            }
            other => format!("the database could not be migrated: {other}"),
        })
    }
}
