//! A webhook's secret, fetched only when asked for, and its rotation.

use infi_domain::id::WebhookId;
use infi_domain::view::{Secrets, Webhook};
use infi_engine::Rotation;
use leptos::prelude::*;

use crate::failure::Failure;
use crate::server;
use crate::ui::{Mutation, Post, Tone, choice, fact, fold, hint, id_with_copy, notice};

#[server(prefix = "/fn", endpoint = "webhooks/reveal-secret")]
async fn reveal_secret(account: Option<String>, id: String) -> Result<Secrets, Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.webhooks().webhook_secrets(&scope, &id).await?)
}

#[server(prefix = "/fn", endpoint = "webhooks/rotate-secret")]
async fn rotate_secret(account: Option<String>, id: String, step: Rotation) -> Result<Secrets, Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.webhooks().rotate_secret(&scope, &id, step).await?)
}

pub fn revealed(id: WebhookId) -> AnyView {
    let reveal = Mutation::new::<RevealSecret>(id);
    let Some(secrets) = reveal.value::<Secrets>() else {
        let form = view! { <Post to=reveal class="line"><code>"whsec_••••••••••••"</code> {reveal.button("small", "Revelar segredo")} {reveal.error()}</Post> };
        return fact("Segredo", form);
    };
    let named = [
        ("Segredo", Some(secrets.secret)),
        ("Standard Webhooks", secrets.standard_secret),
        ("Próximo segredo", secrets.next_secret),
    ];
    let named = named.into_iter().filter_map(|(name, secret)| Some(fact(name, id_with_copy(secret?))));
    let headers =
        secrets.headers.into_iter().map(|(name, value)| fact("Cabeçalho", id_with_copy(format!("{name}: {value}"))));
    named.chain(headers).collect_view().into_any()
}

pub fn rotation(webhook: &Webhook) -> AnyView {
    let (form, rotating) = (Mutation::new::<RotateSecret>(webhook.webhook_id), webhook.rotating);
    let outcome = form.outcome(|secrets: Secrets| {
        let (title, secret) = match form.sent("step").as_deref() {
            Some("start") => ("Este é o novo segredo. Ele ainda não assina X-Infi-Signature.", secrets.next_secret),
            Some("activate") => ("O novo segredo está ativo. Tire o antigo do seu servidor.", None),
            Some("replace") => ("O segredo foi trocado. Ponha este no seu servidor agora.", Some(secrets.secret)),
            _ => ("A rotação foi cancelada.", None),
        };
        notice(Tone::Success, view! { <b>{title}</b> {secret.map(|secret| view! { <p>{id_with_copy(secret)}</p> })} })
    });
    let buttons = match rotating {
        true => vec![
            choice("step", "activate", "primary", "Ativar novo segredo"),
            choice("step", "start", "", "Mostrar de novo"),
            choice("step", "cancel", "quiet", "Cancelar"),
        ],
        false => vec![choice("step", "start", "primary", "Gerar novo segredo")],
    };
    let replace = view! {
        <div class="stack">
            {hint("O segredo atual deixa de assinar na hora. Até você atualizar o servidor, ele vai recusar os eventos: pause o webhook antes.")}
            <div>{choice("step", "replace", "danger", "Trocar agora")}</div>
        </div>
    };
    view! {
        <Post to=form class="stack">
            <h3>"Trocar o segredo sem perder eventos"</h3>
            <ol class="steps">
                <li class:done=rotating>"Gere o novo segredo. Nada muda em X-Infi-Signature, e webhook-signature passa a levar os dois."</li>
                <li>"Faça o seu servidor aceitar o atual e o novo."</li>
                <li>"Ative o novo, e depois tire o antigo do servidor."</li>
            </ol>
            {outcome} <div class="actions">{buttons}</div>
            {fold("section", "O segredo vazou?", false, replace.into_any())}
        </Post>
    }
    .into_any()
}
