//! Reenviar em ordem: several resends, oldest first, inside the same limit.

use std::sync::Arc;

use infi_domain::access::role::Right;
use infi_domain::delivery::State;
use infi_domain::id::DeliveryId;
use infi_domain::problem::Problem;
use infi_domain::view::{Delivery, DeliveryFilter};
use infi_domain::{HOUR, Millis};
use serde::{Deserialize, Serialize};

use super::Resends;
use crate::accounts::access::Scope;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::settings::Timing;
use crate::base::tasks::Tasks;
use crate::base::vault::{Vault, random_token, token_hash};
use crate::directory::Directory;
use crate::index::waiter::IndexWaiter;
use crate::queries::history::History;
use crate::store::Store;

/// A plan looks this far into each status, past deliveries whose URL is gone, and lists one page.
const LOOKED_AT: usize = 300;
const SHOWN: usize = 50;

pub struct OrderedPlan {
    pub fitting: Vec<Delivery>,
    /// Those past the limit.
    pub left_out: Vec<Delivery>,
    /// Whether some were dropped because no webhook has their URL.
    pub has_removed_urls: bool,
}

/// Kept in the database, so that any node can show it.
#[derive(Serialize, Deserialize)]
pub struct OrderedRun {
    pub deliveries: Vec<DeliveryId>,
    /// For each one tried so far, whether it was accepted and the answer's words.
    pub answers: Vec<(bool, String)>,
    pub is_over: bool,
    updated_at: Millis,
}

fn run_hash(scope: &Scope, run: &str) -> Vec<u8> {
    token_hash(&format!("resend-in-order:{}", scope.merchant.key), run)
}

pub struct OrderedResends {
    store: Arc<Store>,
    vault: Arc<Vault>,
    directory: Arc<Directory>,
    index: Arc<IndexWaiter>,
    history: Arc<History>,
    resends: Arc<Resends>,
    tasks: Tasks,
    clock: Clock,
    timing: Timing,
}

impl OrderedResends {
    #[expect(clippy::too_many_arguments, reason = "they name all that it may touch")]
    pub(crate) fn new(
        store: Arc<Store>,
        vault: Arc<Vault>,
        directory: Arc<Directory>,
        index: Arc<IndexWaiter>,
        history: Arc<History>,
        resends: Arc<Resends>,
        tasks: Tasks,
        clock: Clock,
        timing: Timing,
    ) -> Self {
        Self { store, vault, directory, index, history, resends, tasks, clock, timing }
    }

    /// The chosen deliveries or, with none chosen, the filter's oldest. Successes are dropped.
    pub async fn plan_resends(
        &self,
        scope: &Scope,
        chosen: &[DeliveryId],
        filter: &DeliveryFilter,
    ) -> Result<OrderedPlan> {
        scope.caller.require(Right::Resend)?;
        let mut all = self.history.own_deliveries(scope, chosen).await?;
        if chosen.is_empty() {
            self.index.catch_up_fully().await?;
            for status in ["failed", "pending"].into_iter().filter(|status| [status, ""].contains(&&*filter.status)) {
                let oldest = DeliveryFilter {
                    status: status.into(),
                    order: "oldest".into(),
                    cursor: String::new(),
                    ..filter.clone()
                };
                all.extend(self.history.filtered(scope, &oldest, LOOKED_AT).await?);
            }
        }
        all.retain(|delivery| delivery.progress.state != State::Success);
        let (merchant, found) = (self.directory.current(scope.merchant.key).await?, all.len());
        all.retain(|delivery| merchant.webhook_at(delivery.target).is_some());
        let has_removed_urls = all.len() < found;
        all.sort_by_key(|delivery| delivery.id);
        all.truncate(SHOWN);
        let mut fitting = self.history.delivery_views(scope, &all).await?;
        let left_out = fitting.split_off(self.resends.resend_allowance(scope).await?.remaining.min(all.len()));
        Ok(OrderedPlan { fitting, left_out, has_removed_urls })
    }

    /// Starts, and gives the run's id. It stops at the first failure, so a broken server costs one resend.
    pub async fn resend_in_order(self: &Arc<Self>, scope: &Scope, chosen: &[DeliveryId]) -> Result<String> {
        scope.caller.require(Right::Resend)?;
        let mut deliveries: Vec<DeliveryId> =
            self.history.own_deliveries(scope, chosen).await?.iter().map(|one| one.id).collect();
        if deliveries.is_empty() {
            return Err(Problem::not_found("Nenhuma das entregas escolhidas está no histórico.").into());
        }
        deliveries.sort_unstable();
        let (id, mut run) = (
            random_token(),
            OrderedRun { deliveries, answers: Vec::new(), is_over: false, updated_at: self.clock.now() },
        );
        let (hash, expires_at) = (run_hash(scope, &id), self.clock.now() + HOUR);
        self.store.add_token(hash.clone(), self.vault.seal(0, &run)?, expires_at).await?;

        let (ordered, scope) = (self.clone(), scope.clone());
        self.tasks.spawn(async move {
            while !run.is_over {
                let answer = match ordered.resends.resend(&scope, &run.deliveries[run.answers.len()].to_string()).await
                {
                    Ok(resent) => (resent.ok, resent.message),
                    Err(error) => (false, Problem::from(error).message),
                };
                run.is_over = !answer.0 || run.answers.len() + 1 == run.deliveries.len() || ordered.tasks.is_stopping();
                run.answers.push(answer);
                run.updated_at = ordered.clock.now();
                ordered.store.update_token(hash.clone(), ordered.vault.seal(0, &run)?, expires_at).await?;
            }
            Result::<()>::Ok(())
        });
        Ok(id)
    }

    pub async fn ordered_run(&self, scope: &Scope, id: &str) -> Result<OrderedRun> {
        let sealed = self.store.token(run_hash(scope, id), self.clock.now()).await?;
        let mut run: OrderedRun =
            self.vault.open(0, &sealed.ok_or_else(|| Problem::not_found("Este reenvio já terminou."))?)?;
        // Its node died.
        run.is_over |= self.clock.now() > run.updated_at + self.timing.lease;
        Ok(run)
    }
}
