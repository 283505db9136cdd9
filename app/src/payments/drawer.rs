//! One payment, and the webhooks that it sent.

use infi_domain::delivery::Status;
use infi_domain::format;
use infi_domain::id::{DeliveryId, EventId};
use infi_domain::view::{Allowance, Delivery, Party, Payment, Refund, Transaction};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;

use crate::failure::Failure;
use crate::history::DELIVERY;
use crate::place::{self, Place};
use crate::resend::{allowance_line, resend_form};
use crate::state::state;
use crate::ui::{Tone, answer_label, delivery_badge, fact, id_with_copy, live, moment, next_step, notice, part};

type Opened = (Payment, Allowance);

#[server(prefix = "/fn", endpoint = "payments/open", input = Json)]
async fn open_payment(account: Option<String>, id: String) -> Result<Opened, Failure> {
    let (engine, scope) = crate::server::scope(account).await?;
    Ok((engine.payments().payment(&scope, &id).await?, engine.resends().resend_allowance(&scope).await?))
}

pub fn content(here: Signal<Place>) -> AnyView {
    live(
        move || here.read().get(super::TRANSACTION),
        |account, id, _| open_payment(account, id),
        |_, opened| show(opened),
    )
}

/// A line of "Webhooks enviados".
#[derive(Clone, PartialEq, Eq, Hash)]
enum Line {
    Sent(DeliveryId),
    /// An event that matched no webhook.
    Unsent(EventId, String),
}

fn show(opened: Signal<Opened>) -> AnyView {
    let lines = move || {
        let mut lines = Vec::new();
        for event in &opened.read().0.events {
            lines.extend(event.deliveries.iter().map(|delivery| Line::Sent(delivery.delivery_id)));
            lines.extend(event.deliveries.is_empty().then(|| Line::Unsent(event.event_id, event.event.clone())));
        }
        lines
    };
    let history = Place::at(place::HISTORY).with("transactionId", &opened.read().0.transaction.transaction_id).href();
    let no_events = format!("Nenhum evento desta transação nos últimos {}.", state().retention());
    view! {
        {part(opened, |(payment, _)| (payment.transaction.clone(), payment.refunds.clone()), summary)}
        <div class="section">
            <div class="section-top"><h3>"Webhooks enviados"</h3> <a href=history>"Ver no histórico"</a></div>
            {move || opened.read().0.events.is_empty().then(|| view! { <p class="muted">{no_events.clone()}</p> })}
            <ul class="sent"><For each=lines key=Line::clone children=move |one| line(one, opened) /></ul>
            {part(opened, |(_, allowance)| *allowance, allowance_line)}
        </div>
    }
    .into_any()
}

fn party_facts(role: &'static str, party: Party) -> Vec<Option<AnyView>> {
    let bank = party.bank_account.map(|bank| {
        let parts = [("ISPB", bank.ispb), ("agência", bank.branch), ("conta", bank.account)];
        parts
            .into_iter()
            .filter_map(|(label, value)| Some(format!("{label} {}", value?)))
            .collect::<Vec<_>>()
            .join(" · ")
    });
    let lines = [(role, party.name), ("Documento", party.document), ("Conta bancária", bank)];
    lines.into_iter().map(|(label, text)| Some(fact(label, text?))).collect()
}

/// Each refund, oldest first. A lone one needs no amount of its own, which the total already gives.
fn refund_facts(latest_id: Option<String>, refunds: Vec<Refund>) -> Vec<Option<AnyView>> {
    let listed = if refunds.len() > 1 { refunds } else { Vec::new() };
    let unlisted_id = latest_id.filter(|id| listed.iter().all(|refund| refund.end_to_end_id.as_ref() != Some(id)));
    let line = |refund: Refund| {
        Some(fact("Estorno", (format::money(refund.amount_cents), " ", refund.end_to_end_id.map(id_with_copy))))
    };
    let mut facts: Vec<_> = listed.into_iter().rev().map(line).collect();
    facts.push(unlisted_id.map(|id| fact("Id do estorno", id_with_copy(id))));
    facts
}

fn conflict(other_id: String) -> AnyView {
    let content = view! {
        <b>"Dois pagamentos na mesma transação"</b>
        <p>"Chegou outro aviso de pagamento com este transactionId e outro endToEndId:"</p>
        <p>{id_with_copy(other_id)}</p>
        <p>"Só o pagamento abaixo conta no saldo. Peça ao suporte da INFI que confira o outro."</p>
    };
    notice(Tone::Failed, content)
}

fn summary((payment, refunds): (Transaction, Vec<Refund>)) -> AnyView {
    let subject =
        view! { <div class="subject"><b class="large">{super::amount(&payment)}</b> {super::badges(&payment)}</div> };
    let money = |label, cents: Option<i64>| Some(fact(label, format::money(cents?)));
    let mut facts = vec![
        Some(fact("Tipo", if payment.r#type == "withdrawal" { "Saque" } else { "Pix recebido" })),
        money("Tarifa", payment.fee_cents),
        money("Líquido", payment.net_cents),
        money("Estornado", payment.refunded_amount_cents.filter(|cents| *cents > 0)),
        Some(
            payment
                .paid_at
                .map_or_else(|| fact("Criado em", moment(payment.created_at)), |at| fact("Pago em", moment(at))),
        ),
        Some(fact("transactionId", id_with_copy(payment.transaction_id))),
        payment.end_to_end_id.map(|id| fact("endToEndId", id_with_copy(id))),
    ];
    facts.extend(refund_facts(payment.refund_end_to_end_id, refunds));
    facts.push(payment.external_ref.map(|id| fact("externalRef", id_with_copy(id))));
    facts.extend(payment.payer.into_iter().flat_map(|party| party_facts("Pagador", party)));
    facts.extend(payment.beneficiary.into_iter().flat_map(|party| party_facts("Favorecido", party)));
    let conflict = payment.conflicting_end_to_end_id.map(conflict);
    view! { {subject} {conflict} <dl class="facts">{facts.into_iter().flatten().collect_view()}</dl> }.into_any()
}

fn line(line: Line, opened: Signal<Opened>) -> AnyView {
    match line {
        Line::Unsent(id, event) => view! {
            <li><div><b>{event}</b> <p class="muted">{format!("{} · Nenhum webhook recebia este evento.", format::moment(id.created_at()))}</p></div></li>
        }
        .into_any(),
        Line::Sent(id) => {
            let find = move |(payment, _): &Opened| {
                payment.events.iter().flat_map(|event| &event.deliveries).find(|one| one.delivery_id == id).cloned()
            };
            let is_success = opened.with_untracked(find).is_some_and(|one| one.status == Status::Success);
            view! { <li>{part(opened, find, |found| found.map(sent).into_any())} {resend_form(id, "small", "Reenviar", is_success)}</li> }.into_any()
        }
    }
}

fn sent(delivery: Delivery) -> AnyView {
    let href = Place::at(place::HISTORY).with(DELIVERY, delivery.delivery_id).href();
    let attempts = format::plural(delivery.attempt_count, "tentativa", "tentativas");
    let progress = match delivery.last_attempt_at {
        Some(at) => {
            let answer = answer_label(delivery.last_http_status, delivery.last_error_code);
            format!("{answer} · {attempts} · última em {}", format::moment(at))
        }
        None => attempts,
    };
    view! {
        <div>
            <span class="line"><a href=href><b>{delivery.event.clone()}</b></a> {delivery_badge(&delivery)} {next_step(&delivery)}</span>
            <p><code>{delivery.url}</code></p>
            <p class="muted">{progress}</p>
        </div>
    }
    .into_any()
}
