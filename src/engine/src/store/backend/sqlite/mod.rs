//! The embedded database: two files in WAL mode, each with one writer, and pooled readers that see both.

mod file;
mod key_buffer;
mod statements;

use std::ops::RangeInclusive;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use infi_domain::Millis;
use infi_domain::id::DeliveryId;
use sqlx::migrate::Migrator;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, SqlitePool};

use self::file::File;
use self::key_buffer::KeyTable;
pub use self::key_buffer::{Key, added_by};
use crate::base::error::{Error, Result};
use crate::base::settings::LEDGER_FILE;
use crate::store::queue::Claim;
use crate::store::{Destination, Opening, Tx, Writes};

pub const INDEX_FILE: &str = "index.db";
/// How long a writer waits for another process, such as `merchant add`.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// A publish may have to wait for this many keys to be written.
const KEYS_PER_DRAIN: usize = 512;

pub struct Sqlite {
    pub(in crate::store) readers: SqlitePool,
    writer: SqlitePool,
    ledger: File,
    index: File,
    pub(in crate::store) folder: PathBuf,
}

impl Sqlite {
    pub async fn open(folder: &Path, opening: Opening) -> Result<Self> {
        let (ledger, index) = (folder.join(LEDGER_FILE), folder.join(INDEX_FILE));
        if opening != Opening::CreateIfMissing && !ledger.exists() {
            return Err(Error::no_database(folder.display()));
        }
        // It holds the transactions, which nothing can rebuild once their events have expired.
        if ledger.exists() && !index.exists() {
            return Err(Error::Setup(format!("{} is missing: restore it with {LEDGER_FILE}", index.display())));
        }
        migrate(&index, sqlx::migrate!("../../migrations/sqlite/index"), opening).await?;
        migrate(&ledger, sqlx::migrate!("../../migrations/sqlite/ledger"), opening).await?;

        let pool = |size| SqlitePoolOptions::new().max_connections(size).test_before_acquire(false);
        let attached = index.display().to_string();
        let readers = pool(4).after_connect(move |connection, _| {
            let attach = sqlx::query("ATTACH DATABASE $1 AS indexed").bind(attached.clone());
            Box::pin(async move { attach.execute(connection).await.map(drop) })
        });
        Ok(Self {
            readers: readers.connect_with(options(&ledger).read_only(true)).await?,
            writer: pool(1).connect_lazy_with(options(&ledger).pragma("secure_delete", "on")),
            ledger: File::open(
                &ledger,
                6,
                KeyTable { name: "idempotency_keys", columns: ["key_high", "key_low", "event_id"], is_unique: true },
            )?,
            index: File::open(
                &index,
                8,
                KeyTable { name: "search_keys", columns: ["group_id", "hash", "id"], is_unique: false },
            )?,
            folder: folder.to_owned(),
        })
    }

    pub async fn begin(&self) -> Result<Tx> {
        let turn = self.ledger.turn().await;
        Ok(Tx::Sqlite(self.writer.begin_with("BEGIN IMMEDIATE").await?, turn))
    }

    fn file(&self, destination: Destination) -> &File {
        if destination == Destination::Index { &self.index } else { &self.ledger }
    }

    pub async fn commit(&self, destination: Destination, writes: Writes) -> Result<()> {
        let keys = self.file(destination).keys.clone();
        self.file(destination).run(move |connection| statements::commit(connection, &writes, &keys)).await
    }

    pub async fn rehearse(&self, destination: Destination, writes: Writes) -> Result<()> {
        let keys = self.file(destination).keys.clone();
        self.file(destination).run(move |connection| statements::rehearse(connection, &writes, &keys)).await
    }

    pub async fn execute(&self, destination: Destination, statement: &'static str) -> Result<()> {
        self.file(destination).run(move |connection| Ok(connection.execute_batch(statement)?)).await
    }

    pub fn buffered_keys(
        &self,
        destination: Destination,
        ranges: impl Iterator<Item = RangeInclusive<Key>>,
    ) -> Vec<Key> {
        self.file(destination).keys.within(ranges)
    }

    /// Empties the key buffers that have taken no key for `quiet`.
    pub async fn drain_keys(&self, quiet: Duration) -> Result<()> {
        for file in [&self.ledger, &self.index] {
            while file.keys.is_quiet_for(quiet) && !file.keys.is_drained() {
                let keys = file.keys.clone();
                file.run(move |connection| keys.drain(connection, KEYS_PER_DRAIN)).await?;
            }
        }
        Ok(())
    }

    pub async fn claim(&self, claims: Vec<Claim>, now: Millis, until: Millis) -> Result<Vec<DeliveryId>> {
        self.ledger.run(move |connection| statements::claim(connection, &claims, now, until)).await
    }

    pub async fn trim_journal(&self, applied: i64) -> Result<()> {
        // The last row stays, so that row ids keep rising.
        let trim = "DELETE FROM journal WHERE id < ?";
        self.ledger.run(move |connection| Ok(connection.prepare_cached(trim)?.execute([applied]).map(drop)?)).await
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
        for destination in [Destination::Ledger, Destination::Index] {
            // Without waiting, as this may be a command beside a busy server.
            self.execute(destination, "PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)").await.ok();
        }
    }
}

fn options(path: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new()
        .filename(path)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(BUSY_TIMEOUT)
        .row_buffer_size(1024)
        .pragma("wal_autocheckpoint", "0")
        .disable_statement_logging()
}

/// SQLite would make the file readable by all. Its log files take the same mode as this one.
pub fn create_private(path: &Path) -> std::io::Result<()> {
    std::fs::File::options().write(true).create_new(true).mode(0o600).open(path).map(drop)
}

async fn migrate(path: &Path, migrator: Migrator, opening: Opening) -> Result<()> {
    if !path.exists() {
        create_private(path)?;
    }
    let mut connection = options(path).journal_mode(SqliteJournalMode::Wal).connect().await?;
    if opening == Opening::MustBeUpToDate && crate::store::has_migrations_to_run(&migrator, &mut connection).await? {
        return Err(Error::NeedsUpgrade);
    }
    migrator.run_direct(None, &mut connection, false).await?;
    Ok(connection.close().await?)
}
