//! Answers "I was paid and your webhook never came".

use infi_domain::format;
use infi_domain::view::{Delivery, Merchant, PaymentEvent};
use infi_engine::{SearchMatch, SearchResults};
use leptos::prelude::*;

use super::console::accounts;
use super::{enter, page_of};
use crate::history::DELIVERY;
use crate::payments::{self, TRANSACTION};
use crate::place;
use crate::state::state;
use crate::ui::{Tone, answer_label, badge, delivery_badge, empty_state, next_step, notice};

fn expired() -> String {
    format!(
        "Os eventos ficam guardados por {}, e estes são mais antigos. Não há como reenviá-los.",
        state().retention()
    )
}

pub fn results(SearchResults { matches, has_more, merchants, is_expired_id, is_incomplete }: SearchResults) -> AnyView {
    if !matches.is_empty() || !merchants.is_empty() {
        let cut = has_more
            .then(|| notice(Tone::Neutral, "Há mais transações com esse identificador. Abra a conta e busque nela."));
        (cut, matches.into_iter().map(lead).collect_view(), (!merchants.is_empty()).then(|| accounts(merchants)))
            .into_any()
    } else if is_expired_id {
        empty_state("Histórico expirado", expired(), None)
    } else if is_incomplete {
        let hint = "Há eventos guardados que ainda não entraram na busca, e este pode ser um deles. Peça à operação que rode o reindex.";
        empty_state("Não encontrado, por enquanto", hint, None)
    } else {
        let hint = "Nenhuma conta, transação ou evento tem esse identificador. Se ele está certo, a plataforma de pagamentos não nos enviou o evento.";
        empty_state("Nunca publicado", hint, None)
    }
}

fn lead(SearchMatch { merchant, payment, has_expired }: SearchMatch) -> AnyView {
    let transaction = &payment.transaction;
    let verdict = match (has_expired, payment.events.is_empty()) {
        (true, true) => Some(("Histórico expirado", expired())),
        (true, false) => Some((
            "Parte do histórico expirou",
            "Os primeiros eventos desta transação já não estão guardados.".to_owned(),
        )),
        (false, true) => Some((
            "Nunca publicado",
            "A transação foi registrada, mas a plataforma ainda não publicou um evento dela.".to_owned(),
        )),
        (false, false) => None,
    };
    let page = page_of(&merchant, place::PAYMENTS).with(TRANSACTION, &transaction.transaction_id);
    view! {
        <section class="card">
            <div class="section-top">
                <div>
                    <div class="line"><h2>{merchant.name.clone()}</h2> <b>{payments::amount(transaction)}</b> {payments::badges(transaction)}</div>
                    <code>{transaction.transaction_id.clone()}</code>
                </div>
                {enter("button small", page, "Abrir pagamento")}
            </div>
            {verdict.map(|(title, text)| notice(Tone::Neutral, view! { <b>{title}</b> <p>{text}</p> }))}
            <ul class="rows">{payment.events.iter().map(|one| event(one, &merchant)).collect_view()}</ul>
        </section>
    }
    .into_any()
}

fn event(event: &PaymentEvent, merchant: &Merchant) -> AnyView {
    let row = |status: AnyView, detail: String, action: AnyView| {
        let detail = format!("{} · {detail}", format::moment(event.event_id.created_at()));
        view! { <li><div><span class="line"><b>{event.event.clone()}</b> {status}</span> <p>{detail}</p></div> {action}</li> }.into_any()
    };
    let sent = |delivery: &Delivery| {
        let attempts = format::plural(delivery.attempt_count, "tentativa", "tentativas");
        let detail = format!(
            "{} · {} · {attempts}",
            delivery.url,
            answer_label(delivery.last_http_status, delivery.last_error_code)
        );
        let details =
            enter("button small", page_of(merchant, place::HISTORY).with(DELIVERY, delivery.delivery_id), "Detalhes");
        row((delivery_badge(delivery), next_step(delivery)).into_any(), detail, details)
    };
    if event.deliveries.is_empty() {
        let recover = enter("button small", page_of(merchant, place::RECOVERY), "Recuperar");
        return row(
            badge(Tone::Neutral, "Sem webhook"),
            "Publicado, mas nenhum webhook da conta recebia este evento.".to_owned(),
            recover,
        );
    }
    event.deliveries.iter().map(sent).collect_view().into_any()
}
