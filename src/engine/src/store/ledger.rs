//! The rows of the busy path: events, deliveries, attempts and the journal.

use bytes::Bytes;
use infi_domain::delivery::Progress;
use infi_domain::delivery::outcome::Outcome;
use infi_domain::id::EventId;
use infi_domain::wire::request::VERSION;
use rustc_hash::FxHashMap;
use sqlx::FromRow;

use super::backend::bulk::{Action, Bulk, row};
use super::index::JournalRow;
use super::{Destination, Store, Writes, sql};
use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::base::model::{Attempt, Delivery, EventHead, IdempotencyKey};

/// 64 MiB of payloads at the very most.
pub const EVENTS_PER_READ: usize = 256;

static MERCHANT_VERSIONS: Bulk = Bulk { table: "merchants", columns: &["id", "version"], action: Action::Assume };
static EXISTING_EVENTS: Bulk = Bulk { table: "events", columns: &["id"], action: Action::Assume };
static NEW_KEYS: Bulk =
    Bulk { table: "idempotency_keys", columns: &["key_high", "key_low", "event_id"], action: Action::Insert("") };
static NEW_EVENTS: Bulk = Bulk {
    table: "events",
    columns: &[
        "id",
        "merchant_id",
        "name",
        "transaction_id",
        "amount_cents",
        "fan_out",
        "key_high",
        "key_low",
        "payload",
    ],
    action: Action::Insert(""),
};
static NEW_DELIVERIES: Bulk = Bulk {
    table: "deliveries",
    columns: &[
        "id",
        "version",
        "state",
        "attempts",
        "counted",
        "last_outcome",
        "last_attempt_at",
        "due_at",
        "lease",
        "webhook_id",
        "target_id",
    ],
    action: Action::Insert(""),
};
static CHANGED_DELIVERIES: Bulk = Bulk {
    table: "deliveries",
    columns: &["id", "version", "state", "attempts", "counted", "last_outcome", "last_attempt_at", "due_at", "lease"],
    action: Action::Replace,
};
static NEW_ATTEMPTS: Bulk = Bulk {
    table: "attempts",
    columns: &[
        "delivery_id",
        "number",
        "started_at",
        "duration",
        "outcome",
        "counted",
        "actor",
        "sender_version",
        "signatures",
        "private_headers",
        "response_headers",
        "response_excerpt",
    ],
    action: Action::Insert(""),
};
static JOURNAL: Bulk =
    Bulk { table: "journal", columns: &["format", "merchants", "changes"], action: Action::Insert("") };

static OLD_KEYS: Bulk = Bulk { action: Action::Delete, ..NEW_KEYS };
static OLD_EVENTS: Bulk = Bulk { table: "events", columns: &["id"], action: Action::DeleteAssumed };
static OLD_DELIVERIES: Bulk = Bulk { table: "deliveries", columns: &["id", "version"], action: Action::DeleteAssumed };
static OLD_ATTEMPTS: Bulk = Bulk { table: "attempts", columns: &["delivery_id"], action: Action::Delete };

impl Writes {
    pub fn assume_merchant(&mut self, merchant: MerchantKey, version: i64) {
        self.push(&MERCHANT_VERSIONS, row![merchant, version]);
    }

    pub fn assume_event(&mut self, event: EventId) {
        self.push(&EXISTING_EVENTS, row![event]);
    }

    pub fn add_event(&mut self, event: &EventHead, payload: Bytes, key: Option<IdempotencyKey>, fan_out: i64) {
        if let Some((high, low)) = key {
            self.push(&NEW_KEYS, row![high, low, event.id]);
        }
        let (name, transaction, (high, low)) = (event.name.as_str(), event.transaction_id.as_str(), key.unzip());
        self.push(
            &NEW_EVENTS,
            row![event.id, event.merchant, name, transaction, event.amount, fan_out, high, low, payload],
        );
    }

    pub fn add_delivery(&mut self, delivery: &Delivery) {
        self.write_delivery(&NEW_DELIVERIES, delivery, delivery.progress);
        self.values_of(&NEW_DELIVERIES).extend(row![delivery.webhook.0, delivery.target]);
    }

    /// Assumes that the stored row is still `before`.
    pub fn change_delivery(&mut self, before: &Delivery, after: Progress) {
        self.write_delivery(&CHANGED_DELIVERIES, before, after);
    }

