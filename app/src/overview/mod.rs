//! Visão geral.

pub mod alerts;
mod charts;

use infi_domain::format;
use infi_engine::{Overview, Period, WebhookHealth};
use leptos::prelude::*;

use crate::failure::Failure;
use crate::history::DELIVERY;
use crate::payments::{KIND, UNNOTIFIED};
use crate::place::{self, Place};
use crate::server;
use crate::ui::{Tone, link, notice, tabs, time_ago};
use crate::webhooks::cards::{health_badge, name};
use crate::webhooks::tests_href;

const PERIOD: &str = "periodo";

pub async fn overview(here: Place) -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    let period = match here.get(PERIOD).as_str() {
        "7d" => Period::Week,
        "60d" => Period::SixtyDays,
        _ => Period::Day,
    };
    let overview = engine.statistics().overview(&scope, period).await?;
    let unnotified = (overview.has_deliveries || overview.unnotified > 0).then(|| unnotified(&overview));
    if !overview.has_deliveries {
        return Ok(view! { <div class="stack">{unnotified} {first_steps(&overview)}</div> }.into_any());
    }
    let periods = vec![("", "24 horas"), ("7d", "7 dias"), ("60d", "60 dias")];
    let page = view! {
        <div class="stack">
            {unnotified}
            <div>
                {tabs(Memo::new(move |_| here.clone()), PERIOD, "Período", periods)}
                <div class="pair">{charts::delivery_rate(&overview)} {charts::answer_times(&overview)}</div>
            </div>
            <section class="card"><h2>"Saúde dos webhooks"</h2> <ul class="rows">{overview.webhooks.iter().map(health).collect_view()}</ul></section>
        </div>
    };
    Ok(page.into_any())
}

fn unnotified(overview: &Overview) -> AnyView {
    if overview.unnotified == 0 && overview.is_incomplete {
        return notice(
            Tone::Neutral,
            view! { <b>"Não foi possível conferir se todos os Pix pagos foram notificados."</b> },
        );
    } else if overview.unnotified == 0 {
        return notice(Tone::Success, view! { <b>"Todos os Pix pagos foram notificados."</b> });
    }
    let (noun, rest) = if overview.unnotified == 1 {
        ("pagamento", "pago e ainda não notificado")
    } else {
        ("pagamentos", "pagos e ainda não notificados")
    };
    let text =
        format!("{} {noun} ({}) {rest}", format::count(overview.unnotified), format::money(overview.unnotified_cents));
    view! {
        <a class="headline failed" href=Place::at(place::PAYMENTS).with(KIND, UNNOTIFIED).href()>
            <span><b>{text}</b> <span>"O Pix foi pago, mas nenhum servidor seu aceitou o aviso."</span></span>
            <span class="button">"Ver pagamentos"</span>
        </a>
    }
    .into_any()
}

fn health(one: &WebhookHealth) -> AnyView {
    let history = Place::at(place::HISTORY);
    let (news, action) = match &one.failure {
        Some((why, delivery)) if one.health.failures > 0 => {
            let text = format!(
                "{} · {}, a primeira ",
                why.cause,
                format::plural(one.health.failures, "falha seguida", "falhas seguidas")
            );
            (
                (text, one.health.first_failure_at.map(time_ago)),
                link("button small", history.with(DELIVERY, delivery).href(), "Ver a causa", None),
            )
        }
        _ => {
            let text =
                if one.health.last_success_at.is_some() { "Último sucesso " } else { "Nada foi enviado ainda." };
            let deliveries = history.with("webhookId", one.webhook.webhook_id).href();
            (
                (text.to_owned(), one.health.last_success_at.map(time_ago)),
                link("button small", deliveries, "Ver entregas", None),
            )
        }
    };
    view! {
        <li><div><span class="line"><b>{name(&one.webhook)}</b> {health_badge(one)} <code>{one.webhook.url.clone()}</code></span> <p>{news}</p></div> {action}</li>
    }
    .into_any()
}

fn first_steps(overview: &Overview) -> AnyView {
    let webhook = overview.webhooks.first().map(|one| one.webhook.webhook_id);
    let add = Place::at(place::WEBHOOKS).with(place::WEBHOOK, place::NEW).href();
    view! {
        <section class="card">
            <h2>"Até a sua primeira entrega"</h2>
            <ol class="steps roomy">
                <li><b>"Prepare o seu servidor"</b> <p>"O " <a href=place::GUIDE rel="external">"guia de integração"</a> " traz receptores prontos em Node, Python e PHP."</p></li>
                <li class:done=webhook.is_some()>
                    <b>"Cadastre a URL"</b> <p>"Cada webhook tem um segredo, com o qual você confere a assinatura."</p>
                    {webhook.is_none().then(|| link("button primary", add, "Adicionar webhook", None))}
                </li>
                <li>
                    <b>"Teste a integração"</b> <p>"Conferimos se o seu servidor aceita o que deve e recusa o que não deve."</p>
                    {webhook.map(|id| link("button primary", tests_href(id), "Testar", None))}
                </li>
                <li><b>"Receba o primeiro Pix"</b> <p>"A entrega aparece no histórico, e os gráficos, aqui."</p></li>
            </ol>
        </section>
    }
    .into_any()
}
