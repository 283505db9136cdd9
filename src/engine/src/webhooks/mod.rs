//! Adding, changing and removing webhooks.

pub mod health;
pub mod secrets;

use std::sync::Arc;

use infi_domain::access::mask;
use infi_domain::access::role::Right;
use infi_domain::id::WebhookId;
use infi_domain::problem::Problem;
use infi_domain::view::{self, WebhookChange};
use infi_domain::webhook::category::Categories;
use infi_domain::webhook::headers;
use infi_domain::webhook::signature::Secret;
use infi_domain::webhook::url::WebhookUrl;
use infi_domain::{format, text};

use crate::accounts::access::Scope;
use crate::accounts::audit::{Action, AuditLog};
use crate::base::error::Result;
use crate::base::ids::{Ids, TargetId};
use crate::delivery::lanes::{Lanes, Traffic};
use crate::delivery::recorder::Recorder;
use crate::delivery::sender::Sender;
use crate::directory::{Directory, Webhook};
use crate::store::merchants::webhooks_of;
use crate::store::{Store, Tx};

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
        webhook.replace_secret(Secret::parse(secret)?);
    }
    if let Some(given) = &change.headers {
        webhook.headers = headers::parse(given, &webhook.headers)?;
    }
    if webhook.url.credentials.is_some()
        && webhook.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))
    {
        return Err(Problem::invalid(
            "invalid_header",
            "Use o cabeçalho Authorization ou usuário e senha na URL, não os dois.",
        ));
    }
    webhook.paused = change.paused.unwrap_or(webhook.paused);
    Ok(())
}

fn not_found() -> Problem {
    Problem::not_found("Webhook não encontrado.")
}

pub fn shown(scope: &Scope, webhook: &Webhook) -> view::Webhook {
    view::Webhook {
        webhook_id: webhook.id,
        url: scope.shown_url(&webhook.url.shown()),
        categories: webhook.categories.iter().collect(),
        description: webhook.description.clone(),
        paused: webhook.paused,
        header_names: webhook.headers.keys().cloned().collect(),
        rotating: webhook.next_secret.is_some(),
        created_at: webhook.id.created_at(),
    }
}

impl Webhook {
    /// For the audit log, which everyone in the account and staff can read.
    pub fn described(&self) -> String {
        mask::query_values(self.url.address.as_str())
    }
}

/// What an edit changed, for the audit log.
fn differences(before: &Webhook, after: &Webhook) -> String {
    let moved = format!("URL trocada (era {})", before.described());
    let text = |secret: &Option<Secret>| secret.as_ref().map(|secret| secret.text().to_owned());
    let is_replaced = before.secret.text() != after.secret.text();
    let changes = [
        (before.url.address != after.url.address, moved.as_str()),
        (before.url.credentials != after.url.credentials, "credenciais da URL"),
        (before.categories != after.categories, "categorias"),
        (before.description != after.description, "descrição"),
        (before.headers != after.headers, "cabeçalhos"),
        (before.paused != after.paused, if after.paused { "pausado" } else { "retomado" }),
        (is_replaced, "segredo trocado"),
        (
            !is_replaced && text(&before.next_secret) != text(&after.next_secret),
            if after.next_secret.is_some() { "novo segredo gerado" } else { "rotação cancelada" },
        ),
    ];
    let changes: Vec<&str> = changes.into_iter().filter(|(changed, _)| *changed).map(|(_, what)| what).collect();
    format!("{}: {}", after.described(), if changes.is_empty() { "sem mudança".to_owned() } else { changes.join(", ") })
}

pub struct Webhooks {
    store: Arc<Store>,
    directory: Arc<Directory>,
    audit: Arc<AuditLog>,
    sender: Arc<Sender>,
    lanes: Arc<Lanes>,
    recorder: Arc<Recorder>,
    ids: Arc<Ids>,
}

impl Webhooks {
    pub(crate) fn new(
        store: Arc<Store>,
        directory: Arc<Directory>,
        audit: Arc<AuditLog>,
        sender: Arc<Sender>,
        lanes: Arc<Lanes>,
        recorder: Arc<Recorder>,
        ids: Arc<Ids>,
    ) -> Self {
        Self { store, directory, audit, sender, lanes, recorder, ids }
    }

    pub async fn webhooks(&self, scope: &Scope) -> Result<Vec<view::Webhook>> {
        let merchant = self.directory.current(scope.merchant.key).await?;
        Ok(merchant.webhooks.iter().rev().map(|webhook| shown(scope, webhook)).collect())
    }

    pub(crate) async fn webhook(&self, scope: &Scope, id: &str) -> Result<std::sync::Arc<Webhook>> {
        let (id, merchant) = (id.parse().ok(), self.directory.current(scope.merchant.key).await?);
        Ok(merchant.webhooks.iter().find(|webhook| Some(webhook.id) == id).cloned().ok_or_else(not_found)?)
    }

