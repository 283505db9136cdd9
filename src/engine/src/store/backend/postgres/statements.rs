//! Bulk writes and the claim, as PostgreSQL runs them best: one statement over arrays.

use infi_domain::Millis;
use sqlx::postgres::PgArguments;
use sqlx::{Arguments, AssertSqlSafe};

use super::Query;
use crate::store::Writes;
use crate::store::backend::bulk::{Action, Bulk};
use crate::store::backend::query::Value;
use crate::store::queue::{Claim, TAKE_LEASE};

/// Each bulk is a step of one `WITH`. The steps that the final `SELECT` counts run first, so a wrong
/// assumption stops the statement before it has inserted anything.
pub fn commit(writes: &Writes) -> sqlx::Result<Query> {
    let mut arguments = PgArguments::default();
    let (mut steps, mut assumptions) = (Vec::new(), vec!["TRUE".to_owned()]);
    // A fixed order keeps the statements few, and has every node lock tables in the same order.
    let mut bulks: Vec<_> = writes.bulks.iter().collect();
    bulks.sort_by_key(|(bulk, _)| (bulk.table != "index_progress", bulk.table, bulk.columns.len()));
    for (number, (bulk, values)) in bulks.into_iter().enumerate() {
        let first = arguments.len() + 1;
        let rows = unnest(bulk.columns, values, &mut arguments)?;
        steps.push(format!("step{number} AS ({})", text(bulk, &rows)));
        if bulk.must_match() {
            assumptions.push(format!("(SELECT count(*) FROM step{number}) = cardinality(${first})"));
        }
    }
    let text = format!("WITH {} SELECT assume({})", steps.join(", "), assumptions.join(" AND "));
    Ok(sqlx::query_with(AssertSqlSafe(text), arguments))
}

pub fn insert(table: &str, columns: &[&str], values: &[Value]) -> sqlx::Result<Query> {
    let mut arguments = PgArguments::default();
    let text = insert_text(table, columns, &unnest(columns, values, &mut arguments)?);
    Ok(sqlx::query_with(AssertSqlSafe(text), arguments))
}

fn insert_text(table: &str, columns: &[&str], rows: &str) -> String {
    let columns = columns.join(", ");
    format!("INSERT INTO {table} ({columns}) SELECT {columns} FROM {rows}")
}

fn text(bulk: &Bulk, rows: &str) -> String {
    let (table, all) = (bulk.table, bulk.columns.len());
    let pairs = |range, prefix| bulk.pairs(range, prefix, |index| format!("given.{}", bulk.columns[index]));
    match bulk.action {
        Action::Insert(_) | Action::Overwrite => {
            format!("{} {}", insert_text(table, bulk.columns, rows), bulk.on_conflict())
        }
        Action::Replace => {
            let (set, keys) = (pairs(2..all, "").join(", "), pairs(0..2, "kept.").join(" AND "));
            format!("UPDATE {table} kept SET {set}, version = kept.version + 1 FROM {rows} WHERE {keys} RETURNING 1")
        }
        Action::Assume => {
            format!(
                "SELECT FROM {rows} WHERE (SELECT TRUE FROM {table} kept WHERE {})",
                pairs(0..all, "kept.").join(" AND ")
            )
        }
        Action::Delete | Action::DeleteAssumed => {
            format!("DELETE FROM {table} kept USING {rows} WHERE {} RETURNING 1", pairs(0..all, "kept.").join(" AND "))
        }
    }
}

/// Binds one array a column, and gives the text that turns them back into rows.
fn unnest(columns: &[&str], values: &[Value], arguments: &mut PgArguments) -> sqlx::Result<String> {
    let mut slots = Vec::with_capacity(columns.len());
    for column in 0..columns.len() {
        let cells = values[column..].iter().step_by(columns.len());
        macro_rules! array {
            ($variant:ident($cell:ident) => $read:expr) => {
                cells.map(|cell| if let Value::$variant($cell) = cell { $read } else { None }).collect::<Vec<_>>()
            };
        }
        let added = match values[column] {
            Value::Int(_) => arguments.add(array!(Int(cell) => *cell)),
            Value::Text(_) => arguments.add(array!(Text(cell) => cell.as_deref())),
            Value::Bytes(_) => arguments.add(array!(Bytes(cell) => cell.as_deref())),
            Value::Ints(_) => Err("a list can't be a cell".into()),
        };
        added.map_err(sqlx::Error::Encode)?;
        slots.push(format!("unnest(${}) AS {}", arguments.len(), columns[column]));
    }
    // In a FROM list, each array would first be copied into a store of its own.
    Ok(format!("(SELECT {}) AS given", slots.join(", ")))
}

pub fn claim(claims: &[Claim], now: Millis, until: Millis) -> Query {
    let text = format!(
        "WITH due AS MATERIALIZED (
            SELECT locked.id FROM unnest($2, $3, $4) AS lane(target, due_from, most), LATERAL (
                SELECT id FROM deliveries WHERE target_id = lane.target AND due_at BETWEEN lane.due_from AND $5
                ORDER BY due_at, id LIMIT lane.most FOR UPDATE SKIP LOCKED) locked)
        UPDATE deliveries SET {TAKE_LEASE} WHERE id = ANY(ARRAY(SELECT id FROM due)) RETURNING id"
    );
    let column = |read: fn(&Claim) -> i64| claims.iter().map(read).collect::<Vec<_>>();
    sqlx::query(AssertSqlSafe(text))
        .bind(until)
        .bind(column(|claim| claim.target.0))
        .bind(column(|claim| claim.due_from))
        .bind(column(|claim| claim.most as i64))
        .bind(now)
}
