//! The rows of stored format 1 that the migrations leave for the program to convert.

use infi_domain::Millis;
use sqlx::FromRow;

use super::snapshot::CHUNK;
use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::store::index::JournalRow;
use crate::store::{Destination, Snapshot, Store, sql};

pub const TRANSACTIONS: &str = "transactions_format_1";

#[derive(FromRow)]
pub struct OldTransactionRow {
    pub id: i64,
    pub merchant_id: MerchantKey,
    pub changed_at: Millis,
    pub transaction_id: String,
    #[sqlx(rename = "standing")]
    pub packed: Vec<u8>,
}

impl Store {
    /// True from the migration until the conversion's last step.
    pub async fn has_format_1(&self) -> Result<bool> {
        let select = match self {
            Self::Sqlite(_) => "SELECT count(*) FROM indexed.sqlite_schema WHERE name = $1",
            Self::Postgres(_) => "SELECT count(to_regclass($1))",
        };
        Ok(sql(select).bind(TRANSACTIONS).scalar::<i64>(self).await? > 0)
    }

    pub async fn replace_journal_rows(&self, rows: Vec<JournalRow>) -> Result<()> {
        let mut tx = self.begin().await?;
        for JournalRow { id, format, merchants, changes } in rows {
            let update = sql("UPDATE journal SET format = $2, merchants = $3, changes = $4 WHERE id = $1");
            update.bind(id).bind(format).bind(merchants).bind(changes).run(&mut tx).await?;
        }
        tx.commit().await
    }

    pub async fn drop_format_1(&self) -> Result<()> {
        let drop_table = "DROP TABLE transactions_format_1";
        match self {
            Self::Sqlite(sqlite) => sqlite.execute(Destination::Index, drop_table).await,
            Self::Postgres(postgres) => {
                // Outside `write`, whose time limit a large table may pass.
                let statements = format!("{drop_table}; ANALYZE transactions");
                Ok(sqlx::raw_sql(sqlx::AssertSqlSafe(statements)).execute(&postgres.pool).await.map(drop)?)
            }
        }
    }
}

impl Snapshot {
    /// Rows are converted in order of id, so these are the ones after the last that was.
    pub async fn next_old_transactions(&mut self) -> Result<Vec<OldTransactionRow>> {
        let select = format!(
            "SELECT id, merchant_id, changed_at, transaction_id, standing FROM {TRANSACTIONS}
            WHERE id > (SELECT coalesce(max(id), -1) FROM transactions) ORDER BY id LIMIT {CHUNK}"
        );
        sql(select).all(self).await
    }
}
