//! Merchants' requests for a recovery.

use std::sync::Arc;

use infi_domain::access::role::Right;
use infi_domain::{Millis, text, view};

use crate::accounts::access::Scope;
use crate::accounts::audit::{Action, AuditLog};
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::directory::Directory;
use crate::store::Store;
use crate::store::recoveries::RequestRow;

pub struct RecoveryRequest {
    pub merchant: view::Merchant,
    pub actor: String,
    pub note: String,
    pub asked_at: Millis,
}

pub struct RecoveryRequests {
    store: Arc<Store>,
    directory: Arc<Directory>,
    audit: Arc<AuditLog>,
    clock: Clock,
}

impl RecoveryRequests {
    pub(crate) fn new(store: Arc<Store>, directory: Arc<Directory>, audit: Arc<AuditLog>, clock: Clock) -> Self {
        Self { store, directory, audit, clock }
    }

    pub async fn request_recovery(&self, scope: &Scope, note: &str) -> Result<()> {
        scope.caller.require(Right::Resend)?;
        let (actor, note) = (scope.caller.actor.to_string(), text::line("mensagem", note, 500)?.to_owned());
        let mut tx = self.store.begin().await?;
        tx.request_recovery(&RequestRow { merchant_id: scope.merchant.key, actor, note, asked_at: self.clock.now() })
            .await?;
        tx.audit(self.audit.entry(scope, Action::RecoveryRequested, "")).await?;
        tx.commit().await
    }

    pub async fn dismiss_recovery_request(&self, scope: &Scope) -> Result<()> {
        scope.caller.require(Right::Support)?;
        let mut tx = self.store.begin().await?;
        tx.close_recovery_request(scope.merchant.key).await?;
        tx.audit(self.audit.entry(scope, Action::RequestDismissed, "")).await?;
        tx.commit().await
    }

    pub async fn recovery_request(&self, scope: &Scope) -> Result<Option<RecoveryRequest>> {
        Ok(self.requests_of(Some(scope.merchant.key)).await?.pop())
    }

    pub(crate) async fn requests_of(&self, merchant: Option<MerchantKey>) -> Result<Vec<RecoveryRequest>> {
        let mut requests = Vec::new();
        for RequestRow { merchant_id, actor, note, asked_at } in self.store.recovery_requests(merchant).await? {
            requests.push(RecoveryRequest {
                merchant: self.directory.cached(merchant_id).await?.view(),
                actor,
                note,
                asked_at,
            });
        }
        Ok(requests)
    }
}
