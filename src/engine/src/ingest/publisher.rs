//! Takes events from the platform.

use std::sync::Arc;

use infi_domain::text;
use infi_domain::view::Receipt;
use infi_domain::wire::event::Event;

use super::idempotency::IdempotencyKeys;
use super::inbox::Inbox;
use super::submission::Submission;
use crate::accounts::access::Scope;
use crate::base::error::Result;
use crate::base::vault::fingerprint;

pub struct Publisher {
    inbox: Arc<Inbox>,
    idempotency: Arc<IdempotencyKeys>,
}

impl Publisher {
    pub(crate) fn new(inbox: Arc<Inbox>, idempotency: Arc<IdempotencyKeys>) -> Self {
        Self { inbox, idempotency }
    }

    pub async fn submission(&self, scope: &Scope, idempotency_key: Option<&str>, body: &[u8]) -> Result<Submission> {
        scope.caller.platform()?;
        let merchant = scope.merchant.key;
        let key = idempotency_key.map(|key| text::line("Idempotency-Key", key, 256)).transpose()?;
        let key = key.map(|key| fingerprint(merchant.0, key.as_bytes()));
        let event = match (Event::parse(body), key) {
            (Err(refusal), Some(key)) => Box::pin(self.idempotency.repeat_under(key, body)).await?.ok_or(refusal)?,
            (parsed, _) => parsed?,
        };
        Ok(Submission { key, ..Submission::of(merchant, event) })
    }

    /// Stores all the events or none, and answers once they are on disk.
    pub async fn publish(&self, submissions: Vec<Submission>) -> Result<Vec<Receipt>> {
        self.inbox.publish(submissions).await
    }
}
