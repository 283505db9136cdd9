//! The built-in merchants' servers. Each checks the signature, then behaves after its kind until it is fixed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::post;
use infi_domain::SECOND;
use infi_domain::webhook::signature::infi_header;
use infi_engine::{DemoControls, Engine};

pub const ACCEPTED: &str = r#"{"recebido":true}"#;
pub const REFUSED: &str = r#"{"erro":"assinatura inválida"}"#;
pub const FAILED: &str = r#"{"erro":"banco de dados indisponível"}"#;
const TOLERANCE_SECONDS: u64 = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Refusing,
    Flaky,
    Hanging,
    Healthy,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Refusing, Self::Flaky, Self::Hanging, Self::Healthy];

    pub fn slug(self) -> &'static str {
        match self {
            Self::Refusing => "recusa",
            Self::Flaky => "instavel",
            Self::Hanging => "travado",
            Self::Healthy => "saudavel",
        }
    }

    pub fn named(slug: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.slug() == slug)
    }
}

#[derive(Clone)]
pub struct Receivers {
    pub engine: Engine,
    pub controls: DemoControls,
    fixed: Arc<[AtomicBool; 4]>,
}

impl Receivers {
    pub fn new(engine: Engine, controls: DemoControls) -> Self {
        Self { engine, controls, fixed: Arc::default() }
    }

    pub fn is_fixed(&self, kind: Kind) -> bool {
        kind == Kind::Healthy || self.fixed[kind as usize].load(Ordering::Relaxed)
    }

    pub fn set_fixed(&self, kind: Kind, fixed: bool) {
        self.fixed[kind as usize].store(fixed, Ordering::Relaxed);
    }

    pub fn router(&self) -> Router {
        Router::new().route("/demo/{merchant}/{kind}", post(receive)).with_state(self.clone())
    }

    /// A real server would hold its secret. These read it, so that they follow a rotation.
    async fn is_signed(&self, merchant: &str, headers: &HeaderMap, body: &[u8]) -> Option<bool> {
        let text = |name| headers.get(name)?.to_str().ok();
        let (timestamp, signature) = (text("x-infi-timestamp")?, text("x-infi-signature")?);
        let is_fresh = (self.engine.now() / SECOND).abs_diff(timestamp.parse().ok()?) <= TOLERANCE_SECONDS;
        let scope =
            self.engine.access().scope(self.engine.access().local_operator().into(), Some(merchant)).await.ok()?;
        for secret in self.controls.secrets(self.engine.access().local_operator(), &scope).await.ok()? {
            if infi_header(&secret.sign_infi(timestamp, body)) == signature {
                return Some(is_fresh);
            }
        }
        None
    }
}

async fn receive(
    State(receivers): State<Receivers>,
    Path((merchant, kind)): Path<(String, String)>,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let is_signed = receivers.is_signed(&merchant, &headers, &body).await == Some(true);
    let (status, answer) = match Kind::named(&kind) {
        None => (StatusCode::NOT_FOUND, r#"{"erro":"rota não encontrada"}"#),
        Some(_) if !is_signed => (StatusCode::UNAUTHORIZED, REFUSED),
        Some(kind) if receivers.is_fixed(kind) => (StatusCode::OK, ACCEPTED),
        Some(Kind::Refusing) => (StatusCode::UNAUTHORIZED, REFUSED),
        Some(Kind::Flaky) if rand::random_bool(0.5) => (StatusCode::OK, ACCEPTED),
        Some(kind) => {
            tokio::time::sleep(Duration::from_secs(if kind == Kind::Hanging { 60 } else { 0 })).await;
            (StatusCode::INTERNAL_SERVER_ERROR, FAILED)
        }
    };
    (status, [(header::CONTENT_TYPE, "application/json")], answer)
}
