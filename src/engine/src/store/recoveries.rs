//! Recoveries, and merchants' requests for one.

use infi_domain::Millis;
use sqlx::FromRow;

use super::{Store, Tx, sql};
use crate::base::error::Result;
use crate::base::ids::{MerchantKey, TargetId};

#[derive(FromRow, Clone)]
pub struct RecoveryRow {
    pub id: i64,
    pub merchant_id: MerchantKey,
    pub webhook_id: i64,
    pub target_id: TargetId,
    pub actor: String,
    pub status: String,
    pub next_key: i64,
    pub end_key: i64,
    pub per_second: i64,
    pub total: i64,
    pub amount_cents: i64,
    pub succeeded: i64,
    pub failed: i64,
    pub leased_until: Millis,
}

#[derive(FromRow)]
pub struct RequestRow {
    pub merchant_id: MerchantKey,
    pub actor: String,
    pub note: String,
    pub asked_at: Millis,
}

const RECOVERY_COLUMNS: &str = "id, merchant_id, webhook_id, target_id, actor, status, next_key, end_key,
    per_second, total, amount_cents, succeeded, failed, leased_until";

const REQUEST_COLUMNS: &str = "merchant_id, actor, note, asked_at";

impl Store {
    /// The newest twenty.
    pub async fn recoveries_of(&self, merchant: MerchantKey) -> Result<Vec<RecoveryRow>> {
        sql(format!("SELECT {RECOVERY_COLUMNS} FROM recoveries WHERE merchant_id = $1 ORDER BY id DESC LIMIT 20"))
            .bind(merchant)
            .all(self)
            .await
    }

    pub async fn recovery(&self, id: i64) -> Result<Option<RecoveryRow>> {
        sql(format!("SELECT {RECOVERY_COLUMNS} FROM recoveries WHERE id = $1")).bind(id).optional(self).await
    }

    pub async fn running_recoveries(&self) -> Result<Vec<RecoveryRow>> {
        sql(format!("SELECT {RECOVERY_COLUMNS} FROM recoveries WHERE status = 'running'")).all(self).await
    }

    /// Saves progress and moves the lease to `until`, if the lease is still `row`'s. Tells whether to go on.
    pub async fn advance_recovery(&self, row: &mut RecoveryRow, until: Millis) -> Result<bool> {
        let mut tx = self.begin().await?;
        let update = sql("UPDATE recoveries SET leased_until = $3, next_key = $4, succeeded = $5, failed = $6,
                status = CASE WHEN status = 'running' THEN $7 ELSE status END
            WHERE id = $1 AND leased_until = $2 RETURNING status");
        let numbers = [row.id, row.leased_until, until, row.next_key, row.succeeded, row.failed];
        let update = numbers.into_iter().fold(update, super::Sql::bind).bind(row.status.as_str());
        let status: Option<(String,)> = update.optional(&mut tx).await?;
        tx.commit().await?;
        row.leased_until = until;
        Ok(status.is_some_and(|(status,)| status == "running"))
    }

    /// Oldest first: one merchant's, or everyone's.
    pub async fn recovery_requests(&self, merchant: Option<MerchantKey>) -> Result<Vec<RequestRow>> {
        let select = sql(format!(
            "SELECT {REQUEST_COLUMNS} FROM recovery_requests
            WHERE merchant_id = coalesce($1, merchant_id) ORDER BY asked_at LIMIT 100"
        ));
        select.bind(merchant).all(self).await
    }
}

impl Tx {
    /// False when the webhook already has one running.
    pub async fn add_recovery(&mut self, row: &RecoveryRow) -> Result<bool> {
        let insert =
            sql("INSERT INTO recoveries (actor, status, id, merchant_id, webhook_id, target_id, next_key, end_key,
                per_second, total, amount_cents, succeeded, failed, leased_until)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 0, 0, 0) ON CONFLICT DO NOTHING");
        let RecoveryRow {
            id,
            merchant_id,
            webhook_id,
            target_id,
            next_key,
            end_key,
            per_second,
            total,
            amount_cents,
            ..
        } = *row;
        let numbers = [id, merchant_id.0, webhook_id, target_id.0, next_key, end_key, per_second, total, amount_cents];
        let insert = insert.bind(row.actor.as_str()).bind(row.status.as_str());
        Ok(numbers.into_iter().fold(insert, super::Sql::bind).run(self).await? == 1)
    }

    pub async fn cancel_recovery(&mut self, id: i64) -> Result<bool> {
        Ok(sql("UPDATE recoveries SET status = 'cancelled' WHERE id = $1 AND status = 'running'")
            .bind(id)
            .run(self)
            .await?
            == 1)
    }

    /// A merchant has one request open. Asking again keeps its place in line.
    pub async fn request_recovery(&mut self, request: &RequestRow) -> Result<()> {
        let upsert = sql("INSERT INTO recovery_requests (merchant_id, actor, note, asked_at)
            VALUES ($1, $2, $3, $4)
            ON CONFLICT (merchant_id) DO UPDATE SET actor = excluded.actor, note = excluded.note");
        let upsert = upsert.bind(request.merchant_id).bind(request.actor.as_str()).bind(request.note.as_str());
        upsert.bind(request.asked_at).run(self).await.map(drop)
    }

    pub async fn close_recovery_request(&mut self, merchant: MerchantKey) -> Result<()> {
        sql("DELETE FROM recovery_requests WHERE merchant_id = $1").bind(merchant).run(self).await.map(drop)
    }
}
