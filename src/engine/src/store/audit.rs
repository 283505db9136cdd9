//! The audit log. The database itself refuses to change or delete its rows.

use sqlx::FromRow;

use super::{Store, Tx, sql};
use crate::base::error::Result;
use crate::base::ids::MerchantKey;

#[derive(FromRow)]
pub struct AuditRow {
    pub id: i64,
    pub merchant_id: MerchantKey,
    pub actor: String,
    pub role: String,
    pub action: String,
    pub detail: String,
}

const AUDIT_COLUMNS: &str = "id, merchant_id, actor, role, action, detail";

impl Tx {
    pub async fn audit(&mut self, row: AuditRow) -> Result<()> {
        // Should another node have drawn the same id, the next one will do.
        for id in row.id.. {
            let insert = sql("INSERT INTO audit (id, merchant_id, actor, role, action, detail)
                VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING")
            .bind(id)
            .bind(row.merchant_id);
            let texts = [&row.actor, &row.role, &row.action, &row.detail];
            if texts.into_iter().fold(insert, |insert, text| insert.bind(text.as_str())).run(self).await? == 1 {
                break;
            }
        }
        Ok(())
    }
}

impl Store {
    /// Newest first: one merchant's, or everyone's.
    pub async fn audit_rows(&self, merchant: Option<MerchantKey>, before: i64, most: usize) -> Result<Vec<AuditRow>> {
        let select = |whose| {
            sql(format!("SELECT {AUDIT_COLUMNS} FROM audit WHERE id < $1 {whose} ORDER BY id DESC LIMIT {most}"))
                .bind(before)
        };
        match merchant {
            Some(merchant) => select("AND merchant_id = $2").bind(merchant).all(self).await,
            None => select("").all(self).await,
        }
    }
}
