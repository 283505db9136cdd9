//! Carries a recovery out, about a second's worth at a time. Its requests are apart from the webhook's
//! lane, so live events never wait behind them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use infi_domain::SECOND;
use infi_domain::delivery::{Progress, State};
use infi_domain::id::{DELIVERIES_PER_EVENT, RecoveryId};
use tokio::time::{Instant, sleep_until};

use super::missing::{Missing, MissingDelivery, MissingEvents};
use crate::base::clock::Clock;
use crate::base::error::{Error, Result};
use crate::base::ids::TargetId;
use crate::base::metrics::{Counted, Metrics};
use crate::base::model::Delivery;
use crate::base::settings::Timing;
use crate::base::tasks::Tasks;
use crate::delivery::attempts::AttemptRunner;
use crate::delivery::sender::OutgoingDelivery;
use crate::directory::{Directory, Webhook};
use crate::formats::journal::Journal;
use crate::store::recoveries::RecoveryRow;
use crate::store::{Destination, Store, Writes};

pub const RUNNING: &str = "running";
const FAILURES_IN_A_ROW: usize = 10;
const MOST_IN_FLIGHT: usize = 64;
/// No request starts later than this into a step, so that the step ends within its lease.
const STEP: Duration = Duration::from_secs(1);

/// How a recovery is going. It starts, and starts again after any failure, one request at a time.
struct Pace {
    next_start: Instant,
    allowed_in_flight: usize,
    failures: usize,
}

impl Pace {
    fn learn(&mut self, accepted: bool) {
        self.failures = if accepted { 0 } else { self.failures + 1 };
        self.allowed_in_flight = if accepted { MOST_IN_FLIGHT.min(self.allowed_in_flight + 1) } else { 1 };
        // Time lost waiting for an answer is not made up in a burst.
        self.next_start = self.next_start.max(Instant::now() - Duration::from_millis(10));
    }
}

pub struct RecoveryRunner {
    store: Arc<Store>,
    directory: Arc<Directory>,
    missing_events: Arc<MissingEvents>,
    attempts: Arc<AttemptRunner>,
    metrics: Arc<Metrics>,
    tasks: Tasks,
    clock: Clock,
    timing: Timing,
}

impl RecoveryRunner {
    #[expect(clippy::too_many_arguments, reason = "they name all that it may touch")]
    pub(crate) fn new(
        store: Arc<Store>,
        directory: Arc<Directory>,
        missing_events: Arc<MissingEvents>,
        attempts: Arc<AttemptRunner>,
        metrics: Arc<Metrics>,
        tasks: Tasks,
        clock: Clock,
        timing: Timing,
    ) -> Self {
        Self { store, directory, missing_events, attempts, metrics, tasks, clock, timing }
    }

    /// Takes on the recoveries that no living node is running.
    pub(crate) async fn adopt_recoveries(self: &Arc<Self>) -> Result<()> {
        for mut row in self.store.running_recoveries().await? {
            let is_free = row.leased_until <= self.clock.now() && !self.tasks.is_stopping();
            if is_free && self.store.advance_recovery(&mut row, self.clock.now() + self.timing.lease).await? {
                let runner = self.clone();
                let running = Counted::new(&self.metrics.recoveries_running);
                self.tasks.spawn(async move {
                    let recovery = RecoveryId(row.id);
                    if let Err(error) = runner.run_recovery(row).await {
                        tracing::warn!(%error, %recovery, "it will go on when its lease runs out");
                    }
                    drop(running);
                });
            }
        }
        Ok(())
    }

    async fn run_recovery(&self, mut row: RecoveryRow) -> Result<()> {
        let mut pace = Pace { next_start: Instant::now(), allowed_in_flight: 1, failures: 0 };
        loop {
            let merchant = self.directory.current(row.merchant_id).await?;
            let ending = match merchant.webhook_at(row.target_id).filter(|webhook| !webhook.paused) {
                None => Some("webhook_changed"),
                Some(_) if pace.failures >= FAILURES_IN_A_ROW => Some("server_failing"),
                Some(_) if row.next_key >= row.end_key => Some("done"),
                Some(webhook) => self.recovery_step(&mut row, webhook, &mut pace).await.map(|()| None)?,
            };
            row.status = ending.unwrap_or(RUNNING).to_owned();
            // A node that is stopping hands the lease back.
            let is_stopping = self.tasks.is_stopping();
            let until = if is_stopping { 0 } else { self.clock.now() + self.timing.lease };
            if !self.store.advance_recovery(&mut row, until).await? || is_stopping {
                return Ok(());
            }
        }
    }

