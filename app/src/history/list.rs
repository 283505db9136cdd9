//! The table of deliveries.

use infi_domain::delivery::Status;
use infi_domain::format;
use infi_domain::id::DeliveryId;
use infi_domain::role::Right;
use infi_domain::view::{Delivery, DeliveryFilter, Page};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use serde::{Deserialize, Serialize};

use super::{DELIVERY, filter_at};
use crate::failure::Failure;
use crate::place::{self, Place};
use crate::state::state;
use crate::ui::{Held, answer_label, delivery_badge, empty_state, link, live, next_step, pager, part, time_ago};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    page: Page<Delivery>,
    /// Rows that belong on this page, held back while it is being read.
    newer: usize,
}

/// With rows to `keep`, those are brought up to date in place, even if they have left the filter.
#[server(prefix = "/fn", endpoint = "deliveries/list", input = Json)]
async fn list_deliveries(
    account: Option<String>,
    filter: DeliveryFilter,
    keep: Vec<DeliveryId>,
) -> Result<Listing, Failure> {
    let (engine, scope) = crate::server::scope(account).await?;
    let mut listing = Listing { page: engine.deliveries(&scope, &filter).await?, newer: 0 };
    if !keep.is_empty() {
        listing.newer = listing.page.items.iter().filter(|row| !keep.contains(&row.delivery_id)).count();
        listing.page.items = engine.these_deliveries(&scope, &keep).await?;
    }
    Ok(listing)
}

pub fn list(here: Memo<Place>, filtered: Memo<Place>) -> AnyView {
    let rows = Held::default();
    let open = Memo::new(move |_| here.read().get(DELIVERY));
    let load = move |account, filter, shown: Option<Listing>| {
        let held = shown.filter(|shown| !shown.page.items.is_empty() && rows.is_holding());
        async move {
            let keep = held.iter().flat_map(|held| &held.page.items).map(|row| row.delivery_id).collect();
            let mut listing = list_deliveries(account, filter, keep).await?;
            if let Some(held) = held {
                listing.page.next_cursor = held.page.next_cursor;
            }
            Ok(listing)
        }
    };
    live(
        move || filter_at(&filtered.read()),
        load,
        move |_, listing| {
            let place = StoredValue::new(filtered.get());
            let body =
                move |is_empty| if is_empty { nothing(&place.read_value()) } else { table(listing, place, open) };
            view! {
            {rows.offer(Signal::derive(move || listing.read().newer > 0))}
            {part(listing, |listing| listing.page.items.is_empty(), body)}
            {part(listing, |listing| listing.page.next_cursor.clone(), move |next| pager(&place.read_value(), next))}
        }
        .into_any()
        },
    )
}

fn nothing(here: &Place) -> AnyView {
    match here.is_filtered() {
        true => empty_state(
            "Nenhuma entrega com estes filtros",
            "A busca é pelo identificador inteiro, e diferencia maiúsculas de minúsculas.",
            Some((Place::at(place::HISTORY).href(), "Limpar filtros")),
        ),
        false => empty_state(
            "Nenhuma entrega ainda",
            "Cada evento enviado a um dos seus webhooks aparece aqui, com o payload e a resposta.",
            Some((Place::at(place::WEBHOOKS).href(), "Configurar webhooks")),
        ),
    }
}

fn table(listing: Signal<Listing>, here: StoredValue<Place>, open: Memo<String>) -> AnyView {
    let version =
        |row: &Delivery| (row.delivery_id, row.attempt_count, row.status as u8, row.next_attempt_at, row.paused);
    view! {
        <table class="list deliveries">
            <thead>
                <tr>
                    <th>"Status"</th> <th>"Evento"</th> <th>"Transação"</th> <th class="url-heading">"URL"</th> <th>"Resposta"</th>
                    <th class="number">"Tentativas"</th> <th>"Criada"</th> <th><span class="unseen">"Ações"</span></th>
                </tr>
            </thead>
            <tbody>
                <For each=move || listing.read().page.items.clone() key=version children=move |delivery| row(delivery, here, open) />
            </tbody>
        </table>
    }
    .into_any()
}

fn row(delivery: Delivery, here: StoredValue<Place>, open: Memo<String>) -> AnyView {
    let id = delivery.delivery_id.to_string();
    let (href, opener) = (here.read_value().with(DELIVERY, &id).href(), Some(id.clone()));
    let choice = state().may(Right::Resend).then(|| {
        let (label, is_done) = (format!("Marcar {}", delivery.transaction_id), delivery.status == Status::Success);
        view! { <input type="checkbox" form="selection" name=place::CHOSEN value=id.clone() aria-label=label disabled=is_done /> }
    });
    let short_url = delivery.url.split_once("://").map_or("", |(_, rest)| rest).to_owned();
    view! {
        <tr class:open=move || *open.read() == id>
            <td class="status">{choice} {delivery_badge(&delivery)} {next_step(&delivery)}</td>
            <td class="event"><b>{delivery.event}</b> <span class="muted">{delivery.amount_cents.map(format::money)}</span></td>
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
