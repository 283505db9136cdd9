//! Small pieces of text.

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
    let class = if label.is_empty() { "copy needs-script" } else { "copy button small needs-script" };
    view! { <button type="button" class=class data-copy=text aria-label=description title=description>{label}</button> }
        .into_any()
}

/// A link that keeps the scroll position. One that `opens` a drawer gets the focus back when it closes.
pub fn link(class: &'static str, href: String, label: impl ToString, opens: Option<String>) -> AnyView {
    view! { <a class=class href=href data-opens=opens data-noscroll>{label.to_string()}</a> }.into_any()
}

pub fn hidden(name: impl ToString, value: impl ToString) -> AnyView {
    view! { <input type="hidden" name=name.to_string() value=value.to_string() /> }.into_any()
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
            {action.map(|(href, label)| link("button", href, label, None))}
        </div>
    }
    .into_any()
}
