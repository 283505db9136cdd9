//! Lists and finds transactions, and shows each with its events and deliveries.

use std::sync::Arc;

use infi_domain::HIDDEN;
use infi_domain::access::mask;
use infi_domain::id::{EventId, time_of};
use infi_domain::money::party::Parties;
use infi_domain::problem::Problem;
use infi_domain::view::{self, Page, TransactionFilter};

use super::history::History;
use super::search::TransactionSearch;
use crate::accounts::access::Scope;
use crate::base::error::Result;
use crate::base::ids::GroupId;
use crate::base::paging::{self, given};
use crate::base::retention::Retention;
use crate::index::search_key;
use crate::index::waiter::IndexWaiter;
use crate::store::Store;
use crate::store::listing::KeyRange;
use crate::store::transactions::{TransactionGroup, TransactionRow};

/// The drawer shows this many of a transaction's newest events, and links to the history for the rest.
const EVENTS_SHOWN: usize = 50;

pub fn not_found() -> Problem {
    Problem::not_found("Transação não encontrada.")
}

pub fn criteria(filter: &TransactionFilter) -> Result<impl Fn(&TransactionGroup) -> bool, Problem> {
    let kind = |kind: &str| ["pix_in", "withdrawal"].iter().position(|known| *known == kind).map(|index| index as i64);
    let withdrawal = paging::read("type", &filter.r#type, "pix_in ou withdrawal", kind)?;
    let unnotified = paging::read("unnotified", &filter.unnotified, "true ou false", |flag| flag.parse::<bool>().ok())?;
    let status = given(&filter.status);
    Ok(move |group: &TransactionGroup| {
        withdrawal.is_none_or(|withdrawal| withdrawal == group.withdrawal)
            && unnotified.is_none_or(|unnotified| i64::from(unnotified) == group.unnotified)
            && status.is_none_or(|status| status.eq_ignore_ascii_case(&group.status))
    })
}

pub struct Payments {
    store: Arc<Store>,
    index: Arc<IndexWaiter>,
    search: Arc<TransactionSearch>,
    history: Arc<History>,
    retention: Retention,
}

impl Payments {
    pub(crate) fn new(
        store: Arc<Store>,
        index: Arc<IndexWaiter>,
        search: Arc<TransactionSearch>,
        history: Arc<History>,
        retention: Retention,
    ) -> Self {
        Self { store, index, search, history, retention }
    }

    pub async fn transactions(&self, scope: &Scope, filter: &TransactionFilter) -> Result<Page<view::Transaction>> {
        let (admit, limit) = (criteria(filter)?, paging::limit(&filter.limit)?);
        let (merchant, before) = (scope.merchant.key, paging::cursor(&filter.cursor)?.unwrap_or(i64::MAX));
        self.index.catch_up().await?;
        let groups = self.store.transaction_groups(merchant).await?;
        let groups: Vec<GroupId> = groups.iter().filter(|one| admit(&one.group)).map(|one| one.id).collect();
        let mut rows = match given(&filter.search) {
            Some(text) => {
                let mut rows = self.search.transactions_matching(Some(merchant), text, before, limit + 1).await?;
                rows.extend(
                    self.search.transaction_of_event(Some(merchant), text).await?.filter(|row| row.id < before),
                );
                rows
            }
            None => {
                let range = KeyRange { keys: 0..before, oldest_first: false };
                self.store.transactions(&self.store.transactions_in(&groups, &range, limit + 1).await?).await?
            }
        };
        rows.sort_unstable_by_key(|row| std::cmp::Reverse(row.id));
        rows.dedup_by_key(|row| row.id);
        let mut page = paging::page(rows, limit, |row| row.id.to_string());
        page.items.retain(|row| admit(&row.group()));
        Ok(Page { items: self.transaction_views(scope, page.items).await?, next_cursor: page.next_cursor })
    }

    /// A page that is already on screen, brought up to date and kept in its order.
    pub async fn these_transactions(&self, scope: &Scope, ids: &[String]) -> Result<Vec<view::Transaction>> {
        let hashes: Vec<i64> = ids.iter().take(100).map(|id| search_key(id, scope.merchant.key)).collect();
        let mut rows = self.store.transactions_hashed(&hashes).await?;
        rows.retain(|row| row.merchant_id == scope.merchant.key && ids.contains(&row.transaction_id));
        rows.sort_by_key(|row| ids.iter().position(|id| *id == row.transaction_id));
        self.transaction_views(scope, rows).await
    }

    pub async fn payment(&self, scope: &Scope, transaction_id: &str) -> Result<view::Payment> {
        self.index.catch_up().await?;
        let mut row = self.search.transaction_named(scope, transaction_id).await?;
        if row.is_none() {
            // The drawer goes on polling what it found, but "not found" stays, and so must be true.
            self.index.catch_up_fully().await?;
            row = self.search.transaction_named(scope, transaction_id).await?;
        }
        self.payment_of(scope, row.ok_or_else(not_found)?).await
    }

    pub(crate) async fn payment_of(&self, scope: &Scope, row: TransactionRow) -> Result<view::Payment> {
        let refunds = row.summary()?.refunds.into_iter();
        let refunds =
            refunds.map(|refund| view::Refund { amount_cents: refund.cents, end_to_end_id: refund.end_to_end_id });
        let mut events = self.store.events_of(&[row.id]).await?;
        events.drain(..events.len().saturating_sub(EVENTS_SHOWN));
        events.retain(|event| self.retention.keeps(*event));
        let (events, deliveries, mut views) = tokio::try_join!(
            self.store.events(&events),
            async { self.history.delivery_views(scope, &self.store.deliveries_of(&events).await?).await },
            self.transaction_views(scope, vec![row]),
        )?;
        let events = events.into_iter().rev().filter(|event| !event.name.is_empty()).map(|event| view::PaymentEvent {
            event_id: event.id,
            deliveries: deliveries.iter().filter(|delivery| delivery.event_id == event.id).cloned().collect(),
            event: event.name,
        });
        Ok(view::Payment {
            transaction: views.pop().ok_or_else(not_found)?,
            refunds: refunds.collect(),
            events: events.collect(),
        })
    }

    pub(crate) async fn transaction_views(
        &self,
        scope: &Scope,
        rows: Vec<TransactionRow>,
    ) -> Result<Vec<view::Transaction>> {
        let parties = self.parties_of(&rows).await?;
        let is_masked = scope.masks_personal_data();
        let shown = |party: Option<view::Party>| if is_masked { party.map(mask::party) } else { party };
        let views = rows.into_iter().zip(parties).map(|(row, parties)| view::Transaction {
            transaction_id: row.transaction_id,
            r#type: row.r#type,
            status: row.status,
            amount_cents: row.amount_cents,
            fee_cents: row.fee_cents,
            net_cents: row.net_cents,
            refunded_amount_cents: row.refunded_cents,
            external_ref: row.external_ref,
            paid_at: row.paid_at,
            end_to_end_id: row.end_to_end_id,
            refund_end_to_end_id: row.refund_end_to_end_id,
            conflicting_end_to_end_id: row.conflicting_end_to_end_id,
            // It holds a Pix key and a name.
            pix_payload: row.pix_payload.map(|payload| if is_masked { HIDDEN.to_owned() } else { payload }),
            expires_at: row.expires_at,
            payer: shown(parties.payer),
            beneficiary: shown(parties.beneficiary),
            unnotified: row.unnotified != 0,
            created_at: time_of(row.id),
            updated_at: row.changed_at,
        });
        Ok(views.collect())
    }

    /// One for each row, from the payloads that are still in the history.
    async fn parties_of(&self, rows: &[TransactionRow]) -> Result<Vec<Parties>> {
        let events = rows.iter().map(|row| Ok(row.summary()?.party_events)).collect::<Result<Vec<_>>>()?;
        let kept: Vec<EventId> =
            events.iter().flatten().copied().map(EventId).filter(|event| self.retention.keeps(*event)).collect();
        let payloads = self.store.payloads(&kept).await?;
        let payload = |event: &i64| str::from_utf8(payloads.get(&EventId(*event))?).ok();
        Ok(events.iter().map(|events| Parties::of_payloads(events.iter().filter_map(payload))).collect())
    }
}
