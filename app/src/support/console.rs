//! /suporte: who needs help now.

use infi_domain::access::role::Right;
use infi_domain::format;
use infi_domain::view::Merchant;
use infi_engine::{Console, FailingWebhook, RecoveryRequest};
use leptos::prelude::*;

use super::{enter, page_of, recovery, search};
use crate::failure::Failure;
use crate::history::DELIVERY;
use crate::place::{self, Place};
use crate::server;
use crate::state::state;
use crate::ui::{Mutation, Post, QueryForm, TextField, fold, hint, search_box, time_ago};

#[server(prefix = "/fn", endpoint = "merchants/add")]
async fn add_merchant(merchant_id: String, name: String) -> Result<(), Failure> {
    let (engine, caller) = server::caller()?;
    Ok(engine.merchants().add_merchant(&caller, &merchant_id, &name, 0).await.map(drop)?)
}

pub async fn console(here: Place) -> Result<AnyView, Failure> {
    let ((engine, caller), text) = (server::caller()?, here.get("busca"));
    let content = match text.trim() {
        "" => (
            situation(engine.support_console().console(&caller).await?),
            accounts(engine.merchants().find_merchants(&caller, "").await?),
        )
            .into_any(),
        text => search::results(engine.support_search().investigate(&caller, text).await?),
    };
    let here = Memo::new(move |_| here.clone());
    let label = "Conta, transactionId, eventId, deliveryId, endToEndId ou externalRef";
    Ok(view! { <QueryForm here=here>{search_box(here, "busca", label)}</QueryForm> <div class="stack">{content}</div> }
        .into_any())
}

pub fn card(title: impl ToString, rows: Vec<AnyView>) -> AnyView {
    view! { <section class="card"><h2>{title.to_string()}</h2> <ul class="rows">{rows}</ul></section> }.into_any()
}

fn situation(console: Console) -> AnyView {
    let figure = |label: &'static str, value: String| view! { <div class="card"><span class="muted">{label}</span> <b class="figure">{value}</b></div> };
    let overdue =
        if console.oldest_overdue < 1000 { "Nenhuma".to_owned() } else { format::span(console.oldest_overdue) };
    let requests = (!console.requests.is_empty())
        .then(|| card("Pedidos de recuperação", console.requests.into_iter().map(request).collect()));
    let running = console
        .recoveries
        .iter()
        .map(|(merchant, one)| recovery::row(one, enter("", page_of(merchant, place::RECOVERY), &merchant.name), None));
    let running = (!console.recoveries.is_empty()).then(|| card("Recuperações em andamento", running.collect()));
    let mut failing_webhooks: Vec<AnyView> = console.failing_webhooks.into_iter().map(failing_webhook).collect();
    failing_webhooks.extend(
        failing_webhooks.is_empty().then(|| view! { <li>{hint("Nenhum webhook está falhando.")}</li> }.into_any()),
    );
    view! {
        <div class="pair close">{figure("Entregas na fila", format::count(console.queue_depth))} {figure("Entrega mais atrasada", overdue)}</div>
        {requests} {card("Falhando agora", failing_webhooks)} {running}
    }
    .into_any()
}

fn request(request: RecoveryRequest) -> AnyView {
    view! {
        <li>
            <div><b>{request.merchant.name.clone()}</b> <p>{format!("“{}” · {}, ", request.note, request.actor)} {time_ago(request.asked_at)}</p></div>
            {enter("button small primary", page_of(&request.merchant, place::RECOVERY), "Atender")}
        </li>
    }
    .into_any()
}

fn failing_webhook(failing_webhook: FailingWebhook) -> AnyView {
    let cause = failing_webhook.failure.map(|(why, delivery)| {
        enter("", page_of(&failing_webhook.merchant, place::HISTORY).with(DELIVERY, delivery), why.cause)
    });
    view! {
        <li>
            <div>
                <span class="line"><b>{enter("", page_of(&failing_webhook.merchant, place::OVERVIEW), &failing_webhook.merchant.name)}</b> <code>{failing_webhook.url}</code></span>
                <p>{cause} " · começou " {failing_webhook.since.map(time_ago)}</p>
            </div>
            <div class="stake"><b>{format::money(failing_webhook.unnotified_cents)}</b> <p>"não notificados"</p></div>
            <div class="stake"><b>{format::count(failing_webhook.backlog)}</b> <p>"na fila"</p></div>
            {enter("button small", page_of(&failing_webhook.merchant, place::RECOVERY), "Recuperar")}
        </li>
    }
    .into_any()
}

pub fn accounts(merchants: Vec<Merchant>) -> AnyView {
    let title = if merchants.len() < 50 { "Contas" } else { "As 50 primeiras contas: use a busca para as outras" };
    let row = |merchant: Merchant| {
        view! { <li>{enter("", page_of(&merchant, place::OVERVIEW), &merchant.name)} <code>{merchant.merchant_id}</code></li> }.into_any()
    };
    card(title, merchants.into_iter().map(row).collect())
}

pub fn new_account() -> Option<AnyView> {
    let add = state().may(Right::Operate).then(|| Mutation::new::<AddMerchant>(""))?;
    let form = view! {
        <Post to=add class="stack">
            <div class="field-row">
                <TextField name="merchant_id" label="merchantId" required=true value=add.typed("merchant_id", "") />
                <TextField name="name" label="Nome" required=true value=add.typed("name", "") /> {add.button("primary", "Criar conta")}
            </div>
            {add.confirmation("Conta criada. Abra-a e convide o primeiro administrador em Equipe.")}
        </Post>
    };
    Some(fold("card below", "Nova conta", add.sent("name").is_some(), form.into_any()))
}
