//! Visão geral, from rollups and totals alone.

use std::sync::Arc;

use infi_domain::delivery::latency;
use infi_domain::{DAY, HOUR, Millis};

use crate::accounts::access::Scope;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::index::start_of;
use crate::index::waiter::IndexWaiter;
use crate::store::Store;
use crate::store::rollups::Counts;
use crate::webhooks::Webhooks;
use crate::webhooks::health::WebhookHealth;

#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Day,
    Week,
    SixtyDays,
}

/// The deliveries created in a stretch of time, and how long answers took then.
pub struct Bar {
    pub start: Millis,
    pub end: Millis,
    pub pending: i64,
    pub success: i64,
    pub failed: i64,
    pub p50: Option<Millis>,
    pub p95: Option<Millis>,
}

impl Bar {
    fn of(start: Millis, end: Millis, rollups: &[(Millis, Counts)]) -> Self {
        let mut sum = Counts::default();
        for (_, counts) in rollups.iter().filter(|(at, _)| (start..end).contains(at)) {
            sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        let [pending, success, failed, ref times @ ..] = sum;
        Self {
            start,
            end,
            pending,
            success,
            failed,
            p50: latency::percentile(times, 50),
            p95: latency::percentile(times, 95),
        }
    }

    pub fn total(&self) -> i64 {
        self.pending + self.success + self.failed
    }
}

pub struct Overview {
    pub unnotified: i64,
    pub unnotified_cents: i64,
    /// A change was set aside, so these figures may be short.
    pub is_incomplete: bool,
    pub bars: Vec<Bar>,
    pub whole: Bar,
    pub webhooks: Vec<WebhookHealth>,
    pub has_deliveries: bool,
}

pub struct Statistics {
    store: Arc<Store>,
    index: Arc<IndexWaiter>,
    webhooks: Arc<Webhooks>,
    clock: Clock,
}

impl Statistics {
    pub(crate) fn new(store: Arc<Store>, index: Arc<IndexWaiter>, webhooks: Arc<Webhooks>, clock: Clock) -> Self {
        Self { store, index, webhooks, clock }
    }

    pub async fn overview(&self, scope: &Scope, period: Period) -> Result<Overview> {
        let (span, count) = match period {
            Period::Day => (HOUR, 24),
            Period::Week => (DAY, 7),
            Period::SixtyDays => (DAY, 60),
        };
        let (merchant, end) = (scope.merchant.key, start_of(span, self.clock.now()) + span);
        let starts: Vec<Millis> = (1..=count).rev().map(|back| end - back * span).collect();
        self.index.catch_up().await?;
        let (rollups, transactions, deliveries, webhooks, is_incomplete) = tokio::try_join!(
            self.store.rollups(merchant, span, &starts),
            self.store.transaction_groups(merchant),
            self.store.delivery_groups(merchant),
            self.webhooks.webhook_health(scope),
            self.store.lacks_anything(merchant),
        )?;
        let unnotified = || transactions.iter().filter(|one| one.group.unnotified == 1).map(|one| one.totals);
        Ok(Overview {
            unnotified: unnotified().map(|totals| totals.total).sum(),
            unnotified_cents: unnotified().map(|totals| totals.amount_cents).fold(0, i64::saturating_add),
            is_incomplete,
            bars: starts.iter().map(|start| Bar::of(*start, start + span, &rollups)).collect(),
            whole: Bar::of(starts[0], end, &rollups),
            webhooks,
            has_deliveries: deliveries.iter().any(|one| one.group.webhook_id != 0 && one.total > 0),
        })
    }
}