    async fn recovery_step(&self, row: &mut RecoveryRow, webhook: &Webhook, pace: &mut Pace) -> Result<()> {
        let (started, mut keys, mut missing) = (Instant::now(), row.next_key..row.end_key, Vec::new());
        while missing.is_empty() && !keys.is_empty() && started.elapsed() < STEP {
            missing = self.missing_events.next_missing(row.merchant_id, webhook, &mut keys).await?;
        }
        let (actor, gap) = (format!("Recuperação ({})", row.actor), Duration::from_secs(1) / row.per_second as u32);
        let (started, mut missing, mut in_flight) =
            (Instant::now(), missing.into_iter().peekable(), FuturesUnordered::new());
        let mut first_error = None;
        pace.next_start = pace.next_start.max(started);
        loop {
            let is_going = pace.failures < FAILURES_IN_A_ROW && first_error.is_none() && started.elapsed() < STEP;
            let may_start = is_going && missing.peek().is_some() && in_flight.len() < pace.allowed_in_flight;
            tokio::select! {
                biased;
                Some((key, result)) = in_flight.next() => match result {
                    Ok(None) => {}
                    Ok(Some(accepted)) => {
                        *if accepted { &mut row.succeeded } else { &mut row.failed } += 1;
                        pace.learn(accepted);
                    }
                    // Those in flight still finish and are recorded, and the next step starts again from here.
                    Err(error) => (row.next_key, first_error) = (row.next_key.min(key), first_error.or(Some(error))),
                },
                () = sleep_until(pace.next_start), if may_start => {
                    pace.next_start += gap;
                    if let Some(one) = missing.next() {
                        let key = one.event.id.0;
                        row.next_key = key + DELIVERIES_PER_EVENT;
                        in_flight.push(self.recover(one, webhook.target, &actor).map(move |result| (key, result)));
                    }
                }
                else => break,
            }
        }
        match first_error {
            None if missing.peek().is_none() => row.next_key = keys.start,
            None | Some(Error::Stale) => {}
            Some(error) => return Err(error),
        }
        Ok(())
    }

    /// Tells whether the event was accepted, or `None` if it no longer needs sending from here.
    async fn recover(&self, missing: Missing, target: TargetId, actor: &str) -> Result<Option<bool>> {
        let (merchant, event) = (missing.event.merchant, missing.event.id);
        self.directory.refresh(&[merchant]).await?;
        let webhook =
            self.directory.cached(merchant).await?.webhook_at(target).filter(|webhook| !webhook.paused).cloned();
        let webhook = webhook.ok_or(Error::Stale)?;
        let Some(payload) = self.store.payload(event).await? else { return Ok(None) };
        let delivery = match missing.delivery {
            MissingDelivery::Stored(id) => self.store.deliveries(&[id]).await?.pop().filter(|delivery| {
                // What is leased or about to be due is the dispatcher's, and would go out twice.
                let Progress { state, lease, due_at, .. } = delivery.progress;
                state != State::Success && lease == 0 && due_at.is_none_or(|due_at| due_at > self.clock.now() + SECOND)
            }),
            MissingDelivery::ToCreate(id) => {
                // If this attempt fails or is lost, the new delivery comes due like any other.
                let progress = Progress::queued(self.clock.now() + self.timing.lease, 0);
                let delivery = Delivery { id, version: 1, event: missing.event, webhook: webhook.id, target, progress };
                let (mut writes, mut journal) = (Writes::default(), Journal::default());
                writes.assume_event(event);
                writes.add_delivery(&delivery);
                journal.moved(&delivery, None, Some(progress))?;
                journal.add_to(&mut writes);
                self.store.commit(Destination::Ledger, writes).await.map(|()| Some(delivery))?
            }
        };
        let Some(delivery) = delivery else { return Ok(None) };
        Ok(Some(self.attempts.send_by_hand(OutgoingDelivery { delivery, webhook, payload }, actor).await?.is_success()))
    }
}
