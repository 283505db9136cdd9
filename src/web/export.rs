//! The history as a CSV that Brazilian Excel opens as it is: a BOM, semicolons, decimal commas, local times.

use axum::Extension;
use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::header;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use infi_app::place::{ACCOUNT, EXPORT, Place};
use infi_app::server::Visit;
use infi_domain::delivery::{FailureReason, Status};
use infi_domain::problem::Problem;
use infi_domain::view::{Delivery, DeliveryFilter};
use infi_domain::{Millis, format};
use infi_engine::Engine;

use crate::api::Refusal;

const HEADING: &str = "\u{feff}Criada em (BRT);Evento;transactionId;Valor (R$);Status;Motivo da falha;Status HTTP;Tentativas;\
    Última tentativa (BRT);Próxima tentativa (BRT);URL;eventId;deliveryId\r\n";

pub async fn history_csv(
    State(engine): State<Engine>,
    Extension(visit): Extension<Visit>,
    RawQuery(query): RawQuery,
) -> Result<impl IntoResponse, Refusal> {
    let here = Place::parse(EXPORT, &query.unwrap_or_default());
    let caller = visit.caller.ok_or_else(|| Problem::unauthorized("Sua sessão terminou. Entre de novo."))?;
    let scope = engine.access().scope(caller, Some(&here.get(ACCOUNT))).await?;
    let filter = infi_app::filter_at(&here.without(&["cursor"]));
    // The first page comes before the status, so a bad filter is an error and not an empty file.
    let first = engine.history().export_page(&scope, &filter).await?;
    let name = format!("attachment; filename=\"entregas-{}.csv\"", format::iso_day(engine.now()));

    let start = stream::iter([Ok(HEADING.into()), lines(&first.items)]);
    let rest = stream::try_unfold(first.next_cursor, move |cursor| {
        let (engine, scope, filter) = (engine.clone(), scope.clone(), filter.clone());
        async move {
            let Some(cursor) = cursor else { return Ok(None) };
            let page = engine.history().export_page(&scope, &DeliveryFilter { cursor, ..filter }).await?;
            anyhow::Ok(Some((lines(&page.items)?, page.next_cursor)))
        }
    });
    let headers = [(header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()), (header::CONTENT_DISPOSITION, name)];
    Ok((headers, Body::from_stream(start.chain(rest))))
}

fn lines(deliveries: &[Delivery]) -> anyhow::Result<Vec<u8>> {
    let mut csv = csv::WriterBuilder::new().delimiter(b';').terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    let time =
        |at: Option<Millis>| at.map(|at| format!("{} {}", format::date(at), format::clock(at))).unwrap_or_default();
    for delivery in deliveries {
        let status = match delivery.status {
            Status::Pending => "pendente",
            Status::Success => "sucesso",
            Status::Failed => "falha",
        };
        let reason = delivery.failure_reason.map_or("", |reason| match reason {
            FailureReason::Refused => "recusada",
            FailureReason::Exhausted => "esgotada",
            FailureReason::UrlRemoved => "URL removida",
        });
        csv.write_record([
            &time(Some(delivery.created_at)),
            &as_text(&delivery.event),
            &as_text(&delivery.transaction_id),
            &delivery.signed_amount_cents.map(reais).unwrap_or_default(),
            status,
            reason,
            &delivery.last_http_status.map(|status| status.to_string()).unwrap_or_default(),
            &delivery.attempt_count.to_string(),
            &time(delivery.last_attempt_at),
            &time(delivery.next_attempt_at),
            &delivery.url,
            &delivery.event_id.to_string(),
            &delivery.delivery_id.to_string(),
        ] as [&str; 13])?;
    }
    Ok(csv.into_inner()?)
}

fn reais(cents: i64) -> String {
    format!("{}{},{:02}", if cents < 0 { "-" } else { "" }, cents.abs() / 100, cents.abs() % 100)
}

/// An apostrophe goes before what a spreadsheet would run as a formula, or turn into another number or a date.
fn as_text(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
    let looks_numeric =
        cell.starts_with(|c: char| c.is_ascii_digit()) && cell.chars().all(|c| "0123456789eE.,:/-+% ".contains(c));
    let survives = cell.len() <= 11 && !cell.starts_with('0') && cell.bytes().all(|byte| byte.is_ascii_digit());
    if is_formula || (looks_numeric && !survives) { format!("'{cell}") } else { cell.to_owned() }
}
