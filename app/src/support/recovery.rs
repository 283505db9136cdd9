//! Recuperação: count, start, follow and cancel.

use infi_domain::access::role::Right;
use infi_domain::problem::Problem;
use infi_domain::view::{Recovery, RecoveryOrder, Webhook};
use infi_domain::{DAY, format};
use leptos::prelude::*;

use super::console::card;
use crate::failure::Failure;
use crate::place::{self, Place};
use crate::server;
use crate::ui::{Mutation, Post, TextField, Tone, badge, choice, empty_state, hidden, notice, select};
use crate::webhooks::cards::name;

fn order_at(place: &Place) -> Result<RecoveryOrder, Problem> {
    let pace = Some(place.get("ritmo")).filter(|pace| !pace.is_empty()).map(|pace| pace.trim().parse());
    let per_second =
        pace.transpose().map_err(|_| Problem::invalid("invalid_field", "O ritmo deve ser um número inteiro."))?;
    Ok(RecoveryOrder {
        webhook_id: place.get("webhookId"),
        since: place.get("since").into(),
        until: place.get("until").into(),
        per_second,
    })
}

#[server(prefix = "/fn", endpoint = "recoveries/start")]
async fn start(account: Option<String>, query: String) -> Result<(), Failure> {
    let (engine, scope) = server::scope(account.clone()).await?;
    engine.recoveries().start_recovery(&scope, &order_at(&Place::parse(place::RECOVERY, &query))?).await?;
    server::go_to(place::RECOVERY, account);
    Ok(())
}

#[server(prefix = "/fn", endpoint = "recoveries/cancel")]
async fn cancel(account: Option<String>, recovery: String) -> Result<(), Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.recoveries().cancel_recovery(&scope, &recovery).await.map(drop)?)
}

#[server(prefix = "/fn", endpoint = "recoveries/dismiss-request")]
async fn dismiss(account: Option<String>) -> Result<(), Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.recovery_requests().dismiss_recovery_request(&scope).await?)
}

pub async fn form(here: Place) -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    scope.caller().require(Right::Support)?;
    let request = engine.recovery_requests().recovery_request(&scope).await?.map(|request| {
        let (dismiss, title) = (Mutation::new::<Dismiss>(""), format!("Pedido de {} em {}", request.actor, format::moment(request.asked_at)));
        notice(Tone::Pending, view! { <b>{title}</b> <p>{request.note}</p> <Post to=dismiss>{dismiss.button("small", "Arquivar pedido")}</Post> })
    });
    let webhooks = engine.webhooks().webhooks(&scope).await?;
    if webhooks.is_empty() {
        return Ok((
            request,
            empty_state("Esta conta não tem webhooks", "Um administrador dela precisa cadastrar a URL antes.", None),
        )
            .into_any());
    }
    let preview = match order_at(&here) {
        _ if here.get("webhookId").is_empty() => None,
        Ok(order) => Some(engine.recoveries().preview_recovery(&scope, &order).await.map_err(Problem::from)),
        Err(problem) => Some(Err(problem)),
    };
    let preview = preview.map(|preview| {
        preview.map_or_else(
            |problem| notice(Tone::Failed, problem.message),
            |found| confirmation(&found, &here, &webhooks),
        )
    });
    let or = |name, default: String| Some(here.get(name)).filter(|value| !value.is_empty()).unwrap_or(default);
    let options = webhooks.iter().map(|webhook| (webhook.webhook_id, format!("{} · {}", name(webhook), webhook.url)));
    let page = view! {
        <div class="stack narrow">
            {request}
            <section class="card stack">
                <form class="stack" method="get" action=place::RECOVERY>
                    {hidden(place::ACCOUNT, here.get(place::ACCOUNT))} {select("webhookId", "Webhook", here.get("webhookId"), options)}
                    <div class="field-row">
                        <TextField name="since" label="De (BRT)" kind="datetime-local" required=true value=or("since", format::iso_minute(engine.now() - 7 * DAY)) />
                        <TextField name="until" label="Até (em branco: agora)" kind="datetime-local" value=here.get("until") />
                        <TextField name="ritmo" label="Eventos por segundo" kind="number" value=or("ritmo", "10".to_owned()) />
                        <button class="button">"Contar"</button>
                    </div>
                </form>
                {preview}
            </section>
        </div>
    };
    Ok(page.into_any())
}

