//! Webhook secrets and the two signatures.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::problem::Problem;
use crate::text;

const PREFIX: &str = "whsec_";

pub type Digest = [u8; 32];

/// A secret with both of its keys prepared. It has no `Debug`, so it can't reach a log.
#[derive(Clone)]
pub struct Secret {
    text: String,
    infi: Hmac<Sha256>,
    standard: Hmac<Sha256>,
}

impl Secret {
    pub fn generate(random: [u8; 32]) -> Self {
        Self::keyed(format!("{PREFIX}{}", STANDARD.encode(random)), &random)
    }

    /// One of ours, or one imported from an earlier system.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let text = text::line("secret", text, 256)?;
        let key = match text.strip_prefix(PREFIX) {
            None => text.as_bytes().to_vec(),
            Some(encoded) => STANDARD.decode(encoded).ok().filter(|key| !key.is_empty()).ok_or_else(|| {
                Problem::invalid("invalid_secret", "Um secret que começa com whsec_ deve continuar em base64.")
            })?,
        };
        Ok(Self::keyed(text.to_owned(), &key))
    }

    fn keyed(text: String, standard_key: &[u8]) -> Self {
        let prepare = |key| Hmac::new_from_slice(key).expect("HMAC takes a key of any length");
        Self { infi: prepare(text.as_bytes()), standard: prepare(standard_key), text }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// How Standard Webhooks libraries take an imported secret that lacks the prefix.
    pub fn standard_text(&self) -> Option<String> {
        (!self.text.starts_with(PREFIX)).then(|| format!("{PREFIX}{}", STANDARD.encode(&self.text)))
    }

    /// For `X-Infi-Signature`, keyed with the secret's text.
    pub fn sign_infi(&self, timestamp: &str, body: &[u8]) -> Digest {
        digest(&self.infi, &[timestamp.as_bytes(), b".", body])
    }

    /// For `webhook-signature`, keyed with the bytes that the text encodes.
    pub fn sign_standard(&self, id: &str, timestamp: &str, body: &[u8]) -> Digest {
        digest(&self.standard, &[id.as_bytes(), b".", timestamp.as_bytes(), b".", body])
    }
}

fn digest(key: &Hmac<Sha256>, parts: &[&[u8]]) -> Digest {
    parts.iter().fold(key.clone(), |mac, part| mac.chain_update(part)).finalize().into_bytes().into()
}

pub fn infi_header(digest: &[u8]) -> String {
    let mut digits = [0; 64];
    hex::encode_to_slice(digest, &mut digits).ok();
    ["sha256=", &String::from_utf8_lossy(&digits)].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_published_vector() {
        let body = br#"{"event":"transaction.paid","eventId":"evt_1715000000000_abcdef12"}"#;
        assert_eq!(
            infi_header(&Secret::parse("test_secret").unwrap().sign_infi("1715000000", body)),
            "sha256=0061f8c16ab779c57c99b9e6404c692daceed00247ddf1492ed6de10401322d6"
        );
    }
}
