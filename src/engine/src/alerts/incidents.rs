//! Opens and closes incidents, with one e-mail for each.

use std::sync::Arc;

use infi_domain::access::quota::Quota;
use infi_domain::id::first_key_at;
use infi_domain::{DAY, HOUR, Millis};

use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::ids::{Ids, MerchantKey, TargetId};
use crate::base::retention::Retention;
use crate::directory::{Directory, Merchant, Webhook};
use crate::store::Store;
use crate::store::alerts::{Incident, Mail};
use crate::store::queue::MerchantTarget;

const FAILING: &str = "failing";
pub const EXPIRING: &str = "expiring";
/// A server that flaps would otherwise fill its owners' inboxes. A later incident waits its turn.
const INCIDENTS_PER_WEBHOOK: Quota = Quota { limit: 3, window: 6 * HOUR };

pub struct IncidentReporter {
    store: Arc<Store>,
    directory: Arc<Directory>,
    ids: Arc<Ids>,
    retention: Retention,
    clock: Clock,
    public_url: String,
    sends_mail: bool,
}

impl IncidentReporter {
    pub(crate) fn new(
        store: Arc<Store>,
        directory: Arc<Directory>,
        ids: Arc<Ids>,
        retention: Retention,
        clock: Clock,
        public_url: String,
        sends_mail: bool,
    ) -> Self {
        Self { store, directory, ids, retention, clock, public_url, sends_mail }
    }

    pub(crate) async fn raise_alerts(&self) -> Result<()> {
        let now = self.clock.now();
        for row in self.store.unreported(FAILING, now - DAY).await? {
            let (failure, began_at) = (row.failure(), row.health().incident_at.unwrap_or(now));
            let text = failure
                .map(|(why, delivery)| (format!("{}.\n{}", why.cause, why.advice), format!("entrega={delivery}")));
            self.open_incident(
                row.merchant_id,
                row.target_id,
                (FAILING, began_at),
                "está falhando",
                text.unwrap_or_default(),
            )
            .await?;
        }

        // With the default retention, three days' notice. What has expired may be gone from under the index.
        let last_days = self.retention.horizon()..first_key_at(now - self.retention.span * 19 / 20);
        let mut expiring = self.store.pending_among(last_days).await?;
        let mut open = self.store.open_incidents(None).await?;
        self.directory.refresh(&open.iter().map(|incident| incident.merchant_id).collect::<Vec<_>>()).await?;
        let mut watched = Vec::new();
        for incident in open.drain(..) {
            let merchant = self.directory.cached(incident.merchant_id).await?;
            let webhook = merchant.webhooks.iter().find(|webhook| webhook.id.0 == incident.webhook_id).cloned();
            watched.push((incident, merchant, webhook));
        }
        let health = self
            .store
            .health_of(&watched.iter().flat_map(|(.., webhook)| webhook).map(|one| one.target).collect::<Vec<_>>())
            .await?;
        let health: rustc_hash::FxHashMap<_, _> = health.iter().map(|row| (row.target_id, row.health())).collect();
        for (incident, merchant, webhook) in &watched {
            let target = webhook.as_ref().map(|webhook| webhook.target);
            let health = target.and_then(|target| health.get(&target)).copied().unwrap_or_default();
            let goes_on = match incident.kind.as_str() {
                FAILING => health.is_failing,
                _ => expiring.extract_if(.., |other| Some(other.target) == target).count() > 0,
            };
            if !goes_on {
                let recovered =
                    webhook.as_deref().filter(|_| incident.kind == FAILING && health.last_success_at.is_some());
                let text = "Um evento foi aceito de novo. As entregas recusadas ou esgotadas durante a falha só chegam se forem reenviadas.";
                let mail =
                    recovered.map(|webhook| self.email(merchant, webhook, "voltou a funcionar", text, "status=failed"));
                self.report(incident, false, mail).await?;
            }
        }
        for MerchantTarget { merchant, target } in expiring {
            let text = "Há entregas que nunca foram concluídas e estão para sair do histórico. Retome o webhook ou reenvie-as, para não perdê-las.";
            let text = (text.to_owned(), "status=pending&order=oldest".to_owned());
            self.open_incident(merchant, target, (EXPIRING, now), "tem entregas prestes a expirar", text).await?;
        }
        Ok(())
    }

    async fn open_incident(
        &self,
        merchant: MerchantKey,
        target: TargetId,
        (kind, began_at): (&str, Millis),
        headline: &str,
        (text, query): (String, String),
    ) -> Result<()> {
        let quota = format!("incident:{kind}:{target}");
        if self.store.allowance(&quota, INCIDENTS_PER_WEBHOOK, self.clock.now()).await?.remaining == 0 {
            return Ok(());
        }
        let merchant = self.directory.current(merchant).await?;
        let Some(webhook) = merchant.webhook_at(target) else { return Ok(()) };
        let incident =
            Incident { webhook_id: webhook.id.0, kind: kind.to_owned(), merchant_id: merchant.key, began_at };
        if self.report(&incident, true, Some(self.email(&merchant, webhook, headline, &text, &query))).await? {
            tracing::warn!(merchant = merchant.public_id, webhook = %webhook.id, kind, "incident");
            self.store.spend(&quota, INCIDENTS_PER_WEBHOOK, self.clock.now()).await?.ok();
        }
        Ok(())
    }

    /// The subject and the body.
    fn email(
        &self,
        merchant: &Merchant,
        webhook: &Webhook,
        headline: &str,
        text: &str,
        query: &str,
    ) -> (String, String) {
        let link = format!("{}/webhooks/historico?{query}", self.public_url);
        let body = format!("O webhook {} {headline}.\n\n{text}\n\nVeja no painel:\n{link}\n", webhook.described());
        (format!("[INFI] Um webhook de {} {headline}", merchant.name), body)
    }

    /// The change and its mails are one transaction, which only one node can win.
    async fn report(&self, incident: &Incident, open: bool, email: Option<(String, String)>) -> Result<bool> {
        let users = self.store.users_of(Some(incident.merchant_id)).await?;
        let mut tx = self.store.begin().await?;
        if !tx.set_incident(incident, open).await? {
            return Ok(false);
        }
        if let Some((subject, body)) = email.filter(|_| self.sends_mail) {
            for admin in users.into_iter().filter(|user| user.role == "admin") {
                tx.add_mail(&Mail {
                    id: self.ids.next(),
                    recipient: admin.email,
                    subject: subject.clone(),
                    body: body.clone(),
                })
                .await?;
            }
        }
        tx.commit().await.map(|()| true)
    }
}
