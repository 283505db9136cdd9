//! A merchant asks staff for a recovery.

use infi_domain::access::role::Right;
use infi_domain::format;
use leptos::prelude::*;

use super::recovery;
use crate::failure::Failure;
use crate::server;
use crate::ui::{Mutation, Post, TextField, Tone, answer, hint, notice};

#[server(prefix = "/fn", endpoint = "recoveries/request")]
async fn ask(account: Option<String>, note: String) -> Result<(), Failure> {
    let (engine, scope) = server::scope(account).await?;
    Ok(engine.recovery_requests().request_recovery(&scope, &note).await?)
}

pub async fn request() -> Result<AnyView, Failure> {
    let (engine, scope) = server::page_scope().await?;
    scope.caller().require(Right::Resend)?;
    let form = Mutation::new::<Ask>("");
    let open = engine.recovery_requests().recovery_request(&scope).await?.map(|request| {
        let when = format!("Feito por {} em {}: “{}”", request.actor, format::moment(request.asked_at), request.note);
        answer("status", notice(Tone::Success, view! { <b>"O seu pedido está com o suporte."</b> <p>{when}</p> }))
    });
    let recoveries = engine.recoveries().recoveries(&scope).await?;
    let rows =
        recoveries.iter().map(|one| recovery::row(one, format::moment(one.created_at).into_any(), None)).collect_view();
    let page = view! {
        <Post to=form class="stack">
            {hint("Perdeu mais eventos do que o limite de reenvios alcança, ou mudou de URL? O suporte envia de novo, em ordem e com os mesmos eventIds, tudo o que um webhook não recebeu. Conserte o seu servidor antes de pedir.")}
            {open}
            <TextField name="note" label="Qual webhook, e desde quando?" required=true value=form.typed("note", "") />
            <div>{form.button("primary", "Enviar pedido")}</div> {form.error()}
        </Post>
        {(!recoveries.is_empty()).then(|| view! { <div class="section"><h3>"Recuperações"</h3> <ul class="rows">{rows}</ul></div> })}
    };
    Ok(page.into_any())
}
