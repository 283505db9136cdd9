//! A webhook's secret, fetched only when asked for.

use infi_domain::id::WebhookId;
use infi_domain::view::Secrets;
use leptos::prelude::*;

use crate::failure::Failure;
use crate::ui::{Mutation, Post, fact, id_with_copy};

#[server(prefix = "/fn", endpoint = "webhooks/reveal-secret")]
async fn reveal_secret(account: Option<String>, id: String) -> Result<Secrets, Failure> {
    let (engine, scope) = crate::server::scope(account).await?;
    Ok(engine.webhook_secrets(&scope, &id).await?)
}

pub fn secret(id: WebhookId) -> AnyView {
    let reveal = Mutation::new::<RevealSecret>(id);
    let shown = move || match reveal.value::<Secrets>() {
        None => fact(
            "Segredo",
            view! {
                <Post to=reveal class="line"><code>"whsec_••••••••••••"</code> {reveal.button("small", "Revelar segredo")} {reveal.error()}</Post>
            },
        ),
        Some(secrets) => view! {
            {fact("Segredo", id_with_copy(secrets.secret))}
            {secrets.standard_secret.map(|secret| fact("Standard Webhooks", id_with_copy(secret)))}
        }
        .into_any(),
    };
    view! { <dl class="facts">{shown}</dl> }.into_any()
}
