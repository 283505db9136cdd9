//! Adding, changing and removing webhooks.

use infi_domain::category::Categories;
use infi_domain::id::WebhookId;
use infi_domain::problem::Problem;
use infi_domain::role::Right;
use infi_domain::signature::Secret;
use infi_domain::view::WebhookChange;
use infi_domain::webhook_url::WebhookUrl;
use infi_domain::{format, text, view};

use crate::directory::Webhook;
use crate::error::Result;
use crate::store::Tx;
use crate::store::merchants::webhooks_of;
use crate::{Engine, Platform, Scope};

const MOST_WEBHOOKS: usize = 6;
/// How many pending deliveries end before a removal is answered. The pruner ends the rest.
const ENDED_AT_ONCE: usize = 20_000;

fn apply(change: &WebhookChange, webhook: &mut Webhook) -> Result<(), Problem> {
    if let Some(url) = &change.url {
        webhook.url = WebhookUrl::parse(url)?.or_credentials_of(&webhook.url)?;
    }
    if let Some(names) = &change.categories {
        webhook.categories = Categories::parse(names)?;
    }
    if let Some(description) = &change.description {
        webhook.description = text::optional_line("description", description, 200)?.to_owned();
    }
    if let Some(secret) = &change.secret {
        webhook.secret = Secret::parse(secret)?;
    }
    webhook.paused = change.paused.unwrap_or(webhook.paused);
    Ok(())
}

fn not_found() -> Problem {
    Problem::not_found("Webhook não encontrado.")
}

fn shown(scope: &Scope, webhook: &Webhook) -> view::Webhook {
    view::Webhook {
        webhook_id: webhook.id,
        url: scope.shown_url(&webhook.url.shown()),
        categories: webhook.categories.iter().collect(),
        description: webhook.description.clone(),
        paused: webhook.paused,
        created_at: webhook.id.created_at(),
    }
}

fn secrets(webhook: &Webhook) -> view::Secrets {
    view::Secrets { secret: webhook.secret.text().to_owned(), standard_secret: webhook.secret.standard_text() }
}

impl Engine {
    pub async fn webhooks(&self, scope: &Scope) -> Result<Vec<view::Webhook>> {
        let merchant = self.current_merchant(scope.merchant.key).await?;
        Ok(merchant.webhooks.iter().rev().map(|webhook| shown(scope, webhook)).collect())
    }

    pub(crate) async fn webhook(&self, scope: &Scope, id: &str) -> Result<std::sync::Arc<Webhook>> {
        let (id, merchant) = (id.parse().ok(), self.current_merchant(scope.merchant.key).await?);
        Ok(merchant.webhooks.iter().find(|webhook| Some(webhook.id) == id).cloned().ok_or_else(not_found)?)
    }

    pub async fn webhook_secrets(&self, scope: &Scope, id: &str) -> Result<view::Secrets> {
        scope.caller.require(Right::Configure)?;
        Ok(secrets(&*self.webhook(scope, id).await?))
    }

    /// For the demo's receivers, which are not people and leave no trace in the audit log.
    pub async fn own_secret(&self, _: Platform, scope: &Scope, id: WebhookId) -> Result<String> {
        Ok(self.webhook(scope, &id.to_string()).await?.secret.text().to_owned())
    }

    pub async fn add_webhook(&self, scope: &Scope, change: WebhookChange) -> Result<(view::Webhook, view::Secrets)> {
        scope.caller.require(Right::Configure)?;
        let url = change.url.as_deref().ok_or_else(|| Problem::invalid("missing_field", "Falta o campo url."))?;
        let mut webhook = Webhook {
            id: WebhookId(self.new_key(self.now())),
            target: 0,
            url: WebhookUrl::parse(url)?,
            categories: Categories::default(),
            description: String::new(),
            paused: false,
            secret: Secret::generate(rand::random()),
        };
        apply(&change, &mut webhook)?;
        self.sender.check_address(&webhook.url).await?;

        let (mut tx, others) = self.lock_webhooks(scope).await?;
        self.save_webhook(&mut tx, scope, &mut webhook, &others).await?;
        self.commit_webhooks(tx, scope, None).await?;
        Ok((shown(scope, &webhook), secrets(&webhook)))
    }

