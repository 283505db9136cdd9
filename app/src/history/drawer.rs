//! Detalhes: one delivery, its exact payload, and Reenviar.

use infi_domain::access::role::Right;
use infi_domain::delivery::{FailureReason, Status};
use infi_domain::format;
use infi_domain::view::{Allowance, Delivery, DeliveryDetail, Diagnosis};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use serde::{Deserialize, Serialize};

use super::timeline::timeline;
use super::{DELIVERY, recovery_link};
use crate::failure::Failure;
use crate::payments::TRANSACTION;
use crate::place::{self, Place, TAB};
use crate::resend::{allowance_line, resend_form};
use crate::sections::{Section, section};
use crate::state::state;
use crate::ui::{
    Tone, copy_button, delivery_badge, fact, id_with_copy, json_block, live, moment, next_step, notice, part, tabs,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub detail: DeliveryDetail,
    allowance: Allowance,
}

#[server(prefix = "/fn", endpoint = "deliveries/open", input = Json)]
async fn open_delivery(account: Option<String>, id: String) -> Result<Opened, Failure> {
    let (engine, scope) = crate::server::scope(account).await?;
    Ok(Opened {
        detail: engine.details().delivery_detail(&scope, &id).await?,
        allowance: engine.resends().resend_allowance(&scope).await?,
    })
}

pub const CHECKER: &str = "assinatura";
pub const CURL: &str = "curl";
pub const REVEAL: &str = "revelar";

pub fn content(here: Signal<Place>) -> AnyView {
    let mut options = vec![("", "Entrega"), (CHECKER, "Verificador de assinatura")];
    options.extend(state().may(Right::Configure).then_some((CURL, "cURL assinado")));
    options.extend(state().may(Right::Support).then_some((REVEAL, "Revelar")));
    let tab = move |is_tool| match is_tool {
        true => section(Section::DeliveryTool, here),
        false => live(
            move || here.read().get(DELIVERY),
            |account, id, _| open_delivery(account, id),
            |_, opened| show(opened),
        ),
    };
    let tabs = tabs(Memo::new(move |_| here.get()), TAB, "Seções da entrega", options);
    vec![tabs, part(here, |here| !here.get(TAB).is_empty(), tab)].into_any()
}

fn show(opened: Signal<Opened>) -> AnyView {
    let delivery = |opened: &Opened| opened.detail.delivery.clone();
    let detail = Signal::from(Memo::new(move |_| opened.read().detail.clone()));
    let trouble = |detail: &DeliveryDetail| {
        let diagnosis = detail.attempts.last().and_then(|attempt| attempt.diagnosis.clone());
        let is_manual = detail.attempts.last().is_some_and(|attempt| attempt.manual);
        (detail.delivery.status, detail.delivery.failure_reason, diagnosis, is_manual)
    };
    view! {
        {part(opened, delivery, title)}
        {part(detail, trouble, explanation)}
        <div class="section">
            {resend_form(opened.read().detail.delivery.delivery_id, "primary", "Reenviar webhook", detail.read().delivery.status == Status::Success)}
            {part(opened, |opened| opened.allowance, allowance_line)}
        </div>
        {part(opened, delivery, facts)}
        <div class="section"><h3>"Tentativas"</h3> {timeline(detail)}</div>
        {part(detail, |detail| (detail.payload.clone(), detail.masked), |(text, masked)| payload(text, masked))}
    }
    .into_any()
}

fn title(delivery: Delivery) -> AnyView {
    view! { <div class="subject"><b>{delivery.event.clone()}</b> {delivery_badge(&delivery)} {next_step(&delivery)}</div> }.into_any()
}

fn explanation(
    (status, reason, diagnosis, is_manual): (Status, Option<FailureReason>, Option<Diagnosis>, bool),
) -> AnyView {
    let (tone, consequence) = match (status, reason) {
        (Status::Success, _) => return ().into_any(),
        (Status::Pending, _) => (Tone::Pending, "Vamos tentar de novo automaticamente."),
        (_, Some(FailureReason::Refused)) => {
            (Tone::Failed, "Recusada: esta resposta é definitiva, e não haverá retentativa automática.")
        }
        (_, Some(FailureReason::Exhausted)) => (Tone::Failed, "Esgotada: todas as tentativas automáticas falharam."),
        _ => {
            let advice = "Nenhum webhook da conta tinha mais esta URL. Para reenviar, cadastre a mesma URL de novo. Para receber em outra URL, é preciso uma recuperação.";
            let recover = state().may(Right::Resend).then(|| recovery_link("button small", None));
            return notice(Tone::Failed, view! { <b>"URL removida"</b> <p>{advice}</p> {recover} });
        }
    };
    let consequence =
        if is_manual { "Isso foi em um reenvio, que não muda o status nem as retentativas." } else { consequence };
    let explain =
        |Diagnosis { cause, advice }| notice(tone, view! { <b>{cause}</b> <p>{advice}</p> <p>{consequence}</p> });
    diagnosis.map(explain).into_any()
}

fn facts(delivery: Delivery) -> AnyView {
    let id = delivery.transaction_id;
    let payment = Place::at(place::PAYMENTS).with(TRANSACTION, &id).href();
    let transaction =
        view! { <span class="id"><a href=payment><code>{id.clone()}</code></a> {copy_button(id, "", "Copiar")}</span> };
    let facts = [
        Some(fact("URL", view! { <code>{delivery.url}</code> })),
        Some(fact("Transação", transaction)),
        delivery.signed_amount_cents.map(|cents| fact("Valor", format::money(cents))),
        Some(fact("eventId", id_with_copy(delivery.event_id))),
        Some(fact("deliveryId", id_with_copy(delivery.delivery_id))),
        Some(fact("Criada em", moment(delivery.created_at))),
        delivery.next_attempt_at.map(|at| fact("Próxima tentativa", moment(at))),
    ];
    view! { <dl class="facts section">{facts.into_iter().flatten().collect_view()}</dl> }.into_any()
}

fn payload(text: String, masked: bool) -> AnyView {
    let (block, warning) =
        (json_block(&text), "Visão mascarada: os dados pessoais e as respostas do servidor estão ocultos.");
    view! {
        <div class="section">
            <div class="section-top"><h3>"Payload"</h3> {copy_button(text, "Copiar", "Copiar o payload exato")}</div>
            {masked.then(|| notice(Tone::Neutral, warning))} {block}
        </div>
    }
    .into_any()
}
