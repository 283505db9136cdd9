//! Mais filtros.

use infi_domain::webhook::category::Category;
use leptos::prelude::*;

use super::FURTHER;
use crate::failure::Failure;
use crate::place::Place;
use crate::server;
use crate::ui::{TextField, link, select};

const REASONS: [(&str, &str); 4] =
    [("", "Qualquer"), ("refused", "Recusada"), ("exhausted", "Esgotada"), ("url_removed", "URL removida")];
const ORDERS: [(&str, &str); 2] = [("", "Mais recentes"), ("oldest", "Mais antigas")];

pub async fn fields(here: Place) -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    let all = || [(String::new(), "Todos".to_owned())].into_iter();
    let webhooks = engine
        .webhooks()
        .webhooks(&scope)
        .await?
        .into_iter()
        .map(|webhook| (webhook.webhook_id.to_string(), webhook.url));
    let events =
        Category::ALL.iter().flat_map(|category| category.events()).map(|event| (event.to_string(), event.to_string()));
    let moment = |name, label| {
        // A control drops a value that is not of its kind, and a chart's link may carry an hour.
        let kind = match here.get(name).split(['-', 'T', ':']).count() {
            5 => "datetime-local",
            3 => "date",
            _ if here.get(name).is_empty() => "date",
            _ => "text",
        };
        view! { <TextField name=name label=label kind=kind value=here.get(name) /> }
    };
    let fields = view! {
        <div class="field-grid panel">
            {select("event", "Evento", here.get("event"), all().chain(events))}
            {select("webhookId", "Webhook", here.get("webhookId"), all().chain(webhooks))}
            <TextField name="httpStatus" label="Status HTTP" placeholder="404 ou 5xx" value=here.get("httpStatus") />
            {select("failureReason", "Motivo da falha", here.get("failureReason"), REASONS)}
            {moment("since", "De (BRT)")} {moment("until", "Até (BRT)")}
            {select("order", "Ordem", here.get("order"), ORDERS)}
            <div class="actions">
                <button class="button primary">"Aplicar"</button>
                {link("button quiet", here.without(&FURTHER).without(&["cursor"]).href(), "Limpar", None)}
            </div>
        </div>
    };
    Ok(fields.into_any())
}