    pub async fn add_webhook(&self, scope: &Scope, change: WebhookChange) -> Result<(view::Webhook, view::Secrets)> {
        scope.caller.require(Right::Configure)?;
        let url = change.url.as_deref().ok_or_else(|| Problem::invalid("missing_field", "Falta o campo url."))?;
        let mut webhook = Webhook {
            id: WebhookId(self.ids.next()),
            target: TargetId::default(),
            url: WebhookUrl::parse(url)?,
            categories: Categories::default(),
            description: String::new(),
            paused: false,
            secret: Secret::generate(rand::random()),
            next_secret: None,
            old_secrets: Vec::new(),
            headers: Default::default(),
        };
        apply(&change, &mut webhook)?;
        webhook.old_secrets.clear();
        self.sender.check_address(&webhook.url).await?;

        let (mut tx, others) = self.lock_webhooks(scope).await?;
        self.save_webhook(&mut tx, scope, &mut webhook, &others).await?;
        tx.audit(self.audit.entry(scope, Action::WebhookAdded, &webhook.described())).await?;
        self.commit_webhooks(tx, scope, None).await?;
        Ok((shown(scope, &webhook), webhook.secrets()))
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
        scope.caller.require(Right::Configure)?;
        let (mut tx, mut others) = self.lock_webhooks(scope).await?;
        let mut webhook = take(&mut others, id)?;
        let (before, old_target) = (webhook.clone(), webhook.target);
        edit(&mut webhook)?;
        self.save_webhook(&mut tx, scope, &mut webhook, &others).await?;
        let left_behind = Some(old_target).filter(|old| *old != webhook.target);
        if left_behind.is_some() && !discard_pending && tx.has_pending(old_target).await? {
            return Err(self.ask_to_confirm(tx, old_target).await?.into());
        }
        tx.audit(self.audit.entry(scope, Action::WebhookChanged, &differences(&before, &webhook))).await?;
        self.commit_webhooks(tx, scope, left_behind).await?;
        Ok(webhook)
    }

    pub async fn remove_webhook(&self, scope: &Scope, id: &str, discard_pending: bool) -> Result<()> {
        scope.caller.require(Right::Configure)?;
        let (mut tx, mut webhooks) = self.lock_webhooks(scope).await?;
        let webhook = take(&mut webhooks, id)?;
        if !discard_pending && tx.has_pending(webhook.target).await? {
            return Err(self.ask_to_confirm(tx, webhook.target).await?.into());
        }
        tx.remove_webhook(scope.merchant.key, webhook.id.0).await?;
        tx.audit(self.audit.entry(scope, Action::WebhookRemoved, &webhook.described())).await?;
        self.commit_webhooks(tx, scope, Some(webhook.target)).await
    }

    /// Counting a long backlog takes a while, so the transaction, which holds up publishing, ends first.
    async fn ask_to_confirm(&self, tx: Tx, target: TargetId) -> Result<Problem> {
        drop(tx);
        let pending = self.store.pending_count(target).await?.max(1);
        let deliveries = format::plural(pending, "entrega pendente", "entregas pendentes");
        let message = format!("Esta mudança encerra {deliveries}. Para confirmar, repita com ?discardPending=true.");
        Ok(Problem { pending: Some(pending), ..Problem::conflict("pending_deliveries", message) })
    }

    async fn lock_webhooks(&self, scope: &Scope) -> Result<(Tx, Vec<Webhook>)> {
        let mut tx = self.store.begin().await?;
        tx.lock_merchant(scope.merchant.key).await?;
        let rows = webhooks_of(&mut tx, scope.merchant.key).await?;
        Ok((tx, rows.into_iter().map(|row| self.directory.open_webhook(row)).collect::<Result<_>>()?))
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
        tx.save_webhook(scope.merchant.key, self.directory.seal_webhook(webhook)?).await
    }

    async fn commit_webhooks(&self, tx: Tx, scope: &Scope, left_behind: Option<TargetId>) -> Result<()> {
        tx.commit().await?;
        // The rest only saves time: versions and the pruner make it right in any case.
        let Ok(merchant) = self.directory.current(scope.merchant.key).await else { return Ok(()) };
        for webhook in merchant.webhooks.iter().filter(|webhook| !webhook.paused) {
            self.lanes.expect(merchant.key, webhook.target, 0, Traffic::Backlog);
        }
        if let Some(target) = left_behind {
            self.recorder.end_orphans(target, ENDED_AT_ONCE).await.ok();
        }
        Ok(())
    }
}

fn take(webhooks: &mut Vec<Webhook>, id: &str) -> Result<Webhook, Problem> {
    let id = id.parse().ok();
    let position = webhooks.iter().position(|webhook| Some(webhook.id) == id).ok_or_else(not_found)?;
    Ok(webhooks.remove(position))
}
