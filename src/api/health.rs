//! Probes, which need no key.

use axum::Json;
use axum::extract::State;
use infi_domain::problem::Problem;
use infi_engine::Engine;
use serde::Serialize;
use utoipa::ToSchema;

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
    match engine.unready().await {
        None => Ok(healthz().await),
        Some(part) => {
            Err(Problem { message: format!("Componente fora do ar: {part}."), ..Problem::unavailable() }.into())
        }
    }
}
