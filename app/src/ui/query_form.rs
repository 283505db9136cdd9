//! Controls that change the page's query: search, tabs and paging.

use leptos::prelude::*;

use super::{hidden, icon};
use crate::place::{ACCOUNT, Place};

/// A GET form. It carries over the account, and the query value named `keep`.
#[component]
pub fn QueryForm(here: Memo<Place>, #[prop(optional)] keep: &'static str, children: Children) -> impl IntoView {
    let kept = move || {
        let pairs = here.get().pairs.into_iter().filter(|(name, _)| name == ACCOUNT || name == keep);
        pairs.map(|(name, value)| hidden(name, value)).collect_view()
    };
    let path = here.with_untracked(|here| here.path);
    view! { <form class="filters" role="search" method="get" action=path>{kept} {children()}</form> }.into_any()
}

pub fn search_box(here: Memo<Place>, name: &'static str, label: &'static str) -> AnyView {
    let text = Memo::new(move |_| here.read().get(name));
    // The attribute keeps what was typed before the wasm loaded. The property follows later navigation.
    let input = NodeRef::<leptos::html::Input>::new();
    Effect::watch(
        move || text.get(),
        move |text, _, _| input.get_untracked().map(|input| input.set_value(text)),
        false,
    );
    view! {
        <label class="search">
            {icon("search")}
            <input type="search" node_ref=input name=name aria-label=label placeholder=label value=text.get_untracked() autocomplete="off" spellcheck="false" />
        </label>
        <button class="button">"Buscar"</button>
    }
    .into_any()
}

/// Links that set one query value. Outside a drawer, they also go back to the first page.
pub fn tabs(
    here: Memo<Place>,
    name: &'static str,
    label: &'static str,
    options: Vec<(&'static str, &'static str)>,
) -> AnyView {
    let dropped = if name == crate::place::TAB { crate::place::ATTEMPT } else { "cursor" };
    let tab = |(value, label): (&'static str, &'static str)| {
        let href = move || here.read().without(&[dropped]).with(name, value).href();
        let current = move || (here.read().get(name) == value).then_some("true");
        view! { <a href=href aria-current=current data-noscroll>{label}</a> }
    };
    view! { <nav class="tabs" aria-label=label>{options.into_iter().map(tab).collect_view()}</nav> }.into_any()
}

pub fn pager(here: &Place, next_cursor: Option<String>) -> AnyView {
    let first = (!here.get("cursor").is_empty()).then(|| here.without(&["cursor"]).href());
    let next = next_cursor.map(|cursor| here.with("cursor", cursor).href());
    let links = [(first, "Primeira página"), (next, "Próxima página")].into_iter();
    let links = links.filter_map(|(href, label)| href.map(|href| view! { <a class="button" href=href>{label}</a> }));
    view! { <div class="pager">{links.collect_view()}</div> }.into_any()
}
