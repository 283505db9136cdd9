//! Small pieces of text.

use std::time::Duration;

use infi_domain::{Millis, format};
use leptos::prelude::*;

use super::Tone;
use crate::state::state;

pub fn icon(name: &'static str) -> impl IntoView {
    view! { <span class=format!("icon {name}-icon") aria-hidden="true"></span> }
}

/// Relative, with the exact time on hover.
pub fn time_ago(at: Millis) -> AnyView {
    let now = state().now;
    view! { <time title=format::moment(at)>{move || format::relative(at, now.get().max(at))}</time> }.into_any()
}

/// Exact, with the relative time beside it.
pub fn moment(at: Millis) -> AnyView {
    let now = state().now;
    view! { <time>{format::moment(at)}</time> " " <span class="muted">{move || format!("({})", format::relative(at, now.get()))}</span> }
        .into_any()
}

/// With no `label`, it is an icon that `description` names.
pub fn copy_button(text: String, label: &'static str, description: &'static str) -> AnyView {
    let copied = RwSignal::new(false);
    let copy = move |_| {
        // Browsers offer the clipboard only over https and on localhost.
        if window().is_secure_context() {
            drop(window().navigator().clipboard().write_text(&text));
        } else {
            window().prompt_with_message_and_default("Copie com Ctrl+C:", &text).ok();
        }
        copied.set(true);
        set_timeout(move || _ = copied.try_set(false), Duration::from_secs(2));
    };
    let class = if label.is_empty() { "copy needs-script" } else { "copy button small needs-script" };
    view! {
        <button type="button" class=class data-copied=move || copied.get() aria-label=description title=description on:click=copy>{label}</button>
    }
    .into_any()
}

pub fn id_with_copy(id: impl ToString) -> AnyView {
    view! { <span class="id"><code>{id.to_string()}</code> {copy_button(id.to_string(), "", "Copiar")}</span> }
        .into_any()
}

/// One line of a `<dl class="facts">`.
pub fn fact(name: &'static str, value: impl IntoView) -> AnyView {
    fn erased(name: &'static str, value: AnyView) -> AnyView {
        view! { <div><dt>{name}</dt> <dd>{value}</dd></div> }.into_any()
    }
    erased(name, value.into_any())
}

pub fn notice(tone: Tone, content: impl IntoView) -> AnyView {
    fn erased(tone: Tone, content: AnyView) -> AnyView {
        view! { <div class=format!("notice {}", tone.class())><div>{content}</div></div> }.into_any()
    }
    erased(tone, content.into_any())
}

/// `action` is a link's address and label.
pub fn empty_state(title: &'static str, hint: impl ToString, action: Option<(String, &'static str)>) -> AnyView {
    view! {
        <div class="empty">
            {icon("inbox")} <b>{title}</b> <p>{hint.to_string()}</p>
            {action.map(|(href, label)| view! { <a class="button" href=href>{label}</a> })}
        </div>
    }
    .into_any()
}
