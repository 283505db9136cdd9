//! Histórico de entregas.

mod drawer;
#[cfg(feature = "ssr")]
pub mod further;
#[cfg(feature = "ssr")]
pub mod in_order;
mod list;
mod timeline;
#[cfg(feature = "ssr")]
pub mod toolbar;
#[cfg(feature = "ssr")]
pub mod tools;

use infi_domain::view::DeliveryFilter;
use leptos::prelude::*;

use crate::layout;
use crate::place::{self, Place};
use crate::sections::{Section, section};
use crate::state::state;
use crate::ui::{Drawer, QueryForm, icon, search_box, tabs};

/// The query values that open its drawers.
pub const DELIVERY: &str = "entrega";
const IN_ORDER: &str = "reenvio";
const REQUEST: &str = "recuperacao";

const STATUSES: [(&str, &str); 4] =
    [("", "Todas"), ("success", "Sucesso"), ("failed", "Falha"), ("pending", "Pendente")];
const FURTHER: [&str; 7] = ["event", "webhookId", "httpStatus", "failureReason", "since", "until", "order"];

pub fn filter_at(place: &Place) -> DeliveryFilter {
    DeliveryFilter {
        status: place.get("status"),
        // The one search box keeps this published name, and takes the other kinds of id too.
        search: place.get("transactionId"),
        event: place.get("event"),
        webhook_id: place.get("webhookId"),
        http_status: place.get("httpStatus"),
        failure_reason: place.get("failureReason"),
        since: place.get("since"),
        until: place.get("until"),
        order: place.get("order"),
        cursor: place.get("cursor"),
        ..DeliveryFilter::default()
    }
}

/// Where to get more than the resend limit allows: staff start a recovery, and merchants ask for one.
pub fn recovery_link(class: &'static str, history: Option<&Place>) -> AnyView {
    let (place, label) = match state().is_staff() {
        true => (Place::at(place::RECOVERY), "Abrir a recuperação"),
        false => {
            (history.cloned().unwrap_or_else(|| Place::at(place::HISTORY)).with(REQUEST, "pedir"), "Pedir recuperação")
        }
    };
    crate::ui::link(class, place.href(), label, Some("pedir".to_owned()))
}

pub fn page() -> AnyView {
    let here = Place::current(place::HISTORY);
    let filtered =
        Memo::new(move |_| here.read().without(&[DELIVERY, IN_ORDER, REQUEST]).without(&place::WITHIN_DRAWERS));
    let lead = format!("Tudo o que foi enviado aos seus servidores nos últimos {}.", state().retention());
    let content = vec![
        tabs(filtered, "status", "Status", STATUSES.to_vec()),
        filters(filtered),
        section(Section::HistoryTools, filtered.into()),
        list::list(here, filtered),
    ];
    let drawer = |name, title, content| view! { <Drawer here=here name=name title=title content=content /> }.into_any();
    vec![
        layout::page("Histórico de entregas", lead, None, content),
        drawer(DELIVERY, "Detalhes da entrega", drawer::content as fn(_) -> _),
        drawer(IN_ORDER, "Reenviar em ordem", |here| section(Section::ResendInOrder, here)),
        drawer(REQUEST, "Recuperação", |here| section(Section::RecoveryRequest, here)),
    ]
    .into_any()
}

fn filters(here: Memo<Place>) -> AnyView {
    let in_use = move || FURTHER.iter().filter(|name| !here.read().get(name).is_empty()).count();
    let label = move || match in_use() {
        0 => "Mais filtros".to_owned(),
        count => format!("Mais filtros ({count})"),
    };
    view! {
        <QueryForm here=here keep="status">
            {search_box(here, "transactionId", "transactionId, eventId, endToEndId ou externalRef")}
            <details class="further" open={untrack(in_use) > 0}>
                <summary class="button">{icon("filter")} {label}</summary>
                {section(Section::FurtherFilters, here.into())}
            </details>
        </QueryForm>
    }
    .into_any()
}
