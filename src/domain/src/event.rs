//! Reads a published event: checks it, keeps its text, and picks out the members that we use.

use std::borrow::Cow;
use std::fmt;

use chrono::Datelike;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::category::{PAID, TEST};
use crate::problem::Problem;
use crate::transaction::Statement;
use crate::view::{BankAccount, Party};
use crate::{Millis, json, text};

pub const MAX_BYTES: usize = 256 * 1024;
pub const MAX_DEPTH: usize = 64;
/// R$ 100 billion, which keeps sums far from overflow.
pub const MAX_CENTS: i64 = 10_000_000_000_000;
const MAX_REFERENCE_CHARS: usize = 512;
const LAST_INSTANT: Millis = 253_402_300_799_999;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub name: String,
    pub transaction_id: String,
    /// The published text without white space between tokens.
    pub payload: String,
    pub statement: Statement,
}

/// The text of a JSON request body.
pub fn utf8(body: &[u8]) -> Result<&str, Problem> {
    let text = str::from_utf8(body).map_err(|error| {
        Problem::invalid("invalid_json", format!("O corpo deve estar em UTF-8 (byte {}).", error.valid_up_to()))
    })?;
    Ok(text.trim_start_matches('\u{feff}'))
}

pub fn malformed(error: &serde_json::Error) -> Problem {
    let message = match error.is_data() {
        true => "O corpo deve ser um objeto JSON.".to_owned(),
        false => format!("O corpo não é um JSON válido (linha {}, coluna {}).", error.line(), error.column()),
    };
    Problem::invalid("invalid_json", message)
}

impl Event {
    pub fn parse(body: &[u8]) -> Result<Self, Problem> {
        let (members, payload) = Members::checked(body)?;
        let name = members.required_text("event", 100)?;
        check_event_name(&name)?;
        let transaction_id = members.required_text("transactionId", 256)?;
        if name == PAID
            && let Some(absent) = ["amountCents", "netCents", "paidAt"].iter().find(|name| members.get(name).is_none())
        {
            return Err(Problem::invalid("missing_field", format!("O evento {PAID} exige o campo {absent}.")));
        }
        Ok(Self { statement: members.statement(&name)?, name, transaction_id, payload })
    }

