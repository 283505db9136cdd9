//! Carries a recovery out, about a second's worth at a time. Its requests are apart from the webhook's
//! lane, so live events never wait behind them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use infi_domain::delivery::Progress;
use infi_domain::id::{DELIVERIES_PER_EVENT, RecoveryId};
use rustc_hash::FxHashMap;
use tokio::time::{Instant, sleep_until};

use super::missing::Missing;
use crate::Engine;
use crate::directory::Webhook;
use crate::error::Result;
use crate::journal::Journal;
use crate::model::Delivery;
use crate::send::Parcel;
use crate::store::recoveries::RecoveryRow;
use crate::store::{Part, Writes};

pub const RUNNING: &str = "running";
const FAILURES_IN_A_ROW: usize = 10;
const MOST_IN_FLIGHT: usize = 64;
/// No request starts later than this into a step, so that the step ends within its lease.
const STEP: Duration = Duration::from_millis(1500);

/// How a recovery is going. It starts, and starts again after any failure, one request at a time.
struct Pace {
    next_start: Instant,
    allowed_in_flight: usize,
    failures: usize,
}

impl Engine {
    /// Takes on the recoveries that no living node is running.
    pub(crate) async fn adopt_recoveries(&self) -> Result<()> {
        for mut row in self.store.running_recoveries().await? {
            let is_free = row.leased_until <= self.now() && !self.life.stopping.is_cancelled();
            if is_free && self.store.advance_recovery(&mut row, self.now() + self.settings.lease()).await? {
                let engine = self.clone();
                self.life.attempts.spawn(async move {
                    let recovery = RecoveryId(row.id);
                    if let Err(error) = engine.run_recovery(row).await {
                        tracing::warn!(%error, %recovery, "it will go on when its lease runs out");
                    }
                });
            }
        }
        Ok(())
    }

    async fn run_recovery(&self, mut row: RecoveryRow) -> Result<()> {
        let mut pace = Pace { next_start: Instant::now(), allowed_in_flight: 1, failures: 0 };
        loop {
            let merchant = self.current_merchant(row.merchant_id).await?;
            let ending = match merchant.webhook_at(row.target_id).filter(|webhook| !webhook.paused) {
                None => Some("webhook_changed"),
                Some(_) if pace.failures >= FAILURES_IN_A_ROW => Some("server_failing"),
                Some(_) if row.next_key >= row.end_key => Some("done"),
                Some(webhook) => self.recovery_step(&mut row, webhook, &mut pace).await.map(|()| None)?,
            };
            row.status = ending.unwrap_or(RUNNING).to_owned();
            // A node that is stopping hands the lease back.
            let is_stopping = self.life.stopping.is_cancelled();
            let until = if is_stopping { 0 } else { self.now() + self.settings.lease() };
            if !self.store.advance_recovery(&mut row, until).await? || is_stopping {
                return Ok(());
            }
        }
    }

    async fn recovery_step(&self, row: &mut RecoveryRow, webhook: &Arc<Webhook>, pace: &mut Pace) -> Result<()> {
        let mut keys = row.next_key..row.end_key;
        let missing = self.next_missing(row.merchant_id, webhook, &mut keys, row.per_second.min(250) as usize).await?;
        let payloads = self.store.payloads(&missing.iter().map(|one| one.event.id.0).collect::<Vec<_>>()).await?;
        let mut payloads: FxHashMap<i64, Bytes> =
            payloads.into_iter().map(|(id, payload)| (id, payload.into())).collect();
        let (actor, gap) = (format!("Recuperação ({})", row.actor), Duration::from_secs(1) / row.per_second as u32);
        let (started, mut missing, mut in_flight) =
            (Instant::now(), missing.into_iter().peekable(), FuturesUnordered::new());
        pace.next_start = pace.next_start.max(started);
        loop {
            let may_start = missing.peek().is_some() && pace.failures < FAILURES_IN_A_ROW && started.elapsed() < STEP;
            tokio::select! {
                biased;
                Some(result) = in_flight.next() => {
                    let accepted = result?;
                    *if accepted { &mut row.succeeded } else { &mut row.failed } += 1;
                    pace.failures = if accepted { 0 } else { pace.failures + 1 };
                    pace.allowed_in_flight = if accepted { MOST_IN_FLIGHT.min(pace.allowed_in_flight + 1) } else { 1 };
                    // Time lost waiting for an answer is not made up in a burst.
                    pace.next_start = pace.next_start.max(Instant::now() - Duration::from_millis(10));
                }
                () = sleep_until(pace.next_start), if may_start && in_flight.len() < pace.allowed_in_flight => {
                    pace.next_start += gap;
                    if let Some(one) = missing.next() {
                        row.next_key = one.event.id.0 + DELIVERIES_PER_EVENT;
                        in_flight.extend(payloads.remove(&one.event.id.0).map(|payload| self.recover(one, webhook, payload, &actor)));
                    }
                }
                else => break,
            }
        }
        if missing.peek().is_none() {
            row.next_key = keys.start;
        }
        Ok(())
    }

    /// Tells whether the event was accepted.
    async fn recover(&self, missing: Missing, webhook: &Arc<Webhook>, payload: Bytes, actor: &str) -> Result<bool> {
        let delivery = match missing.delivery {
            Ok(delivery) => delivery,
            Err(id) => {
                // If this attempt fails or is lost, the new delivery comes due like any other.
                let progress = Progress::queued(self.now() + self.settings.lease(), 0);
                let delivery = Delivery {
                    id,
                    version: 1,
                    event: missing.event,
                    webhook: webhook.id,
                    target: webhook.target,
                    progress,
                };
                let (mut writes, mut journal) = (Writes::default(), Journal::default());
                writes.add_delivery(&delivery);
                journal.moved(&delivery, None, Some(progress))?;
                journal.add_to(&mut writes);
                self.store.commit(Part::Ledger, writes).await.map(|()| delivery)?
            }
        };
        Ok(self.send_by_hand(Parcel { delivery, webhook: webhook.clone(), payload }, actor).await?.is_success())
    }
}
