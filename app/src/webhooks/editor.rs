//! Adding, editing and removing a webhook.

use infi_domain::category::Category;
use infi_domain::format;
use infi_domain::problem::Problem;
use infi_domain::view::Webhook;
use leptos::prelude::*;

use super::{NEW, list_webhooks};
use crate::failure::Failure;
use crate::place::{self, Place};
use crate::ui::{Mutation, Post, TextField, Tone, checkbox, live, notice};

#[server(prefix = "/fn", endpoint = "webhooks/save")]
async fn save_webhook(
    account: Option<String>,
    id: String,
    url: String,
    #[server(default)] description: String,
    #[server(default)] categories: Vec<String>,
    #[server(default)] secret: String,
    #[server(default)] discard: bool,
) -> Result<(), Failure> {
    let (engine, scope) = crate::server::scope(account.clone()).await?;
    let change = infi_domain::view::WebhookChange {
        url: Some(url),
        description: Some(description),
        categories: Some(categories),
        secret: Some(secret).filter(|secret| !secret.trim().is_empty()),
        ..Default::default()
    };
    match id.as_str() {
        NEW => drop(engine.add_webhook(&scope, change).await?),
        id => drop(engine.change_webhook(&scope, id, change, discard).await?),
    }
    crate::server::go_to(place::WEBHOOKS, account);
    Ok(())
}

#[server(prefix = "/fn", endpoint = "webhooks/remove")]
async fn remove_webhook(account: Option<String>, id: String, #[server(default)] discard: bool) -> Result<(), Failure> {
    let (engine, scope) = crate::server::scope(account.clone()).await?;
    engine.remove_webhook(&scope, &id, discard).await?;
    crate::server::go_to(place::WEBHOOKS, account);
    Ok(())
}

pub fn content(id: Signal<String>) -> AnyView {
    // Loaded once: a refresh must not touch what is being typed.
    let load = |account, id: String, shown| async move {
        if let Some(shown) = shown {
            return Ok(shown);
        }
        let found = list_webhooks(account).await?.into_iter().find(|webhook| webhook.webhook_id.to_string() == id);
        if found.is_none() && id != NEW {
            Err(Problem::not_found("Webhook não encontrado.").into())
        } else {
            Ok(found)
        }
    };
    live(
        move || id.get(),
        load,
        |id, webhook: Signal<Option<Webhook>>| {
            let webhook = webhook.get();
            view! { {form(&id, webhook.as_ref())} {webhook.map(|_| removal(&id))} }.into_any()
        },
    )
}

/// The error, or the question when the change would end pending deliveries.
fn confirmation(form: Mutation, label: &'static str) -> AnyView {
    let ask = move |problem: Problem| match problem.pending {
        None => notice(Tone::Failed, problem.message),
        Some(pending) => notice(
            Tone::Pending,
            view! {
                <b>{format!("Isto encerra {}.", format::plural(pending, "entrega pendente", "entregas pendentes"))}</b>
                <p>"O que ainda não foi entregue à URL antiga fica como falha (URL removida), sem novas tentativas."</p>
                <button class="button danger" name="discard" value="true">{label}</button>
            },
        ),
    };
    view! { <div class="message" role="alert">{move || form.problem().map(ask)}</div> }.into_any()
}

fn form(id: &str, webhook: Option<&Webhook>) -> AnyView {
    let form = Mutation::new::<SaveWebhook>(id);
    let url = form.typed("url", webhook.map_or("", |webhook| &webhook.url));
    let description = form.typed("description", webhook.map_or("", |webhook| &webhook.description));
    let category = |(index, category): (usize, Category)| {
        let (name, was_chosen) =
            (format!("categories[{index}]"), webhook.is_some_and(|one| one.categories.contains(&category)));
        let checked = !form.typed(&name, if was_chosen { "yes" } else { "" }).is_empty();
        let events = match category {
            Category::Cashout => "transfer.*".to_owned(),
            _ => category.events().join(", "),
        };
        checkbox(name, category.name(), category.label(), events, checked)
    };
    let categories = Category::ALL.into_iter().enumerate().map(category).collect_view();
    let is_new = webhook.is_none();
    let secret = view! {
        <TextField name="secret" label="Segredo existente (opcional)" value=form.typed("secret", "")
            hint="Só se você vem de outro sistema. Em branco, geramos um." />
    };
    view! {
        <Post to=form class="stack">
            <TextField name="url" label="URL" placeholder="https://sualoja.com.br/webhooks/infi" required=true value=url />
            <TextField name="description" label="Descrição (opcional)" value=description />
            <fieldset>
                <legend>"Categorias"</legend>
                <p class="muted">"Sem nenhuma marcada, o webhook recebe todos os eventos."</p>
                {categories}
            </fieldset>
            {is_new.then_some(secret)}
            <div class="actions">
                {form.button("primary", if is_new { "Adicionar" } else { "Salvar" })}
                <a class="button quiet" href=Place::at(place::WEBHOOKS).href() data-noscroll>"Cancelar"</a>
            </div>
            {confirmation(form, "Encerrar e salvar")}
        </Post>
    }
    .into_any()
}

fn removal(id: &str) -> AnyView {
    let form = Mutation::new::<RemoveWebhook>(id);
    view! {
        <details class="section fold" open=form.was_refused()>
            <summary>"Remover este webhook"</summary>
            <Post to=form class="stack">
                <p class="muted">"A URL deixa de receber eventos e o segredo é apagado. O histórico de entregas continua."</p>
                <div>{form.button("danger", "Remover")}</div> {confirmation(form, "Encerrar e remover")}
            </Post>
        </details>
    }
    .into_any()
}
