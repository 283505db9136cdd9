//! What only the demo may do.

use std::sync::Arc;

use infi_domain::Millis;
use infi_domain::delivery::Trigger;
use infi_domain::delivery::outcome::Outcome;
use infi_domain::id::EventId;
use infi_domain::problem::Problem;
use infi_domain::webhook::signature::Secret;

use crate::accounts::access::{Platform, Scope};
use crate::accounts::audit::Action;
use crate::accounts::credentials::Credentials;
use crate::accounts::totp::Enrolment;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::vault::Vault;
use crate::delivery::recorder::{DeliveryUpdate, Recorder};
use crate::delivery::sender::{Answer, OutgoingDelivery};
use crate::directory::Directory;
use crate::ingest::publisher::Publisher;
use crate::ingest::submission::Submission;
use crate::store::Store;

#[derive(Clone)]
pub struct DemoControls {
    pub(crate) store: Arc<Store>,
    pub(crate) directory: Arc<Directory>,
    pub(crate) credentials: Arc<Credentials>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) publisher: Arc<Publisher>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) clock: Clock,
    pub(crate) retry_schedule: Vec<Millis>,
}

impl DemoControls {
    /// The demo's page shows the codes.
    pub async fn preset_totp(&self, by: Platform, email: &str, Enrolment(secret): &Enrolment) -> Result<()> {
        let mut user =
            self.store.user_by_email(email).await?.ok_or_else(|| Problem::not_found("Usuário não encontrado."))?;
        user.totp_sealed = Some(self.vault.seal(user.id, secret)?);
        self.credentials.save_credentials(&by.into(), &mut user, Action::TotpEnabled).await
    }

    /// For the demo's receivers, which are not people and leave no trace in the audit log.
    pub async fn secrets(&self, _: Platform, scope: &Scope) -> Result<Vec<Secret>> {
        let merchant = self.directory.current(scope.merchant.key).await?;
        Ok(merchant.webhooks.iter().map(|webhook| webhook.secret.clone()).collect())
    }

    pub async fn reset_resend_counts(&self, _: Platform, scope: &Scope) -> Result<()> {
        for staff in [false, true] {
            self.store.reset_quota(&crate::resend::quota_name(scope.merchant.key, staff)).await?;
        }
        Ok(())
    }

    /// Stores each event as of its time, with the attempts due by now. Nothing is sent: `server` gives the
    /// outcome, duration and body for a URL at a time. Call it before `start_delivering`.
    pub async fn add_sample_history(
        &self,
        events: Vec<(Millis, Submission)>,
        mut server: impl FnMut(&str, Millis) -> (Outcome, Millis, &'static str),
    ) -> Result<()> {
        let payloads: Vec<_> = events.iter().map(|(_, event)| event.payload.clone()).collect();
        let backdated = events.into_iter().map(|(at, event)| Submission { stored_as_of: Some(at), ..event });
        let ids: Vec<EventId> =
            self.publisher.publish(backdated.collect()).await?.iter().map(|receipt| receipt.event_id).collect();
        let payloads: rustc_hash::FxHashMap<_, _> = ids.iter().copied().zip(payloads).collect();

        let mut attempts = Vec::new();
        for delivery in self.store.deliveries_of(&ids).await? {
            let merchant = self.directory.cached(delivery.event.merchant).await?;
            let Some(webhook) = merchant.webhook_at(delivery.target).cloned() else { continue };
            let mut progress = delivery.progress;
            let outgoing = OutgoingDelivery { payload: payloads[&delivery.event.id].clone(), delivery, webhook };
            while let Some(at) = progress.due_at.filter(|due_at| *due_at < self.clock.now()) {
                let (outcome, duration, body) = server(outgoing.webhook.url.address.as_str(), at);
                let headers = if body.is_empty() { "" } else { "content-type: application/json\n" };
                let answer = Answer { outcome, duration, headers: headers.into(), excerpt: body.into() };
                let signatures = outgoing.webhook.sign(&outgoing.request(at));
                let attempt =
                    outgoing.attempt(Trigger::Automatic(progress.lease), (at, at + duration), signatures, answer);
                progress = progress.after(attempt.finished, &self.retry_schedule);
                attempts.push((outgoing.delivery.clone(), DeliveryUpdate::Attempted(attempt)));
            }
        }
        attempts.sort_by_key(|(_, update)| match update {
            DeliveryUpdate::Attempted(attempt) => attempt.finished.started_at,
            _ => 0,
        });
        self.recorder.record(attempts).await
    }
}
