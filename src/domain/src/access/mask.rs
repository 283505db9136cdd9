//! What staff and non-admins see in place of personal data and tokens. Only what is listed here shows.

use crate::HIDDEN;
use crate::members::Members;
use crate::view::Party;

/// Ids, statuses, amounts and times.
const OPEN_MEMBERS: [&str; 16] = [
    "event",
    "eventId",
    "timestamp",
    "transactionId",
    "endToEndId",
    "refundEndToEndId",
    "externalRef",
    "status",
    "amountCents",
    "feeCents",
    "netCents",
    "refundedAmountCents",
    "paidAt",
    "createdAt",
    "updatedAt",
    "expiresAt",
];

/// A CPF keeps its middle six digits. Any other document is hidden whole.
pub fn document(text: &str) -> String {
    let digits: String = text.chars().filter(|c| !matches!(c, '.' | '-' | ' ')).collect();
    match digits.len() == 11 && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        true => format!("***.{}.{}-**", &digits[3..6], &digits[6..9]),
        false => HIDDEN.to_owned(),
    }
}

pub fn party(party: Party) -> Party {
    Party {
        name: party.name.map(|_| HIDDEN.to_owned()),
        document: party.document.as_deref().map(document),
        document_type: None,
        bank_account: None,
    }
}

/// A request body with only the open members. Even the names of the others may be personal data.
pub fn body(json: &str) -> String {
    let members = Members::parse(json).map_or_else(|_| Vec::new(), |members| members.0);
    let mut shown = Vec::new();
    for (name, value) in &members {
        let (name, value) = (&*name.0, value.get());
        if OPEN_MEMBERS.contains(&name) && !value.starts_with(['{', '[']) {
            shown.push(format!(r#""{name}":{value}"#));
        } else if matches!(name, "payer" | "beneficiary") {
            let number = Members::parse(value).ok().and_then(|party| party.loose_text("document"));
            let number = document(&number.unwrap_or_default());
            shown.push(format!(r#""{name}":{{"name":"{HIDDEN}","document":"{number}"}}"#));
        }
    }
    if shown.len() < members.len() {
        shown.push(format!(r#""{HIDDEN}":"campos ocultos: {}""#, members.len() - shown.len()));
    }
    format!("{{{}}}", shown.join(","))
}

fn query_pairs(url: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = url.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
    // A bare word, even one padded with "=", is a token and not a name.
    pairs.map(|pair| pair.split_at(pair.trim_end_matches('=').find('=').map_or(0, |equals| equals + 1)))
}

pub fn query_values(url: &str) -> String {
    let Some((address, _)) = url.split_once('?') else { return url.to_owned() };
    let pairs: Vec<String> = query_pairs(url).map(|(name, _)| format!("{name}{HIDDEN}")).collect();
    format!("{address}?{}", pairs.join("&"))
}

/// Hides the values of `url`'s query where an answer repeats them, as redirects and error pages do.
pub fn echoed_query(text: &str, url: &str) -> String {
    query_pairs(url).filter(|(_, value)| !value.is_empty()).fold(text.to_owned(), |text, (name, value)| {
        let text = text.replace(&format!("{name}{value}"), &format!("{name}{HIDDEN}"));
        let decoded = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
        // On its own, a value as short as "1" would match unrelated text.
        if decoded.len() < 3 { text } else { text.replace(value, HIDDEN).replace(&*decoded, HIDDEN) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_keeps_only_the_open_members() {
        let json = r#"{"status":"paid","amountCents":1.10,"payer":{"name":"Ana","document":"529.982.247-25"},"Ana":1,"externalRef":{"a":"Ana"}}"#;
        let masked = r#"{"status":"paid","amountCents":1.10,"payer":{"name":"***","document":"***.982.247-**"},"***":"campos ocultos: 2"}"#;
        assert_eq!(body(json), masked);
        assert_eq!(document("12.ABC.345/01DE-35"), HIDDEN);
    }

    #[test]
    fn tokens_in_a_query_are_hidden() {
        let url = "https://a.example/h?token=s3%2Fcret&v=1&YWJj==";
        assert_eq!(query_values(url), "https://a.example/h?token=***&v=***&***");
        assert_eq!(echoed_query("1: /h?token=s3%2Fcret&v=1 s3/cret", url), "1: /h?token=***&v=*** ***");
    }
}
