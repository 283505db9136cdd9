//! Behaviour that the whole document shares, whoever drew the element.

use std::time::Duration;

use leptos::ev;
use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;
use web_sys::wasm_bindgen::JsCast;
use web_sys::{Element, FocusOptions, HtmlElement};

use super::encoded_fields;
use crate::place::Place;

/// Copy buttons copy, and GET forms navigate in place.
pub fn listen_to_gestures() {
    let navigate = use_navigate();
    Effect::new(move || {
        let navigate = navigate.clone();
        window_event_listener(ev::submit, move |event| {
            let form: Element = event_target(&event);
            if let (Some("get"), Some(path)) = (form.get_attribute("method").as_deref(), form.get_attribute("action")) {
                event.prevent_default();
                let query = Place::parse("", &encoded_fields(&event).unwrap_or_default()).href();
                navigate(&(path + &query), NavigateOptions { scroll: false, ..NavigateOptions::default() });
            }
        });
        window_event_listener(ev::click, |event| {
            let button: Element = event_target(&event);
            let Some(text) = button.get_attribute("data-copy") else { return };
            // Browsers offer the clipboard only over https and on localhost.
            if window().is_secure_context() {
                drop(window().navigator().clipboard().write_text(&text));
            } else {
                window().prompt_with_message_and_default("Copie com Ctrl+C:", &text).ok();
            }
            button.set_attribute("data-copied", "").ok();
            set_timeout(move || _ = button.remove_attribute("data-copied"), Duration::from_secs(2));
        });
    });
}

/// Focuses what the first matching selector finds, without scrolling, once the page has been drawn.
pub fn focus_soon(selectors: Vec<String>) {
    request_animation_frame(move || {
        let element = selectors.iter().find_map(|selector| document().query_selector(selector).ok().flatten());
        let options = FocusOptions::new();
        options.set_prevent_scroll(!element.as_ref().is_some_and(|element| element.class_name().starts_with("answer")));
        element
            .and_then(|element| element.dyn_into::<HtmlElement>().ok())
            .map(|element| element.focus_with_options(&options));
    });
}
