//! Controls that change the page's query: search, tabs and paging.

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;

use super::mutation::encoded_fields;
use super::{hidden, icon};
use crate::place::{ACCOUNT, Place};

/// A GET form. It carries over the account, and the query values named in `keep`.
#[component]
pub fn QueryForm(
    here: Memo<Place>,
    #[prop(optional)] keep: &'static [&'static str],
    children: Children,
) -> impl IntoView {
    let (path, navigate) = (here.with_untracked(|here| here.path), use_navigate());
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let place = Place::parse(path, &encoded_fields(&event).unwrap_or_default());
        navigate(&place.href(), NavigateOptions { scroll: false, ..NavigateOptions::default() });
    };
    let kept = move || {
        let pairs = here.get().pairs.into_iter().filter(|(name, _)| name == ACCOUNT || keep.contains(&name.as_str()));
        pairs.map(|(name, value)| hidden(name, value)).collect_view()
    };
    view! { <form class="filters" role="search" method="get" action=path on:submit=submit>{kept} {children()}</form> }
        .into_any()
}

pub fn search_box(
    name: &'static str,
    label: &'static str,
    text: impl Fn() -> String + Send + Sync + 'static,
) -> AnyView {
    let text = Memo::new(move |_| text());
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

/// Links that set one query value, and go back to the first page.
pub fn tabs(
    here: Memo<Place>,
    name: &'static str,
    label: &'static str,
    options: &'static [(&'static str, &'static str)],
) -> AnyView {
    let tab = |&(value, label): &(&'static str, &'static str)| {
        let href = move || here.read().without(&["cursor"]).with(name, value).href();
        let current = move || (here.read().get(name) == value).then_some("true");
        view! { <a href=href aria-current=current data-noscroll>{label}</a> }
    };
    view! { <nav class="tabs" aria-label=label>{options.iter().map(tab).collect_view()}</nav> }.into_any()
}

pub fn pager(here: &Place, next_cursor: Option<String>) -> AnyView {
    let first = (!here.get("cursor").is_empty()).then(|| here.without(&["cursor"]).href());
    let next = next_cursor.map(|cursor| here.with("cursor", cursor).href());
    let links = [(first, "Primeira página"), (next, "Próxima página")];
    let links = links.map(|(href, label)| href.map(|href| view! { <a class="button" href=href>{label}</a> }));
    view! { <div class="pager">{links}</div> }.into_any()
}

/// Offers the rows that arrived while the list was being read. It floats, so it moves nothing.
pub fn newer_pill(newer: Signal<usize>, show_them: StoredValue<bool>) -> AnyView {
    let refresh = crate::state::state().refresh;
    let show = move |_| {
        show_them.set_value(true);
        window().scroll_to_with_x_and_y(0.0, 0.0);
        refresh.notify();
    };
    let pill = view! { <button type="button" class="button small" on:click=show>"Mostrar novidades"</button> };
    view! { <div class="newer" hidden=move || newer.get() == 0>{pill}</div> }.into_any()
}
