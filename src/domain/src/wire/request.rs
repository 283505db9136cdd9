//! The request that a merchant's server receives. Sending and the history both build it here, so an
//! attempt stores only its time and signatures, and still gives back the exact bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::id::EventId;
use crate::webhook::signature::{Secret, infi_header};
use crate::{Millis, SECOND};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub type Headers = [(&'static str, String); 9];

pub struct Request {
    event: String,
    event_id: String,
    timestamp: String,
    pub body: String,
}

impl Request {
    pub fn new(event_id: EventId, event: &str, payload: &str, at: Millis) -> Self {
        let (event_id, timestamp) = (event_id.to_string(), (at / SECOND).to_string());
        let members = payload.strip_suffix('}').unwrap_or(payload);
        let body = [members, r#","eventId":""#, &event_id, r#"","timestamp":"#, &timestamp, "}"].concat();
        Self { event: event.to_owned(), event_id, timestamp, body }
    }

    /// The digests, end to end: one for `X-Infi-Signature`, then one per secret for `webhook-signature`.
    pub fn sign(&self, current: &Secret, upcoming: Option<&Secret>) -> Vec<u8> {
        let mut digests = Vec::with_capacity(64);
        digests.extend(current.sign_infi(&self.timestamp, self.body.as_bytes()));
        for secret in std::iter::once(current).chain(upcoming) {
            digests.extend(secret.sign_standard(&self.event_id, &self.timestamp, self.body.as_bytes()));
        }
        digests
    }

    pub fn headers(&self, digests: &[u8], version: &str) -> Headers {
        let mut digests = digests.chunks(32);
        let infi = infi_header(digests.next().unwrap_or_default());
        let mut standard = String::with_capacity(48);
        for digest in digests {
            standard.push_str(if standard.is_empty() { "v1," } else { " v1," });
            STANDARD.encode_string(digest, &mut standard);
        }
        [
            ("Content-Type", "application/json".to_owned()),
            ("User-Agent", ["INFI-Webhooks/", version].concat()),
            ("X-Infi-Event", self.event.clone()),
            ("X-Infi-Event-Id", self.event_id.clone()),
            ("X-Infi-Timestamp", self.timestamp.clone()),
            ("X-Infi-Signature", infi),
            ("webhook-id", self.event_id.clone()),
            ("webhook-timestamp", self.timestamp.clone()),
            ("webhook-signature", standard),
        ]
    }
}
