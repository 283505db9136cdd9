//! Takes events from the platform.

use bytes::Bytes;
use infi_domain::event::Event;
use infi_domain::id::EventId;
use infi_domain::problem::Problem;
use infi_domain::transaction::Statement;
use infi_domain::view::Receipt;
use infi_domain::{Millis, text};

use crate::error::Result;
use crate::model::{EventHead, IdempotencyKey};
use crate::vault::fingerprint;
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
    pub fn new(scope: &Scope, idempotency_key: Option<&str>, body: &[u8]) -> Result<Self, Problem> {
        scope.caller.platform()?;
        let merchant = scope.merchant.key;
        let key = idempotency_key.map(|key| text::line("Idempotency-Key", key, 256)).transpose()?;
        Ok(Self {
            key: key.map(|key| fingerprint(merchant, key.as_bytes())),
            ..Self::of(merchant, Event::parse(body)?)
        })
    }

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
    /// Stores all the events or none, and answers once they are on disk.
    pub async fn publish(&self, submissions: Vec<Submission>) -> Result<Vec<Receipt>> {
        self.writer.publish(submissions).await
    }
}
