//! The history, and resending.

use axum::Json;
use axum::extract::State;
use infi_domain::view::{Delivery, DeliveryDetail, DeliveryFilter, Resent};
use infi_engine::Engine;
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::{Id, Parameters, Scoped};
use super::reply::Reply;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deliveries {
    deliveries: Vec<Delivery>,
    next_cursor: Option<String>,
}

/// List deliveries
#[utoipa::path(get, path = "/v1/deliveries", tag = "Deliveries", params(DeliveryFilter),
    responses((status = 200, description = "One page, newest first unless asked otherwise", body = Deliveries)))]
pub async fn list_deliveries(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    Parameters(filter): Parameters<DeliveryFilter>,
) -> Reply<Json<Deliveries>> {
    let page = engine.history().deliveries(&scope, &filter).await?;
    Ok(Json(Deliveries { deliveries: page.items, next_cursor: page.next_cursor }))
}

/// Read a delivery and its attempts
#[utoipa::path(get, path = "/v1/deliveries/{id}", tag = "Deliveries", params(("id" = String, Path)),
    responses((status = 200, description = "Attempts come oldest first", body = DeliveryDetail)))]
pub async fn get_delivery(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    Id(id): Id,
) -> Reply<Json<DeliveryDetail>> {
    Ok(Json(engine.details().delivery_detail(&scope, &id).await?))
}

/// Resend a delivery
///
/// Makes one attempt now and waits for it. Past the account's limit the answer is 429 `resend_limit`, and
/// when no webhook has the URL, 409 `url_removed`.
#[utoipa::path(post, path = "/v1/deliveries/{id}/resend", tag = "Deliveries", params(("id" = String, Path)),
    responses((status = 200, description = "It was sent; `ok` tells whether it was accepted", body = Resent)))]
pub async fn resend(State(engine): State<Engine>, Scoped(scope): Scoped, Id(id): Id) -> Reply<Json<Resent>> {
    Ok(Json(engine.resends().resend(&scope, &id).await?))
}
