//! Reads a published event: checks it, keeps its text, and picks out the members that we use.

use std::ops::Range;

use chrono::Datelike;

use crate::members::Members;
use crate::money::party::Parties;
use crate::money::{Details, Family, Statement};
use crate::problem::Problem;
use crate::webhook::category::{PAID, TEST};
use crate::{Millis, SECOND, json, text};

pub const MAX_BYTES: usize = 256 * 1024;
pub const MAX_DEPTH: usize = 64;
/// R$ 100 billion.
pub const MAX_CENTS: i64 = 10_000_000_000_000;
/// Eight times what a Pix code may hold. A longer one is only delivered, as a part of it would be no use.
const MAX_PIX_PAYLOAD_BYTES: usize = 4096;
/// From the start of 2001 to the end of 2200.
const PLAUSIBLE_TIMES: Range<Millis> = 978_307_200_000..7_289_654_400_000;
const TEN_DIGITS: Range<i64> = 1_000_000_000..10_000_000_000;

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
        let event = Self::read(&members, payload)?;
        members.check_times()?;
        let Details { amount, net, paid_at, .. } = event.statement.details;
        let promised = [("amountCents", amount), ("netCents", net), ("paidAt", paid_at)];
        if event.name == PAID
            && let Some((absent, _)) = promised.iter().find(|(_, value)| value.is_none())
        {
            return Err(Problem::invalid("missing_field", format!("O evento {PAID} exige o campo {absent}.")));
        }
        Ok(event)
    }

    /// For the repeat of a stored event, which need not pass the limits that came in after it.
    pub fn parse_repeat(body: &[u8]) -> Result<Self, Problem> {
        let (members, payload) = Members::checked(body)?;
        Self::read(&members, payload)
    }

    fn read(members: &Members<'_>, payload: String) -> Result<Self, Problem> {
        let name = members.required_text("event", 100)?;
        check_event_name(&name)?;
        let transaction_id = members.required_text("transactionId", 256)?;
        Ok(Self { statement: members.statement(&name)?, name, transaction_id, payload })
    }

    /// A transaction recorded before its first event. It is kept as an event with no name, sent to no one.
    pub fn record(transaction_id: &str, body: &[u8]) -> Result<Self, Problem> {
        text::check_line("transactionId", transaction_id, 256)?;
        let (members, payload) = Members::checked(body)?;
        if members.loose_text("transactionId").is_some_and(|id| id != transaction_id) {
            return Err(wrong("transactionId", "igual ao do caminho"));
        }
        let statement = members.statement("")?;
        members.check_times()?;
        Ok(Self { name: String::new(), transaction_id: transaction_id.to_owned(), payload, statement })
    }
}

