//! Whole copies of a SQLite installation: into another folder, or into PostgreSQL.

use std::path::Path;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OpenFlags};
use sqlx::{AssertSqlSafe, Executor};

use super::postgres::{self, Postgres};
use super::query::Value;
use super::sqlite::{INDEX_FILE, create_private};
use crate::base::error::{Error, Result};
use crate::base::progress_reporter::ProgressReporter;
use crate::base::settings::LEDGER_FILE;
use crate::store::Opening;

const ROWS_PER_INSERT: usize = 5000;
const BYTES_PER_INSERT: usize = 16 << 20;

/// Both files, each held at one instant, with the ledger's journal reaching back to where the index stands.
fn snapshot(folder: &Path) -> Result<[(&'static str, Connection); 2]> {
    let hold = |name| -> Result<Connection> {
        let connection = Connection::open_with_flags(folder.join(name), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        connection.execute_batch("BEGIN")?;
        Ok(connection)
    };
    loop {
        let (index, ledger) = (hold(INDEX_FILE)?, hold(LEDGER_FILE)?);
        let applied: i64 = index.query_row("SELECT applied FROM index_progress", [], |row| row.get(0))?;
        let oldest: Option<i64> = ledger.query_row("SELECT min(id) FROM journal", [], |row| row.get(0))?;
        if oldest.is_none_or(|oldest| oldest <= applied + 1) {
            return Ok([(INDEX_FILE, index), (LEDGER_FILE, ledger)]);
        }
    }
}

/// Copies the database of a live installation.
pub fn backup(folder: &Path, destination: &Path) -> Result<()> {
    for (name, source) in snapshot(folder)? {
        create_private(&destination.join(name))?;
        let mut copy = Connection::open(destination.join(name))?;
        if Backup::new(&source, &mut copy)?.step(-1)? != StepResult::Done {
            return Err(Error::Setup(format!("{name} was busy, and the copy is incomplete")));
        }
    }
    Ok(())
}

/// Copies every row in one transaction, and gives each table's count, checked on both sides. Both databases must be
/// in today's format, and SQLite's key buffers drained.
pub async fn copy_to_postgres(folder: &Path, url: &str, progress: &ProgressReporter) -> Result<Vec<(String, u64)>> {
    let files = snapshot(folder)?;
    let mut tables = Vec::new();
    for (_, file) in &files {
        let listing =
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('_sqlx_migrations', 'key_log')";
        for table in file.prepare(listing)?.query_map([], |row| row.get::<_, String>(0))? {
            let table = table?;
            let rows: i64 = file.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))?;
            tables.push((file, table, rows as u64));
        }
    }

    let postgres = Postgres::open(url, Opening::MustExist).await?;
    let mut tx = postgres.pool.begin().await?;
    tx.execute("SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL enable_seqscan = on").await?;
    tx.execute("LOCK TABLE installation, merchants, users").await?;
    let in_use = sqlx::query_scalar("SELECT EXISTS (SELECT FROM merchants) OR EXISTS (SELECT FROM users)");
    if in_use.fetch_one(&mut *tx).await? {
        return Err(Error::Setup("the PostgreSQL database already holds merchants or users: use an empty one".into()));
    }
    tx.execute("DELETE FROM installation; DELETE FROM index_progress").await?;

    let (mut done, total) = (0, tables.iter().map(|(_, _, rows)| rows).sum());
    for (file, table, expected) in &tables {
        copy_table(file, table, &mut tx, |rows| {
            done += rows;
            progress.report("copying rows", done, total);
        })
        .await?;
        let count = sqlx::query_scalar(AssertSqlSafe(format!("SELECT count(*) FROM {table}")));
        let found: i64 = count.fetch_one(&mut *tx).await?;
        if found as u64 != *expected {
            return Err(Error::Setup(format!("{table} has {found} rows instead of {expected}; nothing was moved")));
        }
    }
    Postgres::finish_import(&mut tx).await?;
    tx.commit().await?;
    postgres.pool.execute("ANALYZE").await?;
    postgres.pool.close().await;
    Ok(tables.into_iter().map(|(_, table, rows)| (table, rows)).collect())
}

async fn copy_table(
    file: &Connection,
    table: &str,
    tx: &mut sqlx::PgConnection,
    mut copied: impl FnMut(u64),
) -> Result<()> {
    let columns: Vec<(String, String)> = file
        .prepare("SELECT name, type FROM pragma_table_info(?)")?
        .query_map([table], |row| row.try_into())?
        .collect::<rusqlite::Result<_>>()?;
    let names: Vec<&str> = columns.iter().map(|(name, _)| name.as_str()).collect();
    let mut select = file.prepare(&format!("SELECT {} FROM {table}", names.join(", ")))?;
    let mut rows = select.query([])?;
    loop {
        let (mut values, mut count, mut bytes) = (Vec::new(), 0, 0);
        while count < ROWS_PER_INSERT
            && bytes < BYTES_PER_INSERT
            && let Some(row) = rows.next()?
        {
            count += 1;
            for (index, (_, kind)) in columns.iter().enumerate() {
                bytes += row.get_ref(index)?.as_bytes().map_or(8, <[u8]>::len);
                values.push(match kind.as_str() {
                    "INTEGER" => Value::Int(row.get(index)?),
                    "TEXT" => Value::Text(row.get(index)?),
                    _ => row.get::<_, Option<Vec<u8>>>(index)?.into(),
                });
            }
        }
        if count == 0 {
            return Ok(());
        }
        postgres::insert(table, &names, &values)?.execute(&mut *tx).await?;
        copied(count as u64);
    }
}