    pub async fn change_webhook(
        &self,
        scope: &Scope,
        id: &str,
        change: WebhookChange,
        discard_pending: bool,
    ) -> Result<view::Webhook> {
        scope.caller.require(Right::Configure)?;
        // DNS may be slow, so it is asked before the lock is taken.
        let saved = self.webhook(scope, id).await?;
        if let Some(url) = change.url.as_deref().map(WebhookUrl::parse).transpose()?
            && url.address != saved.url.address
        {
            self.sender.check_address(&url).await?;
        }
        let webhook = self.edit_webhook(scope, id, discard_pending, |webhook| apply(&change, webhook)).await?;
        Ok(shown(scope, &webhook))
    }

    pub(crate) async fn edit_webhook(
        &self,
        scope: &Scope,
        id: &str,
        discard_pending: bool,
        edit: impl FnOnce(&mut Webhook) -> Result<(), Problem>,
    ) -> Result<Webhook> {
        let (mut tx, mut others) = self.lock_webhooks(scope).await?;
        let mut webhook = take(&mut others, id)?;
        let old_target = webhook.target;
        edit(&mut webhook)?;
        self.save_webhook(&mut tx, scope, &mut webhook, &others).await?;
        let left_behind = Some(old_target).filter(|old| *old != webhook.target);
        if left_behind.is_some() && !discard_pending {
            refuse_if_pending(&mut tx, old_target).await?;
        }
        self.commit_webhooks(tx, scope, left_behind).await?;
        Ok(webhook)
    }

    pub async fn remove_webhook(&self, scope: &Scope, id: &str, discard_pending: bool) -> Result<()> {
        scope.caller.require(Right::Configure)?;
        let (mut tx, mut webhooks) = self.lock_webhooks(scope).await?;
        let webhook = take(&mut webhooks, id)?;
        if !discard_pending {
            refuse_if_pending(&mut tx, webhook.target).await?;
        }
        tx.remove_webhook(scope.merchant.key, webhook.id.0).await?;
        self.commit_webhooks(tx, scope, Some(webhook.target)).await
    }

    async fn lock_webhooks(&self, scope: &Scope) -> Result<(Tx, Vec<Webhook>)> {
        let mut tx = self.store.begin().await?;
        tx.lock_merchant(scope.merchant.key).await?;
        let rows = webhooks_of(&mut tx, scope.merchant.key).await?;
        Ok((tx, rows.into_iter().map(|row| self.open_webhook(row)).collect::<Result<_>>()?))
    }

    async fn save_webhook(&self, tx: &mut Tx, scope: &Scope, webhook: &mut Webhook, others: &[Webhook]) -> Result<()> {
        if others.iter().any(|other| other.url.address == webhook.url.address) {
            return Err(Problem::conflict("duplicate_url", "Esta URL já está em outro webhook da conta.").into());
        }
        if others.len() >= MOST_WEBHOOKS {
            let message = format!("A conta já tem o máximo de {MOST_WEBHOOKS} webhooks. Remova um antes.");
            return Err(Problem::conflict("webhook_limit", message).into());
        }
        webhook.target = tx.target_for(scope.merchant.key, webhook.url.address.as_str()).await?;
        tx.save_webhook(scope.merchant.key, self.seal_webhook(webhook)?).await
    }

    async fn commit_webhooks(&self, tx: Tx, scope: &Scope, left_behind: Option<i64>) -> Result<()> {
        tx.commit().await?;
        // The rest only saves time: versions and the pruner make it right in any case.
        let Ok(merchant) = self.current_merchant(scope.merchant.key).await else { return Ok(()) };
        for webhook in merchant.webhooks.iter().filter(|webhook| !webhook.paused) {
            self.lanes.expect(merchant.key, webhook.target, 0);
        }
        if let Some(target) = left_behind {
            self.end_orphans(target, ENDED_AT_ONCE).await.ok();
        }
        Ok(())
    }
}

fn take(webhooks: &mut Vec<Webhook>, id: &str) -> Result<Webhook, Problem> {
    let id = id.parse().ok();
    let position = webhooks.iter().position(|webhook| Some(webhook.id) == id).ok_or_else(not_found)?;
    Ok(webhooks.remove(position))
}

async fn refuse_if_pending(tx: &mut Tx, target: i64) -> Result<()> {
    let pending = tx.pending_count(target).await?;
    if pending == 0 {
        return Ok(());
    }
    let deliveries = format::plural(pending, "entrega pendente", "entregas pendentes");
    let message = format!("Esta mudança encerra {deliveries}. Para confirmar, repita com ?discardPending=true.");
    Err(Problem { pending: Some(pending), ..Problem::conflict("pending_deliveries", message) }.into())
}
