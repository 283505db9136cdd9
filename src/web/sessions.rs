//! Sessions in our own database, and who each request is from.

use async_trait::async_trait;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use infi_app::server::{FLASH, TICKET, Visit};
use infi_domain::problem::Problem;
use infi_engine::{Engine, Ticket};
use tower_sessions::cookie::SameSite;
use tower_sessions::session::{Id, Record};
use tower_sessions::session_store::{Error, Result};
use tower_sessions::{Session, SessionManagerLayer, SessionStore};

use crate::api::Refusal;

#[derive(Clone)]
pub struct Store(Engine);

impl std::fmt::Debug for Store {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Store")
    }
}

fn backend(error: infi_engine::Error) -> Error {
    Error::Backend(error.to_string())
}

#[async_trait]
impl SessionStore for Store {
    async fn create(&self, record: &mut Record) -> Result<()> {
        self.0
            .sessions()
            .create_session(&record.id.to_string(), &(&record.data, record.expiry_date))
            .await
            .map_err(backend)
    }

    async fn save(&self, record: &Record) -> Result<()> {
        self.0
            .sessions()
            .save_session(&record.id.to_string(), &(&record.data, record.expiry_date))
            .await
            .map_err(backend)
    }

    async fn load(&self, id: &Id) -> Result<Option<Record>> {
        let stored = self.0.sessions().load_session(&id.to_string()).await.map_err(backend)?;
        Ok(stored.map(|(data, expiry_date)| Record { id: *id, data, expiry_date }))
    }

    async fn delete(&self, id: &Id) -> Result<()> {
        self.0.sessions().end_session(&id.to_string()).await.map_err(backend)
    }
}

pub fn layer(engine: &Engine) -> SessionManagerLayer<Store> {
    SessionManagerLayer::new(Store(engine.clone()))
        .with_name("infi_session")
        .with_secure(engine.settings().public_url.starts_with("https:"))
        // Strict would drop the sign-in on a link followed from an e-mail or a chat.
        .with_same_site(SameSite::Lax)
}

/// Notes who is asking, for pages and server functions to check, and sends strangers to the sign-in page.
pub async fn identify(
    State(engine): State<Engine>,
    session: Session,
    mut request: Request,
    next: Next,
) -> std::result::Result<Response, Refusal> {
    let unavailable = |_| Problem::unavailable();
    let caller = match session.get::<Ticket>(TICKET).await.map_err(unavailable)? {
        Some(ticket) => engine.sign_ins().authenticate_ticket(&ticket).await?,
        None => None,
    };
    let (path, query) = (request.uri().path(), request.uri().query().unwrap_or_default());
    let mut visit = Visit { caller, page: Default::default() };
    if request.method().is_safe() {
        if let Some(elsewhere) = visit.detour(path, query) {
            return Ok(Redirect::to(&elsewhere).into_response());
        }
        visit.prepare_page(&engine, query).await?;
        // Removing marks the session as changed, which would cost every page a write.
        if session.get_value(FLASH).await.map_err(unavailable)?.is_some() {
            visit.page.flash = session.remove(FLASH).await.map_err(unavailable)?;
        }
    }
    request.extensions_mut().insert(visit);
    Ok(next.run(request).await)
}
