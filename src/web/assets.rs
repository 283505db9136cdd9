//! The embedded assets. Their path changes with their content, so browsers may keep them for ever.

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::get;

pub const ASSETS_PATH: &str = concat!("/assets/", env!("ASSET_FINGERPRINT"));

struct Asset {
    name: &'static str,
    plain: &'static [u8],
    brotli: &'static [u8],
    gzip: &'static [u8],
}

static ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn router() -> Router {
    Router::new().route("/assets/{fingerprint}/{name}", get(asset))
}

async fn asset(Path((fingerprint, name)): Path<(String, String)>, headers: HeaderMap) -> Response {
    let found = ASSETS.iter().find(|asset| asset.name == name && fingerprint == env!("ASSET_FINGERPRINT"));
    let Some(asset) = found else { return StatusCode::NOT_FOUND.into_response() };
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("wasm") => "application/wasm",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    let accepted = headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (encoding, body) = [("br", asset.brotli), ("gzip", asset.gzip)]
        .into_iter()
        .find(|(encoding, _)| accepted.split(',').any(|one| one.trim() == *encoding))
        .unzip();
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let encoding = AppendHeaders(encoding.map(|encoding| (header::CONTENT_ENCODING, encoding)));
    (headers, encoding, body.unwrap_or(asset.plain)).into_response()
}
