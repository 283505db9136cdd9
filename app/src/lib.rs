//! The dashboard: pages by feature, each beside the server functions that it calls.

#![recursion_limit = "256"]

#[cfg(feature = "ssr")]
mod account;
mod failure;
mod history;
mod layout;
#[cfg(feature = "ssr")]
mod overview;
mod pages;
mod payments;
pub mod place;
mod resend;
mod sections;
#[cfg(feature = "ssr")]
pub mod server;
#[cfg(feature = "ssr")]
mod sign_in;
mod state;
#[cfg(feature = "ssr")]
mod support;
mod ui;
#[cfg(feature = "ssr")]
mod webhooks;

use leptos::prelude::*;
use leptos::tachys::view::iterators::StaticVec;
use leptos_meta::{Title, provide_meta_context};
use leptos_router::components::{FlatRoutes, FlatRoutesProps, Router};
use leptos_router::{NestedRoute, SsrMode, StaticSegment};

pub use self::history::filter_at;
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
    // One type of route for all of them, so the router's code is compiled once.
    let route = |path, view: fn() -> AnyView| NestedRoute::new(StaticSegment(path), view).ssr_mode(SsrMode::Async);
    let nested = |[parent, child]: [&'static str; 2], view: fn() -> AnyView| {
        NestedRoute::new((StaticSegment(parent), StaticSegment(child)), view).ssr_mode(SsrMode::Async)
    };
    let routes = move || {
        let top = vec![
            route(place::SIGN_IN, pages::sign_in),
            route(place::PAYMENTS, payments::page),
            route(place::KEYS, pages::keys),
            route(place::TEAM, pages::team),
            route(place::AUDIT, pages::audit),
            route(place::PROFILE, pages::profile),
            route(place::SUPPORT, pages::support),
            route(place::RECOVERY, pages::recovery),
            route(place::OVERVIEW, pages::overview),
        ];
        let under = vec![
            nested(["webhooks", "historico"], history::page),
            nested(["webhooks", "configuracao"], pages::webhooks),
        ];
        (StaticVec::from(under), StaticVec::from(top))
    };
    FlatRoutes(FlatRoutesProps::builder().fallback(pages::not_found).children(ToChildren::to_children(routes)).build())
        .into_any()
}
