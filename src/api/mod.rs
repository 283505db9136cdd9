//! The HTTP API. Each handler authenticates, makes one engine call and shapes its answer.

mod deliveries;
mod events;
mod extract;
mod health;
mod merchants;
mod reply;
mod webhooks;

use axum::Router;
use axum::routing::any;
use infi_domain::problem::Problem;
use infi_engine::Engine;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::extract::read_body;
pub use self::reply::Refusal;

fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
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
        .routes(routes!(health::healthz))
        .routes(routes!(health::readyz))
}

pub fn router(engine: &Engine) -> Router {
    let (router, _) = routes().split_for_parts();
    let wrong_method =
        || async { Refusal(Problem::new(405, "method_not_allowed", "Esta rota não aceita esse método.")) };
    router
        .method_not_allowed_fallback(wrong_method)
        .route("/v1/{*unknown}", any(|| async { Refusal(Problem::not_found("Esta rota não existe.")) }))
        .with_state(engine.clone())
}
