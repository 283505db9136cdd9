//! Makes one attempt: signs, sends, and keeps the start of the answer.

mod client;
mod echoes;
mod fault;
mod guard;
pub mod stalls;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use infi_domain::delivery::outcome::{Fault, Outcome};
use infi_domain::delivery::{Finished, Trigger};
use infi_domain::problem::Problem;
use infi_domain::webhook::url::WebhookUrl;
use infi_domain::wire::request::Request;
use infi_domain::{HIDDEN, Millis};
use reqwest::Response;
use reqwest::header::HeaderMap;
use tokio::time::{Instant, timeout_at};

pub use self::client::HttpClient;
pub use self::echoes::without_echoes;
pub use self::guard::SystemResolver;
use self::stalls::StallDetector;
use crate::base::clock::{Clock, duration, millis};
use crate::base::metrics::Metrics;
use crate::base::model::{Attempt, Delivery};
use crate::base::settings::Timing;
use crate::directory::Webhook;

pub const EXCERPT_BYTES: usize = 4096;
const HEADER_BYTES: usize = 4096;
const HEADER_VALUE_BYTES: usize = 1024;
/// The status has decided by then, so a slow body holds the slot no longer than this.
const BODY_TIMEOUT: Duration = Duration::from_secs(1);

pub struct OutgoingDelivery {
    pub delivery: Delivery,
    pub webhook: Arc<Webhook>,
    pub payload: Bytes,
}

/// What a server answered, or why it didn't.
pub struct Answer {
    pub outcome: Outcome,
    pub duration: Millis,
    pub headers: Vec<u8>,
    pub excerpt: Vec<u8>,
}

impl OutgoingDelivery {
    pub fn request(&self, at: Millis) -> Request {
        let event = &self.delivery.event;
        Request::new(event.id, &event.name, &String::from_utf8_lossy(&self.payload), at)
    }

    pub fn attempt(
        &self,
        trigger: Trigger,
        (started_at, ended_at): (Millis, Millis),
        signatures: Vec<u8>,
        answer: Answer,
    ) -> Attempt {
        let private = self.webhook.private_headers();
        let names: Vec<&str> = private.iter().map(|(name, _)| name.as_str()).collect();
        Attempt {
            finished: Finished { trigger, outcome: answer.outcome, started_at, ended_at },
            duration: answer.duration,
            actor: None,
            signatures: signatures.into(),
            private_headers: (!names.is_empty()).then(|| names.join("\n")),
            response_headers: without_echoes(answer.headers, &self.webhook),
            response_excerpt: without_echoes(answer.excerpt, &self.webhook),
        }
    }
}

impl Webhook {
    /// The headers whose values are credentials.
    pub fn private_headers(&self) -> Vec<(String, String)> {
        let basic = self.url.basic_authorization().map(|value| ("Authorization".to_owned(), value));
        basic.into_iter().chain(self.headers.iter().map(|(name, value)| (name.clone(), value.clone()))).collect()
    }

    pub fn sign(&self, request: &Request) -> Vec<u8> {
        request.sign(&self.secret, self.next_secret.as_ref())
    }
}

pub struct Sender {
    client: HttpClient,
    stalls: Arc<StallDetector>,
    metrics: Arc<Metrics>,
    clock: Clock,
    timing: Timing,
}

impl Sender {
    pub(crate) fn new(
        client: HttpClient,
        stalls: Arc<StallDetector>,
        metrics: Arc<Metrics>,
        clock: Clock,
        timing: Timing,
    ) -> Self {
        Self { client, stalls, metrics, clock, timing }
    }

    pub async fn check_address(&self, url: &WebhookUrl) -> Result<(), Problem> {
        self.client.check_address(url).await
    }

    pub(crate) async fn send(&self, outgoing: &OutgoingDelivery, trigger: Trigger) -> Attempt {
        let started_at = self.clock.now();
        let request = outgoing.request(started_at);
        let signatures = outgoing.webhook.sign(&request);
        let answer = self.exchange(&outgoing.webhook, request, &signatures).await;
        let (delivery, outcome) = (outgoing.delivery.id, answer.outcome);
        tracing::debug!(%delivery, ?outcome, ms = answer.duration, "attempt");
        let delay = (outgoing.delivery.progress.attempts == 0).then(|| started_at - delivery.created_at());
        self.metrics.attempted(outcome, answer.duration, delay);
        outgoing.attempt(trigger, (started_at, self.clock.now()), signatures, answer)
    }

    pub(crate) async fn exchange(&self, webhook: &Webhook, request: Request, signatures: &[u8]) -> Answer {
        let started = Instant::now();
        let deadline = started + duration(self.timing.timeout);
        let posted = timeout_at(deadline, self.client.post(webhook, &request, signatures)).await;
        let duration = millis(started.elapsed());
        match posted.unwrap_or(Err(Fault::Timeout)) {
            Ok(response) => Answer {
                outcome: Outcome::Answered(response.status().as_u16()),
                duration,
                headers: header_lines(response.headers()),
                excerpt: excerpt(response, deadline).await,
            },
            Err(fault) => {
                let fault = if self.stalls.stalled_since(started) { Fault::Interrupted } else { fault };
                Answer { outcome: Outcome::Failed(fault), duration, headers: Vec::new(), excerpt: Vec::new() }
            }
        }
    }
}

fn header_lines(headers: &HeaderMap) -> Vec<u8> {
    let mut lines = Vec::with_capacity(128);
    for (name, value) in headers {
        let value = if name == "set-cookie" { HIDDEN.as_bytes() } else { value.as_bytes() };
        let line = [name.as_str().as_bytes(), b": ", &value[..value.len().min(HEADER_VALUE_BYTES)], b"\n"];
        // The diagnosis needs these, however much comes before them.
        let is_evidence = matches!(name.as_str(), "location" | "retry-after" | "content-type");
        let room = if is_evidence { 2 * HEADER_BYTES } else { HEADER_BYTES };
        if lines.len() + line.iter().map(|part| part.len()).sum::<usize>() <= room {
            line.iter().for_each(|part| lines.extend_from_slice(part));
        }
    }
    lines
}

async fn excerpt(mut response: Response, deadline: Instant) -> Vec<u8> {
    let mut excerpt = Vec::new();
    let read = async {
        while excerpt.len() < EXCERPT_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            excerpt.extend_from_slice(&chunk[..chunk.len().min(EXCERPT_BYTES - excerpt.len())]);
        }
    };
    timeout_at(deadline.min(Instant::now() + BODY_TIMEOUT), read).await.ok();
    excerpt
}
