//! What the engine shows of its data, to the API and to the dashboard alike.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::delivery::outcome::Fault;
use crate::delivery::{FailureReason, Status};
use crate::id::{DeliveryId, EventId, KeyId, RecoveryId, WebhookId};
use crate::webhook::category::Category;

/// Gives each struct public fields and its camel-case JSON form.
macro_rules! views {
    ($($(#[$meta:meta])* struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $kind:ty,)* })*) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
        #[serde(rename_all = "camelCase")]
        $(#[$meta])*
        pub struct $name { $($(#[$field_meta])* pub $field: $kind,)* }
    )*};
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

views! {
    struct Merchant {
        merchant_id: String,
        name: String,
    }

    #[derive(Copy)]
    struct Receipt {
        event_id: EventId,
        deliveries: i64,
    }

    struct Delivery {
        delivery_id: DeliveryId,
        event_id: EventId,
        event: String,
        transaction_id: String,
        /// The event's own `amountCents`.
        amount_cents: Option<i64>,
        /// The Pix paid, the withdrawal debited, or what a refund or chargeback returned. Money going out is
        /// negative. Null for an event that tells of none of those.
        signed_amount_cents: Option<i64>,
        webhook_id: WebhookId,
        url: String,
        status: Status,
        failure_reason: Option<FailureReason>,
        /// Manual attempts included.
        attempt_count: i64,
        last_http_status: Option<u16>,
        last_error_code: Option<Fault>,
        last_attempt_at: Option<Millis>,
        /// Null once it has ended, and while an attempt is under way or the webhook is paused.
        next_attempt_at: Option<Millis>,
        paused: bool,
        created_at: Millis,
    }

    struct DeliveryDetail {
        #[serde(flatten)]
        delivery: Delivery,
        /// The body of the latest attempt or, before any, of one made at the event's creation.
        payload: String,
        /// Whether personal data was left out.
        masked: bool,
        attempts: Vec<Attempt>,
    }

    struct Attempt {
        number: i64,
        manual: bool,
        /// Who sent a manual attempt.
        actor: Option<String>,
        /// Whether it is one of the scheduled six.
        counted: bool,
        at: Millis,
        duration_ms: Millis,
        http_status: Option<u16>,
        error: Option<String>,
        error_code: Option<Fault>,
        diagnosis: Option<Diagnosis>,
        request_headers: BTreeMap<String, String>,
        request_body: String,
        response_headers: BTreeMap<String, String>,
        response_excerpt: String,
    }

    struct Diagnosis {
        cause: String,
        advice: String,
    }

    #[derive(Copy)]
    struct Allowance {
        limit: usize,
        remaining: usize,
        next_free_at: Option<Millis>,
    }

    struct Resent {
        ok: bool,
        message: String,
        http_status: Option<u16>,
        remaining: usize,
    }

    struct Webhook {
        webhook_id: WebhookId,
        url: String,
        /// Empty when it takes every event.
        categories: Vec<Category>,
        description: String,
        paused: bool,
        /// The names of its own headers. Their values are secrets.
        header_names: Vec<String>,
        /// Whether a new secret is waiting to be activated.
        rotating: bool,
        created_at: Millis,
    }

    /// The members to set. Those left out stay as they are.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    struct WebhookChange {
        url: Option<String>,
        /// `cashin`, `refund`, `chargeback`, `dispute` or `cashout`. None of them means every event.
        categories: Option<Vec<String>>,
        description: Option<String>,
        paused: Option<bool>,
        /// One imported from an earlier system. It signs from now on.
        secret: Option<String>,
        /// Replaces the webhook's own headers. A value of `***` keeps the one stored.
        headers: Option<BTreeMap<String, String>>,
    }

    struct Secrets {
        secret: String,
        /// An imported secret in the form that Standard Webhooks libraries take.
        standard_secret: Option<String>,
        /// During a rotation. It is already in `webhook-signature`, and signs `X-Infi-Signature` once activated.
        next_secret: Option<String>,
        headers: BTreeMap<String, String>,
    }

    /// How a server answered one test.
    struct Probe {
        /// `valid`, `repeated`, `wrong_signature` or `stale_timestamp`.
        check: String,
        ok: bool,
        message: String,
        http_status: Option<u16>,
        duration_ms: Millis,
        diagnosis: Option<Diagnosis>,
        response_excerpt: String,
    }

    struct SignatureVerdict {
        correct: bool,
        /// Empty when it is correct, or when no usual slip gives that value.
        slips: Vec<String>,
    }

    struct Balance {
        /// In cents.
        available: i64,
        /// Always 0.
        pending: i64,
        currency: String,
        /// The time of the answer.
        updated_at: Millis,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    struct RecoveryOrder {
        webhook_id: String,
        /// Epoch milliseconds, RFC 3339, or a day in São Paulo.
        #[cfg_attr(feature = "server", schema(value_type = Value))]
        since: serde_json::Value,
        /// Now, unless given.
        #[serde(default)]
        #[cfg_attr(feature = "server", schema(value_type = Value))]
        until: serde_json::Value,
        /// From 1 to 1000. The default is 10.
        per_second: Option<i64>,
    }

    struct Recovery {
        recovery_id: RecoveryId,
        webhook_id: WebhookId,
        /// `running`, `done`, `cancelled`, `server_failing` or `webhook_changed`.
        status: String,
        total: i64,
        amount_cents: i64,
        succeeded: i64,
        failed: i64,
        per_second: i64,
        actor: String,
        created_at: Millis,
    }

    struct ApiKey {
        key_id: KeyId,
        name: String,
        last_characters: String,
        created_at: Millis,
    }

    struct NewKey {
        key_id: KeyId,
        key: String,
    }

    struct Transaction {
        transaction_id: String,
        /// `pix_in` or `withdrawal`.
        r#type: String,
        status: String,
        amount_cents: Option<i64>,
        fee_cents: Option<i64>,
        net_cents: Option<i64>,
        refunded_amount_cents: Option<i64>,
        external_ref: Option<String>,
        paid_at: Option<Millis>,
        end_to_end_id: Option<String>,
        /// The latest refund's.
        refund_end_to_end_id: Option<String>,
        /// That of a second payment under this transactionId. It was delivered, and is not in the balance.
        conflicting_end_to_end_id: Option<String>,
        pix_payload: Option<String>,
        /// In Unix seconds.
        expires_at: Option<i64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        payer: Option<Party>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        beneficiary: Option<Party>,
        /// Paid, while no webhook has accepted the notice.
        unnotified: bool,
        created_at: Millis,
        updated_at: Millis,
    }

    struct Party {
        name: Option<String>,
        document: Option<String>,
        document_type: Option<String>,
        bank_account: Option<BankAccount>,
    }

    struct BankAccount {
        ispb: Option<String>,
        branch: Option<String>,
        account: Option<String>,
    }

    struct Payment {
        transaction: Transaction,
        /// Latest first.
        refunds: Vec<Refund>,
        /// Newest first. Empty once the history has expired.
        events: Vec<PaymentEvent>,
    }

    struct Refund {
        amount_cents: i64,
        end_to_end_id: Option<String>,
    }

    struct PaymentEvent {
        event_id: EventId,
        event: String,
        deliveries: Vec<Delivery>,
    }

    /// Filters as typed in a query string. The engine checks them, for the API and the dashboard alike.
    #[derive(Default)]
    #[cfg_attr(feature = "server", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    #[serde(default, deny_unknown_fields)]
    struct DeliveryFilter {
        status: String,
        transaction_id: String,
        event_id: String,
        /// A transactionId, eventId, deliveryId, endToEndId or externalRef.
        search: String,
        event: String,
        webhook_id: String,
        http_status: String,
        failure_reason: String,
        /// Epoch milliseconds, RFC 3339, or a day in São Paulo.
        since: String,
        /// Exclusive for an instant; a day is included whole.
        until: String,
        /// `newest` or `oldest`.
        order: String,
        limit: String,
        cursor: String,
    }

    #[derive(Default)]
    #[cfg_attr(feature = "server", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    #[serde(default, deny_unknown_fields)]
    struct TransactionFilter {
        r#type: String,
        status: String,
        /// A transactionId or eventId, or an endToEndId or externalRef that any of its events held.
        search: String,
        /// `true` for paid transactions whose notice no webhook has accepted.
        unnotified: String,
        /// Lists by change, oldest first, from this instant of our clock.
        updated_since: String,
        limit: String,
        cursor: String,
    }
}
