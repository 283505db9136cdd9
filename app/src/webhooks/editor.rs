//! Adding, editing and removing a webhook.

use infi_domain::format;
use infi_domain::view::Webhook;
use infi_domain::webhook::category::Category;
use leptos::prelude::*;

use crate::failure::Failure;
use crate::place::{self, NEW, Place};
use crate::ui::{Mutation, Post, TextField, Tone, answer, checkbox, choice, fold, hint, notice};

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
        NEW => drop(engine.webhooks().add_webhook(&scope, change).await?),
        id => drop(engine.webhooks().change_webhook(&scope, id, change, discard).await?),
    }
    crate::server::go_to(place::WEBHOOKS, account);
    Ok(())
}

#[server(prefix = "/fn", endpoint = "webhooks/remove")]
async fn remove_webhook(account: Option<String>, id: String, #[server(default)] discard: bool) -> Result<(), Failure> {
    let (engine, scope) = crate::server::scope(account.clone()).await?;
    engine.webhooks().remove_webhook(&scope, &id, discard).await?;
    crate::server::go_to(place::WEBHOOKS, account);
    Ok(())
}

/// The error, or the question when the change would end pending deliveries.
fn confirmation(form: Mutation, label: &'static str) -> Option<AnyView> {
    let Some(pending) = form.problem()?.pending else { return form.error() };
    let question = view! {
        <b>{format!("Isto encerra {}.", format::plural(pending, "entrega pendente", "entregas pendentes"))}</b>
        <p>"O que ainda não foi entregue à URL antiga fica como falha (URL removida), sem novas tentativas."</p>
        {choice("discard", true, "danger", label)}
    };
    Some(answer("alert", notice(Tone::Pending, question)))
}

pub fn form(webhook: Option<&Webhook>) -> AnyView {
    let form = Mutation::new::<SaveWebhook>(webhook.map_or(NEW.to_owned(), |webhook| webhook.webhook_id.to_string()));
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

pub fn removal(webhook: &Webhook) -> AnyView {
    let form = Mutation::new::<RemoveWebhook>(webhook.webhook_id);
    let content = view! {
        <Post to=form class="stack">
            {hint("A URL deixa de receber eventos e o segredo é apagado. O histórico de entregas continua.")}
            <div>{form.button("danger", "Remover")}</div> {confirmation(form, "Encerrar e remover")}
        </Post>
    };
    fold("section", "Remover este webhook", form.problem().is_some(), content.into_any())
}
