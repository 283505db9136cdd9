//! The SQL is written once, so the two databases must have the same tables.

use std::collections::BTreeSet;

use sqlx::{Connection, PgConnection};

use crate::support::*;

/// The table, the column, its type in SQLite's words, and whether it may be null.
type Column = (String, String, String, bool);

/// Only SQLite holds hashed keys back, and the library keeps its own table.
const NOT_SHARED: [&str; 2] = ["key_log", "_sqlx_migrations"];

async fn sqlite_columns(db: &Db) -> Vec<Column> {
    let select = "SELECT t.name, c.name, c.type, NOT (c.\"notnull\" OR c.pk)
        FROM pragma_table_list t, pragma_table_info(t.name, t.schema) c WHERE t.name NOT LIKE 'sqlite%'";
    sqlx::query_as(select).fetch_all(&mut db.sqlite_with_index().await).await.unwrap()
}

async fn postgres_columns(db: &Db) -> Vec<Column> {
    let select = "SELECT table_name::text, column_name::text,
            CASE data_type WHEN 'bigint' THEN 'INTEGER' WHEN 'bytea' THEN 'BLOB' ELSE upper(data_type) END,
            is_nullable = 'YES'
        FROM information_schema.columns WHERE table_schema = 'public'";
    let mut connection = PgConnection::connect(db.url.as_ref().unwrap()).await.unwrap();
    sqlx::query_as(select).fetch_all(&mut connection).await.unwrap()
}

fn shared(columns: Vec<Column>) -> BTreeSet<Column> {
    columns.into_iter().filter(|(table, ..)| !NOT_SHARED.contains(&table.as_str())).collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn both_databases_have_the_same_columns() {
    let sqlite = shared(sqlite_columns(&App::start(Db::sqlite()).await.db).await);
    let postgres = shared(postgres_columns(&App::start(Db::postgres().await).await.db).await);
    assert!(sqlite.iter().any(|(table, ..)| table == "events") && sqlite.iter().any(|(table, ..)| table == "rollups"));
    assert_eq!(sqlite.symmetric_difference(&postgres).collect::<Vec<_>>(), [] as [&Column; 0]);
}
