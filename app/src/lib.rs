//! The dashboard: pages by feature, each beside the server functions that it calls.

#![recursion_limit = "256"]

mod failure;
mod history;
mod layout;
mod payments;
mod place;
mod resend;
#[cfg(feature = "ssr")]
pub mod server;
mod sign_in;
mod state;
mod support;
mod ui;
mod webhooks;

use leptos::prelude::*;
use leptos_meta::{Title, provide_meta_context};
use leptos_router::components::{FlatRoutes, Route, Router};
use leptos_router::{SsrMode, path};

pub use self::state::Flash;

/// Nothing comes from another host, and nothing inline runs without a nonce.
pub const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[cfg(feature = "ssr")]
pub fn shell(assets: &'static str) -> impl IntoView {
    server::set_content_policy();
    view! {
        <!DOCTYPE html>
        <html lang="pt-BR">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <link rel="icon" href=format!("{assets}/icon.svg") />
                <link rel="stylesheet" href=format!("{assets}/app.css") />
                <script type="module" src=format!("{assets}/boot.js")></script>
                <leptos_meta::MetaTags />
            </head>
            <body>
                <App />
            </body>
        </html>
    }
}

#[component]
pub fn App() -> impl IntoView {
    provide_meta_context();
    state::provide();
    view! {
        <Title formatter=|page| format!("{page} · INFI") />
        <Router>
            <layout::Frame>
                <Routes />
            </layout::Frame>
        </Router>
    }
}

/// The routes alone, for the server to list.
#[component]
pub fn Pages() -> impl IntoView {
    view! {
        <Router>
            <Routes />
        </Router>
    }
}

/// `Async` sends each page whole, so that it works without JavaScript.
#[component]
fn Routes() -> impl IntoView {
    view! {
        <FlatRoutes fallback=layout::not_found>
            <Route path=path!("/entrar") view=sign_in::page ssr=SsrMode::Async />
            <Route path=path!("/") view=history::page ssr=SsrMode::Async />
            <Route path=path!("/pagamentos") view=payments::page ssr=SsrMode::Async />
            <Route path=path!("/webhooks/historico") view=history::page ssr=SsrMode::Async />
            <Route path=path!("/webhooks/configuracao") view=webhooks::page ssr=SsrMode::Async />
            <Route path=path!("/suporte") view=support::page ssr=SsrMode::Async />
        </FlatRoutes>
    }
    .into_any()
}
