//! Publishing.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use infi_domain::problem::Problem;
use infi_domain::view::Receipt;
use infi_domain::wire::event::MAX_BYTES;
use infi_engine::Engine;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::extract::{Authenticated, Scoped, header, parse_json, read_body};
use super::reply::Reply;
use super::schemas::Event;

const MOST_PER_BATCH: usize = 500;
const BATCH_BYTES: usize = 16 << 20;

/// Publish an event
///
/// Answers only once the event is on disk. After a 503 or a lost answer it may have been stored, so retry
/// under the same `Idempotency-Key`.
#[utoipa::path(post, path = "/v1/events", tag = "Platform", request_body = Event,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, min_length = 1, max_length = 256)),
    responses((status = 202, description = "Stored", body = Receipt)))]
pub async fn publish(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    request: Request,
) -> Reply<(StatusCode, Json<Receipt>)> {
    scope.caller().platform()?;
    let (parts, body) = request.into_parts();
    let body = read_body(body, MAX_BYTES).await?;
    let submission = engine.publisher().submission(&scope, header(&parts.headers, "idempotency-key")?, &body).await?;
    Ok((StatusCode::ACCEPTED, Json(engine.publisher().publish(vec![submission]).await?[0])))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Batch<'a> {
    #[serde(borrow)]
    #[schema(max_items = 500)]
    events: Vec<BatchItem<'a>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct BatchItem<'a> {
    merchant_id: String,
    idempotency_key: Option<String>,
    #[serde(borrow)]
    #[schema(value_type = Event)]
    payload: &'a RawValue,
}

#[derive(Serialize, ToSchema)]
pub struct Receipts {
    events: Vec<Receipt>,
}

/// Publish up to 500 events
///
/// Stores all of them or none. The body may have up to 16 MiB.
#[utoipa::path(post, path = "/v1/events/batch", tag = "Platform", request_body = Batch,
    responses((status = 202, description = "Stored; one receipt an event, in order", body = Receipts)))]
pub async fn publish_batch(
    State(engine): State<Engine>,
    Authenticated(caller): Authenticated,
    request: Request,
) -> Reply<(StatusCode, Json<Receipts>)> {
    caller.platform()?;
    let body = read_body(request.into_body(), BATCH_BYTES).await?;
    let Batch { events } = parse_json(&body)?;
    if events.len() > MOST_PER_BATCH {
        return Err(Problem::invalid(
            "too_many_events",
            format!("O lote passa do limite de {MOST_PER_BATCH} eventos."),
        )
        .into());
    }
    let mut submissions = Vec::with_capacity(events.len());
    for (position, item) in events.iter().enumerate() {
        // Checking a large batch in one go would hold up every other request on this thread.
        tokio::task::coop::consume_budget().await;
        let place = |problem: Problem| problem.within(&format!("events[{position}]"));
        infi_domain::text::line("merchantId", &item.merchant_id, 100).map_err(place)?;
        let scope = engine
            .access()
            .scope(caller.clone(), Some(&item.merchant_id))
            .await
            .map_err(|error| place(error.into()))?;
        let submission =
            engine.publisher().submission(&scope, item.idempotency_key.as_deref(), item.payload.get().as_bytes());
        submissions.push(submission.await.map_err(|error| place(error.into()))?);
    }
    Ok((StatusCode::ACCEPTED, Json(Receipts { events: engine.publisher().publish(submissions).await? })))
}