    /// A transaction recorded before its first event. It is kept as an event with no name, sent to no one.
    pub fn record(transaction_id: &str, body: &[u8]) -> Result<Self, Problem> {
        text::check_line("transactionId", transaction_id, 256)?;
        let (members, payload) = Members::checked(body)?;
        if members.loose_text("transactionId").is_some_and(|id| id != transaction_id) {
            return Err(wrong("transactionId", "igual ao do caminho"));
        }
        let family = match members.get("type") {
            None | Some(r#""pix_in""#) => "transaction.",
            Some(r#""withdrawal""#) => "transfer.",
            Some(_) => return Err(wrong("type", "pix_in ou withdrawal")),
        };
        let statement = Statement { is_record: true, ..members.statement(family)? };
        Ok(Self { name: String::new(), transaction_id: transaction_id.to_owned(), payload, statement })
    }
}

fn check_event_name(name: &str) -> Result<(), Problem> {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
    };
    if name == TEST {
        return Err(Problem::invalid(
            "invalid_field",
            format!("O campo event não pode ser {TEST}, que é reservado aos testes."),
        ));
    }
    if name.contains('.') && name.split('.').all(is_word) {
        return Ok(());
    }
    let message = "O campo event deve ter a forma familia.nome, em minúsculas, como transaction.paid.";
    Err(Problem::invalid("invalid_field", message))
}

/// The `payer` and `beneficiary` of a stored payload, read as leniently as they were accepted.
pub fn parties(payload: &str) -> [Option<Party>; 2] {
    let members = Members::parse(payload).ok();
    ["payer", "beneficiary"].map(|name| party(members.as_ref()?.object(name)?))
}

fn party(object: &str) -> Option<Party> {
    let party = Members::parse(object).ok()?;
    let bank_account = party.object("bankAccount").and_then(|text| Members::parse(text).ok()).map(|bank| BankAccount {
        ispb: bank.loose_text("ispb"),
        branch: bank.loose_text("branch"),
        account: bank.loose_text("account"),
    });
    Some(Party {
        name: party.loose_text("name"),
        document: party.loose_text("document"),
        document_type: party.loose_text("documentType"),
        bank_account,
    })
}

#[derive(Deserialize)]
pub(crate) struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// An object's members in order, each value still as text.
pub(crate) struct Members<'a>(pub Vec<(Name<'a>, &'a RawValue)>);

impl<'a> Members<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        let mut input = serde_json::Deserializer::from_str(text);
        let members = input.deserialize_map(Self(Vec::with_capacity(16)))?;
        input.end().map(|()| members)
    }

    /// The members of a request body within the limits, and its text without white space.
    fn checked(body: &'a [u8]) -> Result<(Self, String), Problem> {
        if body.len() > MAX_BYTES {
            return Err(Problem::too_large("O evento passa do limite de 256 KiB (262144 bytes)."));
        }
        let text = utf8(body)?;
        let members = Self::parse(text).map_err(|error| malformed(&error))?;
        let (payload, depth) = json::minified(text);
        if depth > MAX_DEPTH {
            return Err(Problem::invalid("too_deep", format!("O evento passa do limite de {MAX_DEPTH} níveis.")));
        }
        members.check_names().map(|()| (members, payload))
    }

    fn statement(&self, event_name: &str) -> Result<Statement, Problem> {
        Ok(Statement {
            updated_at: self.instant("updatedAt")?,
            amount: self.cents("amountCents", 0)?,
            fee: self.cents("feeCents", 0)?,
            // A fixed fee can exceed a tiny payment.
            net: self.cents("netCents", -MAX_CENTS)?,
            refunded: self.cents("refundedAmountCents", 0)?,
            paid_at: self.instant("paidAt")?,
            end_to_end_id: self.loose_text("endToEndId"),
            external_ref: self.loose_text("externalRef"),
            has_party: self.object("payer").is_some() || self.object("beneficiary").is_some(),
            ..Statement::new(event_name, self.required_text("status", 64)?)
        })
    }

    fn check_names(&self) -> Result<(), Problem> {
        let mut names: Vec<&str> = self.0.iter().map(|(name, _)| &*name.0).collect();
        if let Some(ours) = names.iter().find(|name| matches!(**name, "eventId" | "timestamp")) {
            return Err(Problem::invalid("reserved_field", format!("O campo {ours} é preenchido por nós: retire-o.")));
        }
        names.sort_unstable();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Problem::invalid("repeated_field", format!("O campo {:.100} está repetido.", pair[0]))),
            None => Ok(()),
        }
    }

    fn get(&self, wanted: &str) -> Option<&'a str> {
        self.0.iter().find(|(name, _)| name.0 == wanted).map(|(_, value)| value.get()).filter(|text| *text != "null")
    }

    fn object(&self, name: &str) -> Option<&'a str> {
        self.get(name).filter(|text| text.starts_with('{'))
    }

    fn required_text(&self, name: &str, most: usize) -> Result<String, Problem> {
        let raw = self.get(name).ok_or_else(|| Problem::invalid("missing_field", format!("Falta o campo {name}.")))?;
        let value: String = serde_json::from_str(raw).map_err(|_| wrong(name, "um texto entre aspas"))?;
        text::check_line(name, &value, most).map(|()| value)
    }

    /// For members whose form must never cost a payment notice: a string or a number, else nothing.
    pub fn loose_text(&self, name: &str) -> Option<String> {
        let raw = self.get(name)?;
        let text = match raw.as_bytes()[0] {
            b'-' | b'0'..=b'9' => raw.to_owned(),
            _ => serde_json::from_str::<String>(raw).ok()?,
        };
        match text.len() {
            0 => None,
            1..=MAX_REFERENCE_CHARS => Some(text),
            _ => Some(text.chars().take(MAX_REFERENCE_CHARS).collect()),
        }
    }

    fn cents(&self, name: &str, least: i64) -> Result<Option<i64>, Problem> {
        let read = |raw| {
            let cents = whole(raw).ok_or_else(|| wrong(name, "um número inteiro de centavos, sem aspas"))?;
            let in_range = (least..=MAX_CENTS).contains(&cents);
            in_range.then_some(cents).ok_or_else(|| wrong(name, &format!("um valor entre {least} e {MAX_CENTS}")))
        };
        self.get(name).map(read).transpose()
    }

    fn instant(&self, name: &str) -> Result<Option<Millis>, Problem> {
        let read = |raw| {
            whole(raw)
                .or_else(|| parse_instant(&serde_json::from_str::<String>(raw).ok()?))
                .filter(|at| (0..=LAST_INSTANT).contains(at))
                .ok_or_else(|| wrong(name, "um instante em milissegundos (epoch) ou em RFC 3339, com fuso"))
        };
        self.get(name).map(read).transpose()
    }
}

