//! What server functions share: the engine, and who is calling.

use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use infi_domain::problem::Problem;
use infi_engine::{Caller, Engine, Scope};
use leptos::prelude::*;
use leptos_axum::ResponseOptions;
use tower_sessions::Session;

use crate::failure::Failure;
use crate::history::DELIVERY;
use crate::payments::TRANSACTION;
use crate::place::{self, Place};
use crate::state::{PageState, Viewer};

pub const TICKET: &str = "ticket";
pub const FLASH: &str = "flash";

/// Put on each request by the server's middleware.
#[derive(Clone)]
pub struct Visit {
    pub caller: Option<Caller>,
    pub page: PageState,
}

impl Visit {
    /// Where to send someone who can't be shown this page yet.
    pub fn detour(&self, path: &str, query: &str) -> Option<String> {
        let Some(caller) = &self.caller else {
            let back = match (path, query) {
                (place::OVERVIEW, "") => String::new(),
                (_, "") => path.to_owned(),
                _ => format!("{path}?{query}"),
            };
            return (path != place::SIGN_IN).then(|| Place::parse(place::SIGN_IN, "").with("voltar", back).href());
        };
        let needs_account =
            [place::OVERVIEW, place::PAYMENTS, place::HISTORY, place::WEBHOOKS, place::RECOVERY].contains(&path);
        let has_account = !caller.role().is_staff() || !Place::parse("", query).get(place::ACCOUNT).is_empty();
        // A merchant's own link names no account, so staff who open it search for what it points to.
        let subject = [DELIVERY, TRANSACTION, "transactionId"].map(|name| Place::parse("", query).get(name));
        let subject = subject.into_iter().find(|id| !id.is_empty()).unwrap_or_default();
        (needs_account && !has_account).then(|| Place::parse(place::SUPPORT, "").with("busca", subject).href())
    }

    pub async fn prepare_page(&mut self, engine: &Engine, query: &str) -> Result<(), Problem> {
        let account = Some(Place::parse("", query).get(place::ACCOUNT)).filter(|account| !account.is_empty());
        if let Some(caller) = &self.caller {
            let merchant = match engine.access().scope(caller.clone(), account.as_deref()).await {
                Ok(scope) => Some(scope.merchant()),
                // The page's own server functions say why.
                Err(infi_engine::Error::Refused(_)) => None,
                Err(error) => return Err(error.into()),
            };
            self.page.viewer = Some(Viewer {
                actor: caller.actor().to_owned(),
                role: caller.role(),
                has_password: caller.has_password(),
                merchant,
            });
        }
        (self.page.account, self.page.now, self.page.retention) = (account, engine.now(), engine.settings().retention);
        Ok(())
    }
}

/// `path` if it stays on this site, else the home page.
pub fn local_path(path: &str) -> &str {
    let is_local =
        path.starts_with('/') && !path.starts_with("//") && path.bytes().all(|b| b.is_ascii_graphic() && b != b'\\');
    if is_local { path } else { place::OVERVIEW }
}

fn extension<T: Clone + Send + Sync + 'static>() -> Option<T> {
    with_context(|parts: &Parts| parts.extensions.get::<T>().cloned()).flatten()
}

pub(crate) fn visit() -> Option<Visit> {
    extension()
}

pub(crate) fn engine() -> Engine {
    expect_context()
}

pub(crate) fn session() -> Result<Session, Problem> {
    extension().ok_or_else(Problem::unavailable)
}

pub(crate) fn caller() -> Result<(Engine, Caller), Problem> {
    let caller = visit().and_then(|visit| visit.caller);
    Ok((engine(), caller.ok_or_else(|| Problem::unauthorized("Sua sessão terminou. Entre de novo."))?))
}

pub(crate) async fn scope(account: Option<String>) -> Result<(Engine, Scope), Failure> {
    let (engine, caller) = caller()?;
    let scope = engine.access().scope(caller, account.as_deref()).await?;
    Ok((engine, scope))
}

/// For a section, whose account is the page's.
pub(crate) async fn page_scope() -> Result<(Engine, Scope), Failure> {
    scope(crate::state::state().account()).await
}

pub(crate) fn set_status(status: u16) {
    if let (Some(response), Ok(status)) = (use_context::<ResponseOptions>(), StatusCode::from_u16(status)) {
        response.set_status(status);
    }
}

pub(crate) fn set_content_policy() {
    let nonce = leptos::nonce::use_nonce().map(|nonce| format!(" 'nonce-{nonce}'")).unwrap_or_default();
    let policy = format!("{}; script-src 'self' 'wasm-unsafe-eval'{nonce}", crate::CONTENT_POLICY);
    if let (Some(response), Ok(policy)) = (use_context::<ResponseOptions>(), HeaderValue::try_from(policy)) {
        response.insert_header(header::CONTENT_SECURITY_POLICY, policy);
    }
}

/// Where the form's browser goes next.
pub(crate) fn go_to(path: &'static str, account: Option<String>) {
    let account = account.filter(|_| caller().is_ok_and(|(_, caller)| caller.role().is_staff()));
    redirect(&Place::parse(path, "").with(place::ACCOUNT, account.unwrap_or_default()).href());
}

/// Names the next page. The server's middleware makes it a 303 for a plain form, and a script reads the header.
pub(crate) fn redirect(path: &str) {
    if let (Some(response), Ok(path)) = (use_context::<ResponseOptions>(), HeaderValue::try_from(local_path(path))) {
        response.insert_header(header::LOCATION, path);
    }
}
