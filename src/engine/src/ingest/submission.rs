//! An event between its check and its commit.

use bytes::Bytes;
use infi_domain::Millis;
use infi_domain::id::EventId;
use infi_domain::money::Statement;
use infi_domain::wire::event::Event;

use crate::base::ids::MerchantKey;
use crate::base::model::{EventHead, IdempotencyKey};

/// A checked event, ready for the writer.
pub struct Submission {
    pub(crate) merchant: MerchantKey,
    pub(crate) key: Option<IdempotencyKey>,
    pub(crate) name: String,
    pub(crate) payload: Bytes,
    pub(crate) transaction_id: String,
    pub(crate) statement: Statement,
    /// In place of now. Its deliveries wait in the queue.
    pub(crate) stored_as_of: Option<Millis>,
}

impl Submission {
    pub(crate) fn of(merchant: MerchantKey, Event { name, transaction_id, payload, statement }: Event) -> Self {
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
