//! Lists deliveries.

use std::sync::Arc;

use infi_domain::delivery::outcome::Outcome;
use infi_domain::delivery::{FailureReason, State, Status};
use infi_domain::id::{DeliveryId, EventId, WebhookId, first_key_at};
use infi_domain::problem::Problem;
use infi_domain::view::{self, DeliveryFilter, Page};

use super::amounts::signed_amounts;
use super::search::{TransactionSearch, event_meant_by};
use crate::accounts::access::Scope;
use crate::accounts::audit::{Action, AuditLog};
use crate::base::clock::Clock;
use crate::base::error::{Error, Result};
use crate::base::ids::{MerchantKey, TargetId};
use crate::base::model::Delivery;
use crate::base::paging::{self, given};
use crate::base::retention::Retention;
use crate::index::group_of;
use crate::index::waiter::IndexWaiter;
use crate::store::Store;
use crate::store::deliveries::TargetState;
use crate::store::index::DeliveryGroup;
use crate::store::listing::KeyRange;

/// The part of a filter that picks groups.
pub struct Criteria<'a> {
    merchant: MerchantKey,
    status: Option<Status>,
    reason: Option<FailureReason>,
    event: Option<&'a str>,
    webhook: Option<WebhookId>,
    /// Codes of the last outcome.
    outcomes: Option<std::ops::RangeInclusive<i64>>,
}

impl<'a> Criteria<'a> {
    pub fn parse(scope: &Scope, filter: &'a DeliveryFilter) -> Result<Self, Problem> {
        let http = |text: &str| match text.to_ascii_lowercase().as_bytes() {
            b"none" => Some(0..=99),
            [class @ b'1'..=b'5', b'x', b'x'] => Some(i64::from(class - b'0') * 100).map(|first| first..=first + 99),
            _ => text.parse().ok().filter(|code| (100..1000).contains(code)).map(|code| code..=code),
        };
        Ok(Self {
            merchant: scope.merchant.key,
            status: given(&filter.status).map(str::parse).transpose()?,
            reason: given(&filter.failure_reason).map(str::parse).transpose()?,
            event: given(&filter.event),
            webhook: paging::read("webhookId", &filter.webhook_id, "o id de um webhook", |id| id.parse().ok())?,
            outcomes: paging::read(
                "httpStatus",
                &filter.http_status,
                "um código (404), uma classe (5xx) ou none",
                http,
            )?,
        })
    }

    pub fn admit(&self, group: &DeliveryGroup) -> bool {
        let state = State::from_code(group.state);
        group.merchant_id == self.merchant
            && state.is_some()
            && self.status.is_none_or(|status| state.map(State::status) == Some(status))
            && self.reason.is_none_or(|reason| state.and_then(State::failure_reason) == Some(reason))
            && self.event.is_none_or(|event| event == group.event)
            && self.webhook.is_none_or(|webhook| webhook.0 == group.webhook_id)
            && self.outcomes.as_ref().is_none_or(|codes| group.last_outcome.is_some_and(|code| codes.contains(&code)))
    }
}

pub struct History {
    store: Arc<Store>,
    index: Arc<IndexWaiter>,
    search: Arc<TransactionSearch>,
    audit: Arc<AuditLog>,
    retention: Retention,
    clock: Clock,
}

impl History {
    pub(crate) fn new(
        store: Arc<Store>,
        index: Arc<IndexWaiter>,
        search: Arc<TransactionSearch>,
        audit: Arc<AuditLog>,
        retention: Retention,
        clock: Clock,
    ) -> Self {
        Self { store, index, search, audit, retention, clock }
    }

    pub async fn deliveries(&self, scope: &Scope, filter: &DeliveryFilter) -> Result<Page<view::Delivery>> {
        let limit = paging::limit(&filter.limit)?;
        self.index.catch_up().await?;
        self.deliveries_page(scope, filter, limit).await
    }

    /// A large page. The first of an export goes into the audit log.
    pub async fn export_page(&self, scope: &Scope, filter: &DeliveryFilter) -> Result<Page<view::Delivery>> {
        let is_first = filter.cursor.is_empty();
        if is_first {
            self.index.catch_up_fully().await?;
        }
        let page = self.deliveries_page(scope, filter, EXPORT_PAGE).await?;
        if is_first {
            self.audit.record(scope, Action::Exported, "Histórico de entregas").await?;
        }
        Ok(page)
    }

