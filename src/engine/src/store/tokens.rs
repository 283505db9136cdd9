//! Short-lived state that every node must agree on: sessions, one-time links and quotas.

use infi_domain::Millis;
use infi_domain::access::quota::Quota;
use infi_domain::view::Allowance;

use super::{Store, sql};
use crate::base::error::Result;

impl Store {
    pub async fn add_token(&self, hash: Vec<u8>, data: Vec<u8>, expires_at: Millis) -> Result<()> {
        self.write(
            sql("INSERT INTO tokens (hash, data, expires_at) VALUES ($1, $2, $3)")
                .bind(hash)
                .bind(data)
                .bind(expires_at),
        )
        .await
        .map(drop)
    }

    /// Never inserts, so a request still running can't revive a session that has ended.
    pub async fn update_token(&self, hash: Vec<u8>, data: Vec<u8>, expires_at: Millis) -> Result<()> {
        let update = sql("UPDATE tokens SET data = $2, expires_at = $3 WHERE hash = $1");
        self.write(update.bind(hash).bind(data).bind(expires_at)).await.map(drop)
    }

    pub async fn token(&self, hash: Vec<u8>, now: Millis) -> Result<Option<Vec<u8>>> {
        let select = sql("SELECT data FROM tokens WHERE hash = $1 AND expires_at > $2").bind(hash).bind(now);
        Ok(select.optional(self).await?.map(|(data,)| data))
    }

    /// True for the one caller that removed it.
    pub async fn remove_token(&self, hash: Vec<u8>) -> Result<bool> {
        Ok(self.write(sql("DELETE FROM tokens WHERE hash = $1").bind(hash)).await? == 1)
    }

    pub async fn allowance(&self, name: &str, quota: Quota, now: Millis) -> Result<Allowance> {
        let stored: Option<(String,)> =
            sql("SELECT uses FROM quotas WHERE name = $1").bind(name).optional(self).await?;
        let mut uses = stored.map(|(uses,)| serde_json::from_str(&uses)).transpose()?.unwrap_or_default();
        Ok(quota.allowance(&mut uses, now))
    }

    /// What is left after one more use, or how long to wait for one.
    pub async fn spend(&self, name: &str, quota: Quota, now: Millis) -> Result<Result<Allowance, Millis>> {
        let mut tx = self.begin().await?;
        // The upsert locks the row, so concurrent spenders take turns.
        let lock = sql("INSERT INTO quotas (name, uses, expires_at) VALUES ($1, '[]', $2)
            ON CONFLICT (name) DO UPDATE SET expires_at = excluded.expires_at RETURNING uses");
        let uses: String = lock.bind(name).bind(now + quota.window).scalar(&mut tx).await?;
        let mut uses = serde_json::from_str(&uses)?;
        let spent = quota.spend(&mut uses, now);
        let uses = serde_json::to_string(&uses)?;
        sql("UPDATE quotas SET uses = $2 WHERE name = $1").bind(name).bind(uses.as_str()).run(&mut tx).await?;
        tx.commit().await.map(|()| spent)
    }

    pub async fn reset_quota(&self, name: &str) -> Result<()> {
        self.write(sql("DELETE FROM quotas WHERE name = $1").bind(name)).await.map(drop)
    }

    pub async fn remove_expired_tokens_and_quotas(&self, now: Millis) -> Result<()> {
        for table in ["tokens", "quotas"] {
            let expired = format!("FROM {table} WHERE expires_at <= $1");
            // Looking first spares an idle server a write.
            if sql(format!("SELECT expires_at {expired} LIMIT 1")).bind(now).has_row(self).await? {
                self.write(sql(format!("DELETE {expired}")).bind(now)).await?;
            }
        }
        Ok(())
    }
}
