//! Helps a merchant get their signature check right.

use std::sync::Arc;

use infi_domain::access::role::Right;
use infi_domain::explain::slips::{self, Sent, Suspect};
use infi_domain::problem::Problem;
use infi_domain::view::SignatureVerdict;
use infi_domain::webhook::url::WebhookUrl;
use infi_domain::wire::curl;
use infi_domain::wire::request::{Request, VERSION};
use infi_domain::{HIDDEN, SECOND};

use super::Resends;
use crate::accounts::access::Scope;
use crate::accounts::audit::{Action, AuditLog};
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::directory::Directory;
use crate::queries::history::History;
use crate::store::Store;

pub struct SignatureTools {
    store: Arc<Store>,
    directory: Arc<Directory>,
    history: Arc<History>,
    resends: Arc<Resends>,
    audit: Arc<AuditLog>,
    clock: Clock,
}

impl SignatureTools {
    pub(crate) fn new(
        store: Arc<Store>,
        directory: Arc<Directory>,
        history: Arc<History>,
        resends: Arc<Resends>,
        audit: Arc<AuditLog>,
        clock: Clock,
    ) -> Self {
        Self { store, directory, history, resends, audit, clock }
    }

    /// Only compares, so it gives away no signature that was not already sent.
    pub async fn check_signature(
        &self,
        scope: &Scope,
        id: &str,
        attempt: i64,
        pasted: &str,
    ) -> Result<SignatureVerdict> {
        let delivery = self.history.delivery(scope, id).await?;
        let (payload, mut rows) = (self.history.payload(&delivery).await?, self.store.attempts(delivery.id).await?);
        rows.sort_by_key(|row| row.number != attempt);
        let chosen = rows
            .first()
            .filter(|row| row.number == attempt)
            .ok_or_else(|| Problem::not_found("Tentativa não encontrada."))?;
        let timestamp = (chosen.started_at / SECOND).to_string();
        let body = Request::new(delivery.event.id, &delivery.event.name, &payload, chosen.started_at).body;
        let (merchant, pasted) = (self.directory.current(scope.merchant.key).await?, pasted.to_owned());

        let explain = move || {
            let mut suspects = Vec::new();
            for webhook in &merchant.webhooks {
                let whose = if webhook.target == delivery.target {
                    "deste webhook".to_owned()
                } else {
                    format!("de outro webhook ({})", webhook.described())
                };
                let current = [(&webhook.secret, "o segredo atual")].into_iter();
                let next = webhook.next_secret.iter().map(|secret| (secret, "o segredo novo, ainda não ativado,"));
                let old = webhook.old_secrets.iter().map(|secret| (secret, "um segredo antigo"));
                suspects.extend(current.chain(next).chain(old).map(|(secret, which)| Suspect {
                    secret,
                    description: format!("Seu código usou {which} {whose}, e não o que assinou esta tentativa."),
                }));
            }
            let sent: Vec<_> = rows
                .iter()
                .map(|row| Sent { timestamp: &timestamp, body: &body, digest: &row.signatures[..32] })
                .collect();
            slips::explain(&pasted, &sent, &suspects)
        };
        Ok(tokio::task::spawn_blocking(explain).await??)
    }

    /// The delivery as a command, signed now and aimed at `url`. Nothing is sent from here.
    pub async fn signed_curl(&self, scope: &Scope, id: &str, url: &str) -> Result<String> {
        scope.caller.require(Right::Configure)?;
        let outgoing = self.resends.outgoing(self.history.delivery(scope, id).await?).await?;
        let url = WebhookUrl::parse(url)?;
        self.audit.record(scope, Action::RequestSigned, &outgoing.delivery.id.to_string()).await?;
        let request = outgoing.request(self.clock.now());
        let signatures = outgoing.webhook.sign(&request);
        let ours = request.headers(&signatures, VERSION);
        let private = outgoing.webhook.private_headers().into_iter().map(|(name, _)| (name, HIDDEN.to_owned()));
        let headers = private.chain(ours.map(|(name, value)| (name.to_owned(), value))).collect();
        Ok(curl::command(url.address.as_str(), &headers, &request.body))
    }
}
