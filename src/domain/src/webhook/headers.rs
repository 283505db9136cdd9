//! A webhook's own headers.

use std::collections::BTreeMap;

use crate::problem::Problem;
use crate::{HIDDEN, text};

const MOST: usize = 10;
const LONGEST_VALUE: usize = 2048;
/// Ours, and those that decide how HTTP frames or routes the request.
const RESERVED: [&str; 10] = [
    "accept-encoding",
    "connection",
    "expect",
    "host",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "user-agent",
];
const RESERVED_PREFIXES: [&str; 4] = ["content-", "proxy-", "webhook-", "x-infi-"];

pub type Headers = BTreeMap<String, String>;

/// Checks a new set of headers. A value left as the mask keeps the one from `before`.
pub fn parse(given: &Headers, before: &Headers) -> Result<Headers, Problem> {
    let invalid = |message: String| Err(Problem::invalid("invalid_header", message));
    if given.len() > MOST {
        return invalid(format!("Um webhook aceita até {MOST} cabeçalhos."));
    }
    let mut headers = Headers::new();
    for (name, value) in given {
        // People paste a name with its colon.
        let (name, value) = (text::trimmed(name).trim_end_matches(':'), text::trimmed(value));
        let lower = name.to_ascii_lowercase();
        let is_token = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
        if !(1..=100).contains(&name.len()) || !name.bytes().all(is_token) {
            return invalid("O nome de um cabeçalho tem até 100 letras sem acento, dígitos e hifens.".into());
        }
        if RESERVED.contains(&&*lower) || RESERVED_PREFIXES.iter().any(|prefix| lower.starts_with(prefix)) {
            return invalid(format!("O cabeçalho {name} é reservado e não pode ser substituído."));
        }
        if headers.keys().any(|known| known.eq_ignore_ascii_case(name)) {
            return invalid(format!("O cabeçalho {name} está repetido."));
        }
        let kept = before.iter().find(|(known, _)| value == HIDDEN && known.eq_ignore_ascii_case(name));
        let value = kept.map_or(value, |(_, kept)| kept);
        if !(1..=LONGEST_VALUE).contains(&value.len())
            || value == HIDDEN
            || !value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        {
            return invalid(format!(
                "O valor de {name} deve ter de 1 a {LONGEST_VALUE} caracteres ASCII, em uma linha."
            ));
        }
        headers.insert(name.to_owned(), value.to_owned());
    }
    Ok(headers)
}