/// Epoch milliseconds or RFC 3339, whose offset may lack its colon. A short year is refused, not read as antiquity.
pub fn parse_instant(text: &str) -> Option<Millis> {
    let text = text.trim();
    text.parse().ok().or_else(|| {
        text.parse::<chrono::DateTime<chrono::Utc>>()
            .ok()
            .filter(|time| time.year() >= 1000)
            .map(|time| time.timestamp_millis())
    })
}

/// Some serialisers write 1500 as `1500.0` or `1.5e3`.
fn whole(raw: &str) -> Option<i64> {
    raw.parse().ok().or_else(|| raw.parse::<f64>().ok().filter(|value| value.fract() == 0.0).map(|value| value as i64))
}

fn wrong(name: &str, expected: &str) -> Problem {
    Problem::invalid("invalid_field", format!("O campo {name} deve ser {expected}."))
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn with(members: &str) -> Result<Event, Problem> {
        Event::parse(format!(r#"{{"event":"a.b","transactionId":"t","status":"s",{members}}}"#).as_bytes())
    }

    #[test]
    fn refusals_name_the_member() {
        for (members, named) in [
            (r#""event\u0049d":1"#, "eventId"),
            (r#""timestamp":null"#, "timestamp"),
            (r#""x":1,"\u0078":2"#, "x está repetido"),
            (r#""amountCents":10.5"#, "amountCents"),
            (r#""amountCents":"10""#, "amountCents"),
            (r#""feeCents":-1"#, "feeCents"),
            (r#""netCents":1e30"#, "netCents"),
            (r#""paidAt":"02/01/2027""#, "paidAt"),
            (r#""paidAt":"02-01-27T12:00:00Z""#, "paidAt"),
            (r#""x":1 2"#, "linha 1"),
        ] {
            let problem = with(members).unwrap_err();
            assert!(problem.status == 400 && problem.message.contains(named), "{members}: {problem}");
        }
    }

    #[test]
    fn reads_the_usual_spellings() {
        let read = with(r#""amountCents":1.5e3,"feeCents":null,"paidAt":"2024-05-06T09:53:20-03:00","externalRef":77"#);
        let said = read.unwrap().statement;
        assert_eq!((said.amount, said.fee, said.paid_at), (Some(1500), None, Some(1_715_000_000_000)));
        assert_eq!(said.external_ref.as_deref(), Some("77"));
        assert_eq!(parse_instant("2024-05-06 09:53:20-0300"), Some(1_715_000_000_000));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_document_or_end_to_end_id_is_refused(odd in r#""[^"\\\x00-\x1f]{0,600}"|[1-9][0-9]{0,30}|\[\]|\{\}|true"#) {
            let members = format!(r#""endToEndId":{odd},"payer":{{"document":{odd},"bankAccount":{odd}}}"#);
            let event = with(&members).unwrap();
            prop_assert!(event.payload.contains(&members));
            prop_assert!(parties(&event.payload)[0].is_some());
        }

        #[test]
        fn what_is_accepted_is_json(noise in r#"("[a\\]":)?[\[\]{}",:1e \\]{0,6}"#) {
            if let Ok(event) = with(&noise) {
                prop_assert!(serde_json::from_str::<&RawValue>(&event.payload).is_ok());
            }
        }
    }
}
