//! Housekeeping in small batches: expired history, deliveries whose URL is gone, old sessions.

use std::sync::Arc;
use std::time::Duration;

use infi_domain::id::{EventId, time_of};
use tokio::time::{Instant, sleep};

use crate::base::clock::Clock;
use crate::base::error::{Error, Result};
use crate::base::retention::Retention;
use crate::base::settings::Timing;
use crate::delivery::recorder::Recorder;
use crate::formats::journal::{Change, Journal};
use crate::store::deliveries::TargetState;
use crate::store::{Destination, Store, Writes};

/// A publish may have to wait for one batch.
const EVENTS_PER_BATCH: i64 = 48;
const LONGEST_PAUSE: Duration = Duration::from_millis(15);

pub struct Housekeeper {
    store: Arc<Store>,
    recorder: Arc<Recorder>,
    retention: Retention,
    clock: Clock,
    timing: Timing,
}

impl Housekeeper {
    pub(crate) fn new(
        store: Arc<Store>,
        recorder: Arc<Recorder>,
        retention: Retention,
        clock: Clock,
        timing: Timing,
    ) -> Self {
        Self { store, recorder, retention, clock, timing }
    }

    pub(crate) async fn tidy(&self) -> Result<()> {
        for backlog in self.store.backlogs().await?.iter().filter(|backlog| backlog.state == TargetState::Removed) {
            self.recorder.end_orphans(backlog.target_id, usize::MAX).await?;
        }
        self.store.remove_expired_tokens_and_quotas(self.clock.now()).await?;
        self.forget_expired_notices().await?;
        self.store.drain_keys(5 * self.timing.poll).await
    }

    /// A notice that has left the history can't be resent, so its payment no longer counts as unnotified.
    async fn forget_expired_notices(&self) -> Result<()> {
        let (mut writes, mut journal) = (Writes::default(), Journal::default());
        for row in self.store.forgotten_notices(time_of(self.retention.horizon())).await? {
            journal.note(&Change::NoticeExpired { merchant: row.merchant_id, transaction_id: &row.transaction_id })?;
        }
        journal.add_to(&mut writes);
        if writes.is_empty() { Ok(()) } else { self.store.commit(Destination::Ledger, writes).await }
    }

    pub(crate) async fn purge_expired(&self) -> Result<()> {
        let (mut from, horizon) = (0, self.retention.horizon());
        loop {
            let started = Instant::now();
            let events = self.store.expired_events(from, horizon, EVENTS_PER_BATCH).await?;
            let ids: Vec<EventId> = events.iter().map(|event| event.id).collect();
            let Some(last) = ids.last() else { return Ok(()) };
            let (mut writes, mut journal) = (Writes::default(), Journal::default());
            for delivery in self.store.deliveries_of(&ids).await? {
                writes.purge_delivery(&delivery);
                journal.moved(&delivery, Some(delivery.progress), None)?;
            }
            for event in &events {
                writes.purge_event(event);
                if event.fan_out == 0 {
                    journal.unmatched(event.merchant_id, event.id, &event.name, false)?;
                }
            }
            journal.add_to(&mut writes);
            match self.store.commit(Destination::Ledger, writes).await {
                // Another node is purging too.
                Err(Error::Stale) => return Ok(()),
                committed => committed?,
            }
            from = last.0 + 1;
            // Live traffic keeps seven eighths of the time, unless it is so heavy that the purge would fall behind.
            sleep(LONGEST_PAUSE.min(started.elapsed() * 7)).await;
        }
    }
}
