//! The delivery drawer's other tabs: the signature checker, a freshly signed cURL, and Revelar.

use infi_domain::problem::Problem;
use infi_domain::view::{DeliveryDetail, SignatureVerdict};
use leptos::prelude::*;

use super::DELIVERY;
use super::drawer::{CHECKER, CURL, REVEAL};
use crate::failure::Failure;
use crate::place::{self, ATTEMPT, Place, TAB};
use crate::server;
use crate::ui::{
    Mutation, Post, TextField, Tone, code_block, copy_button, empty_state, fact, hidden, hint, link, notice,
};

#[server(prefix = "/fn", endpoint = "deliveries/check-signature")]
async fn check_signature(
    account: Option<String>,
    id: String,
    attempt: i64,
    signature: String,
) -> Result<SignatureVerdict, Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.signature_tools().check_signature(&scope, &id, attempt, &signature).await?)
}

#[server(prefix = "/fn", endpoint = "deliveries/signed-curl")]
async fn signed_curl(account: Option<String>, id: String, url: String) -> Result<String, Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.signature_tools().signed_curl(&scope, &id, &url).await?)
}

#[server(prefix = "/fn", endpoint = "deliveries/reveal")]
async fn reveal(
    account: Option<String>,
    id: String,
    reason: String,
    #[server(default)] query: String,
) -> Result<(), Failure> {
    let (engine, scope) = server::scope(account).await?;
    engine.details().reveal(&scope, &id, &reason).await?;
    server::redirect(&Place::parse(place::HISTORY, &query).without(&[TAB]).href());
    Ok(())
}

pub async fn tool(here: Place) -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    let detail = engine.details().delivery_detail(&scope, &here.get(DELIVERY)).await?;
    match here.get(TAB).as_str() {
        CHECKER => Ok(checker(detail, &here)),
        CURL => Ok(curl(&detail)),
        REVEAL => Ok(reveal_form(&detail, &here)),
        _ => Err(Problem::not_found("Esta aba não existe.").into()),
    }
}

fn verdict(verdict: SignatureVerdict) -> AnyView {
    let (tone, title, lines) = match verdict {
        SignatureVerdict { correct: true, .. } => (
            Tone::Success,
            "A assinatura confere.",
            vec!["Se o seu código ainda a recusa, compare com o cabeçalho inteiro, com o prefixo sha256=.".to_owned()],
        ),
        SignatureVerdict { slips, .. } if slips.is_empty() => {
            let advice = "Veja se ela foi calculada para esta tentativa, com o segredo deste webhook e exatamente o texto abaixo.";
            (Tone::Failed, "Não confere, e nenhum engano comum dá esse valor.", vec![advice.to_owned()])
        }
        SignatureVerdict { slips, .. } => (Tone::Failed, "Não confere, mas achamos a causa.", slips),
    };
    notice(tone, view! { <b>{title}</b> {lines.into_iter().map(|line| view! { <p>{line}</p> }).collect_view()} })
}

fn checker(detail: DeliveryDetail, here: &Place) -> AnyView {
    let chosen = detail.attempts.iter().find(|attempt| attempt.number.to_string() == here.get(ATTEMPT));
    let Some(attempt) = chosen.or(detail.attempts.last()) else {
        return empty_state("Nenhuma tentativa ainda", "A assinatura é calculada a cada envio.", None);
    };
    let (form, header) = (Mutation::new::<CheckSignature>(detail.delivery.delivery_id), |name| {
        attempt.request_headers.get(name).cloned().unwrap_or_default()
    });
    let signed = format!("{}.{}", header("X-Infi-Timestamp"), attempt.request_body);
    let numbers = detail.attempts.iter().map(|other| {
        link(
            if other.number == attempt.number { "button small primary" } else { "button small" },
            here.with(ATTEMPT, other.number).href(),
            other.number,
            None,
        )
    });
    let number = attempt.number;
    view! {
        <Post to=form class="stack">
            {hidden("attempt", number)}
            <TextField name="signature" label="Assinatura que o seu código calculou" required=true value=form.sent("signature").unwrap_or_default()
                hint="Cole o resultado, e nunca o segredo. Dizemos qual engano comum dá esse valor." />
            <div>{form.button("primary", "Verificar")}</div> {form.outcome(verdict)}
        </Post>
        <dl class="facts section">
            {fact("Tentativa", view! { <span class="line">{numbers.collect_view()}</span> })}
            {fact("X-Infi-Signature", view! { <code>{header("X-Infi-Signature")}</code> })}
        </dl>
        <div class="section">
            <div class="section-top"><h3>"Texto assinado"</h3> {copy_button(signed.clone(), "Copiar", "Copiar o texto assinado")}</div>
            {detail.masked.then(|| notice(Tone::Neutral, "Visão mascarada: este não é o texto exato."))} {code_block(signed)}
        </div>
    }
    .into_any()
}

fn curl(detail: &DeliveryDetail) -> AnyView {
    let form = Mutation::new::<SignedCurl>(detail.delivery.delivery_id);
    let command = |command: String| {
        (view! { <div>{copy_button(command.clone(), "Copiar comando", "Copiar comando")}</div> }, code_block(command))
            .into_any()
    };
    view! {
        <Post to=form class="stack">
            {hint("Gera este mesmo evento como um comando cURL, assinado agora, para você rodar contra o seu ambiente local. Nada é enviado daqui.")}
            <TextField name="url" label="URL na sua máquina" required=true value=form.sent("url").unwrap_or_else(|| "http://localhost:8000/webhook".to_owned()) />
            <div>{form.button("primary", "Gerar comando")}</div> {form.outcome(command)}
        </Post>
    }
    .into_any()
}

fn reveal_form(detail: &DeliveryDetail, here: &Place) -> AnyView {
    if !detail.masked {
        return notice(Tone::Neutral, "Esta entrega já está revelada para você.");
    }
    let (form, query) = (Mutation::new::<Reveal>(detail.delivery.delivery_id), here.query());
    view! {
        <Post to=form class="stack">
            {hint("Mostra a você, por 15 minutos, o payload e as respostas desta entrega. O seu nome e o motivo ficam na auditoria, que o cliente também vê.")}
            {hidden("query", query)}
            <TextField name="reason" label="Motivo" placeholder="Chamado 1234: conferir o pagador" required=true value=form.typed("reason", "") />
            <div>{form.button("primary", "Revelar")}</div> {form.error()}
        </Post>
    }
    .into_any()
}
