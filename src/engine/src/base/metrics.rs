//! Prometheus metrics. None has a label per merchant, so their number never grows.

use std::sync::atomic::AtomicU64;

use infi_domain::Millis;
use infi_domain::delivery::latency;
use infi_domain::delivery::outcome::{Fault, Outcome, Verdict};
use infi_domain::problem::Problem;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use subtle::ConstantTimeEq;

use super::error::{Error, Result};
use crate::Engine;

const OUTCOMES: [&str; 6] = ["success", "refused", "server_error", "timeout", "network_error", "interrupted"];

fn seconds(span: Millis) -> f64 {
    span as f64 / 1000.0
}

pub struct Metrics {
    registry: Registry,
    pub published: Counter,
    attempts: [Counter; OUTCOMES.len()],
    attempt_time: Histogram,
    first_attempt_delay: Histogram,
    queue_depth: Gauge,
    oldest_overdue: Gauge<f64, AtomicU64>,
    changes_set_aside: Gauge,
    conflicting_payments: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let by_outcome = Family::<[(&str, &str); 1], Counter>::default();
        let mut metrics = Self {
            registry: Registry::with_prefix("infi"),
            published: Counter::default(),
            attempts: OUTCOMES.map(|outcome| by_outcome.get_or_create(&[("outcome", outcome)]).clone()),
            attempt_time: Histogram::new(latency::EDGES.map(seconds)),
            first_attempt_delay: Histogram::new([1, 5, 25, 100, 1000, 10_000, 60_000].map(seconds)),
            queue_depth: Gauge::default(),
            oldest_overdue: Gauge::default(),
            changes_set_aside: Gauge::default(),
            conflicting_payments: Gauge::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("events_published", "Events that this node stored", metrics.published.clone());
        registry.register("attempts", "Attempts that this node made", by_outcome);
        registry.register("attempt_duration_seconds", "Time to a status or a failure", metrics.attempt_time.clone());
        registry.register(
            "first_attempt_delay_seconds",
            "Time from publish to first attempt",
            metrics.first_attempt_delay.clone(),
        );
        registry.register("queue_depth", "Pending deliveries, over all nodes", metrics.queue_depth.clone());
        registry.register(
            "oldest_overdue_seconds",
            "How late the latest unpaused delivery is",
            metrics.oldest_overdue.clone(),
        );
        registry.register(
            "changes_set_aside",
            "Changes that could not be indexed, and wait for reindex",
            metrics.changes_set_aside.clone(),
        );
        registry.register(
            "conflicting_payments",
            "Transactions that were paid under two endToEndIds",
            metrics.conflicting_payments.clone(),
        );
        metrics
    }
}

impl Metrics {
    /// `delay` is given for a delivery's first attempt.
    pub fn attempted(&self, outcome: Outcome, duration: Millis, delay: Option<Millis>) {
        let index = match (outcome.verdict(), outcome.fault()) {
            (Verdict::Accepted, _) => 0,
            (Verdict::Refused, _) => 1,
            (_, None) => 2,
            (_, Some(Fault::Timeout)) => 3,
            (_, Some(Fault::Interrupted)) => 5,
            _ => 4,
        };
        self.attempts[index].inc();
        self.attempt_time.observe(seconds(duration));
        delay.into_iter().for_each(|delay| self.first_attempt_delay.observe(seconds(delay)));
    }
}

impl Engine {
    /// How many deliveries are pending, and how long the most overdue has waited.
    pub(crate) async fn queue_state(&self) -> Result<(i64, Millis)> {
        let (depth, backlogs) = tokio::try_join!(self.store.queue_depth(), self.store.backlogs())?;
        let oldest = backlogs.iter().filter(|backlog| backlog.paused == Some(0)).map(|backlog| backlog.due_at).min();
        Ok((depth, oldest.map_or(0, |due_at| (self.now() - due_at).max(0))))
    }

    async fn refresh_gauges(&self) -> Result<()> {
        self.catch_up().await?;
        let ((depth, overdue), set_aside, conflicting) =
            tokio::try_join!(self.queue_state(), self.store.set_aside_count(), self.store.conflicting_payments())?;
        self.metrics.queue_depth.set(depth);
        self.metrics.oldest_overdue.set(seconds(overdue));
        self.metrics.changes_set_aside.set(set_aside);
        self.metrics.conflicting_payments.set(conflicting);
        Ok(())
    }

    /// In OpenMetrics text, for the platform's key or the metrics token.
    pub async fn metrics(&self, key: &str) -> Result<String> {
        let mut accepted = self.settings.metrics_token.iter().chain([&self.settings.platform_key]);
        if !accepted.any(|token| token.as_bytes().ct_eq(key.as_bytes()).into()) {
            return Err(Problem::unauthorized("Use a chave da plataforma ou INFI_METRICS_TOKEN.").into());
        }
        // The counters matter most when the database is down, so the gauges then keep their last values.
        self.refresh_gauges().await.ok();
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.metrics.registry)
            .map_err(|_| Error::Corrupt("a metric"))?;
        Ok(text)
    }
}
