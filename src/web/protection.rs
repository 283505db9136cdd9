//! What keeps other sites out of the dashboard.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use infi_domain::problem::Problem;
use infi_engine::Engine;

pub async fn refuse_cross_site(State(engine): State<Engine>, request: Request, next: Next) -> Response {
    if request.method().is_safe() || is_same_origin(request.headers(), &engine.settings().public_url) {
        return next.run(request).await;
    }
    let problem = Problem::forbidden("Esta ação veio de outro site e foi recusada.");
    (StatusCode::FORBIDDEN, Json(problem)).into_response()
}

/// Browsers always say where a POST comes from. A client that says nothing has no one's cookie to borrow.
fn is_same_origin(headers: &HeaderMap, public_url: &str) -> bool {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    if let Some(site) = text("sec-fetch-site") {
        return matches!(site, "same-origin" | "none");
    }
    text("origin").or(text("referer")).is_none_or(|source| {
        let origin = url::Url::parse(source).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        origin == public_url || origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host"))
    })
}

pub async fn add_headers(mut response: Response) -> Response {
    for (name, value) in [
        // The dashboard's pages set their own, with a nonce for their scripts.
        (header::CONTENT_SECURITY_POLICY, infi_app::CONTENT_POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
