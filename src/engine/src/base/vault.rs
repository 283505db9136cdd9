//! Encryption at rest, and tokens that are stored only as hashes.

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::error::{Error, Result};

pub struct Vault(XChaCha20Poly1305);

impl Vault {
    pub fn new(key: &[u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(key.into()))
    }

    /// The nonce, then the encrypted JSON. It opens only for the same `owner`, so rows can't be swapped.
    pub fn seal(&self, owner: i64, value: &impl Serialize) -> Result<Vec<u8>> {
        let nonce: [u8; 24] = rand::random();
        let plain = Payload { msg: &serde_json::to_vec(value)?, aad: &owner.to_be_bytes() };
        let sealed = self.0.encrypt(&XNonce::from(nonce), plain).map_err(|_| Error::Corrupt("a secret"))?;
        Ok([&nonce[..], &sealed].concat())
    }

    pub fn open<T: DeserializeOwned>(&self, owner: i64, sealed: &[u8]) -> Result<T> {
        let plain = sealed.split_first_chunk::<24>().and_then(|(nonce, msg)| {
            self.0.decrypt(&XNonce::from(*nonce), Payload { msg, aad: &owner.to_be_bytes() }).ok()
        });
        Ok(serde_json::from_slice(&plain.ok_or(Error::Corrupt("a secret"))?)?)
    }
}

/// 256 random bits as 64 hex digits.
pub fn random_token() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// `kind` keeps a token of one kind from being used as another.
pub fn token_hash(kind: &str, token: &str) -> Vec<u8> {
    Sha256::new().chain_update(kind).chain_update([0]).chain_update(token).finalize().to_vec()
}

/// 128 bits of a stable hash, for keys that stand for longer values.
pub fn fingerprint(number: i64, bytes: &[u8]) -> (i64, i64) {
    let digest = Sha256::new().chain_update(number.to_be_bytes()).chain_update(bytes).finalize();
    let (words, _) = digest.as_chunks::<8>();
    (i64::from_be_bytes(words[0]), i64::from_be_bytes(words[1]))
}
