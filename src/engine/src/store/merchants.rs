//! Merchants, their webhooks and their API keys.

use infi_domain::Millis;
use sqlx::FromRow;

use super::backend::query::Link;
use super::{Store, Tx, sql};
use crate::base::error::Result;

#[derive(FromRow)]
pub struct MerchantRow {
    pub public_id: String,
    pub name: String,
    pub opening_balance_cents: i64,
    pub version: i64,
}

#[derive(FromRow)]
pub struct WebhookRow {
    pub id: i64,
    pub target_id: i64,
    pub url: String,
    pub categories: i64,
    pub description: String,
    pub paused: i64,
    pub sealed: Vec<u8>,
}

impl Store {
    /// False when the id is taken.
    pub async fn add_merchant(&self, public_id: &str, name: &str, opening_balance: i64, now: Millis) -> Result<bool> {
        let insert =
            sql("INSERT INTO merchants (public_id, name, opening_balance_cents, version, created_at, searchable)
            VALUES ($1, $2, $3, 0, $4, $5) ON CONFLICT DO NOTHING");
        let searchable = format!("{name} {public_id}").to_lowercase();
        Ok(self
            .write(insert.bind(public_id).bind(name).bind(opening_balance).bind(now).bind(searchable.as_str()))
            .await?
            == 1)
    }

    pub async fn merchant_key(&self, public_id: &str) -> Result<Option<i64>> {
        Ok(sql("SELECT id FROM merchants WHERE public_id = $1").bind(public_id).ids(self).await?.pop())
    }

    pub async fn merchant(&self, key: i64) -> Result<MerchantRow> {
        sql("SELECT * FROM merchants WHERE id = $1").bind(key).one(self).await
    }

    /// `(key, version)` of each.
    pub async fn merchant_versions(&self, keys: &[i64]) -> Result<Vec<(i64, i64)>> {
        sql("SELECT id, version FROM merchants WHERE id = ANY($1)").among(keys, self).await
    }

    /// Those whose name or id holds `text`, by name.
    pub async fn merchants_matching(&self, text: &str, most: i64) -> Result<Vec<MerchantRow>> {
        sql("SELECT * FROM merchants
            WHERE $1 = '' OR replace(searchable, $1, '') <> searchable
            ORDER BY name LIMIT $2")
        .bind(text.to_lowercase().as_str())
        .bind(most)
        .all(self)
        .await
    }

    /// `(id, name, last characters)`, newest first.
    pub async fn api_keys(&self, merchant: i64) -> Result<Vec<(i64, String, String)>> {
        sql("SELECT id, name, last_characters FROM api_keys WHERE merchant_id = $1 ORDER BY id DESC")
            .bind(merchant)
            .all(self)
            .await
    }

    /// `(key id, merchant)`.
    pub async fn api_key_owner(&self, hash: Vec<u8>) -> Result<Option<(i64, i64)>> {
        sql("SELECT id, merchant_id FROM api_keys WHERE hash = $1").bind(hash).optional(self).await
    }
}

pub async fn webhooks_of<'a>(link: impl Into<Link<'a>>, merchant: i64) -> Result<Vec<WebhookRow>> {
    sql("SELECT w.*, t.url FROM webhooks w JOIN targets t ON t.id = w.target_id WHERE w.merchant_id = $1 ORDER BY w.id")
        .bind(merchant)
        .all(link)
        .await
}

impl Tx {
    /// Outdates every cache of the merchant's webhooks, and holds off other changes until the commit.
    pub async fn lock_merchant(&mut self, merchant: i64) -> Result<()> {
        sql("UPDATE merchants SET version = version + 1 WHERE id = $1").bind(merchant).run(self).await.map(drop)
    }

    pub async fn target_for(&mut self, merchant: i64, url: &str) -> Result<i64> {
        sql("INSERT INTO targets (merchant_id, url) VALUES ($1, $2)
            ON CONFLICT (merchant_id, url) DO UPDATE SET url = excluded.url RETURNING id")
        .bind(merchant)
        .bind(url)
        .scalar(self)
        .await
    }

    pub async fn save_webhook(&mut self, merchant: i64, webhook: WebhookRow) -> Result<()> {
        self.remove_webhook(merchant, webhook.id).await?;
        sql("INSERT INTO webhooks VALUES ($1, $2, $3, $4, $5, $6, $7)")
            .bind(webhook.id)
            .bind(merchant)
            .bind(webhook.target_id)
            .bind(webhook.categories)
            .bind(webhook.description.as_str())
            .bind(webhook.paused)
            .bind(webhook.sealed)
            .run(self)
            .await
            .map(drop)
    }

    pub async fn remove_webhook(&mut self, merchant: i64, id: i64) -> Result<()> {
        sql("DELETE FROM webhooks WHERE id = $1 AND merchant_id = $2").bind(id).bind(merchant).run(self).await.map(drop)
    }

    pub async fn add_api_key(&mut self, id: i64, merchant: i64, hash: Vec<u8>, name: &str, ending: &str) -> Result<()> {
        let insert = sql("INSERT INTO api_keys VALUES ($1, $2, $3, $4, $5)");
        insert.bind(id).bind(merchant).bind(hash).bind(name).bind(ending).run(self).await.map(drop)
    }

    pub async fn remove_api_key(&mut self, merchant: i64, id: i64) -> Result<bool> {
        Ok(sql("DELETE FROM api_keys WHERE id = $1 AND merchant_id = $2").bind(id).bind(merchant).run(self).await? == 1)
    }
}
