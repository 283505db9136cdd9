//! Webhooks → Configuração.

mod editor;
mod secret;

use infi_domain::role::Right;
use infi_domain::view::Webhook;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;

use crate::failure::Failure;
use crate::layout::Heading;
use crate::place::{self, Place};
use crate::state::state;
use crate::ui::{Drawer, Tone, badge, empty_state, fact, icon, live, part};

/// The query value that opens the drawer: a webhook's id, or `NEW`.
const WEBHOOK: &str = "webhook";
const NEW: &str = "novo";

#[server(prefix = "/fn", endpoint = "webhooks/list", input = Json)]
pub async fn list_webhooks(account: Option<String>) -> Result<Vec<Webhook>, Failure> {
    let (engine, scope) = crate::server::scope(account).await?;
    Ok(engine.webhooks(&scope).await?)
}

fn editor_href(id: impl ToString) -> String {
    Place::at(place::WEBHOOKS).with(WEBHOOK, id).href()
}

pub fn page() -> AnyView {
    let may_configure = state().may(Right::Configure);
    let add = view! { <a class="button primary" id=format!("open-{NEW}") href=editor_href(NEW) data-noscroll>{icon("plus")} "Adicionar webhook"</a> };
    view! {
        <div class="page">
            <Heading title="Configuração" lead="Para onde enviamos os eventos da sua conta. Até 6 webhooks, cada um com o seu segredo.">
                {may_configure.then_some(add)}
            </Heading>
            {live(|| (), |account, (), _| list_webhooks(account), move |(), webhooks| cards(webhooks, may_configure))}
        </div>
        {may_configure.then(|| view! { <Drawer here=Place::current(place::WEBHOOKS) name=WEBHOOK title="Webhook" content=editor::content /> })}
    }
    .into_any()
}

fn cards(webhooks: Signal<Vec<Webhook>>, may_configure: bool) -> AnyView {
    let hint = match may_configure {
        true => "Adicione a URL do seu servidor para ser avisado de cada pagamento.",
        false => "Um administrador da conta pode adicionar o primeiro.",
    };
    let ids = move || webhooks.read().iter().map(|webhook| webhook.webhook_id).collect::<Vec<_>>();
    let card = move |id| {
        let find = move |all: &Vec<Webhook>| all.iter().find(|webhook| webhook.webhook_id == id).cloned();
        view! {
            <section class="card webhook">
                {part(webhooks, find, move |found| found.map(|webhook| summary(webhook, may_configure)).into_any())}
                {may_configure.then(|| secret::secret(id))}
            </section>
        }
    };
    view! {
        {move || webhooks.read().is_empty().then(|| empty_state("Nenhum webhook ainda", hint, None))}
        <For each=ids key=|id| *id children=card />
    }
    .into_any()
}

fn summary(webhook: Webhook, may_configure: bool) -> AnyView {
    let id = webhook.webhook_id;
    let events = match webhook.categories.iter().map(|category| category.label()).collect::<Vec<_>>() {
        labels if labels.is_empty() => "Todos os eventos".to_owned(),
        labels => labels.join(", "),
    };
    let edit =
        view! { <a class="button small" id=format!("open-{id}") href=editor_href(id) data-noscroll>"Editar"</a> };
    view! {
        <div class="section-top">
            <div class="line">
                <h2>{Some(webhook.description).filter(|text| !text.is_empty()).unwrap_or_else(|| "Webhook".to_owned())}</h2>
                {if webhook.paused { badge(Tone::Pending, "Pausado") } else { badge(Tone::Success, "Ativo") }}
            </div>
            <div class="actions">
                <a class="button small" href=Place::at(place::HISTORY).with("webhookId", id).href()>"Ver entregas"</a>
                {may_configure.then_some(edit)}
            </div>
        </div>
        <dl class="facts">{fact("URL", view! { <code>{webhook.url}</code> })} {fact("Eventos", events)}</dl>
    }
    .into_any()
}