/// What a stored event says. Limits that came in after it was accepted don't apply to it.
pub fn stored_statement(event: i64, name: &str, payload: &[u8]) -> Result<Statement, Problem> {
    let members = Members::parse(utf8(payload)?).map_err(|error| malformed(&error))?;
    Ok(Statement { event, ..members.statement(name)? })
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

impl<'a> Members<'a> {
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

    /// A record's `event_name` is empty.
    fn statement(&self, event_name: &str) -> Result<Statement, Problem> {
        let status = self.required_text("status", 64)?;
        let bare = if event_name.is_empty() {
            Statement::of_record(self.recorded_family()?, status)
        } else {
            let (family, action) = Family::split(event_name);
            Statement::of_event(family, action, status)
        };
        let details = Details {
            amount: self.cents("amountCents", 0)?,
            fee: self.cents("feeCents", 0)?,
            // A fixed fee can exceed a tiny payment.
            net: self.cents("netCents", -MAX_CENTS)?,
            paid_at: self.time("paidAt")?.and_then(Time::millis),
            end_to_end_id: self.loose_text("endToEndId"),
            external_ref: self.loose_text("externalRef"),
            pix_payload: self.whole_text("pixPayload").filter(|code| code.len() <= MAX_PIX_PAYLOAD_BYTES),
            expires_at: self.time("expiresAt").ok().flatten().and_then(Time::seconds),
        };
        Ok(Statement {
            updated_at: self.time("updatedAt")?.and_then(Time::millis),
            details,
            refunded: self.cents("refundedAmountCents", 0)?,
            refund_end_to_end_id: self.loose_text("refundEndToEndId"),
            party: Parties::read(self).parts(),
            ..bare
        })
    }

    fn recorded_family(&self) -> Result<Option<Family>, Problem> {
        match self.get("type") {
            None => Ok(None),
            Some(r#""pix_in""#) => Ok(Some(Family::Pix)),
            Some(r#""withdrawal""#) => Ok(Some(Family::Withdrawal)),
            Some(_) => Err(wrong("type", "pix_in ou withdrawal")),
        }
    }

    fn check_times(&self) -> Result<(), Problem> {
        for name in ["paidAt", "updatedAt"] {
            if self.time(name)?.is_some_and(|time| !time.is_plausible()) {
                return Err(wrong(name, "um instante entre os anos 2001 e 2200"));
            }
        }
        Ok(())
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

    fn required_text(&self, name: &str, most: usize) -> Result<String, Problem> {
        let raw = self.get(name).ok_or_else(|| Problem::invalid("missing_field", format!("Falta o campo {name}.")))?;
        let value: String = serde_json::from_str(raw).map_err(|_| wrong(name, "um texto entre aspas"))?;
        text::check_line(name, &value, most).map(|()| value)
    }

    fn cents(&self, name: &str, least: i64) -> Result<Option<i64>, Problem> {
        let read = |raw| {
            let cents = whole(raw).ok_or_else(|| wrong(name, "um número inteiro de centavos, sem aspas"))?;
            let in_range = (least..=MAX_CENTS).contains(&cents);
            in_range.then_some(cents).ok_or_else(|| wrong(name, &format!("um valor entre {least} e {MAX_CENTS}")))
        };
        self.get(name).map(read).transpose()
    }

    fn time(&self, name: &str) -> Result<Option<Time>, Problem> {
        let expected = "um instante em milissegundos (epoch) ou em RFC 3339, com fuso";
        self.get(name).map(|raw| Time::parse(raw).ok_or_else(|| wrong(name, expected))).transpose()
    }
}

/// A time as it was published.
#[derive(Clone, Copy)]
pub enum Time {
    Number(i64),
    Date(Millis),
}

impl Time {
    fn parse(raw: &str) -> Option<Self> {
        if let Some(number) = whole(raw) {
            return Some(Self::Number(number));
        }
        let text: String = serde_json::from_str(raw).ok()?;
        text.trim().parse().map(Self::Number).ok().or_else(|| parse_instant(&text).map(Self::Date))
    }

    /// Zero is absent, and ten digits are seconds.
    pub fn millis(self) -> Option<Millis> {
        match self {
            Self::Number(0) | Self::Date(0) => None,
            Self::Number(seconds) if TEN_DIGITS.contains(&seconds) => Some(seconds * SECOND),
            Self::Number(millis) | Self::Date(millis) => Some(millis),
        }
    }

    /// For a member that is meant to be in seconds: a number is, unless it is as large as milliseconds are.
    fn seconds(self) -> Option<i64> {
        match self {
            Self::Number(seconds) if seconds < PLAUSIBLE_TIMES.start => Some(seconds),
            Self::Number(millis) | Self::Date(millis) => Some(millis / SECOND),
        }
        .filter(|seconds| *seconds > 0)
    }

    fn is_plausible(self) -> bool {
        let is_seconds = matches!(self, Self::Number(number) if TEN_DIGITS.contains(&number));
        is_seconds || self.millis().is_none_or(|millis| PLAUSIBLE_TIMES.contains(&millis))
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::value::RawValue;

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
            (r#""paidAt":179886840"#, "paidAt deve ser um instante entre"),
            (r#""paidAt":"1970-01-21T19:41:08.400Z""#, "paidAt deve ser um instante entre"),
            (r#""updatedAt":-1"#, "updatedAt deve ser um instante entre"),
            (r#""updatedAt":1798868400000000"#, "updatedAt deve ser um instante entre"),
            (r#""updatedAt":"2201-01-01T00:00:00Z""#, "updatedAt deve ser um instante entre"),
            (r#""x":1 2"#, "linha 1"),
        ] {
            let problem = with(members).unwrap_err();
            assert!(problem.status == 400 && problem.message.contains(named), "{members}: {problem}");
        }
    }

    #[test]
    fn reads_the_usual_spellings() {
        let read = with(r#""amountCents":1.5e3,"feeCents":null,"paidAt":"2024-05-06T09:53:20-03:00","externalRef":77"#);
        let said = read.unwrap().statement.details;
        assert_eq!((said.amount, said.fee, said.paid_at), (Some(1500), None, Some(1_715_000_000_000)));
        assert_eq!(said.external_ref.as_deref(), Some("77"));
        assert_eq!(parse_instant("2024-05-06 09:53:20-0300"), Some(1_715_000_000_000));
    }

    #[test]
    fn times_are_read_in_the_unit_that_they_came_in() {
        let details = |name, time| with(&format!(r#""{name}":{time}"#)).unwrap().statement.details;
        for time in ["1798868400", r#""1798868400""#, "1798868400000", r#""2027-01-02T05:40:00Z""#] {
            assert_eq!(details("paidAt", time).paid_at, Some(1_798_868_400_000), "{time}");
            assert_eq!(details("expiresAt", time).expires_at, Some(1_798_868_400), "{time}");
        }
        assert_eq!(details("paidAt", "0").paid_at, None);
        assert_eq!(details("expiresAt", r#""amanhã""#).expires_at, None);
    }

    #[test]
    fn a_stored_event_is_read_with_a_time_that_is_refused_today() {
        let payload = br#"{"event":"a.b","transactionId":"t","status":"s","updatedAt":9}"#;
        assert!(Event::parse(payload).is_err());
        assert_eq!(stored_statement(1, "a.b", payload).unwrap().updated_at, Some(9));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_document_or_end_to_end_id_is_refused(odd in r#""[^"\\\x00-\x1f]{0,600}"|[1-9][0-9]{0,30}|\[\]|\{\}|true"#) {
            let members = format!(r#""endToEndId":{odd},"payer":{{"name":"Ana","document":{odd},"bankAccount":{odd}}}"#);
            let event = with(&members).unwrap();
            prop_assert!(event.payload.contains(&members));
            prop_assert!(Parties::of_payloads([&*event.payload]).payer.is_some());
        }

        #[test]
        fn what_is_accepted_is_json(noise in r#"("[a\\]":)?[\[\]{}",:1e \\]{0,6}"#) {
            if let Ok(event) = with(&noise) {
                prop_assert!(serde_json::from_str::<&RawValue>(&event.payload).is_ok());
            }
        }
    }
}
