//! Bulk writes and the claim, as SQLite runs them best: one prepared statement, stepped once a row.

use infi_domain::Millis;
use infi_domain::id::DeliveryId;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ToSql, TransactionBehavior, params_from_iter};

use super::key_buffer::KeyBuffer;
use crate::base::error::{Error, Result};
use crate::store::Writes;
use crate::store::backend::bulk::{Action, Bulk};
use crate::store::backend::query::Value;
use crate::store::queue::{Claim, TAKE_LEASE};

pub fn commit(connection: &mut Connection, writes: &Writes, keys: &KeyBuffer) -> Result<()> {
    if !writes.scrub {
        return apply(connection, writes, keys);
    }
    connection.execute_batch("PRAGMA secure_delete = ON")?;
    let applied = apply(connection, writes, keys);
    connection.execute_batch("PRAGMA secure_delete = FAST")?;
    applied
}

/// Runs all but the held-back keys, and rolls back.
pub fn rehearse(connection: &mut Connection, writes: &Writes, keys: &KeyBuffer) -> Result<()> {
    let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    run(&tx, writes, keys)
}

fn apply(connection: &mut Connection, writes: &Writes, keys: &KeyBuffer) -> Result<()> {
    let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    run(&tx, writes, keys)?;
    if writes.skips_key_buffer { Ok(tx.commit()?) } else { keys.commit(tx, writes) }
}

fn run(tx: &Connection, writes: &Writes, keys: &KeyBuffer) -> Result<()> {
    for (bulk, values) in writes.bulks.iter().filter(|(bulk, _)| writes.skips_key_buffer || !keys.holds_back(bulk)) {
        let mut statement = tx.prepare_cached(&text(bulk))?;
        for row in values.chunks(bulk.columns.len()) {
            let matched = match bulk.action {
                Action::Assume => statement.exists(params_from_iter(row))?,
                _ => statement.execute(params_from_iter(row))? > 0,
            };
            if bulk.must_match() && !matched {
                return Err(Error::Stale);
            }
        }
    }
    Ok(())
}

fn text(bulk: &Bulk) -> String {
    let (table, all) = (bulk.table, bulk.columns.len());
    let pairs = |range| bulk.pairs(range, "", |index| format!("?{}", index + 1));
    match bulk.action {
        Action::Insert(_) | Action::Overwrite => {
            let (columns, slots) = (bulk.columns.join(", "), vec!["?"; all].join(", "));
            // OR FAIL spares a statement journal: any failure rolls the whole transaction back anyway.
            format!("INSERT OR FAIL INTO {table} ({columns}) VALUES ({slots}) {}", bulk.on_conflict())
        }
        Action::Replace => {
            let (set, keys) = (pairs(2..all).join(", "), pairs(0..2).join(" AND "));
            format!("UPDATE OR FAIL {table} SET {set}, version = version + 1 WHERE {keys}")
        }
        Action::Assume => format!("SELECT 1 FROM {table} WHERE {}", pairs(0..all).join(" AND ")),
        Action::Delete | Action::DeleteAssumed => format!("DELETE FROM {table} WHERE {}", pairs(0..all).join(" AND ")),
    }
}

pub fn claim(connection: &mut Connection, claims: &[Claim], now: Millis, until: Millis) -> Result<Vec<DeliveryId>> {
    let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let mut claimed = Vec::new();
    {
        let mut lease = tx.prepare_cached(&format!("UPDATE OR FAIL deliveries SET {TAKE_LEASE} WHERE id = $2"))?;
        // No LIMIT: binding one makes SQLite prepare the statement again each time.
        let mut due = tx.prepare_cached(
            "SELECT id FROM deliveries WHERE target_id = ? AND due_at BETWEEN ? AND ? ORDER BY due_at, id",
        )?;
        for claim in claims {
            for id in due.query_map((claim.target.0, claim.due_from, now), |row| row.get(0))?.take(claim.most) {
                claimed.push(DeliveryId(id?));
            }
        }
        for id in &claimed {
            lease.execute((until, id.0))?;
        }
    }
    tx.commit()?;
    Ok(claimed)
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Int(Some(value)) => ValueRef::Integer(*value),
            Self::Text(Some(value)) => ValueRef::Text(value.as_bytes()),
            Self::Bytes(Some(value)) => ValueRef::Blob(value),
            Self::Int(None) | Self::Text(None) | Self::Bytes(None) => ValueRef::Null,
            Self::Ints(_) => return Err(rusqlite::Error::InvalidQuery),
        }))
    }
}
