//! Forms that call a server function. Each is a real form, so it works before the wasm loads and without it.

use infi_domain::problem::Problem;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use leptos::task::spawn_local;
use serde::de::DeserializeOwned;

use super::hidden;
use crate::failure::offline;
use crate::state::{Flash, state};

#[derive(Clone, Copy)]
pub struct Mutation {
    pub endpoint: &'static str,
    /// The `id` field, which tells apart forms that call the same function.
    subject: StoredValue<String>,
    pub pending: RwSignal<bool>,
    pub(super) last: RwSignal<Option<Flash>>,
}

impl Mutation {
    pub fn new<F: ServerFn>(subject: impl ToString) -> Self {
        Self::at(F::PATH, subject.to_string())
    }

    fn at(endpoint: &'static str, subject: String) -> Self {
        let is_ours = |flash: &Flash| flash.endpoint == endpoint && flash.field("id") == subject;
        let flash = state().page.with_value(|page| page.flash.clone()).filter(is_ours);
        Self { endpoint, subject: StoredValue::new(subject), pending: RwSignal::new(false), last: RwSignal::new(flash) }
    }

    pub fn value<T: DeserializeOwned>(self) -> Option<T> {
        self.last.with(|last| serde_json::from_str(last.as_ref()?.result.as_ref().ok()?).ok())
    }

    pub fn problem(self) -> Option<Problem> {
        self.last.with(|last| last.as_ref()?.result.clone().err())
    }

    /// While it is pending the button is marked, not disabled, which would take the focus from it.
    pub fn button(self, class: &'static str, label: &'static str) -> AnyView {
        let busy = move || self.pending.get().then_some("true");
        view! { <button class=format!("button {class}") aria-disabled=busy>{label}</button> }.into_any()
    }
}

/// The form's fields and the button that was pressed, as a query string.
pub fn encoded_fields(event: &SubmitEvent) -> Option<String> {
    let fields = leptos::form::form_data_from_event(event).ok()?;
    Some(web_sys::UrlSearchParams::new_with_str_sequence_sequence(&fields).ok()?.to_string().into())
}

/// The result, and the page that the function names to come next.
pub async fn post(endpoint: String, fields: &str) -> (Flash, Option<String>) {
    let exchange = async {
        let request =
            gloo_net::http::Request::post(&endpoint).header("Content-Type", "application/x-www-form-urlencoded");
        let response = request.body(fields).ok()?.send().await.ok()?;
        let text = response.text().await.ok()?;
        let result = if response.ok() { Ok(text) } else { Err(serde_json::from_str(&text).ok()?) };
        Some((result, response.headers().get("location")))
    };
    let (result, next_page) = exchange.await.unwrap_or_else(|| (Err(offline()), None));
    (Flash::new(endpoint, fields.as_bytes(), result), next_page)
}

#[component]
pub fn Post(to: Mutation, #[prop(optional)] class: &'static str, children: Children) -> impl IntoView {
    let state = state();
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let Some(fields) = encoded_fields(&event).filter(|_| !to.pending.get_untracked()) else { return };
        to.pending.set(true);
        spawn_local(async move {
            to.last.try_set(Some(post(to.endpoint.to_owned(), &fields).await.0));
            to.pending.try_set(false);
            state.posted();
        });
    };
    view! {
        <form class=class method="post" action=to.endpoint on:submit=submit>
            {state.merchant_id().map(|account| hidden("account", account))} {hidden("id", to.subject.get_value())} {children()}
        </form>
    }
    .into_any()
}
