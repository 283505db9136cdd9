//! The HTTP client.

use std::cell::Cell;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use infi_domain::Millis;
use infi_domain::delivery::outcome::Fault;
use infi_domain::problem::Problem;
use infi_domain::webhook::address::AddressRule;
use infi_domain::webhook::url::WebhookUrl;
use infi_domain::wire::request::{Headers, Request as Signed, VERSION};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, Method, Request, Response};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tower::util::MapRequestLayer;

use super::fault;
use super::guard::Guard;
use crate::base::clock::duration;
use crate::base::error::{Error, Result};
use crate::base::settings::Resolver;
use crate::directory::Webhook;

/// Node closes idle connections after 5 s.
const IDLE_LIFE: Duration = Duration::from_secs(4);

tokio::task_local! {
    /// Whether this request had to open a connection.
    static CONNECTED: Cell<bool>;
}

/// A client for each scheme, because the address rule differs and a resolver is not told the scheme.
pub struct HttpClient {
    http: (Client, Guard),
    https: (Client, Guard),
}

impl HttpClient {
    pub fn new(
        addresses: &AddressRule,
        resolver: &Arc<dyn Resolver>,
        ca_file: Option<&Path>,
        timeout: Millis,
    ) -> Result<Self> {
        let tls = tls(ca_file)?;
        let client = |https| {
            let guard = Guard { rule: addresses.clone(), resolver: resolver.clone(), https };
            let client = Client::builder()
                .tls_backend_preconfigured(tls.clone())
                .dns_resolver(guard.clone())
                .connector_layer(MapRequestLayer::new(|target| {
                    CONNECTED.try_with(|connected| connected.set(true)).ok();
                    target
                }))
                // It is shared among a name's addresses, so a dead one leaves time for the next.
                .connect_timeout(duration(timeout))
                .pool_idle_timeout(IDLE_LIFE)
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never())
                .no_proxy()
                .http1_only()
                .http1_title_case_headers()
                .http1_ignore_invalid_headers_in_responses(true)
                .build();
            client.map(|client| (client, guard)).map_err(|error| Error::Setup(format!("HTTP client: {error}")))
        };
        Ok(Self { http: client(false)?, https: client(true)? })
    }

    fn side(&self, url: &WebhookUrl) -> &(Client, Guard) {
        if url.is_https() { &self.https } else { &self.http }
    }

    pub async fn check_address(&self, url: &WebhookUrl) -> Result<(), Problem> {
        self.side(url).1.check_on_save(url).await
    }

    pub async fn post(&self, webhook: &Webhook, signed: &Signed, signatures: &[u8]) -> Result<Response, Fault> {
        let (client, guard) = self.side(&webhook.url);
        if webhook.url.literal_address().is_some_and(|address| !guard.permits(address)) {
            return Err(Fault::ForbiddenAddress);
        }
        let exchange = async {
            loop {
                match client
                    .execute(request(webhook, signed.headers(signatures, VERSION), signed.body.clone()))
                    .await
                    .map_err(|error| fault::classify(&error))
                {
                    // The server closed an idle connection just as we reused it. That is no failure of its own.
                    Err(Fault::ConnectionClosed) if !CONNECTED.with(|connected| connected.replace(true)) => {}
                    result => return result,
                }
            }
        };
        CONNECTED.scope(Cell::new(false), exchange).await
    }
}

fn request(webhook: &Webhook, ours: Headers, body: String) -> Request {
    static NAMES: OnceLock<[HeaderName; 9]> = OnceLock::new();
    // Ours are always the same, so they are parsed once, and kept for good to be shared without a count.
    let forever = |name: &str| HeaderName::from_static(name.to_ascii_lowercase().leak());
    let names = NAMES.get_or_init(|| ours.each_ref().map(|(name, _)| forever(name))).iter().cloned().map(Some);
    let private = webhook.private_headers().into_iter().map(|(name, value)| (HeaderName::try_from(name).ok(), value));

    let mut request = Request::new(Method::POST, webhook.url.address.clone());
    request.headers_mut().reserve(12);
    for (name, value) in private.chain(names.zip(ours.map(|(_, value)| value))) {
        // Both were checked when they were accepted.
        if let (Some(name), Ok(value)) = (name, HeaderValue::try_from(value)) {
            request.headers_mut().insert(name, value);
        }
    }
    *request.body_mut() = Some(body.into());
    request
}

/// Mozilla's roots are built in, so the machine needs no certificate bundle.
fn tls(ca_file: Option<&Path>) -> Result<ClientConfig> {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    if let Some(path) = ca_file {
        let bad = |reason: String| Error::Setup(format!("INFI_CA_FILE ({}): {reason}", path.display()));
        let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        if roots.add_parsable_certificates(certificates.map_err(|error| bad(error.to_string()))?).0 == 0 {
            return Err(bad("it holds no PEM certificate".into()));
        }
    }
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
    let config = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(|error| Error::Setup(format!("TLS: {error}")))?;
    Ok(config.with_root_certificates(roots).with_no_client_auth())
}
