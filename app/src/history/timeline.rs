//! Every attempt of a delivery, oldest first, with its request and answer.

use infi_domain::format;
use infi_domain::view::{Attempt, DeliveryDetail};
use infi_domain::wire::curl;
use leptos::prelude::*;

use crate::ui::{Tone, answer_label, badge, copy_button, headers_block};

pub fn timeline(detail: Signal<DeliveryDetail>) -> AnyView {
    let url = detail.with_untracked(|detail| detail.delivery.url.clone());
    let attempts = move || {
        detail.with(|detail| detail.attempts.iter().map(|one| (one.clone(), detail.masked)).collect::<Vec<_>>())
    };
    let none_yet = move || {
        detail.read().attempts.is_empty().then(|| view! { <p class="muted">"Nenhuma tentativa registrada."</p> })
    };
    view! {
        {none_yet}
        <ol class="timeline">
            <For each=attempts key=|(one, masked)| (one.number, *masked) children=move |(one, masked)| attempt(one, &url, masked) />
        </ol>
    }
    .into_any()
}

fn attempt(attempt: Attempt, url: &str, masked: bool) -> AnyView {
    let tone = if attempt.diagnosis.is_none() { Tone::Success } else { Tone::Failed };
    let label = answer_label(attempt.http_status, attempt.error_code);
    let request = headers_block(&format!("POST {url}"), &attempt.request_headers, &attempt.request_body);
    let command = curl::command(url, &attempt.request_headers, &attempt.request_body);
    let answer = match attempt.http_status {
        None => view! { <p class="muted">"Nenhuma resposta chegou."</p> }.into_any(),
        Some(_) if masked => view! { <p class="muted">"Oculta na visão mascarada."</p> }.into_any(),
        Some(_) => headers_block(&label, &attempt.response_headers, &attempt.response_excerpt),
    };
    let origin = match &attempt.actor {
        Some(actor) => format!("por {actor}"),
        None if attempt.counted => "automática".to_owned(),
        None => "automática, fora da contagem".to_owned(),
    };
    let (cause, advice) = attempt.diagnosis.map(|diagnosis| (diagnosis.cause, diagnosis.advice)).unzip();
    view! {
        <li class=tone.class()>
            <details>
                <summary>
                    <span class="line">
                        <b>{format!("Tentativa {}", attempt.number)}</b> {badge(tone, label)}
                        {attempt.manual.then(|| view! { <code class="tag">"manual: true"</code> })}
                    </span>
                    <span class="muted">{format!("{} · {} · {origin}", format::moment(attempt.at), format::span(attempt.duration_ms))}</span>
                    {cause.map(|cause| view! { <span>{cause}</span> })}
                </summary>
                {advice.map(|advice| view! { <p class="muted">{advice}</p> })}
                <div class="section-top"><h4>"Requisição"</h4> {copy_button(command, "Copiar como cURL", "Copiar como cURL")}</div> {request}
                <h4>"Resposta"</h4> {answer}
            </details>
        </li>
    }
    .into_any()
}
