//! Recoveries.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use infi_domain::view::{Recovery, RecoveryOrder};
use infi_engine::Engine;

use super::extract::{Id, JsonBody, Scoped};
use super::reply::Reply;

/// Start a recovery
///
/// Sends what the webhook has not got from that period, oldest first and outside the resend limit.
#[utoipa::path(post, path = "/v1/recoveries", tag = "Platform", request_body = RecoveryOrder,
    responses((status = 201, description = "Started", body = Recovery)))]
pub async fn start_recovery(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    JsonBody(order): JsonBody<RecoveryOrder>,
) -> Reply<(StatusCode, Json<Recovery>)> {
    Ok((StatusCode::CREATED, Json(engine.recoveries().start_recovery(&scope, &order).await?)))
}

/// Follow a recovery
#[utoipa::path(get, path = "/v1/recoveries/{id}", tag = "Deliveries", params(("id" = String, Path)),
    responses((status = 200, description = "Its progress", body = Recovery)))]
pub async fn get_recovery(State(engine): State<Engine>, Scoped(scope): Scoped, Id(id): Id) -> Reply<Json<Recovery>> {
    Ok(Json(engine.recoveries().recovery(&scope, &id).await?))
}

/// Cancel a recovery
#[utoipa::path(post, path = "/v1/recoveries/{id}/cancel", tag = "Platform", params(("id" = String, Path)),
    responses((status = 200, description = "Cancelled, unless it had ended", body = Recovery)))]
pub async fn cancel_recovery(State(engine): State<Engine>, Scoped(scope): Scoped, Id(id): Id) -> Reply<Json<Recovery>> {
    Ok(Json(engine.recoveries().cancel_recovery(&scope, &id).await?))
}
