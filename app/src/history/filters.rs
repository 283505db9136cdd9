//! The history's filters, and their names in the URL.

use infi_domain::category::Category;
use infi_domain::view::{DeliveryFilter, Webhook};
use leptos::prelude::*;

use crate::place::Place;
use crate::ui::{QueryForm, TextField, icon, live, part, search_box, select, tabs};
use crate::webhooks::list_webhooks;

const STATUSES: [(&str, &str); 4] =
    [("", "Todas"), ("success", "Sucesso"), ("failed", "Falha"), ("pending", "Pendente")];
const REASONS: [(&str, &str); 4] =
    [("", "Qualquer"), ("refused", "Recusada"), ("exhausted", "Esgotada"), ("url_removed", "URL removida")];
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

pub fn filters(here: Memo<Place>) -> AnyView {
    let in_use = move || FURTHER.iter().filter(|name| !here.read().get(name).is_empty()).count();
    let further = live(
        || (),
        |account, (), shown| async move {
            match shown {
                Some(shown) => Ok(shown),
                None => Ok(list_webhooks(account).await.unwrap_or_default()),
            }
        },
        move |(), webhooks| part(here.into(), Place::clone, move |here| further_fields(&here, &webhooks.get())),
    );
    view! {
        {tabs(here, "status", "Status", &STATUSES)}
        <QueryForm here=here keep=&["status"]>
            {search_box("transactionId", "transactionId, eventId, endToEndId ou externalRef", move || here.read().get("transactionId"))}
            <details class="further" open={untrack(in_use) > 0}>
                <summary class="button">
                    {icon("filter")} "Mais filtros" {move || Some(in_use()).filter(|count| *count > 0).map(|count| format!(" ({count})"))}
                </summary>
                {further}
            </details>
        </QueryForm>
    }
    .into_any()
}

fn further_fields(here: &Place, webhooks: &[Webhook]) -> AnyView {
    let events = Category::ALL.iter().flat_map(|category| category.events()).map(|event| (*event, *event));
    let events: Vec<_> = [("", "Todos")].into_iter().chain(events).collect();
    let ids: Vec<String> = webhooks.iter().map(|webhook| webhook.webhook_id.to_string()).collect();
    let urls = ids.iter().zip(webhooks).map(|(id, webhook)| (id.as_str(), webhook.url.as_str()));
    let webhooks: Vec<_> = [("", "Todos")].into_iter().chain(urls).collect();
    let day = |name, label| {
        // A chart's link carries an instant, which a date control would drop.
        let kind = if here.get(name).len() > "2027-01-31".len() { "text" } else { "date" };
        view! { <TextField name=name label=label kind=kind value=here.get(name) /> }
    };
    view! {
        <div class="further-fields">
            {select("event", "Evento", here.get("event"), &events)}
            {select("webhookId", "Webhook", here.get("webhookId"), &webhooks)}
            <TextField name="httpStatus" label="Status HTTP" placeholder="404 ou 5xx" value=here.get("httpStatus") />
            {select("failureReason", "Motivo da falha", here.get("failureReason"), &REASONS)}
            {day("since", "De")} {day("until", "Até")}
            {select("order", "Ordem", here.get("order"), &[("", "Mais recentes primeiro"), ("oldest", "Mais antigas primeiro")])}
            <div class="actions">
                <button class="button primary">"Aplicar"</button>
                <a class="button quiet" href=here.without(&FURTHER).without(&["cursor"]).href() data-noscroll>"Limpar"</a>
            </div>
        </div>
    }
    .into_any()
}
