//! Starts retries and backlog: it claims from the queue only what can be sent at once.

use std::sync::Arc;
use std::time::Duration;

use infi_domain::id::EventId;
use tokio::time::{Instant, sleep, sleep_until};

use super::attempts::AttemptRunner;
use super::lanes::{Demand, Lanes, Traffic};
use super::sender::OutgoingDelivery;
use crate::base::clock::{Clock, duration};
use crate::base::error::Result;
use crate::base::ids::{MerchantKey, TargetId};
use crate::base::metrics::Metrics;
use crate::base::settings::Timing;
use crate::base::tasks::Tasks;
use crate::directory::{Directory, Merchant};
use crate::index::signals::IndexSignals;
use crate::store::Store;
use crate::store::deliveries::TargetState;
use crate::store::queue::NextDue;

/// How often servers that are down get a turn.
const DOWN_SERVER_RETRY_INTERVAL: Duration = Duration::from_millis(20);
const LONGEST_DOWN_SERVER_WAIT: Duration = Duration::from_millis(100);

pub struct Dispatcher {
    store: Arc<Store>,
    directory: Arc<Directory>,
    lanes: Arc<Lanes>,
    attempts: Arc<AttemptRunner>,
    signals: Arc<IndexSignals>,
    metrics: Arc<Metrics>,
    tasks: Tasks,
    clock: Clock,
    timing: Timing,
}

impl Dispatcher {
    #[expect(clippy::too_many_arguments, reason = "they name all that it may touch")]
    pub(crate) fn new(
        store: Arc<Store>,
        directory: Arc<Directory>,
        lanes: Arc<Lanes>,
        attempts: Arc<AttemptRunner>,
        signals: Arc<IndexSignals>,
        metrics: Arc<Metrics>,
        tasks: Tasks,
        clock: Clock,
        timing: Timing,
    ) -> Self {
        Self { store, directory, lanes, attempts, signals, metrics, tasks, clock, timing }
    }

    pub(crate) async fn run(self: Arc<Self>) {
        let poll = self.timing.poll;
        let rounds = self.metrics.rounds_of("dispatcher");
        let mut next_poll = Instant::now();
        let mut last_turn = next_poll;
        let mut next_turn = next_poll;
        while !self.tasks.is_stopping() {
            let started = Instant::now();
            if started >= next_poll {
                next_poll = started + poll;
                match self.poll_queue().await {
                    Ok(()) => _ = rounds.inc(),
                    Err(error) => tracing::warn!(%error, "the queue could not be read"),
                }
            }
            // Retries to servers that are down give way to the indexer: the two at once would delay healthy merchants.
            if started >= next_turn && started < last_turn + LONGEST_DOWN_SERVER_WAIT && self.signals.is_working() {
                next_turn = started + DOWN_SERVER_RETRY_INTERVAL / 4;
            }
            let may_retry_down_servers = started >= next_turn;
            let mut wake = next_poll;
            let mut has_claimed = false;
            for traffic in [Traffic::NewEvents, Traffic::Backlog] {
                let now = self.clock.now();
                let demand = self.lanes.demand(traffic, now, may_retry_down_servers);
                wake = wake.min(started + poll.min(duration(demand.next_due - now)));
                if demand.down_servers_are_waiting {
                    if may_retry_down_servers {
                        (last_turn, next_turn) = (started, started + DOWN_SERVER_RETRY_INTERVAL);
                    }
                    wake = wake.min(next_turn);
                }
                has_claimed |= !demand.claims.is_empty();
                if let Err(error) = self.claim(demand).await {
                    tracing::warn!(%error, "due deliveries could not be claimed");
                    sleep(poll / 4).await;
                }
            }
            if has_claimed {
                continue;
            }
            tokio::select! {
                () = sleep_until(wake) => {}
                () = self.lanes.changed.notified() => {}
                () = self.tasks.wait_until_stopping() => {}
            }
        }
    }

    /// Finds what nothing announced: work from before a restart, or from another node.
    async fn poll_queue(&self) -> Result<()> {
        for backlog in self.store.backlogs().await?.into_iter().filter(|backlog| backlog.state == TargetState::Active) {
            self.lanes.expect(backlog.merchant_id, backlog.target_id, backlog.due_at, Traffic::Backlog);
        }
        Ok(())
    }

    /// A lone process knows that any lease it finds at start was its own, and need not wait for it.
    pub(crate) async fn take_back_leases(&self) -> Result<()> {
        let targets: Vec<TargetId> = self.store.backlogs().await?.iter().map(|backlog| backlog.target_id).collect();
        let now = self.clock.now();
        self.store.break_leases(&targets, now, now + self.timing.lease).await
    }

    async fn claim(&self, Demand { traffic, claims: wanted, .. }: Demand) -> Result<()> {
        let mut claims = Vec::with_capacity(wanted.len());
        for claim in wanted {
            let is_active = |merchant: Arc<Merchant>| merchant.webhook_at(claim.target).is_some_and(|one| !one.paused);
            match is_active(self.directory.cached(claim.merchant).await?)
                || is_active(self.directory.current(claim.merchant).await?)
            {
                true => claims.push(claim),
                false => self.lanes.settle(claim.target, None, traffic),
            }
        }
        if claims.is_empty() {
            return Ok(());
        }
        let now = self.clock.now();
        let leased_until = now + self.timing.lease;
        let ids = self.store.claim(&claims, now, leased_until).await?;

        let merchants: Vec<MerchantKey> = claims.iter().map(|claim| claim.merchant).collect();
        let events: Vec<EventId> = ids.iter().map(|id| id.event()).collect();
        let (deliveries, payloads, next_due, ()) = tokio::try_join!(
            self.store.deliveries(&ids),
            self.store.payloads(&events),
            self.store.next_due(&claims),
            self.directory.refresh(&merchants),
        )?;
        // After a long stall, the row just read may already be under another node's lease.
        for delivery in deliveries.into_iter().filter(|delivery| delivery.progress.due_at == Some(leased_until)) {
            let merchant = self.directory.cached(delivery.event.merchant).await?;
            match (merchant.webhook_at(delivery.target), payloads.get(&delivery.event.id)) {
                (None, _) => self.attempts.end_without_url(delivery),
                (Some(webhook), Some(payload)) if !webhook.paused => {
                    let slot = self.lanes.slot_for_claimed(merchant.key, delivery.target, traffic);
                    self.attempts
                        .start(OutgoingDelivery { delivery, webhook: webhook.clone(), payload: payload.clone() }, slot);
                }
                _ => self.attempts.release(delivery),
            }
        }
        for NextDue { target, due_at } in next_due {
            // Retries still to come are the backlog's to claim.
            self.lanes.settle(target, due_at.filter(|due_at| traffic == Traffic::Backlog || *due_at <= now), traffic);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
