//! Housekeeping in small batches: expired history, deliveries whose URL is gone, old sessions.

use std::time::Duration;

use infi_domain::id::time_of;
use tokio::time::{Instant, sleep};

use crate::Engine;
use crate::base::clock::duration;
use crate::base::error::Result;
use crate::delivery::recorder::Amendment;
use crate::formats::journal::{Change, Journal};
use crate::store::{Part, Writes};

const ORPHANS_PER_BATCH: usize = 500;
/// A publish may have to wait for one batch.
const EVENTS_PER_BATCH: i64 = 48;
const LONGEST_PAUSE: Duration = Duration::from_millis(15);

impl Engine {
    pub(crate) async fn tidy(&self) -> Result<()> {
        for backlog in self.store.backlogs().await?.iter().filter(|backlog| backlog.paused.is_none()) {
            self.end_orphans(backlog.target_id, usize::MAX).await?;
        }
        self.store.remove_expired_tokens_and_quotas(self.now()).await?;
        self.forget_expired_notices().await?;
        self.store.drain_keys(5 * duration(self.settings.poll)).await
    }

    /// A notice that has left the history can't be resent, so its payment no longer counts as unnotified.
    async fn forget_expired_notices(&self) -> Result<()> {
        let (mut writes, mut journal) = (Writes::default(), Journal::default());
        for row in self.store.forgotten_notices(time_of(self.horizon())).await? {
            journal.note(&Change::NoticeExpired { merchant: row.merchant_id, transaction_id: &row.transaction_id })?;
        }
        journal.add_to(&mut writes);
        if writes.is_empty() { Ok(()) } else { self.store.commit(Part::Ledger, writes).await }
    }

    /// Ends about `most` pending deliveries to a URL that no webhook has.
    pub(crate) async fn end_orphans(&self, target: i64, most: usize) -> Result<()> {
        for _ in 0..most.div_ceil(ORPHANS_PER_BATCH) {
            let orphans = self.store.deliveries(&self.store.orphans(target, ORPHANS_PER_BATCH as i64).await?).await?;
            if orphans.is_empty() {
                break;
            }
            self.writer.amend(orphans.into_iter().map(|orphan| (orphan, Amendment::UrlRemoved)).collect()).await?;
        }
        Ok(())
    }

    pub(crate) async fn purge_expired(&self) -> Result<()> {
        let (mut from, horizon) = (0, self.horizon());
        loop {
            let started = Instant::now();
            let events = self.store.expired_events(from, horizon, EVENTS_PER_BATCH).await?;
            let ids: Vec<i64> = events.iter().map(|event| event.id).collect();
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
            match self.store.commit(Part::Ledger, writes).await {
                // Another node is purging too.
                Err(crate::Error::Stale) => return Ok(()),
                committed => committed?,
            }
            from = last + 1;
            // Live traffic keeps seven eighths of the time, unless it is so heavy that the purge would fall behind.
            sleep(LONGEST_PAUSE.min(started.elapsed() * 7)).await;
        }
    }
}
