//! Prometheus metrics. None has a label per merchant, so their number never grows.

use std::sync::atomic::AtomicU64;

use infi_domain::Millis;
use infi_domain::delivery::latency;
use infi_domain::delivery::outcome::{Fault, Outcome, Verdict};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

const OUTCOMES: [&str; 6] = ["success", "refused", "server_error", "timeout", "network_error", "interrupted"];

pub fn seconds(span: Millis) -> f64 {
    span as f64 / 1000.0
}

pub struct Metrics {
    pub registry: Registry,
    pub published: Counter,
    attempts: [Counter; OUTCOMES.len()],
    attempt_time: Histogram,
    first_attempt_delay: Histogram,
    rounds: Family<[(&'static str, &'static str); 1], Counter>,
    pub attempts_in_flight: Gauge,
    pub recoveries_running: Gauge,
    pub queue_depth: Gauge,
    pub oldest_overdue: Gauge<f64, AtomicU64>,
    pub changes_set_aside: Gauge,
    pub conflicting_payments: Gauge,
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
            rounds: Family::default(),
            attempts_in_flight: Gauge::default(),
            recoveries_running: Gauge::default(),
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
        registry.register("job_rounds", "Rounds that this node's background jobs completed", metrics.rounds.clone());
        registry.register(
            "attempts_in_flight",
            "Automatic attempts under way on this node",
            metrics.attempts_in_flight.clone(),
        );
        registry.register(
            "recoveries_running",
            "Recoveries that this node is sending",
            metrics.recoveries_running.clone(),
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
    pub fn rounds_of(&self, job: &'static str) -> Counter {
        self.rounds.get_or_create(&[("job", job)]).clone()
    }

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

/// Adds one to a gauge until it is dropped, even in a panic.
pub struct Counted(Gauge);

impl Counted {
    pub fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}
