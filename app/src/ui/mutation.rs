//! Forms that call a server function. Each is a real form, so it works before the wasm loads and without it.

use infi_domain::problem::Problem;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use leptos::task::spawn_local;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use serde::de::DeserializeOwned;

use super::{Tone, hidden, notice};
use crate::failure::offline;
use crate::state::{Flash, state};

#[derive(Clone, Copy)]
pub struct Mutation {
    pub endpoint: &'static str,
    /// The `id` field, which tells apart forms that call the same function.
    subject: StoredValue<String>,
    pub pending: RwSignal<bool>,
    last: RwSignal<Option<Flash>>,
}

impl Mutation {
    pub fn new<F: ServerFn>(subject: impl ToString) -> Self {
        Self::at(F::PATH, subject.to_string())
    }

    fn at(endpoint: &'static str, subject: String) -> Self {
        let is_ours = |flash: &Flash| flash.endpoint == endpoint && field(flash, "id").unwrap_or_default() == subject;
        let flash = state().page.with_value(|page| page.flash.clone()).filter(is_ours);
        Self { endpoint, subject: StoredValue::new(subject), pending: RwSignal::new(false), last: RwSignal::new(flash) }
    }

    pub fn value<T: DeserializeOwned>(self) -> Option<T> {
        self.last.with(|last| serde_json::from_str(last.as_ref()?.result.as_ref().ok()?).ok())
    }

    pub fn succeeded(self) -> bool {
        self.last.with(|last| last.as_ref().is_some_and(|last| last.result.is_ok()))
    }

    pub fn problem(self) -> Option<Problem> {
        self.last.with(|last| last.as_ref()?.result.clone().err())
    }

    pub fn clear(self) {
        self.last.set(None);
    }

    /// Whether the form is being drawn again after a refusal.
    pub fn was_refused(self) -> bool {
        untrack(|| self.problem().is_some())
    }

    /// What was typed before a refusal, else `initial`.
    pub fn typed(self, name: &str, initial: &str) -> String {
        let typed = |flash: &Flash| field(flash, name).unwrap_or_default().to_owned();
        self.last
            .with_untracked(|last| last.as_ref().filter(|last| last.result.is_err()).map_or(initial.to_owned(), typed))
    }

    pub fn error(self) -> AnyView {
        let message = move || self.problem().map(|problem| notice(Tone::Failed, problem.message));
        view! { <div class="message" role="alert">{message}</div> }.into_any()
    }

    /// The error, or `text` after a success.
    pub fn outcome(self, text: &'static str) -> AnyView {
        let done = move || self.succeeded().then(|| notice(Tone::Success, text));
        view! { {self.error()} <div class="message" role="status">{done}</div> }.into_any()
    }

    /// While it is pending the button is marked, not disabled, which would take the focus from it.
    pub fn button(self, class: &'static str, label: &'static str) -> AnyView {
        let busy = move || self.pending.get().then_some("true");
        view! { <button class=format!("button {class}") aria-disabled=busy>{label}</button> }.into_any()
    }

    fn submit(self, event: &SubmitEvent, refresh: Trigger, navigate: impl Fn(&str, NavigateOptions) + 'static) {
        event.prevent_default();
        let Some(body) = encoded_fields(event).filter(|_| !self.pending.get_untracked()) else { return };
        self.pending.set(true);
        self.clear();
        spawn_local(async move {
            let (result, next_page) = send(self.endpoint, &body).await.unwrap_or_else(|| (Err(offline()), None));
            let typed = form_urlencoded::parse(body.as_bytes()).into_owned().collect();
            self.last.try_set(Some(Flash { endpoint: self.endpoint.to_owned(), typed, result }));
            let is_still_shown = self.pending.try_set(false).is_none();
            if let Some(page) = next_page.filter(|_| is_still_shown) {
                navigate(&page, NavigateOptions { scroll: false, ..NavigateOptions::default() });
            }
            refresh.notify();
        });
    }
}

fn field<'a>(flash: &'a Flash, name: &str) -> Option<&'a str> {
    flash.typed.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
}

/// The form's fields and the button that was pressed, as a query string.
pub(super) fn encoded_fields(event: &SubmitEvent) -> Option<String> {
    let fields = leptos::form::form_data_from_event(event).ok()?;
    Some(web_sys::UrlSearchParams::new_with_str_sequence_sequence(&fields).ok()?.to_string().into())
}

/// The result, and the page that the function names to come next.
async fn send(endpoint: &str, body: &str) -> Option<(Result<String, Problem>, Option<String>)> {
    let request = gloo_net::http::Request::post(endpoint).header("Content-Type", "application/x-www-form-urlencoded");
    let response = request.body(body).ok()?.send().await.ok()?;
    let text = response.text().await.ok()?;
    let result = if response.ok() { Ok(text) } else { Err(serde_json::from_str(&text).ok()?) };
    Some((result, response.headers().get("location")))
}

#[component]
pub fn Post(
    to: Mutation,
    #[prop(optional)] class: &'static str,
    #[prop(optional)] id: Option<&'static str>,
    children: Children,
) -> impl IntoView {
    let (state, navigate) = (state(), use_navigate());
    view! {
        <form class=class id=id method="post" action=to.endpoint on:submit=move |event| to.submit(&event, state.refresh, navigate.clone())>
            {state.account().map(|account| hidden("account", account))} {hidden("id", to.subject.get_value())} {children()}
        </form>
    }
    .into_any()
}
