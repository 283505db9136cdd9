//! JSON as text. Payloads are never parsed into values and written again, so numbers keep their digits.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Key,
    Text,
    /// A number, `true`, `false` or `null`.
    Literal,
    Punctuation,
}

const fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

const fn is_punctuation(byte: u8) -> bool {
    matches!(byte, b'{' | b'}' | b'[' | b']' | b',' | b':')
}

/// Splits valid JSON into tokens, dropping the white space between them. Keys come as `Text`.
pub(crate) fn tokens(json: &str) -> impl Iterator<Item = (Token, &str)> {
    let bytes = json.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| !is_space(*byte))?;
        end = start + 1;
        let token = match bytes[start] {
            b'"' => {
                while end < bytes.len() && bytes[end] != b'"' {
                    end += if bytes[end] == b'\\' { 2 } else { 1 };
                }
                end = bytes.len().min(end + 1);
                Token::Text
            }
            byte if is_punctuation(byte) => Token::Punctuation,
            _ => {
                end += bytes[end..].iter().take_while(|byte| !is_space(**byte) && !is_punctuation(**byte)).count();
                Token::Literal
            }
        };
        Some((token, &json[start..end]))
    })
}

/// The text without white space between tokens, and how deeply it nests.
pub fn minified(json: &str) -> (String, usize) {
    let (mut depth, mut deepest, mut length) = (0usize, 0, 0);
    for (_, text) in tokens(json) {
        length += text.len();
        match text {
            "{" | "[" => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            "}" | "]" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    (if length == json.len() { json.to_owned() } else { tokens(json).map(|(_, text)| text).collect() }, deepest)
}

/// The text indented for reading, in runs of one colour each.
pub fn indented(json: &str) -> Vec<(Token, String)> {
    let mut runs: Vec<(Token, String)> = Vec::new();
    let mut push = |token, text: &str| match runs.last_mut() {
        Some((Token::Punctuation, run)) if token == Token::Punctuation => run.push_str(text),
        _ => runs.push((token, text.to_owned())),
    };
    let (mut depth, mut previous) = (0usize, "");
    let mut tokens = tokens(json).peekable();
    while let Some((token, text)) = tokens.next() {
        let (opened, closes) = (matches!(previous, "{" | "["), matches!(text, "}" | "]"));
        depth = (depth + usize::from(opened)).saturating_sub(usize::from(closes));
        if opened != closes || previous == "," {
            push(Token::Punctuation, &format!("\n{}", "  ".repeat(depth)));
        }
        let is_key = matches!(tokens.peek(), Some((_, ":")));
        push(if is_key { Token::Key } else { token }, if text == ":" { ": " } else { text });
        previous = text;
    }
    runs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    fn values() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![any::<i64>().prop_map(Value::from), "[ \"\\\\{:,ç😀a\n]{0,6}".prop_map(Value::from)];
        leaf.prop_recursive(4, 24, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec(("[a \"]{0,3}", inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn layout_agrees_with_serde_json(value in values()) {
            let (compact, pretty) = (format!("{value}"), format!("{value:#}"));
            prop_assert_eq!(&minified(&pretty.replace('\n', "\r\n")).0, &compact);
            prop_assert_eq!(indented(&compact).into_iter().map(|(_, text)| text).collect::<String>(), pretty);
        }
    }
}
