//! Short text that people type or paste.

use crate::problem::Problem;

/// Drops the white space and invisible marks that come along with a paste.
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'))
}

/// PostgreSQL's text can't hold a NUL.
pub fn storable(text: String) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

/// One line of 1 to `most` characters, taken as it is.
pub fn check_line(field: &str, text: &str, most: usize) -> Result<(), Problem> {
    let fault = if trimmed(text).is_empty() {
        "não pode ficar em branco".to_owned()
    } else if text.len() > most && text.chars().count() > most {
        format!("passa do limite de {most} caracteres")
    } else if text.contains(char::is_control) {
        "não pode conter caracteres de controle".to_owned()
    } else {
        return Ok(());
    };
    Err(Problem::invalid("invalid_field", format!("O campo {field} {fault}.")))
}

pub fn line<'a>(field: &str, text: &'a str, most: usize) -> Result<&'a str, Problem> {
    check_line(field, trimmed(text), most).map(|()| trimmed(text))
}

pub fn optional_line<'a>(field: &str, text: &'a str, most: usize) -> Result<&'a str, Problem> {
    if trimmed(text).is_empty() { Ok("") } else { line(field, text, most) }
}

/// A merchantId travels in a header and in links, so it is plain ASCII.
pub fn merchant_id(text: &str) -> Result<&str, Problem> {
    let id = line("merchantId", text, 100)?;
    if id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte)) {
        return Ok(id);
    }
    Err(Problem::invalid("invalid_field", "O campo merchantId aceita só letras sem acento, dígitos e - _ . : @"))
}

pub fn email(text: &str) -> Result<String, Problem> {
    let email = line("e-mail", text, 254)?;
    match email.split_once('@') {
        Some((name, host)) if !name.is_empty() && !host.is_empty() && !host.contains('@') && !email.contains(' ') => {
            Ok(email.to_lowercase())
        }
        _ => Err(Problem::invalid("invalid_email", "O e-mail deve ter a forma nome@dominio.")),
    }
}
