//! The list of webhooks.

use infi_domain::access::role::Right;
use infi_domain::view::{Webhook, WebhookChange};
use infi_engine::WebhookHealth;
use leptos::prelude::*;

use super::{SECRET, drawer_at, secret, tests_href};
use crate::failure::Failure;
use crate::place::{self, Place};
use crate::server;
use crate::state::state;
use crate::ui::{Mutation, Post, Tone, badge, choice, empty_state, fact, link};

#[server(prefix = "/fn", endpoint = "webhooks/pause")]
async fn pause(account: Option<String>, id: String, paused: bool) -> Result<(), Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine
        .webhooks()
        .change_webhook(&scope, &id, WebhookChange { paused: Some(paused), ..WebhookChange::default() }, false)
        .await
        .map(drop)?)
}

pub async fn cards() -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    let webhooks = engine.webhooks().webhook_health(&scope).await?;
    let hint = match state().may(Right::Configure) {
        true => "Adicione a URL do seu servidor para ser avisado de cada pagamento.",
        false => "Um administrador da conta pode adicionar o primeiro.",
    };
    Ok(if webhooks.is_empty() {
        empty_state("Nenhum webhook ainda", hint, None)
    } else {
        webhooks.into_iter().map(card).collect_view().into_any()
    })
}

pub fn name(webhook: &Webhook) -> String {
    if webhook.description.is_empty() { "Webhook".to_owned() } else { webhook.description.clone() }
}

pub fn health_badge(one: &WebhookHealth) -> AnyView {
    match one.health {
        _ if one.webhook.paused => badge(Tone::Pending, "Pausado"),
        health if health.is_failing => badge(Tone::Failed, "Falhando"),
        health if health.failures > 0 => badge(Tone::Pending, "Instável"),
        health if health.last_success_at.is_some() => badge(Tone::Success, "Saudável"),
        _ => badge(Tone::Neutral, "Sem entregas"),
    }
}

fn card(one: WebhookHealth) -> AnyView {
    let (status, webhook, may_configure) = (health_badge(&one), one.webhook, state().may(Right::Configure));
    let (id, paused, pause) = (webhook.webhook_id, webhook.paused, Mutation::new::<Pause>(webhook.webhook_id));
    let labels: Vec<&str> = webhook.categories.iter().map(|category| category.label()).collect();
    let configure = may_configure.then(|| {
        view! {
            <Post to=pause>{choice("paused", !paused, "small", if paused { "Retomar" } else { "Pausar" })}</Post>
            {link("button small", drawer_at(id, ""), "Editar", Some(id.to_string()))}
        }
    });
    let facts = [
        Some(fact("URL", view! { <code>{webhook.url.clone()}</code> })),
        Some(fact("Eventos", if labels.is_empty() { "Todos os eventos".to_owned() } else { labels.join(", ") })),
        (!webhook.header_names.is_empty()).then(|| fact("Cabeçalhos", webhook.header_names.join(", "))),
        may_configure.then(|| secret::revealed(id)),
        (webhook.rotating && may_configure)
            .then(|| fact("Rotação", link("plain", drawer_at(id, SECRET), "Um novo segredo espera ativação", None))),
        paused
            .then(|| fact("Pausa", "As entregas esperam, sem gastar tentativas, e saem em ordem quando você retomar.")),
    ];
    view! {
        <section class="card webhook">
            <div class="section-top">
                <div class="line"><h2>{name(&webhook)}</h2> {status}</div>
                <div class="actions">
                    {link("button small", Place::at(place::HISTORY).with("webhookId", id).href(), "Ver entregas", None)}
                    {state().may(Right::Test).then(|| link("button small", tests_href(id), "Testar", None))} {configure}
                </div>
            </div>
            {pause.error()} <dl class="facts">{facts.into_iter().flatten().collect_view()}</dl>
        </section>
    }
    .into_any()
}
