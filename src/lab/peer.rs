//! What a merchant or a publisher would write for themselves. The test suite uses this file too.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;

#[expect(deprecated, reason = "it is the provider that the product uses")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Plain HTTP on loopback, so it needs no roots.
pub fn http_client() -> reqwest::Client {
    provider().install_default().ok();
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).tls_certs_only([]);
    client.timeout(std::time::Duration::from_secs(60)).build().expect("a client")
}

/// `X-Infi-Signature` as the guide describes it, computed by another library than the product's.
pub fn infi_signature(secret: &str, timestamp: &str, body: &[u8]) -> String {
    let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret.as_bytes());
    format!("sha256={}", hex::encode(ring::hmac::sign(&key, &[timestamp.as_bytes(), b".", body].concat())))
}

/// A certificate authority made on the spot.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// A root, or an intermediate under `parent`.
    pub fn new(name: &str, parent: Option<&Self>) -> Self {
        let (mut params, key) = (CertificateParams::default(), KeyPair::generate().expect("a key"));
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let issuer = match parent {
            Some(parent) => CertifiedIssuer::signed_by(params, key, &parent.0),
            None => CertifiedIssuer::self_signed(params, key),
        };
        Self(issuer.expect("a certificate"))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// Serves only its own certificate, with no chain.
    pub fn server(&self, name: &str, last_year: i32) -> ServerConfig {
        let (mut params, key) =
            (CertificateParams::new([name.to_owned()]).expect("a name"), KeyPair::generate().expect("a key"));
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let certificate = params.signed_by(&key, &self.0).expect("a certificate");
        let config = ServerConfig::builder_with_provider(Arc::new(provider())).with_safe_default_protocol_versions();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        config
            .and_then(|config| config.with_no_client_auth().with_single_cert(vec![certificate.into()], key))
            .expect("a config")
    }
}
