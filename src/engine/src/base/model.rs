//! Events, deliveries and attempts as the engine passes them around.

use super::ids::{MerchantKey, TargetId};
use std::sync::Arc;

use bytes::Bytes;
use infi_domain::Millis;
use infi_domain::delivery::{Finished, Progress};
use infi_domain::id::{DeliveryId, EventId, WebhookId};

pub type IdempotencyKey = (i64, i64);

/// An event without its payload.
pub struct EventHead {
    pub id: EventId,
    pub merchant: MerchantKey,
    pub name: String,
    pub transaction_id: String,
    pub amount: Option<i64>,
}

/// A delivery as it was stored at `version`.
#[derive(Clone)]
pub struct Delivery {
    pub id: DeliveryId,
    pub version: i64,
    pub event: Arc<EventHead>,
    pub webhook: WebhookId,
    pub target: TargetId,
    pub progress: Progress,
}

pub struct Attempt {
    pub finished: Finished,
    /// Until the status came, or the failure.
    pub duration: Millis,
    pub actor: Option<String>,
    pub signatures: Bytes,
    pub private_headers: Option<String>,
    /// `name: value` lines.
    pub response_headers: Bytes,
    pub response_excerpt: Bytes,
}
