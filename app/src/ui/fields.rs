//! Form controls and answers, for the sections that the server draws.

use leptos::prelude::*;

use super::{Mutation, Tone, notice};

#[component]
pub fn TextField(
    name: &'static str,
    label: &'static str,
    #[prop(default = "text")] kind: &'static str,
    #[prop(default = "off")] autocomplete: &'static str,
    #[prop(optional)] placeholder: Option<&'static str>,
    #[prop(optional)] hint: Option<&'static str>,
    #[prop(optional)] required: bool,
    #[prop(optional, into)] value: String,
) -> impl IntoView {
    view! {
        <label class="field">
            <span>{label}</span>
            <input type=kind name=name value=value required=required placeholder=placeholder autocomplete=autocomplete spellcheck="false" />
            {hint.map(|hint| view! { <small>{hint}</small> })}
        </label>
    }
    .into_any()
}

pub fn checkbox(name: String, value: &'static str, label: &'static str, hint: String, checked: bool) -> AnyView {
    view! {
        <label class="check">
            <input type="checkbox" name=name value=value checked=checked />
            <span>{label} <small>{hint}</small></span>
        </label>
    }
    .into_any()
}

/// `options` are values with their labels. A chosen value that is not among them is added, so it is not lost.
pub fn select<V: ToString, L: ToString>(
    name: &'static str,
    label: &'static str,
    chosen: String,
    options: impl IntoIterator<Item = (V, L)>,
) -> AnyView {
    let mut options: Vec<_> =
        options.into_iter().map(|(value, label)| (value.to_string(), label.to_string())).collect();
    if !chosen.is_empty() && options.iter().all(|(value, _)| *value != chosen) {
        options.push((chosen.clone(), chosen.clone()));
    }
    let option = |(value, label): (String, String)| view! { <option selected=value == chosen value=value.clone()>{label}</option> };
    view! { <label class="field"><span>{label}</span> <select name=name>{options.into_iter().map(option).collect_view()}</select></label> }.into_any()
}

/// A button that says which of a form's actions is meant.
pub fn choice(name: &'static str, value: impl ToString, class: &'static str, label: &'static str) -> AnyView {
    view! { <button class=format!("button {class}") name=name value=value.to_string()>{label}</button> }.into_any()
}

pub fn hint(text: impl ToString) -> AnyView {
    view! { <p class="muted">{text.to_string()}</p> }.into_any()
}

/// Hides a step that can't be undone behind a first click.
pub fn fold(class: &'static str, summary: &'static str, open: bool, content: AnyView) -> AnyView {
    view! { <details class=format!("fold {class}") open=open><summary>{summary}</summary> {content}</details> }
        .into_any()
}

/// What a form came to. It takes the focus once it is drawn.
pub fn answer(role: &'static str, content: impl IntoView) -> AnyView {
    view! { <div class="answer stack" role=role tabindex="-1">{content.into_any()}</div> }.into_any()
}

impl Mutation {
    /// What was sent in the last post, whatever came of it.
    pub fn sent(self, name: &str) -> Option<String> {
        self.last.with(|last| last.as_ref().map(|last| last.field(name).to_owned()))
    }

    /// What was typed before a refusal, else `initial`.
    pub fn typed(self, name: &str, initial: &str) -> String {
        self.problem().and(self.sent(name)).unwrap_or_else(|| initial.to_owned())
    }

    pub fn error(self) -> Option<AnyView> {
        self.problem().map(|problem| answer("alert", notice(Tone::Failed, problem.message)))
    }

    /// The error, or what `show` makes of the function's value.
    pub fn outcome<T: serde::de::DeserializeOwned>(self, show: impl FnOnce(T) -> AnyView) -> Option<AnyView> {
        self.error().or_else(|| self.value().map(|value| answer("status", show(value))))
    }

    /// The error, or `text` after a success.
    pub fn confirmation(self, text: &'static str) -> Option<AnyView> {
        self.outcome(|_: serde::de::IgnoredAny| notice(Tone::Success, text))
    }
}
