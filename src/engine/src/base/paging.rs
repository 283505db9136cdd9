//! Reads the query values that lists share.

use infi_domain::problem::Problem;
use infi_domain::view::Page;
use infi_domain::wire::event::parse_instant;
use infi_domain::{DAY, Millis, format, text};

/// `None` for a value left blank.
pub fn given(value: &str) -> Option<&str> {
    Some(text::trimmed(value)).filter(|value| !value.is_empty())
}

pub fn read<T>(
    name: &str,
    value: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, Problem> {
    let invalid = || Problem::invalid("invalid_parameter", format!("O parâmetro {name} deve ser {expected}."));
    given(value).map(|value| parse(value).ok_or_else(invalid)).transpose()
}

pub fn limit(value: &str) -> Result<usize, Problem> {
    let parse = |value: &str| value.parse().ok().filter(|limit| (1..=100).contains(limit));
    Ok(read("limit", value, "um número de 1 a 100", parse)?.unwrap_or(50))
}

pub fn cursor(value: &str) -> Result<Option<i64>, Problem> {
    read("cursor", value, "o nextCursor de uma página anterior", |value| value.parse().ok().filter(|key| *key > 0))
}

/// An instant, or a day in São Paulo: its start, or with `day_end` the start of the next.
pub fn instant(name: &str, value: &str, day_end: bool) -> Result<Option<Millis>, Problem> {
    read(name, value, "uma data (2027-01-31), um instante RFC 3339 ou milissegundos (epoch)", |value| {
        let day = || format::start_of_day(value).map(|start| start + if day_end { DAY } else { 0 });
        // An unescaped "+" in a query string arrives as a space.
        parse_instant(value)
            .or_else(|| parse_instant(&value.replace(' ', "+")))
            .or_else(day)
            .or_else(|| format::parse_minute(value))
    })
}

/// `found` holds one more than `limit` when another page follows.
pub fn page<T>(mut found: Vec<T>, limit: usize, cursor: impl Fn(&T) -> String) -> Page<T> {
    let has_more = found.len() > limit;
    found.truncate(limit);
    Page { next_cursor: found.last().filter(|_| has_more).map(cursor), items: found }
}
