//! A side panel that keeps the list in view. It is open while its query value is set.

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;

use super::{focus_soon, icon};
use crate::place::{Place, WITHIN_DRAWERS};

/// It takes the focus, and gives it back to the element whose `data-opens` is its value.
#[component]
pub fn Drawer(
    here: Memo<Place>,
    /// The query value that names what it shows.
    name: &'static str,
    title: &'static str,
    /// Draws the content, once per opening.
    content: fn(Signal<Place>) -> AnyView,
) -> impl IntoView {
    let shown = Memo::new(move |_| here.read().get(name));
    let is_open = Memo::new(move |_| !shown.read().is_empty());
    // Holds its last value while the drawer closes, so that nothing loads for an empty one.
    let subject = Memo::new(move |before: Option<&Place>| match before {
        Some(before) if !is_open.get() => before.clone(),
        _ => here.get(),
    });
    let closed = move || here.read().without(&[name]).without(&WITHIN_DRAWERS).href();
    Effect::new(move |before: Option<String>| {
        let (now, before) = (shown.get(), before.unwrap_or_default());
        match (now.is_empty(), before.is_empty()) {
            (false, _) => focus_soon(vec![".drawer".to_owned()]),
            (true, false) => focus_soon(vec![format!("[data-opens={before:?}]"), "main".to_owned()]),
            (true, true) => {}
        }
        now
    });
    let navigate = use_navigate();
    Effect::new(move || {
        let navigate = navigate.clone();
        let listener = window_event_listener(leptos::ev::keydown, move |key| {
            if key.key() == "Escape" && is_open.get_untracked() {
                navigate(&untrack(closed), NavigateOptions { scroll: false, ..NavigateOptions::default() });
            }
        });
        on_cleanup(move || listener.remove());
    });
    let drawer = move || {
        view! {
            <section class="drawer" role="dialog" aria-labelledby="drawer-title" tabindex="-1">
                <div class="drawer-top">
                    <h2 id="drawer-title">{title}</h2>
                    <a class="button quiet small" href=closed data-noscroll aria-label="Fechar" title="Fechar (Esc)">{icon("close")}</a>
                </div>
                {content(subject.into())}
            </section>
        }
    };
    (move || is_open.get().then(|| untrack(drawer))).into_any()
}