    async fn deliveries_page(
        &self,
        scope: &Scope,
        filter: &DeliveryFilter,
        limit: usize,
    ) -> Result<Page<view::Delivery>> {
        let page =
            paging::page(self.filtered(scope, filter, limit + 1).await?, limit, |delivery| delivery.id.0.to_string());
        Ok(Page { items: self.delivery_views(scope, &page.items).await?, next_cursor: page.next_cursor })
    }

    /// At least the first `most` that the filter admits, if there are that many.
    pub(crate) async fn filtered(&self, scope: &Scope, filter: &DeliveryFilter, most: usize) -> Result<Vec<Delivery>> {
        let (criteria, range) = (Criteria::parse(scope, filter)?, self.range(filter)?);
        match self.events_searched(scope, filter).await? {
            Some(events) => self.deliveries_among(events, &criteria, &range, most).await,
            None => self.deliveries_listed(&criteria, range, most).await,
        }
    }

    /// A page that is already on screen, brought up to date and kept in its order.
    pub async fn these_deliveries(&self, scope: &Scope, ids: &[DeliveryId]) -> Result<Vec<view::Delivery>> {
        self.delivery_views(scope, &self.own_deliveries(scope, ids).await?).await
    }

    /// Those of the first hundred `ids` that are in this merchant's history, in the order given.
    pub(crate) async fn own_deliveries(&self, scope: &Scope, ids: &[DeliveryId]) -> Result<Vec<Delivery>> {
        let keys: Vec<DeliveryId> = ids.iter().take(100).copied().filter(|id| self.retention.keeps(*id)).collect();
        let mut deliveries = self.store.deliveries(&keys).await?;
        deliveries.retain(|delivery| delivery.event.merchant == scope.merchant.key);
        deliveries.sort_by_key(|delivery| ids.iter().position(|id| *id == delivery.id));
        Ok(deliveries)
    }

    pub(crate) async fn delivery(&self, scope: &Scope, id: &str) -> Result<Delivery> {
        let id: DeliveryId = id.parse().map_err(|_| delivery_not_found())?;
        Ok(self.own_deliveries(scope, &[id]).await?.pop().ok_or_else(delivery_not_found)?)
    }

    pub(crate) async fn payload(&self, delivery: &Delivery) -> Result<String> {
        let payload = self.store.payload(delivery.event.id).await?.ok_or_else(delivery_not_found)?;
        String::from_utf8(payload.into()).map_err(|_| Error::Corrupt("a payload"))
    }

    /// How many deliveries are waiting for an attempt.
    pub async fn pending_count(&self, scope: &Scope) -> Result<i64> {
        let groups = self.store.delivery_groups(scope.merchant.key).await?;
        Ok(groups.iter().filter(|one| one.group.state == State::Pending as i64).map(|one| one.total).sum())
    }

    fn range(&self, filter: &DeliveryFilter) -> Result<KeyRange, Problem> {
        let since = paging::instant("since", &filter.since, false)?.map_or(0, first_key_at);
        let until = paging::instant("until", &filter.until, true)?.map_or(i64::MAX, first_key_at);
        let order = |order: &str| ["newest", "oldest"].iter().position(|known| *known == order);
        let oldest_first = paging::read("order", &filter.order, "newest ou oldest", order)? == Some(1);
        let mut range = KeyRange { keys: since.max(self.retention.horizon())..until, oldest_first };
        if let Some(cursor) = paging::cursor(&filter.cursor)? {
            range.pass(cursor);
        }
        Ok(range)
    }

    /// The events that all of the filter's ids point to, oldest first. `None` when it has no id.
    async fn events_searched(&self, scope: &Scope, filter: &DeliveryFilter) -> Result<Option<Vec<EventId>>> {
        let mut matches = Vec::new();
        if let Some(id) = given(&filter.event_id) {
            matches.push(id.parse().into_iter().collect());
        }
        if given(&filter.transaction_id).is_some() {
            let found = self.search.transaction_named(scope, &filter.transaction_id).await?;
            matches.push(self.store.events_of(found.map(|row| row.id).as_slice()).await?);
        }
        if let Some(text) = given(&filter.search) {
            let found =
                self.search.transactions_matching(Some(scope.merchant.key), text, i64::MAX, MOST_MATCHES).await?;
            let mut events = self.store.events_of(&found.iter().map(|row| row.id).collect::<Vec<_>>()).await?;
            events.extend(event_meant_by(text));
            events.sort_unstable();
            events.dedup();
            matches.push(events);
        }
        Ok(matches.into_iter().reduce(|a, b| a.into_iter().filter(|id| b.binary_search(id).is_ok()).collect()))
    }

