//! Form controls.

use leptos::prelude::*;

pub fn hidden(name: impl ToString, value: impl ToString) -> AnyView {
    view! { <input type="hidden" name=name.to_string() value=value.to_string() /> }.into_any()
}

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
pub fn select(name: &'static str, label: &'static str, chosen: String, options: &[(&str, &str)]) -> AnyView {
    let unlisted =
        (!chosen.is_empty() && options.iter().all(|(value, _)| *value != chosen)).then_some((&*chosen, &*chosen));
    let option = |(value, label): (&str, &str)| {
        view! { <option value=value.to_owned() selected=value == chosen>{label.to_owned()}</option> }
    };
    let options = options.iter().copied().chain(unlisted).map(option).collect_view();
    view! { <label class="field"><span>{label}</span> <select name=name>{options}</select></label> }.into_any()
}
