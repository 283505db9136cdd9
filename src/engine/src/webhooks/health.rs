//! How each of a merchant's webhooks has been answering.

use infi_domain::delivery::health::Health;
use infi_domain::delivery::outcome::Outcome;
use infi_domain::explain::diagnosis::{Evidence, diagnose};
use infi_domain::id::DeliveryId;
use infi_domain::view::{self, Diagnosis};

use super::Webhooks;
use crate::accounts::access::Scope;
use crate::base::error::Result;
use crate::store::health::HealthRow;

pub struct WebhookHealth {
    pub webhook: view::Webhook,
    pub health: Health,
    /// The latest failure, and its delivery.
    pub failure: Option<(Diagnosis, DeliveryId)>,
}

impl HealthRow {
    pub fn failure(&self) -> Option<(Diagnosis, DeliveryId)> {
        Some((diagnose(Outcome::from_code(self.last_outcome?)?, Evidence::default())?, DeliveryId(self.last_delivery?)))
    }
}

impl Webhooks {
    pub async fn webhook_health(&self, scope: &Scope) -> Result<Vec<WebhookHealth>> {
        let merchant = self.directory.current(scope.merchant.key).await?;
        let rows =
            self.store.health_of(&merchant.webhooks.iter().map(|webhook| webhook.target).collect::<Vec<_>>()).await?;
        let with_health = merchant.webhooks.iter().rev().map(|webhook| {
            let row = rows.iter().find(|row| row.target_id == webhook.target);
            let (health, failure) = (row.map(HealthRow::health).unwrap_or_default(), row.and_then(HealthRow::failure));
            WebhookHealth { webhook: super::shown(scope, webhook), health, failure }
        });
        Ok(with_health.collect())
    }
}
