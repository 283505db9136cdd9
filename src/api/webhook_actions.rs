//! Testing a webhook, and its secret.

use axum::Json;
use axum::extract::State;
use infi_domain::view::{Probe, Secrets};
use infi_engine::{Engine, Rotation};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::extract::{Id, JsonBody, Scoped};
use super::reply::Reply;

/// Send a test event
///
/// A signed `webhook.test` with no payment in it. It is not stored or retried. An account gets 15 tests in 10 minutes.
#[utoipa::path(post, path = "/v1/webhooks/{id}/test", tag = "Webhooks", params(("id" = String, Path)),
    responses((status = 200, description = "How it was answered", body = Probe)))]
pub async fn send_test(State(engine): State<Engine>, Scoped(scope): Scoped, Id(id): Id) -> Reply<Json<Probe>> {
    Ok(Json(engine.probes().send_test(&scope, &id).await?))
}

#[derive(Serialize, ToSchema)]
pub struct IntegrationReport {
    ok: bool,
    checks: Vec<Probe>,
}

/// Test the integration
///
/// Sends four test events: valid, repeated, wrongly signed and stale. It stops if the first is not accepted.
#[utoipa::path(post, path = "/v1/webhooks/{id}/test-integration", tag = "Webhooks", params(("id" = String, Path)),
    responses((status = 200, description = "What the handler did with each", body = IntegrationReport)))]
pub async fn test_integration(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    Id(id): Id,
) -> Reply<Json<IntegrationReport>> {
    let checks = engine.probes().test_integration(&scope, &id).await?;
    Ok(Json(IntegrationReport { ok: checks.iter().all(|check| check.ok), checks }))
}

/// Read a webhook's secret and header values
#[utoipa::path(get, path = "/v1/webhooks/{id}/secret", tag = "Webhooks", params(("id" = String, Path)),
    responses((status = 200, description = "The read goes into the audit log", body = Secrets)))]
pub async fn get_secret(State(engine): State<Engine>, Scoped(scope): Scoped, Id(id): Id) -> Reply<Json<Secrets>> {
    Ok(Json(engine.webhooks().webhook_secrets(&scope, &id).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RotationStep {
    /// `start` makes `nextSecret`, `activate` makes it the secret, and `cancel` drops it. `replace` changes a leaked secret at once.
    #[schema(value_type = String, pattern = "^(start|activate|cancel|replace)$")]
    step: Rotation,
}

/// Rotate a webhook's secret
#[utoipa::path(post, path = "/v1/webhooks/{id}/secret", tag = "Webhooks", params(("id" = String, Path)), request_body = RotationStep,
    responses((status = 200, description = "The secrets after that step", body = Secrets)))]
pub async fn rotate_secret(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    Id(id): Id,
    JsonBody(RotationStep { step }): JsonBody<RotationStep>,
) -> Reply<Json<Secrets>> {
    Ok(Json(engine.webhooks().rotate_secret(&scope, &id, step).await?))
}
