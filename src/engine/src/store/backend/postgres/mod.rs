//! PostgreSQL, shared by any number of nodes.

mod statements;

use std::str::FromStr;
use std::time::{Duration, Instant};

use infi_domain::Millis;
use infi_domain::id::DeliveryId;
use sqlx::postgres::{PgArguments, PgConnectOptions, PgPoolOptions, PgRow};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgPool};
use tokio::sync::Mutex;

use crate::base::error::{Error, Result};
use crate::store::queue::Claim;
use crate::store::{Destination, Opening, Writes};

pub type Query = sqlx::query::Query<'static, sqlx::Postgres, PgArguments>;

/// Nodes of stored format 1 go by `FORMAT_1_NAME`, and can't run beside later ones.
const APPLICATION_NAME: &str = "infi-webhooks (format 2)";
const FORMAT_1_NAME: &str = "infi-webhooks";

/// A connection that is silent for this long is taken to be dead.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(10);
/// A plan made while a table was tiny must not outlive its growth.
const PLAN_LIFE: Duration = Duration::from_secs(1);

/// Every statement of ours is a walk of an index, whatever stale statistics suggest. A 202 must be on disk
/// even if the server's default says otherwise, and a frozen node must not keep its locks.
const SESSION: &str = "
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET jit = off; SET max_parallel_workers_per_gather = 0;
    SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '5s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub struct Postgres {
    pub(in crate::store) pool: PgPool,
    options: PgConnectOptions,
    /// By `Destination`.
    committers: [Mutex<Option<CommitConnection>>; 3],
}

/// A connection kept out of the pool, which would spend a round trip on checking it after each use.
struct CommitConnection {
    connection: PgConnection,
    planned_at: Instant,
}

impl Postgres {
    pub async fn open(url: &str, opening: Opening) -> Result<Self> {
        let options = PgConnectOptions::from_str(url)?.application_name(APPLICATION_NAME).disable_statement_logging();
        let mut connection = in_time(options.connect()).await?;
        require_utf8(&mut connection).await?;
        connection.execute("SET client_min_messages = warning").await?;
        let migrator = sqlx::migrate!("../../migrations/postgres");
        let exists = sqlx::query_scalar("SELECT to_regclass('installation') IS NOT NULL");
        if exists.fetch_one(&mut connection).await? {
            if crate::store::has_migrations_to_run(&migrator, &mut connection).await? {
                if opening == Opening::MustBeUpToDate {
                    return Err(Error::NeedsUpgrade);
                }
                require_no_old_node(&mut connection).await?;
            }
        } else if opening != Opening::CreateIfMissing {
            return Err(Error::no_database("this PostgreSQL database"));
        }
        // It takes an advisory lock, so nodes may start together.
        migrator.run_direct(None, &mut connection, false).await?;
        connection.close().await?;

        let pool = PgPoolOptions::new()
            .max_connections(8)
            .acquire_timeout(Duration::from_secs(3))
            .max_lifetime(Duration::from_secs(300))
            .test_before_acquire(false)
            .before_acquire(|connection, held| {
                Box::pin(async move { Ok(held.idle_for < PLAN_LIFE || connection.ping().await.is_ok()) })
            })
            .after_connect(|connection, _| Box::pin(async move { connection.execute(SESSION).await.map(drop) }))
            .connect_lazy_with(options.clone());
        Ok(Self { pool, options, committers: Default::default() })
    }

    pub(in crate::store) async fn fetch(&self, query: Query) -> Result<Vec<PgRow>> {
        let mut connection = self.pool.acquire().await?;
        let rows = in_time(query.fetch_all(&mut *connection)).await;
        if matches!(rows, Err(Error::TimedOut)) {
            drop(connection.detach());
        }
        rows
    }

    pub async fn commit(&self, destination: Destination, writes: Writes) -> Result<()> {
        let statement = statements::commit(&writes)?;
        let mut kept = self.committers[destination as usize].lock().await;
        let mut committer = in_time(self.ready(kept.take())).await?;
        let result = in_time(statement.execute(&mut committer.connection)).await.map(drop);
        if matches!(result, Ok(()) | Err(Error::Stale)) {
            *kept = Some(committer);
        }
        result
    }

    /// Runs the writes, and rolls back.
    pub async fn rehearse(&self, writes: Writes) -> Result<()> {
        let mut tx = in_time(self.pool.begin()).await?;
        let result = in_time(statements::commit(&writes)?.execute(&mut *tx)).await;
        in_time(tx.rollback()).await.and(result).map(drop)
    }

    /// Dropping old plans also shows whether an idle connection is still alive.
    async fn ready(&self, kept: Option<CommitConnection>) -> sqlx::Result<CommitConnection> {
        if let Some(mut kept) = kept {
            if kept.planned_at.elapsed() < PLAN_LIFE {
                return Ok(kept);
            }
            if kept.connection.execute("DISCARD PLANS").await.is_ok() {
                return Ok(CommitConnection { planned_at: Instant::now(), ..kept });
            }
        }
        let mut connection = self.options.connect().await?;
        connection.execute(SESSION).await?;
        connection.execute("SET plan_cache_mode = force_generic_plan").await?;
        Ok(CommitConnection { connection, planned_at: Instant::now() })
    }

    pub async fn claim(&self, claims: &[Claim], now: Millis, until: Millis) -> Result<Vec<DeliveryId>> {
        let rows = self.fetch(statements::claim(claims, now, until)).await?;
        Ok(rows.iter().map(|row| sqlx::Row::try_get(row, 0)).collect::<sqlx::Result<_>>()?)
    }

    /// Makes generated ids go on from those of copied rows, and drops the journal already indexed.
    pub(in crate::store) async fn finish_import(tx: &mut PgConnection) -> Result<()> {
        for table in ["merchants", "targets", "journal"] {
            let advance = format!("SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}");
            tx.execute(sqlx::AssertSqlSafe(advance)).await?;
        }
        let applied = "DELETE FROM journal WHERE id <= (SELECT applied FROM index_progress);
            UPDATE index_progress SET applied = 0";
        Ok(tx.execute(applied).await.map(drop)?)
    }
}

async fn require_utf8(connection: &mut PgConnection) -> Result<()> {
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(connection).await?;
    if encoding == "UTF8" {
        return Ok(());
    }
    Err(Error::Setup(format!(
        "the database's encoding is {encoding}, and it must be UTF8 to hold any event's text. Create one with \
        `createdb --encoding=UTF8 --template=template0`, and move any data into it with `pg_dump --encoding=UTF8`"
    )))
}

async fn require_no_old_node(connection: &mut PgConnection) -> Result<()> {
    let select = "SELECT DISTINCT coalesce(host(client_addr), 'an unknown address') FROM pg_stat_activity
        WHERE datname = current_database() AND application_name = $1";
    let addresses: Vec<String> = sqlx::query_scalar(select).bind(FORMAT_1_NAME).fetch_all(connection).await?;
    if addresses.is_empty() {
        return Ok(());
    }
    Err(Error::Setup(format!(
        "the database must be upgraded, and an older infi-webhooks is still connected to it, from {}. \
        Stop every node, then start this version",
        addresses.join(", ")
    )))
}

pub async fn in_time<T>(work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(SILENCE_TIMEOUT, work).await.map_err(|_| Error::TimedOut)??)
}

pub(in crate::store) use statements::insert;
