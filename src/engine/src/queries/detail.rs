//! One delivery with its attempts, masked for whoever asks.

use std::collections::BTreeMap;
use std::sync::Arc;

use infi_domain::access::mask;
use infi_domain::access::role::Right;
use infi_domain::delivery::outcome::Outcome;
use infi_domain::explain::diagnosis::{Evidence, diagnose};
use infi_domain::id::DeliveryId;
use infi_domain::wire::request::Request;
use infi_domain::{HIDDEN, MINUTE, Millis, text, view};

use super::history::History;
use crate::accounts::access::Scope;
use crate::accounts::audit::{Action, AuditLog};
use crate::base::clock::Clock;
use crate::base::error::{Error, Result};
use crate::base::model::Delivery;
use crate::base::vault::token_hash;
use crate::delivery::sender::EXCERPT_BYTES;
use crate::store::Store;
use crate::store::deliveries::AttemptRow;

const REVEALED_FOR: Millis = 15 * MINUTE;

/// What shapes the attempts of one delivery for one reader.
struct Reading<'a> {
    delivery: &'a Delivery,
    payload: &'a str,
    masked: bool,
    /// The URL whose query values this reader must not see, if any.
    guarded_url: Option<&'a str>,
}

fn reveal_hash(scope: &Scope, delivery: DeliveryId) -> Vec<u8> {
    token_hash("reveal", &format!("{delivery} {}", scope.caller.actor))
}

pub struct DeliveryDetails {
    store: Arc<Store>,
    history: Arc<History>,
    audit: Arc<AuditLog>,
    clock: Clock,
}

impl DeliveryDetails {
    pub(crate) fn new(store: Arc<Store>, history: Arc<History>, audit: Arc<AuditLog>, clock: Clock) -> Self {
        Self { store, history, audit, clock }
    }

    /// Lifts the mask from one delivery, for this person, for a while.
    pub async fn reveal(&self, scope: &Scope, id: &str, reason: &str) -> Result<()> {
        scope.caller.require(Right::Support)?;
        let (delivery, reason) = (self.history.delivery(scope, id).await?.id, text::line("motivo", reason, 300)?);
        self.audit.record(scope, Action::Revealed, &format!("{delivery}: {reason}")).await?;
        self.store.remove_token(reveal_hash(scope, delivery)).await?;
        self.store.add_token(reveal_hash(scope, delivery), Vec::new(), self.clock.now() + REVEALED_FOR).await
    }

    pub(crate) async fn is_revealed(&self, scope: &Scope, delivery: DeliveryId) -> Result<bool> {
        Ok(self.store.token(reveal_hash(scope, delivery), self.clock.now()).await?.is_some())
    }

    pub async fn delivery_detail(&self, scope: &Scope, id: &str) -> Result<view::DeliveryDetail> {
        let delivery = self.history.delivery(scope, id).await?;
        let masked = scope.masks_personal_data() && !self.is_revealed(scope, delivery.id).await?;
        let (payload, mut rows, mut views, targets) = tokio::try_join!(
            self.history.payload(&delivery),
            self.store.attempts(delivery.id),
            self.history.delivery_views(scope, std::slice::from_ref(&delivery)),
            self.store.targets(std::slice::from_ref(&delivery.target)),
        )?;
        // One recorded since the delivery was read would disagree with its count and status.
        rows.retain(|row| row.number <= delivery.progress.attempts);
        let guarded_url = targets.first().filter(|_| !scope.sees_query_values()).map(|target| target.url.as_str());
        let reading = Reading { delivery: &delivery, payload: &payload, masked, guarded_url };
        let attempts = rows.into_iter().map(|row| reading.attempt(row)).collect::<Result<Vec<_>>>()?;
        let payload = match attempts.last() {
            Some(attempt) => attempt.request_body.clone(),
            None => reading.body(reading.request(delivery.id.created_at()).body),
        };
        Ok(view::DeliveryDetail {
            delivery: views.pop().ok_or_else(super::history::delivery_not_found)?,
            payload,
            masked,
            attempts,
        })
    }
}

impl Reading<'_> {
    fn request(&self, at: infi_domain::Millis) -> Request {
        Request::new(self.delivery.event.id, &self.delivery.event.name, self.payload, at)
    }

    fn body(&self, body: String) -> String {
        if self.masked { mask::body(&body) } else { body }
    }

    fn answer_text(&self, bytes: &[u8]) -> String {
        let text = String::from_utf8_lossy(if self.masked { &[] } else { bytes });
        self.guarded_url.map_or_else(|| text.to_string(), |url| mask::echoed_query(&text, url))
    }

    fn attempt(&self, row: AttemptRow) -> Result<view::Attempt> {
        let outcome = Outcome::from_code(row.outcome).ok_or(Error::Corrupt("an attempt's outcome"))?;
        let request = self.request(row.started_at);
        let ours = request.headers(&row.signatures, &row.sender_version);
        let private = row.private_headers.iter().flat_map(|names| names.lines()).map(|name| (name, HIDDEN.to_owned()));
        let request_headers = private.chain(ours).map(|(name, value)| (name.to_owned(), value)).collect();

        let (header_lines, mut response_headers) =
            (self.answer_text(&row.response_headers), BTreeMap::<String, String>::new());
        for (name, value) in header_lines.lines().filter_map(|line| line.split_once(": ")) {
            let joined = response_headers.entry(name.to_owned()).or_default();
            joined.extend([if joined.is_empty() { "" } else { ", " }, value]);
        }
        let mut response_excerpt = self.answer_text(&row.response_excerpt);
        if row.response_excerpt.len() == EXCERPT_BYTES && response_excerpt.ends_with(char::REPLACEMENT_CHARACTER) {
            // The cut fell inside a character.
            response_excerpt.pop();
        }
        let diagnosis = diagnose(outcome, Evidence::in_headers(&header_lines));
        Ok(view::Attempt {
            number: row.number,
            manual: row.actor.is_some(),
            actor: row.actor,
            counted: row.counted != 0,
            at: row.started_at,
            duration_ms: row.duration,
            http_status: outcome.http_status(),
            error: outcome.fault().and(diagnosis.as_ref()).map(|diagnosis| diagnosis.cause.clone()),
            error_code: outcome.fault(),
            diagnosis,
            request_headers,
            request_body: self.body(request.body),
            response_headers,
            response_excerpt,
        })
    }
}
