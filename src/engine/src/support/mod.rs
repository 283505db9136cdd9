//! What staff see across merchants.

pub mod search;

use std::sync::Arc;

use infi_domain::Millis;
use infi_domain::access::role::Right;
use infi_domain::id::DeliveryId;
use infi_domain::view::{self, Diagnosis};

use crate::accounts::access::Caller;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::directory::Directory;
use crate::recovery::requests::{RecoveryRequest, RecoveryRequests};
use crate::store::Store;

/// A failing webhook, with its merchant's figures.
pub struct FailingWebhook {
    pub merchant: view::Merchant,
    pub url: String,
    pub failure: Option<(Diagnosis, DeliveryId)>,
    pub since: Option<Millis>,
    pub backlog: i64,
    pub unnotified_cents: i64,
}

pub struct Console {
    pub queue_depth: i64,
    pub oldest_overdue: Millis,
    /// Worst first.
    pub failing_webhooks: Vec<FailingWebhook>,
    pub requests: Vec<RecoveryRequest>,
    pub recoveries: Vec<(view::Merchant, view::Recovery)>,
}

pub struct SupportConsole {
    store: Arc<Store>,
    directory: Arc<Directory>,
    recovery_requests: Arc<RecoveryRequests>,
    clock: Clock,
}

impl SupportConsole {
    pub(crate) fn new(
        store: Arc<Store>,
        directory: Arc<Directory>,
        recovery_requests: Arc<RecoveryRequests>,
        clock: Clock,
    ) -> Self {
        Self { store, directory, recovery_requests, clock }
    }

    pub async fn console(&self, caller: &Caller) -> Result<Console> {
        caller.require(Right::Support)?;
        let ((queue_depth, oldest_overdue), rows, requests, running) = tokio::try_join!(
            self.store.queue_state(self.clock.now()),
            self.store.worst_failing_webhooks(),
            self.recovery_requests.requests_of(None),
            self.store.running_recoveries()
        )?;
        self.directory.refresh(&rows.iter().map(|row| row.health.merchant_id).collect::<Vec<_>>()).await?;
        let (mut failing_webhooks, mut recoveries) = (Vec::new(), Vec::new());
        for row in rows {
            let merchant = self.directory.cached(row.health.merchant_id).await?;
            failing_webhooks.push(FailingWebhook {
                url: merchant.webhook_at(row.health.target_id).map(|webhook| webhook.described()).unwrap_or_default(),
                merchant: merchant.view(),
                failure: row.health.failure(),
                since: row.health.health().first_failure_at,
                backlog: row.backlog,
                unnotified_cents: row.unnotified_cents,
            });
        }
        for row in running {
            recoveries.push((self.directory.cached(row.merchant_id).await?.view(), row.view()));
        }
        Ok(Console { queue_depth, oldest_overdue, failing_webhooks, requests, recoveries })
    }
}
