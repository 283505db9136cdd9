//! A webhook's own headers.

use infi_domain::HIDDEN;
use infi_domain::view::{Webhook, WebhookChange};
use leptos::prelude::*;

use crate::failure::Failure;
use crate::server;
use crate::ui::{Mutation, Post, TextField, choice, hint};

/// Adds or replaces the header `name`, or drops the one in `remove`.
#[server(prefix = "/fn", endpoint = "webhooks/headers")]
async fn change_headers(
    account: Option<String>,
    id: String,
    #[server(default)] name: String,
    #[server(default)] value: String,
    remove: Option<String>,
) -> Result<(), Failure> {
    let (engine, scope) = server::scope(account).await?;
    let webhook =
        engine.webhooks().webhooks(&scope).await?.into_iter().find(|webhook| webhook.webhook_id.to_string() == id);
    let dropped = remove.as_deref().unwrap_or(name.trim());
    let kept = webhook
        .into_iter()
        .flat_map(|webhook| webhook.header_names)
        .filter(|known| !known.eq_ignore_ascii_case(dropped));
    let headers =
        kept.map(|known| (known, HIDDEN.to_owned())).chain(remove.is_none().then(|| (name.clone(), value))).collect();
    Ok(engine
        .webhooks()
        .change_webhook(&scope, &id, WebhookChange { headers: Some(headers), ..WebhookChange::default() }, false)
        .await
        .map(drop)?)
}

pub fn headers(webhook: &Webhook) -> AnyView {
    let form = Mutation::new::<ChangeHeaders>(webhook.webhook_id);
    let row = |name: &String| {
        let remove = choice("remove", name, "small danger", "Remover");
        view! { <li><code>{format!("{name}: ••••••••")}</code> <Post to=form>{remove}</Post></li> }
    };
    view! {
        <div class="stack">
            {hint("Vão em toda requisição a este webhook, por exemplo para passar por um gateway. Os valores são guardados e mostrados como o segredo.")}
            <ul class="rows">{webhook.header_names.iter().map(row).collect_view()}</ul>
            <Post to=form class="stack">
                <TextField name="name" label="Nome" placeholder="X-Api-Key" required=true value=form.typed("name", "") />
                <TextField name="value" label="Valor" required=true value=form.typed("value", "") />
                <div>{form.button("primary", "Salvar cabeçalho")}</div> {form.confirmation("Cabeçalhos atualizados.")}
            </Post>
        </div>
    }
    .into_any()
}
