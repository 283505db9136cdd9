//! Probes and metrics.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use infi_domain::problem::Problem;
use infi_engine::Engine;
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::bearer;
use super::reply::Reply;

#[derive(Serialize, ToSchema)]
pub struct Health {
    status: &'static str,
}

/// Whether the process answers
#[utoipa::path(get, path = "/healthz", tag = "Operation", security(()), responses((status = 200, description = "Alive", body = Health)))]
pub async fn healthz() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether the database and the dispatcher work
#[utoipa::path(get, path = "/readyz", tag = "Operation", security(()), responses((status = 200, description = "Ready", body = Health)))]
pub async fn readyz(State(engine): State<Engine>) -> Reply<Json<Health>> {
    match engine.runtime().unready().await {
        None => Ok(healthz().await),
        Some(part) => {
            Err(Problem { message: format!("Componente fora do ar: {part}."), ..Problem::unavailable() }.into())
        }
    }
}

/// Prometheus metrics
///
/// It takes the platform's key or `INFI_METRICS_TOKEN`.
#[utoipa::path(get, path = "/metrics", tag = "Operation",
    responses((status = 200, description = "This node's metrics", body = String, content_type = "application/openmetrics-text")))]
pub async fn metrics(State(engine): State<Engine>, headers: HeaderMap) -> Reply<impl IntoResponse> {
    let content_type = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((content_type, engine.metrics_page().render(bearer(&headers)?).await?))
}
