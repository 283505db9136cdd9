//! Debug pages repeat the request and the server's settings, and no credential must be stored with them.

use bytes::Bytes;
use infi_domain::HIDDEN;
use infi_domain::webhook::signature::Secret;

use super::HEADER_VALUE_BYTES;
use crate::directory::Webhook;

/// Anything shorter would match other text.
const SHORTEST_WHOLE: usize = 4;
const SHORTEST_START: usize = 8;

pub fn without_echoes(bytes: Vec<u8>, webhook: &Webhook) -> Bytes {
    let (basic, password) = (webhook.url.basic_authorization(), webhook.url.password());
    let secrets = std::iter::once(&webhook.secret).chain(&webhook.next_secret).map(Secret::text);
    let values = webhook.headers.values().chain(&basic).chain(&password).map(String::as_str);
    // Each whole, and its part after a scheme such as "Basic".
    let tokens = values.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]).chain(secrets);
    // PHP writes a slash in JSON with a backslash before it.
    let spellings = tokens.flat_map(|token| [token.to_owned(), token.replace('/', "\\/")]);
    let spellings: Vec<String> = spellings.filter(|token| token.len() >= SHORTEST_WHOLE).collect();
    let hide = |bytes: Vec<u8>, token: &String| match String::from_utf8_lossy(&bytes) {
        text if text.contains(token) => text.replace(token, HIDDEN).into_bytes(),
        _ => bytes,
    };
    spellings.iter().fold(without_cut_echoes(&bytes, &spellings), hide).into()
}

/// We cut an answer at its end, and a header at the end of a long line. A token's start may be left there.
fn without_cut_echoes(bytes: &[u8], tokens: &[String]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        let text = line.strip_suffix(b"\n").unwrap_or(line);
        kept.extend(text);
        if text.len() == line.len() || text.len() >= HEADER_VALUE_BYTES {
            let starts =
                tokens.iter().flat_map(|token| (SHORTEST_START..=token.len()).map(|end| &token.as_bytes()[..end]));
            if let Some(length) = starts.filter(|start| text.ends_with(start)).map(<[u8]>::len).max() {
                kept.splice(kept.len() - length.., HIDDEN.bytes());
            }
        }
        kept.extend(&line[text.len()..]);
    }
    kept
}
