//! Reads events, deliveries and attempts by their keys.

use std::sync::Arc;

use infi_domain::Millis;
use infi_domain::delivery::outcome::Outcome;
use infi_domain::delivery::{Progress, State};
use infi_domain::id::{DeliveryId, EventId, WebhookId};
use sqlx::FromRow;

use super::{Store, sql};
use crate::base::error::{Error, Result};
use crate::base::ids::{MerchantKey, TargetId};
use crate::base::model::{Delivery, EventHead};

#[derive(FromRow)]
struct EventRow {
    event_id: EventId,
    merchant_id: MerchantKey,
    name: String,
    transaction_id: String,
    amount_cents: Option<i64>,
}

impl From<EventRow> for EventHead {
    fn from(row: EventRow) -> Self {
        let EventRow { event_id, merchant_id: merchant, name, transaction_id, amount_cents: amount } = row;
        Self { id: event_id, merchant, name, transaction_id, amount }
    }
}

#[derive(FromRow)]
struct DeliveryRow {
    id: DeliveryId,
    version: i64,
    webhook_id: WebhookId,
    target_id: TargetId,
    state: i64,
    attempts: i64,
    counted: i64,
    last_outcome: Option<i64>,
    last_attempt_at: Option<Millis>,
    due_at: Option<Millis>,
    lease: i64,
    #[sqlx(flatten)]
    event: EventRow,
}

impl TryFrom<DeliveryRow> for Delivery {
    type Error = Error;

    fn try_from(row: DeliveryRow) -> Result<Self> {
        Ok(Self {
            id: row.id,
            version: row.version,
            webhook: row.webhook_id,
            target: row.target_id,
            event: Arc::new(row.event.into()),
            progress: Progress {
                state: State::from_code(row.state).ok_or(Error::Corrupt("a delivery's state"))?,
                attempts: row.attempts,
                counted: row.counted,
                last_outcome: row.last_outcome.and_then(Outcome::from_code),
                last_attempt_at: row.last_attempt_at,
                due_at: row.due_at,
                lease: row.lease,
            },
        })
    }
}

#[derive(FromRow)]
pub struct AttemptRow {
    pub number: i64,
    pub started_at: Millis,
    pub duration: Millis,
    pub outcome: i64,
    pub counted: i64,
    pub actor: Option<String>,
    pub sender_version: String,
    pub signatures: Vec<u8>,
    pub private_headers: Option<String>,
    pub response_headers: Vec<u8>,
    pub response_excerpt: Vec<u8>,
}

/// What the webhook that has a URL is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TargetState {
    Active,
    Paused,
    /// No webhook has the URL any more.
    Removed,
}

/// From the `paused` column of an outer join to `webhooks`.
impl From<Option<i64>> for TargetState {
    fn from(paused: Option<i64>) -> Self {
        match paused {
            Some(0) => Self::Active,
            Some(_) => Self::Paused,
            None => Self::Removed,
        }
    }
}

#[derive(FromRow)]
pub struct TargetRow {
    pub id: TargetId,
    pub url: String,
    #[sqlx(rename = "paused", try_from = "Option<i64>")]
    pub state: TargetState,
}

const EVENT: &str = "e.id AS event_id, e.merchant_id, e.name, e.transaction_id, e.amount_cents";

const ATTEMPT_COLUMNS: &str = "number, started_at, duration, outcome, counted, actor, sender_version,
    signatures, private_headers, response_headers, response_excerpt";

const DELIVERY_COLUMNS: &str = "d.id, d.version, d.webhook_id, d.target_id, d.state, d.attempts, d.counted,
    d.last_outcome, d.last_attempt_at, d.due_at, d.lease";

impl Store {
    /// Oldest first.
    pub async fn events(&self, ids: &[EventId]) -> Result<Vec<EventHead>> {
        let select = sql(format!("SELECT {EVENT} FROM events e WHERE e.id = ANY($1) ORDER BY e.id"));
        Ok(select.among::<EventRow>(ids, self).await?.into_iter().map(EventHead::from).collect())
    }

    /// Oldest first.
    pub async fn deliveries(&self, ids: &[DeliveryId]) -> Result<Vec<Delivery>> {
        self.deliveries_from("deliveries d JOIN events e ON e.id = d.id & -32 WHERE d.id = ANY($1)", ids).await
    }

    /// Oldest first.
    pub async fn deliveries_of(&self, events: &[EventId]) -> Result<Vec<Delivery>> {
        let source = "events e JOIN deliveries d ON d.id BETWEEN e.id AND e.id + 31 WHERE e.id = ANY($1)";
        self.deliveries_from(source, events).await
    }

    async fn deliveries_from(&self, source: &str, ids: &[impl Copy + Into<i64>]) -> Result<Vec<Delivery>> {
        let mut rows: Vec<DeliveryRow> =
            sql(format!("SELECT {DELIVERY_COLUMNS}, {EVENT} FROM {source}")).among(ids, self).await?;
        rows.sort_unstable_by_key(|row| row.id);
        rows.into_iter().map(Delivery::try_from).collect()
    }

    pub async fn attempts(&self, delivery: DeliveryId) -> Result<Vec<AttemptRow>> {
        sql(format!("SELECT {ATTEMPT_COLUMNS} FROM attempts WHERE delivery_id = $1 ORDER BY number"))
            .bind(delivery)
            .all(self)
            .await
    }

    pub async fn targets(&self, ids: &[TargetId]) -> Result<Vec<TargetRow>> {
        sql("SELECT t.id, t.url, w.paused FROM targets t LEFT JOIN webhooks w ON w.target_id = t.id WHERE t.id = ANY($1)")
            .among(ids, self)
            .await
    }
}
