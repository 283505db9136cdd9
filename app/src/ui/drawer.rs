//! A side panel that keeps the list in view. It is open while its query value is set.

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use web_sys::wasm_bindgen::JsCast;
use web_sys::{FocusOptions, HtmlElement};

use super::icon;
use crate::place::Place;

/// Moves the focus without scrolling, once the page has been drawn.
fn focus_soon(element_id: String) {
    request_animation_frame(move || {
        let element = document().get_element_by_id(&element_id).or_else(|| document().get_element_by_id("conteudo"));
        let options = FocusOptions::new();
        options.set_prevent_scroll(true);
        element
            .and_then(|element| element.dyn_into::<HtmlElement>().ok())
            .map(|element| element.focus_with_options(&options));
    });
}

/// It takes the focus, and gives it back to the element whose id is `open-<value>`.
#[component]
pub fn Drawer(
    here: Memo<Place>,
    /// The query value that names what it shows.
    name: &'static str,
    title: &'static str,
    /// Draws the content, once per opening.
    content: fn(Signal<String>) -> AnyView,
) -> impl IntoView {
    let shown = Memo::new(move |_| here.read().get(name));
    let is_open = Memo::new(move |_| !shown.read().is_empty());
    // Holds its last value while the drawer closes, so that nothing loads for an empty one.
    let subject = Memo::new(move |before: Option<&String>| match shown.get() {
        value if value.is_empty() => before.cloned().unwrap_or_default(),
        value => value,
    });
    let closed = move || here.read().without(&[name]).href();
    Effect::new(move |before: Option<String>| {
        let (now, before) = (shown.get(), before.unwrap_or_default());
        match (now.is_empty(), before.is_empty()) {
            (false, _) => focus_soon("drawer".to_owned()),
            (true, false) => focus_soon(format!("open-{before}")),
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
            <section class="drawer" id="drawer" role="dialog" aria-labelledby="drawer-title" tabindex="-1">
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
