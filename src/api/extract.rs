//! Reads credentials, bodies and queries, with refusals that name the cause.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use infi_domain::problem::Problem;
use infi_domain::wire::event;
use infi_engine::{Caller, Engine, Scope};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::reply::{Refusal, Reply};

const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// For every body but events.
const SMALL_BODY: usize = 64 * 1024;

/// A header that may be absent, but not repeated or unreadable.
pub fn header<'a>(headers: &'a HeaderMap, name: &'static str) -> Result<Option<&'a str>, Problem> {
    let mut values = headers.get_all(name).iter().map(|value| str::from_utf8(value.as_bytes()));
    match (values.next().transpose(), values.next()) {
        (Ok(value), None) => Ok(value),
        _ => Err(Problem::invalid("invalid_header", format!("O cabeçalho {name} deve vir uma só vez, em UTF-8."))),
    }
}

pub fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let credentials = header(headers, "authorization").ok().flatten().and_then(|value| value.trim().split_once(' '));
    let key = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| key.trim());
    key.ok_or_else(|| Problem::unauthorized("Envie a chave no cabeçalho Authorization: Bearer <chave>."))
}

pub struct Authenticated(pub Caller);

impl FromRequestParts<Engine> for Authenticated {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Reply<Self> {
        Ok(Self(engine.access().authenticate_key(bearer(&parts.headers)?).await?))
    }
}

/// The key's own merchant, or the one that the platform names.
pub struct Scoped(pub Scope);

impl FromRequestParts<Engine> for Scoped {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Reply<Self> {
        let Authenticated(caller) = Authenticated::from_request_parts(parts, engine).await?;
        Ok(Self(engine.access().scope(caller, header(&parts.headers, "x-infi-merchant")?).await?))
    }
}

/// Cuts off a body that is too large or too slow.
pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    let too_large = || Problem::too_large(format!("O corpo passa do limite de {} KiB ({limit} bytes).", limit / 1024));
    // A body declared a little over is read to its end: closing on unread bytes can reset the connection and lose the 413.
    let readable = limit.max(body.size_hint().lower() as usize);
    if readable > limit + 64 * 1024 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, readable).collect()).await {
        Ok(Ok(collected)) => Some(collected.to_bytes()).filter(|bytes| bytes.len() <= limit).ok_or_else(too_large),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err(Problem::invalid("invalid_body", "O corpo chegou incompleto.")),
        Err(_) => Err(Problem::new(408, "request_timeout", "O corpo levou mais de 10 s para chegar.")),
    }
}

pub fn parse_json<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Problem> {
    let text = Some(event::utf8(body)?.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
    let mut input = serde_json::Deserializer::from_str(text);
    if !text.starts_with('{') {
        return Err(Problem::invalid("invalid_json", "O corpo deve ser um objeto JSON."));
    }
    let value = serde_path_to_error::deserialize(&mut input).map_err(|error| match error.inner().is_data() {
        true => misshapen("campo", &error),
        false => event::malformed(error.inner()),
    })?;
    input.end().map(|()| value).map_err(|error| event::malformed(&error))
}

/// Puts serde's complaint into Portuguese. It names a member only in its text.
fn misshapen(noun: &str, error: &serde_path_to_error::Error<impl std::fmt::Display>) -> Problem {
    let (complaint, path) = (error.inner().to_string(), error.path().to_string());
    match complaint.split('`').collect::<Vec<_>>()[..] {
        ["missing field ", name, ..] if path == "." => {
            Problem::invalid("missing_field", format!("Falta o {noun} {name}."))
        }
        ["missing field ", name, ..] => Problem::invalid("missing_field", format!("Falta o {noun} {path}.{name}.")),
        ["unknown field ", ..] => Problem::invalid("unknown_field", format!("O {noun} {path:.100} não existe.")),
        ["duplicate field ", name, ..] => Problem::invalid("repeated_field", format!("O {noun} {name} está repetido.")),
        _ => Problem::invalid("invalid_field", format!("O {noun} {path:.100} tem tipo ou valor inválido.")),
    }
}

pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Engine> for JsonBody<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &Engine) -> Reply<Self> {
        Ok(Self(parse_json(&read_body(request.into_body(), SMALL_BODY).await?)?))
    }
}

pub struct Parameters<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Engine> for Parameters<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Engine) -> Reply<Self> {
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let read = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs));
        Ok(Self(read.map_err(|error| misshapen("parâmetro", &error))?))
    }
}

/// The id in the path.
pub struct Id(pub String);

impl FromRequestParts<Engine> for Id {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Reply<Self> {
        let id = Path::from_request_parts(parts, engine).await;
        Ok(Self(id.map_err(|_| Problem::not_found("O identificador não é um texto válido."))?.0))
    }
}
