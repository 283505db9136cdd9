//! The HTTP server: the API, the dashboard and its assets on one port.

mod assets;
mod export;
mod forms;
mod listener;
mod one_task;
mod protection;
mod reference;
mod sessions;

use std::sync::LazyLock;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use infi_app::place;
use infi_domain::problem::Problem;
use infi_engine::Engine;
use leptos::prelude::{LeptosOptions, provide_context};
use leptos_axum::{AxumRouteListing, LeptosRoutes, generate_route_list, render_app_async_with_context};
use tower_http::CompressionLevel;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;

use self::assets::ASSETS_PATH;
pub use self::listener::serve;
use crate::api::{self, Refusal};

/// `extra` holds the demo's routes, and is empty otherwise.
pub fn router(engine: &Engine, extra: Router) -> Router {
    let dashboard = dashboard(engine)
        .route(place::EXPORT, get(export::history_csv).with_state(engine.clone()))
        .layer(from_fn_with_state(engine.clone(), sessions::identify))
        .layer(from_fn_with_state(forms::InFlight::default(), forms::answer))
        .layer(sessions::layer(engine))
        .route(
            place::GUIDE,
            get(|| async { plain_page("Guia de integração", include_str!(concat!(env!("OUT_DIR"), "/guide.html"))) }),
        )
        .route("/referencia", get(|| async { plain_page("Referência da API", &reference::page(&api::DOCUMENT)) }))
        .merge(extra)
        .layer(from_fn_with_state(engine.clone(), protection::refuse_cross_site))
        .layer(map_response(protection::add_headers))
        .layer(CompressionLayer::new().quality(CompressionLevel::Precise(2)));
    let on_panic = |_| Refusal(Problem::unavailable()).into_response();
    dashboard.merge(assets::router()).merge(api::router(engine)).layer(CatchPanicLayer::custom(on_panic))
}

fn dashboard(engine: &Engine) -> Router {
    // Listed once: while Leptos lists routes, a page that any thread is drawing never gets its data.
    static ROUTES: LazyLock<Vec<AxumRouteListing>> = LazyLock::new(|| {
        one_task::install();
        generate_route_list(infi_app::Pages)
    });
    let routes = ROUTES.clone();
    let engine = engine.clone();
    let context = move || provide_context(engine.clone());
    let shell = || infi_app::shell(ASSETS_PATH);
    // Leptos asks for these, though our shell reads none.
    let options = LeptosOptions::builder().output_name("app").build();
    Router::new()
        .leptos_routes_with_context(&options, routes, context.clone(), shell)
        .fallback(render_app_async_with_context(context, shell))
        .layer(from_fn(one_task::render))
        .with_state(options)
}

/// A page outside the dashboard, in its style. `body` must already be safe HTML.
pub fn plain_page(title: &str, body: &str) -> Html<String> {
    Html(format!(
        r#"<!DOCTYPE html><html lang="pt-BR"><head><meta charset="utf-8"><title>{title} · INFI</title>
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <link rel="icon" href="{ASSETS_PATH}/icon.svg"><link rel="stylesheet" href="{ASSETS_PATH}/app.css"></head>
        <body><main class="document"><a class="brand" href="/">INFI</a>{body}</main></body></html>"#
    ))
}
