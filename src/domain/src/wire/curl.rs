//! Requests as shell commands.

use std::collections::BTreeMap;

/// One word of a POSIX shell command, whatever the text holds.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// The body is piped from a shell built-in, because one argument may hold no more than 128 KiB.
pub fn command(url: &str, headers: &BTreeMap<String, String>, body: &str) -> String {
    let mut command = format!("printf %s {} | curl --include --globoff --data-binary @-", shell_word(body));
    for (name, value) in headers {
        let value = if value == crate::HIDDEN { "<SUA_CREDENCIAL>" } else { value };
        command += &format!(" \\\n  -H {}", shell_word(&format!("{name}: {value}")));
    }
    command + " \\\n  --url " + &shell_word(url)
}
