//! The second factor's secrets and codes.

use infi_domain::{Millis, SECOND};
use serde::{Deserialize, Serialize};
use totp_rs::{Algorithm, Secret, TOTP};

pub const STEP: Millis = 30 * SECOND;

/// A secret, in base32, that is waiting for its first code.
#[derive(Clone, Serialize, Deserialize)]
pub struct Enrolment(pub String);

impl Enrolment {
    pub fn generate() -> Self {
        Self(Secret::Raw(rand::random::<[u8; 20]>().to_vec()).to_encoded().to_string())
    }

    /// What an authenticator reads from a QR code.
    pub fn url(&self, email: &str) -> String {
        let label: String = email.chars().filter(|c| c.is_ascii_alphanumeric() || "@.-_".contains(*c)).collect();
        format!("otpauth://totp/INFI:{label}?secret={}&issuer=INFI", self.0)
    }
}

/// RFC 6238, with the settings that every authenticator assumes.
pub fn totp_code(secret: &str, at: Millis) -> Option<String> {
    let key = Secret::Encoded(secret.to_owned()).to_bytes().ok()?;
    Some(TOTP::new(Algorithm::SHA1, 6, 0, (STEP / SECOND) as u64, key).ok()?.generate((at / SECOND) as u64))
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_the_vector_of_rfc_6238() {
        assert_eq!(super::totp_code("GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ", 1_111_111_109_000).unwrap(), "081804");
    }
}
