//! Answers `/metrics`.

use std::sync::Arc;

use infi_domain::problem::Problem;
use subtle::ConstantTimeEq;

use crate::base::clock::Clock;
use crate::base::error::{Error, Result};
use crate::base::metrics::{Metrics, seconds};
use crate::delivery::lanes::Lanes;
use crate::index::waiter::IndexWaiter;
use crate::store::Store;

pub struct MetricsPage {
    store: Arc<Store>,
    index: Arc<IndexWaiter>,
    lanes: Arc<Lanes>,
    metrics: Arc<Metrics>,
    clock: Clock,
    accepted_keys: Vec<String>,
}

impl MetricsPage {
    pub(crate) fn new(
        store: Arc<Store>,
        index: Arc<IndexWaiter>,
        lanes: Arc<Lanes>,
        metrics: Arc<Metrics>,
        clock: Clock,
        accepted_keys: Vec<String>,
    ) -> Self {
        Self { store, index, lanes, metrics, clock, accepted_keys }
    }

    async fn refresh_gauges(&self) -> Result<()> {
        self.index.catch_up().await?;
        let ((depth, overdue), set_aside, conflicting) = tokio::try_join!(
            self.store.queue_state(self.clock.now()),
            self.store.set_aside_count(),
            self.store.conflicting_payments()
        )?;
        self.metrics.queue_depth.set(depth);
        self.metrics.oldest_overdue.set(seconds(overdue));
        self.metrics.changes_set_aside.set(set_aside);
        self.metrics.conflicting_payments.set(conflicting);
        Ok(())
    }

    /// In OpenMetrics text, for the platform's key or the metrics token.
    pub async fn render(&self, key: &str) -> Result<String> {
        if !self.accepted_keys.iter().any(|token| token.as_bytes().ct_eq(key.as_bytes()).into()) {
            return Err(Problem::unauthorized("Use a chave da plataforma ou INFI_METRICS_TOKEN.").into());
        }
        // The counters matter most when the database is down, so the gauges then keep their last values.
        self.refresh_gauges().await.ok();
        self.metrics.attempts_in_flight.set(self.lanes.in_flight() as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.metrics.registry)
            .map_err(|_| Error::Corrupt("a metric"))?;
        Ok(text)
    }
}
