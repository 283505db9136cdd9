//! `verify` and `reindex`. Both read one snapshot whole, beside running nodes, and work out what the index should
//! hold. `verify` reports where it doesn't, and `reindex` also puts that right.

mod deliveries;
mod health;
mod links;
mod pending;
mod reindex;
mod report;
mod rollups;
mod salvage;
mod search;
mod set_aside;
mod totals;
mod transactions;

use std::fmt::Display;
use std::sync::Arc;

use infi_domain::Millis;
use rustc_hash::FxHashMap;

use self::pending::Pending;
pub use self::reindex::{Reindexed, WhoIndexes};
pub use self::report::{Differences, Kind, Report};
use crate::base::clock::Clock;
use crate::base::error::{Error, Result};
use crate::base::ids::MerchantKey;
use crate::base::progress_reporter::ProgressReporter;
use crate::base::retention::Retention;
use crate::index::Indexer;
use crate::store::index::IndexProgress;
use crate::store::{Destination, Snapshot, Store, Writes};

/// How often a repair is planned again because an indexer's round came first.
const TRIES: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Report,
    Repair,
}

/// One reading of the whole database.
struct Pass<'a> {
    verifier: &'a Verifier,
    mode: Mode,
    snapshot: Snapshot,
    pending: Pending,
    merchant_ids: FxHashMap<MerchantKey, String>,
    report: Report,
}

pub struct Verifier {
    store: Arc<Store>,
    indexer: Arc<Indexer>,
    retention: Retention,
    clock: Clock,
    incident_delay: Millis,
    progress: ProgressReporter,
}

impl Verifier {
    pub(crate) fn new(
        store: Arc<Store>,
        indexer: Arc<Indexer>,
        retention: Retention,
        clock: Clock,
        incident_delay: Millis,
        progress: ProgressReporter,
    ) -> Self {
        Self { store, indexer, retention, clock, incident_delay, progress }
    }

    pub async fn verify(&self) -> Result<Report> {
        let mut pass = Pass::new(self, Mode::Report).await?;
        pass.report_set_aside().await?;
        pass.run().await
    }
}

impl<'a> Pass<'a> {
    async fn new(verifier: &'a Verifier, mode: Mode) -> Result<Self> {
        let mut snapshot = verifier.store.snapshot().await?;
        let pending = Pending::read(&mut snapshot).await?;
        let merchant_ids = snapshot.merchants().await?.into_iter().collect();
        let report = Report { unindexed_events: pending.unindexed_events, ..Report::default() };
        Ok(Self { verifier, mode, snapshot, pending, merchant_ids, report })
    }

    async fn run(mut self) -> Result<Report> {
        let totals = self.check_transactions().await?;
        self.check_totals(totals).await?;
        self.check_that_transactions_have_one_row().await?;
        self.check_that_events_have_transactions().await?;
        let last_successes = self.check_deliveries().await?;
        if self.mode == Mode::Repair {
            self.rebuild_health(last_successes).await?;
        }
        Ok(self.report)
    }

    fn found(&mut self, kind: Kind, merchant: MerchantKey, what: impl Display) {
        let merchant_ids = &self.merchant_ids;
        self.report.add(kind, merchant, || match merchant_ids.get(&merchant) {
            Some(id) => format!("{id}: {what}"),
            None => what.to_string(),
        });
    }

    fn report_progress(&self, step: &'static str, done: u64, total: u64) {
        self.verifier.progress.report(step, done, total);
    }

    /// For repairs that hold whatever an indexer has done since the snapshot, such as adding to a count.
    async fn repair(&self, destination: Destination, writes: Writes) -> Result<()> {
        if self.mode == Mode::Report || writes.is_empty() {
            return Ok(());
        }
        match self.verifier.store.commit(destination, writes).await {
            // The next pass finds what is left.
            Err(Error::Stale) => Ok(()),
            committed => committed,
        }
    }

    /// For repairs that depend on what is stored now. They commit only if no indexer's round has since `plan` began.
    async fn repair_between_rounds(
        &self,
        plan: impl AsyncFn(&mut IndexProgress, &mut Writes) -> Result<()>,
    ) -> Result<()> {
        if self.mode == Mode::Report {
            return Ok(());
        }
        let store = &self.verifier.store;
        for _ in 0..TRIES {
            let mut progress = store.index_progress().await?.for_commit_at(self.verifier.clock.now());
            let mut writes = Writes::of_a_command();
            plan(&mut progress, &mut writes).await?;
            match store.commit_index(writes, progress, &[]).await {
                Err(Error::Stale) => {}
                committed => return committed,
            }
        }
        Ok(())
    }
}
