//! Reconciliation.

use axum::Json;
use axum::extract::{Request, State};
use infi_domain::Millis;
use infi_domain::view::{Balance, Transaction, TransactionFilter};
use infi_domain::wire::event::MAX_BYTES;
use infi_engine::Engine;
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::{Id, Parameters, Scoped, read_body};
use super::reply::Reply;
use super::schemas::TransactionRecord;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Transactions {
    /// How many are in this page.
    count: usize,
    transactions: Vec<Transaction>,
    next_cursor: Option<String>,
    /// With `updatedSince`: what to pass in the next sweep, once `nextCursor` is null.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_updated_since: Option<Millis>,
}

/// List transactions
///
/// Newest first or, with `updatedSince`, oldest change first. A sweep that follows `nextCursor` and then passes
/// `nextUpdatedSince` back may see a row twice, and misses none.
#[utoipa::path(get, path = "/v1/transactions", tag = "Reconciliation", params(TransactionFilter),
    responses((status = 200, description = "One page", body = Transactions)))]
pub async fn list_transactions(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    Parameters(filter): Parameters<TransactionFilter>,
) -> Reply<Json<Transactions>> {
    let (page, next_updated_since) = match filter.updated_since.trim() {
        "" => (engine.payments().transactions(&scope, &filter).await?, None),
        _ => engine
            .reconciliation()
            .changed_transactions(&scope, &filter)
            .await
            .map(|(page, next)| (page, Some(next)))?,
    };
    Ok(Json(Transactions {
        count: page.items.len(),
        transactions: page.items,
        next_cursor: page.next_cursor,
        next_updated_since,
    }))
}

/// Read a transaction
#[utoipa::path(get, path = "/v1/transactions/{id}", tag = "Reconciliation", params(("id" = String, Path)),
    responses((status = 200, description = "What its events have said", body = Transaction)))]
pub async fn get_transaction(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    Id(id): Id,
) -> Reply<Json<Transaction>> {
    Ok(Json(engine.reconciliation().transaction(&scope, &id).await?))
}

/// Record a transaction that has no event yet
///
/// Such as an unpaid charge. Nothing is sent. Once it has an event, the answer is 409.
#[utoipa::path(put, path = "/v1/transactions/{id}", tag = "Platform", params(("id" = String, Path)), request_body = TransactionRecord,
    responses((status = 200, description = "Recorded", body = Transaction)))]
pub async fn record_transaction(
    State(engine): State<Engine>,
    Scoped(scope): Scoped,
    Id(id): Id,
    request: Request,
) -> Reply<Json<Transaction>> {
    Ok(Json(
        engine
            .reconciliation()
            .record_transaction(&scope, &id, &read_body(request.into_body(), MAX_BYTES).await?)
            .await?,
    ))
}

/// Read the balance
///
/// While an event of the account could not be counted, the answer is 503 `not_accounted` and never a wrong figure.
#[utoipa::path(get, path = "/v1/balance", tag = "Reconciliation",
    responses((status = 200, description = "The opening balance, plus each transaction as it stands", body = Balance)))]
pub async fn get_balance(State(engine): State<Engine>, Scoped(scope): Scoped) -> Reply<Json<Balance>> {
    Ok(Json(engine.reconciliation().balance(&scope).await?))
}
