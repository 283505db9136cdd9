//! How each URL has been answering, and who is in trouble.

use infi_domain::Millis;
use infi_domain::delivery::health::Health;
use sqlx::FromRow;

use super::backend::bulk::{Action, Bulk, row};
use super::{Store, Writes, sql};
use crate::base::error::Result;
use crate::base::ids::{MerchantKey, TargetId};

#[derive(FromRow, Default, PartialEq)]
pub struct HealthRow {
    pub target_id: TargetId,
    pub merchant_id: MerchantKey,
    last_success_at: Option<Millis>,
    failures: i64,
    first_failure_at: Option<Millis>,
    incident_at: Option<Millis>,
    is_failing: i64,
    pub last_outcome: Option<i64>,
    pub last_delivery: Option<i64>,
}

impl HealthRow {
    pub fn health(&self) -> Health {
        let Self { last_success_at, failures, first_failure_at, incident_at, .. } = *self;
        Health { last_success_at, failures, first_failure_at, incident_at, is_failing: self.is_failing != 0 }
    }
}

pub(super) const HEALTH_COLUMNS: &str = "h.target_id, h.merchant_id, h.last_success_at, h.failures, h.first_failure_at,
    h.incident_at, h.is_failing, h.last_outcome, h.last_delivery";

static HEALTH: Bulk = Bulk {
    table: "health",
    columns: &[
        "target_id",
        "merchant_id",
        "last_success_at",
        "failures",
        "first_failure_at",
        "incident_at",
        "is_failing",
        "last_outcome",
        "last_delivery",
    ],
    action: Action::Insert(
        "ON CONFLICT (target_id) DO UPDATE SET last_success_at = excluded.last_success_at, failures = excluded.failures,
            first_failure_at = excluded.first_failure_at, incident_at = excluded.incident_at,
            is_failing = excluded.is_failing, last_outcome = excluded.last_outcome, last_delivery = excluded.last_delivery",
    ),
};

impl Writes {
    /// `last_failure` is an outcome's code and its delivery.
    pub fn save_health(
        &mut self,
        target: TargetId,
        merchant: MerchantKey,
        health: Health,
        last_failure: Option<(i64, i64)>,
    ) {
        let Health { last_success_at: success, failures, first_failure_at: since, incident_at, is_failing } = health;
        let (outcome, delivery) = last_failure.unzip();
        self.push(
            &HEALTH,
            row![target, merchant, success, failures, since, incident_at, is_failing, outcome, delivery],
        );
    }
}

/// R$ 100 trillion. One merchant's absurd totals must not overflow a query that lists them all.
const MOST_CENTS_PER_GROUP: i64 = 10_000_000_000_000_000;

#[derive(FromRow)]
pub struct FailingWebhookRow {
    #[sqlx(flatten)]
    pub health: HealthRow,
    pub backlog: i64,
    pub unnotified_cents: i64,
}

impl Store {
    pub async fn health_of(&self, targets: &[TargetId]) -> Result<Vec<HealthRow>> {
        sql(format!("SELECT {HEALTH_COLUMNS} FROM health h WHERE target_id = ANY($1)")).among(targets, self).await
    }

    /// The failing URLs that a webhook still has, by their merchant's unnotified money and then backlog.
    pub async fn worst_failing_webhooks(&self) -> Result<Vec<FailingWebhookRow>> {
        sql(format!(
            "SELECT {HEALTH_COLUMNS},
                (SELECT CAST(coalesce(sum(total), 0) AS BIGINT) FROM delivery_groups
                    WHERE merchant_id = h.merchant_id AND state = 0) AS backlog,
                (SELECT CAST(coalesce(sum(CASE WHEN amount_cents < $1 THEN amount_cents ELSE $1 END), 0) AS BIGINT)
                    FROM transaction_groups
                    WHERE merchant_id = h.merchant_id AND unnotified = 1) AS unnotified_cents
            FROM health h WHERE is_failing = 1 AND EXISTS (SELECT 1 FROM webhooks WHERE target_id = h.target_id)
            ORDER BY unnotified_cents DESC, backlog DESC, target_id LIMIT 50"
        ))
        .bind(MOST_CENTS_PER_GROUP)
        .all(self)
        .await
    }

    pub async fn queue_depth(&self) -> Result<i64> {
        sql("SELECT CAST(coalesce(sum(total), 0) AS BIGINT) FROM delivery_groups WHERE state = 0").scalar(self).await
    }
}
