//! Incidents that were reported, and the e-mails that report them.

use infi_domain::Millis;
use sqlx::FromRow;

use super::health::{HEALTH_COLUMNS, HealthRow};
use super::{Store, Tx, sql};
use crate::base::error::Result;
use crate::base::ids::MerchantKey;

#[derive(FromRow)]
pub struct Incident {
    pub webhook_id: i64,
    pub kind: String,
    pub merchant_id: MerchantKey,
    pub began_at: Millis,
}

#[derive(FromRow)]
pub struct Mail {
    pub id: i64,
    pub recipient: String,
    pub subject: String,
    pub body: String,
}

const INCIDENT_COLUMNS: &str = "webhook_id, kind, merchant_id, began_at";

const MAIL_COLUMNS: &str = "id, recipient, subject, body";

impl Store {
    /// URLs with an incident since `since` that has been neither reported nor overtaken by an open one.
    pub async fn unreported(&self, kind: &str, since: Millis) -> Result<Vec<HealthRow>> {
        sql(format!(
            "SELECT {HEALTH_COLUMNS} FROM health h CROSS JOIN webhooks w
            WHERE h.incident_at >= $2 AND w.target_id = h.target_id
            AND NOT EXISTS (SELECT 1 FROM incidents
                WHERE webhook_id = w.id AND kind = $1 AND (is_open = 1 OR began_at >= h.incident_at))"
        ))
        .bind(kind)
        .bind(since)
        .all(self)
        .await
    }

    pub async fn open_incidents(&self, merchant: Option<MerchantKey>) -> Result<Vec<Incident>> {
        match merchant {
            Some(merchant) => {
                sql(format!("SELECT {INCIDENT_COLUMNS} FROM incidents WHERE is_open = 1 AND merchant_id = $1"))
                    .bind(merchant)
            }
            None => sql(format!("SELECT {INCIDENT_COLUMNS} FROM incidents WHERE is_open = 1")),
        }
        .all(self)
        .await
    }

    /// The oldest mail that is due, unless an older one to the same person is still waiting.
    pub async fn next_mail(&self, now: Millis) -> Result<Option<Mail>> {
        sql(format!(
            "SELECT {MAIL_COLUMNS} FROM outbox o WHERE due_at <= $1
            AND NOT EXISTS (SELECT 1 FROM outbox WHERE recipient = o.recipient AND id < o.id) ORDER BY id LIMIT 1"
        ))
        .bind(now)
        .optional(self)
        .await
    }

    /// True for the one node that gets to send it.
    pub async fn lease_mail(&self, id: i64, now: Millis, until: Millis) -> Result<bool> {
        Ok(self
            .write(sql("UPDATE outbox SET due_at = $3 WHERE id = $1 AND due_at <= $2").bind(id).bind(now).bind(until))
            .await?
            == 1)
    }

    pub async fn remove_mail(&self, id: i64) -> Result<()> {
        self.write(sql("DELETE FROM outbox WHERE id = $1").bind(id)).await.map(drop)
    }
}

impl Tx {
    /// Opens or closes it. True for the one node that did.
    pub async fn set_incident(&mut self, incident: &Incident, open: bool) -> Result<bool> {
        let change = match open {
            true => sql("INSERT INTO incidents (webhook_id, kind, merchant_id, began_at, is_open)
                VALUES ($1, $2, $3, $4, 1)
                ON CONFLICT (webhook_id, kind) DO UPDATE SET began_at = excluded.began_at, is_open = 1
                WHERE incidents.is_open = 0 AND incidents.began_at < excluded.began_at"),
            false => sql("UPDATE incidents SET is_open = 0
                WHERE webhook_id = $1 AND kind = $2 AND merchant_id = $3 AND began_at = $4 AND is_open = 1"),
        };
        let Incident { webhook_id, ref kind, merchant_id, began_at } = *incident;
        Ok(change.bind(webhook_id).bind(kind.as_str()).bind(merchant_id).bind(began_at).run(self).await? == 1)
    }

    pub async fn add_mail(&mut self, mail: &Mail) -> Result<()> {
        let insert =
            sql("INSERT INTO outbox (id, due_at, recipient, subject, body) VALUES ($1, 0, $2, $3, $4)").bind(mail.id);
        insert
            .bind(mail.recipient.as_str())
            .bind(mail.subject.as_str())
            .bind(mail.body.as_str())
            .run(self)
            .await
            .map(drop)
    }
}
