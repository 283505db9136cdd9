//! The table of deliveries.

use infi_domain::access::role::Right;
use infi_domain::delivery::Status;
use infi_domain::format;
use infi_domain::id::DeliveryId;
use infi_domain::view::{Delivery, DeliveryFilter};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;

use super::{DELIVERY, filter_at};
use crate::failure::Failure;
use crate::place::{self, Place};
use crate::state::state;
use crate::ui::{Listed, Listing, answer_label, delivery_badge, empty_state, link, listing, next_step, time_ago};

impl Listed for Delivery {
    const NO_MATCH: &'static str = "Nenhuma entrega com estes filtros";

    fn id(&self) -> String {
        self.delivery_id.to_string()
    }

    fn none_yet() -> AnyView {
        let hint = "Cada evento enviado a um dos seus webhooks aparece aqui, com o payload e a resposta.";
        empty_state("Nenhuma entrega ainda", hint, Some((Place::at(place::WEBHOOKS).href(), "Configurar webhooks")))
    }
}

#[server(prefix = "/fn", endpoint = "deliveries/list", input = Json)]
async fn list_deliveries(
    account: Option<String>,
    filter: DeliveryFilter,
    keep: Vec<String>,
) -> Result<Listing<Delivery>, Failure> {
    let (engine, scope) = crate::server::scope(account).await?;
    let keep: Vec<_> = keep.iter().filter_map(|id| id.parse().ok()).collect();
    Ok(Listing::new(
        engine.history().deliveries(&scope, &filter).await?,
        engine.history().these_deliveries(&scope, &keep).await?,
    ))
}

pub fn list(here: Memo<Place>, filtered: Memo<Place>) -> AnyView {
    let open = Memo::new(move |_| here.read().get(DELIVERY));
    listing(filtered, filter_at, list_deliveries, move |rows, place| table(rows, place, open))
}

fn table(rows: Signal<Vec<Delivery>>, here: StoredValue<Place>, open: Memo<String>) -> AnyView {
    // A row is drawn anew when it changes, and must keep its tick.
    let ticked = StoredValue::new(Vec::new());
    let version = |row: &Delivery| {
        (row.delivery_id, row.attempt_count, row.status as u8, row.next_attempt_at, row.paused, row.signed_amount_cents)
    };
    view! {
        <table class="list deliveries">
            <thead>
                <tr>
                    <th>"Status"</th> <th>"Evento"</th> <th>"Transação"</th> <th class="url-heading">"URL"</th> <th>"Resposta"</th>
                    <th class="number">"Tentativas"</th> <th>"Criada"</th> <th><span class="unseen">"Ações"</span></th>
                </tr>
            </thead>
            <tbody>
                <For each=move || rows.get() key=version children=move |delivery| row(delivery, here, open, ticked) />
            </tbody>
        </table>
    }
    .into_any()
}

fn row(
    delivery: Delivery,
    here: StoredValue<Place>,
    open: Memo<String>,
    ticked: StoredValue<Vec<DeliveryId>>,
) -> AnyView {
    let id = delivery.delivery_id.to_string();
    let (href, opener) = (here.read_value().with(DELIVERY, &id).href(), Some(id.clone()));
    let choice = state().may(Right::Resend).then(|| {
        let (label, is_done) = (format!("Marcar {}", delivery.transaction_id), delivery.status == Status::Success);
        let own = delivery.delivery_id;
        let remember = move |event| {
            ticked.write_value().retain(|other| *other != own);
            ticked.write_value().extend(event_target_checked(&event).then_some(own));
        };
        let is_ticked = !is_done && ticked.read_value().contains(&own);
        view! { <input checked=is_ticked on:change=remember type="checkbox" form="selection" name=place::CHOSEN value=id.clone() aria-label=label disabled=is_done /> }
    });
    let short_url = delivery.url.split_once("://").map_or("", |(_, rest)| rest).to_owned();
    view! {
        <tr class:open=move || *open.read() == id>
            <td class="status">{choice} {delivery_badge(&delivery)} {next_step(&delivery)}</td>
            <td class="event"><b>{delivery.event}</b> <span class="muted">{delivery.signed_amount_cents.map(format::money)}</span></td>
            <td class="clip transaction"><code>{delivery.transaction_id}</code></td>
            <td class="clip url" title=delivery.url>{short_url}</td>
            <td class="answer">{answer_label(delivery.last_http_status, delivery.last_error_code)}</td>
            <td class="number attempts">{delivery.attempt_count}</td>
            <td class="when">{time_ago(delivery.created_at)}</td>
            <td class="go">{link("cover", href, "Detalhes", opener)}</td>
        </tr>
    }
    .into_any()
}
