//! Money, times and counts as Brazilians write them.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Timelike};

use crate::{DAY, HOUR, MINUTE, Millis, SECOND};

/// America/Sao_Paulo, which has had no summer time since 2019.
pub const SAO_PAULO_OFFSET: Millis = -3 * HOUR;

pub fn count(number: i64) -> String {
    let digits = number.unsigned_abs().to_string();
    let mut text = String::from(if number < 0 { "-" } else { "" });
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push('.');
        }
        text.push(digit);
    }
    text
}

pub fn plural(number: i64, one: &str, many: &str) -> String {
    format!("{} {}", count(number), if number == 1 { one } else { many })
}

pub fn money(cents: i64) -> String {
    format!("{}R$ {},{:02}", if cents < 0 { "-" } else { "" }, count((cents / 100).abs()), (cents % 100).abs())
}

fn local(at: Millis) -> NaiveDateTime {
    DateTime::from_timestamp_millis(at.saturating_add(SAO_PAULO_OFFSET)).unwrap_or_default().naive_utc()
}

pub fn date(at: Millis) -> String {
    let local = local(at);
    format!("{:02}/{:02}/{}", local.day(), local.month(), local.year())
}

pub fn clock(at: Millis) -> String {
    let local = local(at);
    format!("{:02}:{:02}:{:02}", local.hour(), local.minute(), local.second())
}

pub fn moment(at: Millis) -> String {
    format!("{} {} BRT", date(at), clock(at))
}

/// As a date control holds it.
pub fn iso_day(at: Millis) -> String {
    date(at).rsplit('/').collect::<Vec<_>>().join("-")
}

/// As a date-and-time control holds it.
pub fn iso_minute(at: Millis) -> String {
    format!("{}T{}", iso_day(at), &clock(at)[..5])
}

fn in_sao_paulo(local: NaiveDateTime) -> Option<Millis> {
    (local.year() >= 1970).then(|| local.and_utc().timestamp_millis() - SAO_PAULO_OFFSET)
}

/// When a calendar day, written `2027-01-31` or `31/01/2027`, starts in São Paulo.
pub fn start_of_day(text: &str) -> Option<Millis> {
    in_sao_paulo(
        ["%Y-%m-%d", "%d/%m/%Y"].iter().find_map(|layout| NaiveDate::parse_from_str(text, layout).ok())?.into(),
    )
}

/// Reads what `iso_minute` writes.
pub fn parse_minute(text: &str) -> Option<Millis> {
    in_sao_paulo(NaiveDateTime::parse_from_str(text, "%Y-%m-%dT%H:%M").ok()?)
}

pub fn span(length: Millis) -> String {
    match length {
        ..SECOND => format!("{length} ms"),
        SECOND..10_000 if length % SECOND >= 100 => format!("{},{} s", length / SECOND, length % SECOND / 100),
        SECOND..MINUTE => format!("{} s", length / SECOND),
        MINUTE..HOUR => format!("{} min", length / MINUTE),
        HOUR..DAY => format!("{} h", length / HOUR),
        _ => plural(length / DAY, "dia", "dias"),
    }
}

pub fn relative(at: Millis, now: Millis) -> String {
    let seconds = now.saturating_sub(at) / SECOND;
    match seconds {
        0..5 => "agora".to_owned(),
        5.. => format!("há {}", span(seconds * SECOND)),
        _ => format!("em {}", span(-seconds * SECOND)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_brazilian_forms() {
        assert_eq!([money(123_456), money(5), money(-100_000_000)], ["R$ 1.234,56", "R$ 0,05", "-R$ 1.000.000,00"]);
        assert_eq!(moment(1_715_000_000_000), "06/05/2024 09:53:20 BRT");
        assert_eq!(start_of_day("06/05/2024").map(moment).unwrap(), "06/05/2024 00:00:00 BRT");
        assert_eq!([relative(0, 90 * SECOND), relative(2 * HOUR, 0)], ["há 1 min", "em 2 h"]);
    }
}
