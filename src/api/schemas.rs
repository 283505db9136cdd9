//! The shapes of bodies that are read as text and never deserialised, for the OpenAPI document alone.

#![expect(dead_code, reason = "only their schemas are used")]

use infi_domain::view::Party;
use utoipa::ToSchema;

/// Epoch milliseconds or RFC 3339, from 2001 to 2200. Ten digits are read as seconds, and 0 as absent.
#[derive(ToSchema)]
#[serde(untagged)]
pub enum Instant {
    Millis(i64),
    #[schema(format = DateTime)]
    Text(String),
}

/// The members that we read, when present and not null. Any others pass through untouched.
#[derive(ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    #[schema(min_length = 1, max_length = 64, example = "paid")]
    status: String,
    #[schema(minimum = 0, maximum = 10000000000000i64)]
    amount_cents: Option<i64>,
    #[schema(minimum = 0, maximum = 10000000000000i64)]
    fee_cents: Option<i64>,
    #[schema(maximum = 10000000000000i64)]
    net_cents: Option<i64>,
    /// The total refunded so far.
    #[schema(minimum = 0, maximum = 10000000000000i64)]
    refunded_amount_cents: Option<i64>,
    paid_at: Option<Instant>,
    updated_at: Option<Instant>,
    end_to_end_id: Option<String>,
    refund_end_to_end_id: Option<String>,
    external_ref: Option<String>,
    pix_payload: Option<String>,
    /// In Unix seconds.
    expires_at: Option<i64>,
    payer: Option<Party>,
    beneficiary: Option<Party>,
}

/// At most 256 KiB and 64 levels. `transaction.paid` also needs `amountCents`, `netCents` and `paidAt`.
#[derive(ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[schema(pattern = r"^[a-z0-9_-]+(\.[a-z0-9_-]+)+$", max_length = 100, example = "transaction.paid")]
    event: String,
    #[schema(min_length = 1, max_length = 256)]
    transaction_id: String,
    #[serde(flatten)]
    facts: Facts,
}

#[derive(ToSchema)]
pub struct TransactionRecord {
    /// `pix_in` or `withdrawal`. The default is `pix_in`, unless the status starts with `transfer_`.
    #[schema(pattern = "^(pix_in|withdrawal)$")]
    r#type: Option<String>,
    #[serde(flatten)]
    facts: Facts,
}

/// The event as published, with its members in the same order and spelling, and then these two.
#[derive(ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveredEvent {
    #[serde(flatten)]
    event: Event,
    /// The same on retries, fan-out and resends.
    #[schema(example = "evt_1715000000000_abcdef12")]
    event_id: String,
    /// Unix seconds at this attempt, equal to `X-Infi-Timestamp`.
    timestamp: i64,
}

/// It carries no payment.
#[derive(ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TestEvent {
    #[schema(example = "webhook.test")]
    event: String,
    test: bool,
    message: String,
    event_id: String,
    timestamp: i64,
}