    async fn deliveries_among(
        &self,
        mut events: Vec<EventId>,
        criteria: &Criteria<'_>,
        range: &KeyRange,
        most: usize,
    ) -> Result<Vec<Delivery>> {
        events.retain(|event| (DeliveryId(range.keys.start).event().0..range.keys.end).contains(&event.0));
        if !range.oldest_first {
            events.reverse();
        }
        let mut found = Vec::new();
        for events in events.chunks(most) {
            let deliveries = self.store.deliveries_of(events).await?;
            found.extend(fitting(deliveries, criteria, range));
            if found.len() >= most {
                break;
            }
        }
        Ok(found)
    }

    pub(crate) async fn deliveries_listed(
        &self,
        criteria: &Criteria<'_>,
        mut range: KeyRange,
        most: usize,
    ) -> Result<Vec<Delivery>> {
        let mut found = Vec::new();
        // The ledger has the last word, so a delivery that has just left the filter is dropped and replaced.
        while found.len() < most {
            let ids = self.store.deliveries_in(criteria.merchant, |group| criteria.admit(group), &range, most).await?;
            found.extend(fitting(self.store.deliveries(&ids).await?, criteria, &range));
            match ids.last() {
                Some(last) if ids.len() == most => range.pass(last.0),
                _ => break,
            }
        }
        Ok(found)
    }

    pub(crate) async fn delivery_views(&self, scope: &Scope, deliveries: &[Delivery]) -> Result<Vec<view::Delivery>> {
        let mut targets: Vec<TargetId> = deliveries.iter().map(|delivery| delivery.target).collect();
        targets.sort_unstable();
        targets.dedup();
        let events = deliveries.iter().map(|delivery| &*delivery.event).collect();
        let (targets, signed_amounts) =
            tokio::try_join!(self.store.targets(&targets), signed_amounts(&self.store, events))?;
        let now = self.clock.now();
        let view = |Delivery { id, event, webhook, target, progress, .. }: &Delivery| {
            let target = targets.iter().find(|row| row.id == *target).ok_or(Error::Corrupt("a target"))?;
            let paused = target.state == TargetState::Paused && progress.state == State::Pending;
            Ok(view::Delivery {
                delivery_id: *id,
                event_id: event.id,
                event: event.name.clone(),
                transaction_id: event.transaction_id.clone(),
                amount_cents: event.amount,
                signed_amount_cents: signed_amounts.get(&event.id).copied(),
                webhook_id: *webhook,
                url: scope.shown_url(&target.url),
                status: progress.state.status(),
                failure_reason: progress.state.failure_reason(),
                attempt_count: progress.attempts,
                last_http_status: progress.last_outcome.and_then(Outcome::http_status),
                last_error_code: progress.last_outcome.and_then(Outcome::fault),
                last_attempt_at: progress.last_attempt_at,
                next_attempt_at: progress.due_at.filter(|due_at| !paused && (progress.lease == 0 || *due_at <= now)),
                paused,
                created_at: id.created_at(),
            })
        };
        deliveries.iter().map(view).collect()
    }
}

const EXPORT_PAGE: usize = 1000;
/// How many transactions one search of the history follows, newest first.
const MOST_MATCHES: usize = 1000;

/// `deliveries` comes oldest first, and leaves in the range's order.
fn fitting(mut deliveries: Vec<Delivery>, criteria: &Criteria<'_>, range: &KeyRange) -> Vec<Delivery> {
    deliveries.retain(|delivery| range.keys.contains(&delivery.id.0) && criteria.admit(&group_of(delivery)));
    if !range.oldest_first {
        deliveries.reverse();
    }
    deliveries
}

pub fn delivery_not_found() -> Problem {
    Problem::not_found("Entrega não encontrada. Ela pode ter saído do histórico.")
}
