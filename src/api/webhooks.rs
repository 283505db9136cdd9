//! Webhooks.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use infi_domain::view::{Secrets, Webhook, WebhookChange};
use infi_engine::Engine;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Id, JsonBody, Parameters, Scoped};
use super::reply::Reply;

#[derive(Serialize, ToSchema)]
pub struct AddedWebhook {
    #[serde(flatten)]
    webhook: Webhook,
    #[serde(flatten)]
    secrets: Secrets,
}

/// Add a webhook
///
/// `url` is required. An account has at most 6, each URL once.
#[utoipa::path(post, path = "/v1/webhooks", tag = "Webhooks", request_body = WebhookChange,
    responses((status = 201, description = "Added", body = AddedWebhook)))]
pub async fn add_webhook(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    JsonBody(new): JsonBody<WebhookChange>,
) -> Reply<(StatusCode, Json<AddedWebhook>)> {
    let (webhook, secrets) = engine.webhooks().add_webhook(&scope, new).await?;
    Ok((StatusCode::CREATED, Json(AddedWebhook { webhook, secrets })))
}

#[derive(Serialize, ToSchema)]
pub struct Webhooks {
    webhooks: Vec<Webhook>,
}

/// List webhooks
#[utoipa::path(get, path = "/v1/webhooks", tag = "Webhooks",
    responses((status = 200, description = "Newest first, without secrets", body = Webhooks)))]
pub async fn list_webhooks(State(engine): State<Engine>, Scoped(scope): Scoped) -> Reply<Json<Webhooks>> {
    Ok(Json(Webhooks { webhooks: engine.webhooks().webhooks(&scope).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Confirmation {
    /// Confirms a change that ends pending deliveries. Without it, the answer is a 409 with their count.
    #[serde(default)]
    discard_pending: bool,
}

/// Change, pause or resume a webhook
///
/// Members left out stay as they are.
#[utoipa::path(patch, path = "/v1/webhooks/{id}", tag = "Webhooks", request_body = WebhookChange,
    params(("id" = String, Path), Confirmation), responses((status = 200, description = "Changed", body = Webhook)))]
pub async fn change_webhook(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    Id(id): Id,
    Parameters(confirmation): Parameters<Confirmation>,
    JsonBody(change): JsonBody<WebhookChange>,
) -> Reply<Json<Webhook>> {
    Ok(Json(engine.webhooks().change_webhook(&scope, &id, change, confirmation.discard_pending).await?))
}

/// Remove a webhook
#[utoipa::path(delete, path = "/v1/webhooks/{id}", tag = "Webhooks", params(("id" = String, Path), Confirmation),
    responses((status = 204, description = "Removed")))]
pub async fn remove_webhook(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    Id(id): Id,
    Parameters(confirmation): Parameters<Confirmation>,
) -> Reply<StatusCode> {
    engine.webhooks().remove_webhook(&scope, &id, confirmation.discard_pending).await?;
    Ok(StatusCode::NO_CONTENT)
}
