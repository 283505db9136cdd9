//! Recuperação: sends a webhook what it has not got, outside the resend limit.

pub mod missing;
pub mod requests;
pub mod run;

use std::sync::Arc;

use infi_domain::access::role::Right;
use infi_domain::id::{RecoveryId, WebhookId, first_key_at};
use infi_domain::problem::Problem;
use infi_domain::view::{Recovery, RecoveryOrder};
use infi_domain::{Millis, format};

use self::missing::MissingEvents;
use self::run::RecoveryRunner;
use crate::accounts::access::Scope;
use crate::accounts::audit::{Action, AuditLog};
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::ids::Ids;
use crate::base::paging;
use crate::directory::Webhook;
use crate::index::waiter::IndexWaiter;
use crate::store::Store;
use crate::store::recoveries::RecoveryRow;
use crate::webhooks::Webhooks;

impl RecoveryRow {
    pub fn view(&self) -> Recovery {
        let Self { total, amount_cents, succeeded, failed, per_second, .. } = *self;
        let (recovery_id, webhook_id) = (RecoveryId(self.id), WebhookId(self.webhook_id));
        let (status, actor, created_at) = (self.status.clone(), self.actor.clone(), recovery_id.created_at());
        Recovery {
            recovery_id,
            webhook_id,
            status,
            total,
            amount_cents,
            succeeded,
            failed,
            per_second,
            actor,
            created_at,
        }
    }
}

pub struct Recoveries {
    store: Arc<Store>,
    index: Arc<IndexWaiter>,
    webhooks: Arc<Webhooks>,
    missing_events: Arc<MissingEvents>,
    recovery_runner: Arc<RecoveryRunner>,
    audit: Arc<AuditLog>,
    ids: Arc<Ids>,
    clock: Clock,
}

impl Recoveries {
    #[expect(clippy::too_many_arguments, reason = "they name all that it may touch")]
    pub(crate) fn new(
        store: Arc<Store>,
        index: Arc<IndexWaiter>,
        webhooks: Arc<Webhooks>,
        missing_events: Arc<MissingEvents>,
        recovery_runner: Arc<RecoveryRunner>,
        audit: Arc<AuditLog>,
        ids: Arc<Ids>,
        clock: Clock,
    ) -> Self {
        Self { store, index, webhooks, missing_events, recovery_runner, audit, ids, clock }
    }

    /// Counts what the order would send, without starting it.
    pub async fn preview_recovery(&self, scope: &Scope, order: &RecoveryOrder) -> Result<Recovery> {
        Ok(self.draft_recovery(scope, order).await?.0.view())
    }

    async fn draft_recovery(&self, scope: &Scope, order: &RecoveryOrder) -> Result<(RecoveryRow, Arc<Webhook>)> {
        scope.caller.require_staff(Right::Support)?;
        let webhook = self.webhooks.webhook(scope, &order.webhook_id).await?;
        let instant = |name, value: &serde_json::Value, day_end| match value {
            serde_json::Value::Null => Ok(None),
            serde_json::Value::String(text) => paging::instant(name, text, day_end),
            other => paging::instant(name, &other.to_string(), day_end),
        };
        let since = instant("since", &order.since, false)?
            .ok_or_else(|| Problem::invalid("missing_field", "Falta o início do período (since)."))?;
        let until = instant("until", &order.until, true)?.unwrap_or(Millis::MAX);
        let per_second = order.per_second.unwrap_or(10);
        if since >= until {
            return Err(Problem::invalid(
                "invalid_field",
                "O fim do período (until) deve vir depois do início (since).",
            )
            .into());
        } else if !(1..=1000).contains(&per_second) {
            return Err(
                Problem::invalid("invalid_field", "O ritmo (perSecond) deve ser de 1 a 1000 por segundo.").into()
            );
        } else if webhook.paused {
            return Err(Problem::conflict(
                "webhook_paused",
                "Este webhook está pausado. Ele precisa ser retomado antes.",
            )
            .into());
        }
        let mut row = RecoveryRow {
            id: self.ids.next(),
            merchant_id: scope.merchant.key,
            webhook_id: webhook.id.0,
            target_id: webhook.target,
            actor: scope.caller.actor.to_string(),
            status: run::RUNNING.to_owned(),
            next_key: first_key_at(since),
            end_key: first_key_at(until.min(self.clock.now() + 1)),
            per_second,
            total: 0,
            amount_cents: 0,
            succeeded: 0,
            failed: 0,
            leased_until: 0,
        };
        self.index.catch_up_fully().await?;
        let mut keys = row.next_key..row.end_key;
        while !keys.is_empty() {
            for missing in self.missing_events.next_missing(row.merchant_id, &webhook, &mut keys).await? {
                row.total += 1;
                row.amount_cents = row.amount_cents.saturating_add(missing.event.amount.unwrap_or(0));
            }
        }
        Ok((row, webhook))
    }

    pub async fn start_recovery(&self, scope: &Scope, order: &RecoveryOrder) -> Result<Recovery> {
        let (row, webhook) = self.draft_recovery(scope, order).await?;
        let mut tx = self.store.begin().await?;
        if !tx.add_recovery(&row).await? {
            return Err(
                Problem::conflict("recovery_running", "Este webhook já tem uma recuperação em andamento.").into()
            );
        }
        tx.close_recovery_request(row.merchant_id).await?;
        let detail = format!("{} para {}", format::plural(row.total, "evento", "eventos"), webhook.described());
        tx.audit(self.audit.entry(scope, Action::RecoveryStarted, &detail)).await?;
        tx.commit().await?;
        // If this fails, the next round on any node starts it.
        self.recovery_runner.adopt_recoveries().await.ok();
        Ok(row.view())
    }

    /// The newest twenty.
    pub async fn recoveries(&self, scope: &Scope) -> Result<Vec<Recovery>> {
        Ok(self.store.recoveries_of(scope.merchant.key).await?.iter().map(RecoveryRow::view).collect())
    }

    pub async fn recovery(&self, scope: &Scope, id: &str) -> Result<Recovery> {
        let row = self.store.recovery(id.parse().map_or(0, |RecoveryId(key)| key)).await?;
        let row = row.filter(|row| row.merchant_id == scope.merchant.key);
        Ok(row.ok_or_else(|| Problem::not_found("Recuperação não encontrada."))?.view())
    }

    /// What is already under way, about a second's worth, still finishes.
    pub async fn cancel_recovery(&self, scope: &Scope, id: &str) -> Result<Recovery> {
        scope.caller.require_staff(Right::Support)?;
        let found = self.recovery(scope, id).await?.recovery_id;
        let mut tx = self.store.begin().await?;
        if tx.cancel_recovery(found.0).await? {
            tx.audit(self.audit.entry(scope, Action::RecoveryCancelled, &found.to_string())).await?;
        }
        tx.commit().await?;
        self.recovery(scope, id).await
    }
}
