//! Test events. They are sent at once and stored nowhere, so they can't reach a balance, chart or alert.

use std::sync::Arc;

use infi_domain::access::mask;
use infi_domain::access::quota::Quota;
use infi_domain::access::role::Right;
use infi_domain::delivery::outcome::{Outcome, Verdict};
use infi_domain::explain::diagnosis::{Evidence, diagnose};
use infi_domain::id::EventId;
use infi_domain::problem::Problem;
use infi_domain::view::Probe;
use infi_domain::webhook::category::TEST;
use infi_domain::webhook::signature::Secret;
use infi_domain::wire::request::Request;
use infi_domain::{HOUR, MINUTE, format};

use crate::accounts::access::Scope;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::ids::Ids;
use crate::delivery::sender::{Sender, without_echoes};
use crate::directory::Webhook;
use crate::store::Store;
use crate::webhooks::Webhooks;

const TESTS: Quota = Quota { limit: 15, window: 10 * MINUTE };
/// No transactionId, status or amount, so no handler can take it for a payment.
const PAYLOAD: &str =
    r#"{"event":"webhook.test","test":true,"message":"Evento de teste da INFI. Nenhum pagamento aconteceu."}"#;

#[derive(Clone, Copy, PartialEq)]
enum Check {
    Valid,
    Repeated,
    WrongSignature,
    StaleTimestamp,
}

impl Check {
    /// Its name, and what a handler did if it accepted or refused it.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Valid => ["valid", "aceita evento válido", "recusa evento válido"],
            Self::Repeated => ["repeated", "aceita evento repetido", "recusa evento repetido: responda 2xx e ignore-o"],
            Self::WrongSignature => ["wrong_signature", "aceita assinatura inválida", "recusa assinatura inválida"],
            Self::StaleTimestamp => ["stale_timestamp", "aceita timestamp antigo", "recusa timestamp antigo"],
        }
    }
}

pub struct Probes {
    store: Arc<Store>,
    webhooks: Arc<Webhooks>,
    sender: Arc<Sender>,
    ids: Arc<Ids>,
    clock: Clock,
}

impl Probes {
    pub(crate) fn new(
        store: Arc<Store>,
        webhooks: Arc<Webhooks>,
        sender: Arc<Sender>,
        ids: Arc<Ids>,
        clock: Clock,
    ) -> Self {
        Self { store, webhooks, sender, ids, clock }
    }

    pub async fn send_test(&self, scope: &Scope, id: &str) -> Result<Probe> {
        let webhook = self.webhook_to_test(scope, id).await?;
        Ok(self.probe(scope, &webhook, EventId(self.ids.next()), Check::Valid).await)
    }

    /// It stops if the valid event fails, as a server that refuses everything would seem to pass the rest.
    pub async fn test_integration(&self, scope: &Scope, id: &str) -> Result<Vec<Probe>> {
        let (webhook, mut probes) = (self.webhook_to_test(scope, id).await?, Vec::<Probe>::new());
        let mut event = EventId(0);
        for check in [Check::Valid, Check::Repeated, Check::WrongSignature, Check::StaleTimestamp] {
            if probes.first().is_none_or(|valid| valid.ok) {
                event = if check == Check::Repeated { event } else { EventId(self.ids.next()) };
                probes.push(self.probe(scope, &webhook, event, check).await);
            }
        }
        Ok(probes)
    }

    async fn webhook_to_test(&self, scope: &Scope, id: &str) -> Result<std::sync::Arc<Webhook>> {
        scope.caller.require(Right::Test)?;
        let webhook = self.webhooks.webhook(scope, id).await?;
        if let Err(wait) = self.store.spend(&format!("test:{}", scope.merchant.key), TESTS, self.clock.now()).await? {
            let message = format!("Limite de testes atingido. Tente de novo em {}.", format::span(wait.max(1000)));
            return Err(Problem::limited("test_limit", message, wait).into());
        }
        Ok(webhook)
    }

    async fn probe(&self, scope: &Scope, webhook: &Webhook, event: EventId, check: Check) -> Probe {
        let request = Request::new(
            event,
            TEST,
            PAYLOAD,
            self.clock.now() - if check == Check::StaleTimestamp { HOUR } else { 0 },
        );
        let signatures = match check {
            Check::WrongSignature => request.sign(&Secret::generate(rand::random()), None),
            _ => webhook.sign(&request),
        };
        let answer = self.sender.exchange(webhook, request, &signatures).await;
        let readable = |bytes| {
            let text = String::from_utf8_lossy(&without_echoes(bytes, webhook)).into_owned();
            if scope.sees_query_values() { text } else { mask::echoed_query(&text, webhook.url.address.as_str()) }
        };
        let (outcome, headers, [name, accepted, refused]) = (answer.outcome, readable(answer.headers), check.words());
        let should_accept = matches!(check, Check::Valid | Check::Repeated);
        let (ok, message) = match (outcome.verdict(), outcome) {
            (Verdict::Accepted, _) => (should_accept, accepted),
            (Verdict::Refused, _) => (!should_accept, refused),
            (_, Outcome::Answered(_)) if !should_accept => {
                (false, "responde com erro passageiro, em vez de recusar com 4xx")
            }
            (_, Outcome::Answered(_)) => (false, "responde com erro"),
            (_, Outcome::Failed(_)) => (false, "não responde"),
        };
        Probe {
            check: name.to_owned(),
            ok,
            message: message.to_owned(),
            http_status: outcome.http_status(),
            duration_ms: answer.duration,
            diagnosis: diagnose(outcome, Evidence::in_headers(&headers))
                .filter(|_| should_accept || outcome.fault().is_some()),
            response_excerpt: readable(answer.excerpt),
        }
    }
}
