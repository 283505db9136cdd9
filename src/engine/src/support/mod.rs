//! What staff see across merchants.

use infi_domain::access::role::Right;
use infi_domain::id::DeliveryId;
use infi_domain::view::{self, Diagnosis};
use infi_domain::{MINUTE, Millis, text};

use crate::accounts::audit::Action;
use crate::base::error::Result;
use crate::base::vault::token_hash;
use crate::queries::history::event_meant_by;
use crate::recovery::RecoveryRequest;
use crate::{Caller, Engine, Scope};

const MOST_FOUND: usize = 10;
const REVEALED_FOR: Millis = 15 * MINUTE;

/// A failing webhook, with its merchant's figures.
pub struct Trouble {
    pub merchant: view::Merchant,
    pub url: String,
    pub failure: Option<(Diagnosis, DeliveryId)>,
    pub since: Option<Millis>,
    pub backlog: i64,
    pub unnotified_cents: i64,
}

pub struct Console {
    pub queue_depth: i64,
    pub oldest_overdue: Millis,
    /// Worst first.
    pub troubles: Vec<Trouble>,
    pub requests: Vec<RecoveryRequest>,
    pub recoveries: Vec<(view::Merchant, view::Recovery)>,
}

/// A transaction that a search found, masked.
pub struct Lead {
    pub merchant: view::Merchant,
    pub payment: view::Payment,
    /// Whether it had events that have left the history.
    pub has_expired: bool,
}

pub struct Finding {
    pub leads: Vec<Lead>,
    pub has_more: bool,
    pub merchants: Vec<view::Merchant>,
    /// The text is an event's or a delivery's id from before the history begins.
    pub is_expired_id: bool,
    /// Some change was set aside, so an event may be stored and not be found.
    pub is_incomplete: bool,
}

fn reveal_hash(scope: &Scope, delivery: DeliveryId) -> Vec<u8> {
    token_hash("reveal", &format!("{delivery} {}", scope.caller.actor))
}

impl Engine {
    pub async fn console(&self, caller: &Caller) -> Result<Console> {
        caller.require(Right::Support)?;
        let ((queue_depth, oldest_overdue), rows, requests, running) = tokio::try_join!(
            self.queue_state(),
            self.store.worst_troubles(),
            self.requests_of(None),
            self.store.running_recoveries()
        )?;
        self.refresh_merchants(&rows.iter().map(|row| row.health.merchant_id).collect::<Vec<_>>()).await?;
        let (mut troubles, mut recoveries) = (Vec::new(), Vec::new());
        for row in rows {
            let merchant = self.cached_merchant(row.health.merchant_id).await?;
            troubles.push(Trouble {
                url: merchant.webhook_at(row.health.target_id).map(|webhook| webhook.described()).unwrap_or_default(),
                merchant: merchant.view(),
                failure: row.health.failure(),
                since: row.health.health().first_failure_at,
                backlog: row.backlog,
                unnotified_cents: row.unnotified_cents,
            });
        }
        for row in running {
            recoveries.push((self.cached_merchant(row.merchant_id).await?.view(), row.view()));
        }
        Ok(Console { queue_depth, oldest_overdue, troubles, requests, recoveries })
    }

    /// One search over every merchant.
    pub async fn investigate(&self, caller: &Caller, search: &str) -> Result<Finding> {
        caller.require(Right::Support)?;
        let search = text::trimmed(search);
        self.catch_up().await?;
        let mut rows = self.transactions_matching(None, search, i64::MAX, MOST_FOUND).await?;
        rows.extend(self.transaction_of_event(None, search).await?);
        rows.sort_unstable_by_key(|row| std::cmp::Reverse(row.id));
        rows.dedup_by_key(|row| row.id);
        let (mut leads, has_more) = (Vec::new(), rows.len() > MOST_FOUND);
        for row in rows.into_iter().take(MOST_FOUND) {
            let scope = Scope { caller: caller.clone(), merchant: self.cached_merchant(row.merchant_id).await? };
            let has_expired = row.id < self.horizon() && row.summary()?.has_event;
            leads.push(Lead { merchant: scope.merchant(), payment: self.payment_of(&scope, row).await?, has_expired });
        }
        let is_name = text::optional_line("busca", search, 200).is_ok();
        Ok(Finding {
            merchants: if is_name { self.find_merchants(caller, search).await? } else { Vec::new() },
            leads,
            has_more,
            is_expired_id: event_meant_by(search).is_some_and(|event| event.0 < self.horizon()),
            is_incomplete: self.store.set_aside_count().await? > 0,
        })
    }

    /// Lifts the mask from one delivery, for this person, for a while.
    pub async fn reveal(&self, scope: &Scope, id: &str, reason: &str) -> Result<()> {
        scope.caller.require(Right::Support)?;
        let (delivery, reason) = (self.delivery(scope, id).await?.id, text::line("motivo", reason, 300)?);
        self.audit(scope, Action::Revealed, &format!("{delivery}: {reason}")).await?;
        self.store.remove_token(reveal_hash(scope, delivery)).await?;
        self.store.add_token(reveal_hash(scope, delivery), Vec::new(), self.now() + REVEALED_FOR).await
    }

    pub(crate) async fn is_revealed(&self, scope: &Scope, delivery: DeliveryId) -> Result<bool> {
        Ok(self.store.token(reveal_hash(scope, delivery), self.now()).await?.is_some())
    }
}
