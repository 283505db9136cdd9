//! Enviar teste and Testar integração.

use infi_domain::format;
use infi_domain::view::{Probe, Webhook};
use leptos::prelude::*;

use crate::failure::Failure;
use crate::server;
use crate::ui::{Mutation, Post, Tone, code_block, hint, notice};

#[server(prefix = "/fn", endpoint = "webhooks/test")]
async fn send_test(account: Option<String>, id: String) -> Result<Probe, Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.probes().send_test(&scope, &id).await?)
}

#[server(prefix = "/fn", endpoint = "webhooks/test-integration")]
async fn test_integration(account: Option<String>, id: String) -> Result<Vec<Probe>, Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.probes().test_integration(&scope, &id).await?)
}

fn report(probe: Probe) -> AnyView {
    let status = probe.http_status.map_or_else(|| "Sem resposta".to_owned(), |status| format!("HTTP {status}"));
    let excerpt = Some(probe.response_excerpt).filter(|text| !probe.ok && !text.is_empty());
    let report = view! {
        <b>{format!("Seu servidor {}", probe.message)}</b>
        <p>{format!("{status} em {}", format::span(probe.duration_ms))}</p>
        {probe.diagnosis.map(|why| view! { <p>{format!("{}. {}", why.cause, why.advice)}</p> })} {excerpt.map(code_block)}
    };
    notice(if probe.ok { Tone::Success } else { Tone::Failed }, report)
}

pub fn tests(webhook: &Webhook) -> AnyView {
    let (single, series) =
        (Mutation::new::<SendTest>(webhook.webhook_id), Mutation::new::<TestIntegration>(webhook.webhook_id));
    let (url, reports) =
        (webhook.url.clone(), |probes: Vec<Probe>| probes.into_iter().map(report).collect_view().into_any());
    view! {
        <Post to=single class="stack">
            <p><code>{url}</code></p>
            {hint("Um teste é um evento webhook.test, assinado como os outros, mas sem transação nem valor. Ele não entra no histórico, no saldo, nos gráficos ou nos alertas.")}
            <div>{single.button("primary", "Enviar teste")}</div> {single.outcome(report)}
        </Post>
        <Post to=series class="stack section">
            <h3>"Teste completo"</h3>
            <p>"Vamos enviar quatro eventos de teste, um após o outro:"</p>
            <ol class="steps">
                <li>"Um válido, que deve ser aceito. Se não for, paramos aqui."</li>
                <li>"O mesmo, repetido, que deve ser aceito e ignorado."</li>
                <li>"Um com a assinatura errada, que deve ser recusado."</li>
                <li>"Um com o timestamp de uma hora atrás, que deve ser recusado."</li>
            </ol>
            <div>{series.button("", "Testar integração")}</div> {series.outcome(reports)}
        </Post>
    }
    .into_any()
}
