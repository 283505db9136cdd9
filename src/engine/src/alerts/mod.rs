//! Tells a merchant when a webhook is in trouble: in the dashboard, and by one e-mail per incident.

pub mod incidents;
pub mod mail;

use std::sync::Arc;

use infi_domain::view::{self};

use self::incidents::EXPIRING;
use crate::accounts::access::Scope;
use crate::base::error::Result;
use crate::store::Store;
use crate::webhooks::Webhooks;
use crate::webhooks::health::WebhookHealth;

pub enum Alert {
    Failing(WebhookHealth),
    /// It has deliveries that will leave the history unsent.
    Expiring(view::Webhook),
    /// A change was set aside, so lists and totals may be short.
    Incomplete,
}

pub struct Alerts {
    store: Arc<Store>,
    webhooks: Arc<Webhooks>,
}

impl Alerts {
    pub(crate) fn new(store: Arc<Store>, webhooks: Arc<Webhooks>) -> Self {
        Self { store, webhooks }
    }

    pub async fn alerts(&self, scope: &Scope) -> Result<Vec<Alert>> {
        let (webhooks, incidents, is_incomplete) = tokio::try_join!(
            self.webhooks.webhook_health(scope),
            self.store.open_incidents(Some(scope.merchant.key)),
            self.store.lacks_anything(scope.merchant.key),
        )?;
        let mut alerts = Vec::from_iter(is_incomplete.then_some(Alert::Incomplete));
        for one in webhooks {
            if incidents
                .iter()
                .any(|incident| incident.kind == EXPIRING && incident.webhook_id == one.webhook.webhook_id.0)
            {
                alerts.push(Alert::Expiring(one.webhook.clone()));
            }
            alerts.extend(one.health.is_failing.then_some(Alert::Failing(one)));
        }
        Ok(alerts)
    }
}
