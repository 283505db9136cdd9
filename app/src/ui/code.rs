//! Payloads, headers and other exact text.

use std::collections::BTreeMap;

use infi_domain::json::{self, Token};
use leptos::prelude::*;

/// Indented and coloured from its text, so numbers keep their digits. A large payload has a hundred
/// thousand tokens, which as one string of markup cost far less than as many views.
pub fn json_block(text: &str) -> AnyView {
    let mut markup = String::with_capacity(text.len() * 2);
    for (token, run) in json::indented(text) {
        let (open, close) = match token {
            Token::Key => (r#"<span class="key">"#, "</span>"),
            Token::Text => (r#"<span class="text">"#, "</span>"),
            Token::Literal => (r#"<span class="literal">"#, "</span>"),
            Token::Punctuation => ("", ""),
        };
        markup.extend([open, &run.replace('&', "&amp;").replace('<', "&lt;"), close]);
    }
    view! { <pre class="code payload" tabindex="0" inner_html=markup></pre> }.into_any()
}

pub fn code_block(text: String) -> AnyView {
    // Inside `<code>`, a leading newline survives the HTML parser.
    view! { <pre class="code" tabindex="0"><code>{text.replace('\0', "\u{2400}")}</code></pre> }.into_any()
}

pub fn headers_block(first_line: &str, headers: &BTreeMap<String, String>, body: &str) -> AnyView {
    let lines: String = headers.iter().map(|(name, value)| format!("\n{name}: {value}")).collect();
    code_block([first_line, &lines, if body.is_empty() { "" } else { "\n\n" }, body].concat())
}