    fn write_delivery(&mut self, bulk: &'static Bulk, delivery: &Delivery, progress: Progress) {
        self.values_of(bulk).extend(row![
            delivery.id,
            delivery.version,
            progress.state as i64,
            progress.attempts,
            progress.counted,
            progress.last_outcome.map(Outcome::code),
            progress.last_attempt_at,
            progress.due_at,
            progress.lease,
        ]);
    }

    pub fn add_attempt(&mut self, delivery: &Delivery, number: i64, counted: bool, attempt: &Attempt) {
        let cells = row![
            delivery.id,
            number,
            attempt.finished.started_at,
            attempt.duration,
            attempt.finished.outcome.code(),
            counted,
            attempt.actor.as_deref(),
            VERSION,
            attempt.signatures.clone(),
            attempt.private_headers.as_deref(),
            attempt.response_headers.clone(),
            attempt.response_excerpt.clone(),
        ];
        self.push(&NEW_ATTEMPTS, cells);
    }

    pub fn add_journal(&mut self, row: JournalRow) {
        self.push(&JOURNAL, row![row.format, row.merchants, row.changes]);
    }

    pub fn purge_event(&mut self, event: &ExpiredEvent) {
        self.scrub = true;
        self.push(&OLD_EVENTS, row![event.id]);
        if let Some(key) = event.key_high.zip(event.key_low) {
            self.release_key(key, event.id);
        }
    }

    pub fn release_key(&mut self, (high, low): IdempotencyKey, event: EventId) {
        self.push(&OLD_KEYS, row![high, low, event]);
    }

    pub fn purge_delivery(&mut self, delivery: &Delivery) {
        self.push(&OLD_DELIVERIES, row![delivery.id, delivery.version]);
        self.push(&OLD_ATTEMPTS, row![delivery.id]);
    }
}

pub struct TakenKey {
    pub key: IdempotencyKey,
    /// It may be gone.
    pub event: EventId,
}

#[derive(FromRow)]
pub struct KeyedEvent {
    pub id: EventId,
    pub fan_out: i64,
    pub payload: Vec<u8>,
}

#[derive(FromRow)]
pub struct ExpiredEvent {
    pub id: EventId,
    pub merchant_id: MerchantKey,
    pub name: String,
    pub fan_out: i64,
    key_high: Option<i64>,
    key_low: Option<i64>,
}

impl Store {
    /// Those of `keys` that are taken, and perhaps others.
    pub async fn keys_taken(&self, keys: &[IdempotencyKey]) -> Result<Vec<TakenKey>> {
        let ranges = keys.iter().map(|&(high, low)| [high, low, i64::MIN]..=[high, low, i64::MAX]);
        let buffered = self.buffered_keys(Destination::Ledger, ranges).into_iter().map(Into::into);
        let highs: Vec<i64> = keys.iter().map(|(high, _)| *high).collect();
        let select = sql("SELECT key_high, key_low, event_id FROM idempotency_keys WHERE key_high = ANY($1)");
        let stored: Vec<(i64, i64, i64)> = select.among(&highs, self).await?;
        Ok(buffered
            .chain(stored)
            .map(|(high, low, event)| TakenKey { key: (high, low), event: EventId(event) })
            .collect())
    }

    pub async fn keyed_events(&self, ids: &[EventId]) -> Result<Vec<KeyedEvent>> {
        sql("SELECT id, fan_out, payload FROM events WHERE id = ANY($1)").among(ids, self).await
    }

    /// The oldest events with keys in `from..before`.
    pub async fn expired_events(&self, from: i64, before: i64, most: i64) -> Result<Vec<ExpiredEvent>> {
        let select = sql("SELECT id, merchant_id, name, fan_out, key_high, key_low FROM events
            WHERE id >= $1 AND id < $2 ORDER BY id LIMIT $3");
        select.bind(from).bind(before).bind(most).all(self).await
    }

    /// Events that are gone are left out.
    pub async fn payloads(&self, events: &[EventId]) -> Result<FxHashMap<EventId, Bytes>> {
        let select = sql("SELECT id, payload FROM events WHERE id = ANY($1)");
        let rows: Vec<(EventId, Vec<u8>)> = select.among(events, self).await?;
        Ok(rows.into_iter().map(|(event, payload)| (event, payload.into())).collect())
    }

    pub async fn payload(&self, event: EventId) -> Result<Option<Bytes>> {
        Ok(self.payloads(&[event]).await?.remove(&event))
    }
}
