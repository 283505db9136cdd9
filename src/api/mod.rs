//! The HTTP API. Each handler authenticates, makes one engine call and shapes its answer.

mod deliveries;
mod events;
mod extract;
mod health;
mod merchants;
mod openapi;
mod recoveries;
mod reply;
mod schemas;
mod transactions;
mod webhook_actions;
mod webhooks;

use std::sync::LazyLock;

use axum::routing::{any, get};
use axum::{Json, Router};
use infi_domain::problem::Problem;
use infi_engine::Engine;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::extract::read_body;
pub use self::reply::Refusal;

fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::with_openapi(openapi::Base::openapi())
        .routes(routes!(events::publish))
        .routes(routes!(events::publish_batch))
        .routes(routes!(merchants::add_merchant))
        .routes(routes!(merchants::add_api_key))
        .routes(routes!(merchants::add_portal_link))
        .routes(routes!(webhooks::add_webhook, webhooks::list_webhooks))
        .routes(routes!(webhooks::change_webhook, webhooks::remove_webhook))
        .routes(routes!(deliveries::list_deliveries))
        .routes(routes!(deliveries::get_delivery))
        .routes(routes!(deliveries::resend))
        .routes(routes!(webhook_actions::send_test))
        .routes(routes!(webhook_actions::test_integration))
        .routes(routes!(webhook_actions::get_secret, webhook_actions::rotate_secret))
        .routes(routes!(recoveries::start_recovery))
        .routes(routes!(recoveries::get_recovery))
        .routes(routes!(recoveries::cancel_recovery))
        .routes(routes!(transactions::list_transactions))
        .routes(routes!(transactions::get_transaction, transactions::record_transaction))
        .routes(routes!(transactions::get_balance))
        .routes(routes!(health::metrics))
        .routes(routes!(health::healthz))
        .routes(routes!(health::readyz))
}

pub static DOCUMENT: LazyLock<serde_json::Value> = LazyLock::new(|| openapi::document(routes().get_openapi()));

pub fn router(engine: &Engine) -> Router {
    let (router, _) = routes().split_for_parts();
    let wrong_method =
        || async { Refusal(Problem::new(405, "method_not_allowed", "Esta rota não aceita esse método.")) };
    router
        .route("/openapi.json", get(|| async { Json(&*DOCUMENT) }))
        .method_not_allowed_fallback(wrong_method)
        .route("/v1/{*unknown}", any(|| async { Refusal(Problem::not_found("Esta rota não existe.")) }))
        .with_state(engine.clone())
}
