//! Merchants, their webhooks and their API keys.

use infi_domain::Millis;
use sqlx::FromRow;

use super::backend::query::Link;
use super::{Store, Tx, sql};
use crate::base::error::Result;
use crate::base::ids::{MerchantKey, TargetId};

#[derive(FromRow)]
pub struct MerchantRow {
    pub public_id: String,
    pub name: String,
    pub opening_balance_cents: i64,
    pub version: i64,
}

#[derive(FromRow)]
pub struct MerchantVersion {
    pub id: MerchantKey,
    pub version: i64,
}

#[derive(FromRow)]
pub struct ApiKeyRow {
    pub id: i64,
    pub merchant_id: MerchantKey,
    pub name: String,
    pub last_characters: String,
}

#[derive(FromRow)]
pub struct WebhookRow {
    pub id: i64,
    pub target_id: TargetId,
    pub url: String,
    pub categories: i64,
    pub description: String,
    pub paused: i64,
    pub sealed: Vec<u8>,
}

const MERCHANT_COLUMNS: &str = "public_id, name, opening_balance_cents, version";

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

    pub async fn merchant_key(&self, public_id: &str) -> Result<Option<MerchantKey>> {
        Ok(sql("SELECT id FROM merchants WHERE public_id = $1").bind(public_id).column(self).await?.pop())
    }

    pub async fn merchant(&self, key: MerchantKey) -> Result<MerchantRow> {
        sql(format!("SELECT {MERCHANT_COLUMNS} FROM merchants WHERE id = $1")).bind(key).one(self).await
    }

    pub async fn merchant_versions(&self, keys: &[MerchantKey]) -> Result<Vec<MerchantVersion>> {
        sql("SELECT id, version FROM merchants WHERE id = ANY($1)").among(keys, self).await
    }

    /// Those whose name or id holds `text`, by name.
    pub async fn merchants_matching(&self, text: &str, most: i64) -> Result<Vec<MerchantRow>> {
        sql(format!(
            "SELECT {MERCHANT_COLUMNS} FROM merchants
            WHERE $1 = '' OR replace(searchable, $1, '') <> searchable
            ORDER BY name LIMIT $2"
        ))
        .bind(text.to_lowercase().as_str())
        .bind(most)
        .all(self)
        .await
    }

    /// Newest first.
    pub async fn api_keys(&self, merchant: MerchantKey) -> Result<Vec<ApiKeyRow>> {
        sql("SELECT id, merchant_id, name, last_characters FROM api_keys WHERE merchant_id = $1 ORDER BY id DESC")
            .bind(merchant)
            .all(self)
            .await
    }

    pub async fn api_key_hashed(&self, hash: Vec<u8>) -> Result<Option<ApiKeyRow>> {
        sql("SELECT id, merchant_id, name, last_characters FROM api_keys WHERE hash = $1")
            .bind(hash)
            .optional(self)
            .await
    }
}

pub async fn webhooks_of<'a>(link: impl Into<Link<'a>>, merchant: MerchantKey) -> Result<Vec<WebhookRow>> {
    sql("SELECT w.id, w.target_id, t.url, w.categories, w.description, w.paused, w.sealed
        FROM webhooks w JOIN targets t ON t.id = w.target_id WHERE w.merchant_id = $1 ORDER BY w.id")
    .bind(merchant)
    .all(link)
    .await
}

impl Tx {
    /// Outdates every cache of the merchant's webhooks, and holds off other changes until the commit.
    pub async fn lock_merchant(&mut self, merchant: MerchantKey) -> Result<()> {
        sql("UPDATE merchants SET version = version + 1 WHERE id = $1").bind(merchant).run(self).await.map(drop)
    }

    pub async fn target_for(&mut self, merchant: MerchantKey, url: &str) -> Result<TargetId> {
        sql("INSERT INTO targets (merchant_id, url) VALUES ($1, $2)
            ON CONFLICT (merchant_id, url) DO UPDATE SET url = excluded.url RETURNING id")
        .bind(merchant)
        .bind(url)
        .scalar(self)
        .await
    }

    pub async fn save_webhook(&mut self, merchant: MerchantKey, webhook: WebhookRow) -> Result<()> {
        self.remove_webhook(merchant, webhook.id).await?;
        sql("INSERT INTO webhooks (id, merchant_id, target_id, categories, description, paused, sealed)
            VALUES ($1, $2, $3, $4, $5, $6, $7)")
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

    pub async fn remove_webhook(&mut self, merchant: MerchantKey, id: i64) -> Result<()> {
        sql("DELETE FROM webhooks WHERE id = $1 AND merchant_id = $2").bind(id).bind(merchant).run(self).await.map(drop)
    }

    pub async fn add_api_key(
        &mut self,
        id: i64,
        merchant: MerchantKey,
        hash: Vec<u8>,
        name: &str,
        ending: &str,
    ) -> Result<()> {
        let insert = sql("INSERT INTO api_keys (id, merchant_id, hash, name, last_characters)
            VALUES ($1, $2, $3, $4, $5)");
        insert.bind(id).bind(merchant).bind(hash).bind(name).bind(ending).run(self).await.map(drop)
    }

    pub async fn remove_api_key(&mut self, merchant: MerchantKey, id: i64) -> Result<bool> {
        Ok(sql("DELETE FROM api_keys WHERE id = $1 AND merchant_id = $2").bind(id).bind(merchant).run(self).await? == 1)
    }
}
