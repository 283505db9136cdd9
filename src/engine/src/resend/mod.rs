//! Reenviar: one attempt now, inside the account's hard limit.

pub mod in_order;
pub mod probes;
pub mod signatures;

use std::sync::Arc;

use infi_domain::access::quota::Quota;
use infi_domain::access::role::Right;
use infi_domain::delivery::outcome::{RESEND_LIMIT_MESSAGE, URL_REMOVED_MESSAGE};
use infi_domain::problem::Problem;
use infi_domain::view::{Allowance, Resent};

use crate::accounts::access::Scope;
use crate::accounts::audit::{Action, AuditLog};
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::base::model::Delivery;
use crate::base::tasks::Tasks;
use crate::delivery::attempts::AttemptRunner;
use crate::delivery::sender::OutgoingDelivery;
use crate::directory::Directory;
use crate::queries::history::History;
use crate::store::Store;

pub fn quota_name(merchant: MerchantKey, staff: bool) -> String {
    format!("resend:{merchant}:{}", if staff { "staff" } else { "merchant" })
}

impl Scope {
    fn resend_quota(&self) -> String {
        quota_name(self.merchant.key, self.caller.role.is_staff())
    }
}

pub struct Resends {
    store: Arc<Store>,
    directory: Arc<Directory>,
    history: Arc<History>,
    attempts: Arc<AttemptRunner>,
    audit: Arc<AuditLog>,
    tasks: Tasks,
    clock: Clock,
    resend_quota: Quota,
}

impl Resends {
    #[expect(clippy::too_many_arguments, reason = "they name all that it may touch")]
    pub(crate) fn new(
        store: Arc<Store>,
        directory: Arc<Directory>,
        history: Arc<History>,
        attempts: Arc<AttemptRunner>,
        audit: Arc<AuditLog>,
        tasks: Tasks,
        clock: Clock,
        resend_quota: Quota,
    ) -> Self {
        Self { store, directory, history, attempts, audit, tasks, clock, resend_quota }
    }

    pub async fn resend_allowance(&self, scope: &Scope) -> Result<Allowance> {
        self.store.allowance(&scope.resend_quota(), self.resend_quota, self.clock.now()).await
    }

    pub async fn resend(self: &Arc<Self>, scope: &Scope, id: &str) -> Result<Resent> {
        scope.caller.require(Right::Resend)?;
        let outgoing = self.outgoing(self.history.delivery(scope, id).await?).await?;
        let (resends, scope) = (self.clone(), scope.clone());
        // A task of its own, so that what was sent is recorded even if the caller goes away.
        let resending = self.tasks.spawn(async move {
            let spent = resends.store.spend(&scope.resend_quota(), resends.resend_quota, resends.clock.now()).await?;
            let left = spent.map_err(|wait| Problem::limited("resend_limit", RESEND_LIMIT_MESSAGE, wait))?;
            resends.audit.record(&scope, Action::Resent, &outgoing.delivery.id.to_string()).await?;
            let outcome = resends.attempts.send_by_hand(outgoing, &scope.caller.actor).await?;
            let (ok, message) = (outcome.is_success(), outcome.resend_message());
            Ok(Resent { ok, message, http_status: outcome.http_status(), remaining: left.remaining })
        });
        resending.await?
    }

    /// The delivery with its payload, and the webhook that has its URL now.
    pub(crate) async fn outgoing(&self, delivery: Delivery) -> Result<OutgoingDelivery> {
        let webhook = self.directory.current(delivery.event.merchant).await?.webhook_at(delivery.target).cloned();
        let webhook = webhook.ok_or_else(|| Problem::conflict("url_removed", URL_REMOVED_MESSAGE))?;
        Ok(OutgoingDelivery { payload: self.history.payload(&delivery).await?.into(), delivery, webhook })
    }
}