fn url_of<'a>(recovery: &Recovery, webhooks: &'a [Webhook]) -> &'a str {
    webhooks
        .iter()
        .find(|webhook| webhook.webhook_id == recovery.webhook_id)
        .map_or("um webhook removido", |webhook| &webhook.url)
}

fn size(recovery: &Recovery) -> String {
    format!("{} ({})", format::plural(recovery.total, "evento", "eventos"), format::money(recovery.amount_cents))
}

fn confirmation(found: &Recovery, here: &Place, webhooks: &[Webhook]) -> AnyView {
    if found.total == 0 {
        return notice(Tone::Success, "Este webhook já recebeu tudo desse período.");
    }
    let (start, query) = (Mutation::new::<Start>(""), here.query());
    let time = format::span((found.total / found.per_second).max(1) * 1000);
    let when = |name, otherwise: &str| {
        format::parse_minute(&here.get(name)).map_or_else(|| otherwise.to_owned(), format::moment)
    };
    let order = format!(
        "Para {}, de {} até {}.",
        url_of(found, webhooks),
        when("since", &here.get("since")),
        when("until", "agora")
    );
    let summary = view! {
        <b>{format!("{} a enviar", size(found))}</b>
        <p>{order}</p>
        <p>{format!("Leva pelo menos {time}. Pula o que for aceito nesse meio-tempo, e para sozinha depois de 10 falhas seguidas.")}</p>
    };
    view! { <Post to=start class="stack">{notice(Tone::Neutral, summary)} {hidden("query", query)} <div>{start.button("primary", "Iniciar recuperação")}</div> {start.error()}</Post> }.into_any()
}

pub fn row(recovery: &Recovery, title: AnyView, action: Option<AnyView>) -> AnyView {
    let status = match recovery.status.as_str() {
        "running" => badge(Tone::Pending, "Em andamento"),
        "done" if recovery.failed > 0 => badge(Tone::Pending, "Concluída, com falhas"),
        "done" => badge(Tone::Success, "Concluída"),
        "cancelled" => badge(Tone::Neutral, "Cancelada"),
        "server_failing" => badge(Tone::Failed, "Parou: o servidor ainda falha"),
        _ => badge(Tone::Failed, "Parou: o webhook foi pausado ou mudou"),
    };
    let done = if recovery.status == "done" { recovery.total } else { recovery.succeeded + recovery.failed };
    let figures = format!(
        "{} · aceitos: {} · com falha: {} · por {}",
        size(recovery),
        format::count(recovery.succeeded),
        format::count(recovery.failed),
        recovery.actor
    );
    view! {
        <li><div><span class="line"><b>{title}</b> {status}</span> <p>{figures}</p> <progress aria-label="Progresso" max=recovery.total.max(1) value=done></progress></div> {action}</li>
    }
    .into_any()
}

pub async fn list() -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    let (recoveries, cancel) = (engine.recoveries().recoveries(&scope).await?, Mutation::new::<Cancel>(""));
    let webhooks = engine.webhooks().webhooks(&scope).await?;
    let row = |one: &Recovery| {
        let title = format!("{} · {}", format::moment(one.created_at), url_of(one, &webhooks));
        let button = choice("recovery", one.recovery_id, "small danger", "Cancelar");
        let may_cancel = one.status == "running" && scope.caller().role().is_staff();
        row(one, title.into_any(), may_cancel.then(|| view! { <Post to=cancel>{button}</Post> }.into_any()))
    };
    let list = (!recoveries.is_empty()).then(|| card("Recuperações desta conta", recoveries.iter().map(row).collect()));
    Ok(view! { <div class="stack narrow below">{cancel.error()} {list}</div> }.into_any())
}
