//! Takes events from the platform.

use bytes::Bytes;
use infi_domain::id::EventId;
use infi_domain::money::Statement;
use infi_domain::view::Receipt;
use infi_domain::wire::event::Event;
use infi_domain::{Millis, text};

use crate::base::error::Result;
use crate::base::model::{EventHead, IdempotencyKey};
use crate::base::vault::fingerprint;
use crate::{Engine, Scope};

/// A checked event, ready for the writer.
pub struct Submission {
    pub(crate) merchant: i64,
    pub(crate) key: Option<IdempotencyKey>,
    pub(crate) name: String,
    pub(crate) payload: Bytes,
    pub(crate) transaction_id: String,
    pub(crate) statement: Statement,
    /// In place of now. Its deliveries wait in the queue.
    pub(crate) stored_as_of: Option<Millis>,
}

impl Submission {
    pub(crate) fn of(merchant: i64, Event { name, transaction_id, payload, statement }: Event) -> Self {
        Self { merchant, key: None, name, payload: payload.into(), transaction_id, statement, stored_as_of: None }
    }

    pub(crate) fn head(&self, id: EventId) -> EventHead {
        EventHead {
            id,
            merchant: self.merchant,
            name: self.name.clone(),
            transaction_id: self.transaction_id.clone(),
            amount: self.statement.details.amount,
        }
    }
}

impl Engine {
    pub async fn submission(&self, scope: &Scope, idempotency_key: Option<&str>, body: &[u8]) -> Result<Submission> {
        scope.caller.platform()?;
        let merchant = scope.merchant.key;
        let key = idempotency_key.map(|key| text::line("Idempotency-Key", key, 256)).transpose()?;
        let key = key.map(|key| fingerprint(merchant, key.as_bytes()));
        let event = match (Event::parse(body), key) {
            (Err(refusal), Some(key)) => Box::pin(self.repeat_under(key, body)).await?.ok_or(refusal)?,
            (parsed, _) => parsed?,
        };
        Ok(Submission { key, ..Submission::of(merchant, event) })
    }

    /// The event, if this very body is stored under the key. A repeat gets its first answer even if it would be
    /// refused today.
    async fn repeat_under(&self, key: IdempotencyKey, body: &[u8]) -> Result<Option<Event>> {
        let Ok(event) = Event::parse_repeat(body) else { return Ok(None) };
        let mut taken = self.store.keys_taken(&[key]).await?;
        taken.retain(|(other, stored)| *other == key && *stored >= self.horizon());
        let stored = self.store.payloads(&taken.iter().map(|(_, stored)| *stored).collect::<Vec<_>>()).await?;
        Ok(stored.iter().any(|(_, payload)| *payload == event.payload.as_bytes()).then_some(event))
    }

    /// Stores all the events or none, and answers once they are on disk.
    pub async fn publish(&self, submissions: Vec<Submission>) -> Result<Vec<Receipt>> {
        self.writer.publish(submissions).await
    }
}
