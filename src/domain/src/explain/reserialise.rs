//! A body as common JSON libraries write it back after parsing it.

use std::fmt::Write;

use crate::json::{self, Token};

#[derive(Clone, Copy)]
struct Style {
    spaces: bool,
    ascii_only: bool,
    escapes_slash: bool,
    /// Whether 1.0 stays 1.0, and whole numbers keep every digit.
    keeps_kind: bool,
}

const JAVASCRIPT: Style = Style { spaces: false, ascii_only: false, escapes_slash: false, keeps_kind: false };
const PYTHON: Style = Style { spaces: true, ascii_only: true, escapes_slash: false, keeps_kind: true };
const PHP: Style = Style { spaces: false, escapes_slash: true, ..PYTHON };

pub fn usual_forms(body: &str) -> Vec<String> {
    let styles = [JAVASCRIPT, PYTHON, Style { spaces: false, ..PYTHON }, Style { ascii_only: false, ..PYTHON }, PHP];
    let mut forms: Vec<String> = styles.iter().map(|style| write(body, *style)).collect();
    forms.push(json::indented(&forms[0]).into_iter().map(|(_, run)| run).collect());
    // With its members sorted, as Go writes a map.
    if let Ok(sorted) = serde_json::from_str::<serde_json::Value>(body).map(|value| value.to_string()) {
        forms.extend([JAVASCRIPT, PYTHON].map(|style| write(&sorted, style)));
    }
    forms
}

fn write(body: &str, style: Style) -> String {
    let mut out = String::with_capacity(body.len());
    for (token, text) in json::tokens(body) {
        match (token, text.parse::<f64>()) {
            (Token::Text, _) => write_string(text, style, &mut out),
            (Token::Literal, Ok(number)) if !style.keeps_kind => out += &number.to_string(),
            (Token::Literal, Ok(number)) if text.contains(['.', 'e', 'E']) => out += &format!("{number:?}"),
            _ => out.extend([text, if style.spaces && matches!(text, "," | ":") { " " } else { "" }]),
        }
    }
    out
}

fn write_string(quoted: &str, style: Style, out: &mut String) {
    let plain =
        serde_json::from_str::<serde_json::Value>(quoted).map_or_else(|_| quoted.to_owned(), |value| value.to_string());
    for character in plain.chars() {
        match character {
            '/' if style.escapes_slash => out.push_str("\\/"),
            _ if character.is_ascii() || !style.ascii_only => out.push(character),
            _ => character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}")),
        }
    }
}
