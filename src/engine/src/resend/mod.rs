//! Reenviar: one attempt now, inside the account's hard limit.

pub mod in_order;
pub mod probes;
pub mod signatures;

use infi_domain::access::role::Right;
use infi_domain::delivery::Trigger;
use infi_domain::delivery::outcome::{Outcome, RESEND_LIMIT_MESSAGE, URL_REMOVED_MESSAGE};
use infi_domain::problem::Problem;
use infi_domain::view::{Allowance, Resent};

use crate::accounts::audit::Action;
use crate::base::error::Result;
use crate::base::model::Delivery;
use crate::delivery::recorder::Amendment;
use crate::delivery::sender::Parcel;
use crate::{Engine, Platform, Scope};

fn quota_name(merchant: i64, staff: bool) -> String {
    format!("resend:{merchant}:{}", if staff { "staff" } else { "merchant" })
}

impl Scope {
    fn resend_quota(&self) -> String {
        quota_name(self.merchant.key, self.caller.role.is_staff())
    }
}

impl Engine {
    pub async fn resend_allowance(&self, scope: &Scope) -> Result<Allowance> {
        self.store.allowance(&scope.resend_quota(), self.settings.resends, self.now()).await
    }

    pub async fn resend(&self, scope: &Scope, id: &str) -> Result<Resent> {
        scope.caller.require(Right::Resend)?;
        let parcel = self.parcel(self.delivery(scope, id).await?).await?;
        let (engine, scope) = (self.clone(), scope.clone());
        // A task of its own, so that what was sent is recorded even if the caller goes away.
        let resending = self.life.attempts.spawn(async move {
            let spent = engine.store.spend(&scope.resend_quota(), engine.settings.resends, engine.now()).await?;
            let left = spent.map_err(|wait| Problem::limited("resend_limit", RESEND_LIMIT_MESSAGE, wait))?;
            engine.audit(&scope, Action::Resent, &parcel.delivery.id.to_string()).await?;
            let outcome = engine.send_by_hand(parcel, &scope.caller.actor).await?;
            let (ok, message) = (outcome.is_success(), outcome.resend_message());
            Ok(Resent { ok, message, http_status: outcome.http_status(), remaining: left.remaining })
        });
        resending.await?
    }

    /// The delivery with its payload, and the webhook that has its URL now.
    pub(crate) async fn parcel(&self, delivery: Delivery) -> Result<Parcel> {
        let webhook = self.current_merchant(delivery.event.merchant).await?.webhook_at(delivery.target).cloned();
        let webhook = webhook.ok_or_else(|| Problem::conflict("url_removed", URL_REMOVED_MESSAGE))?;
        Ok(Parcel { payload: self.payload(&delivery).await?.into(), delivery, webhook })
    }

    pub(crate) async fn send_by_hand(&self, parcel: Parcel, actor: &str) -> Result<Outcome> {
        let mut attempt = self.send(&parcel, Trigger::Manual).await;
        attempt.actor = Some(actor.to_owned());
        let outcome = attempt.finished.outcome;
        self.writer.amend(vec![(parcel.delivery, Amendment::Attempted(attempt))]).await.map(|()| outcome)
    }

    /// For the demo. Nothing in `serve` can reach it.
    pub async fn reset_resend_counts(&self, _: Platform, scope: &Scope) -> Result<()> {
        for staff in [false, true] {
            self.store.reset_quota(&quota_name(scope.merchant.key, staff)).await?;
        }
        Ok(())
    }
}
