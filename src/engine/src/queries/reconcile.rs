//! What a merchant's reconciler reads: changed transactions and the balance.

use std::sync::Arc;

use infi_domain::id::time_of;
use infi_domain::money::Statement;
use infi_domain::problem::Problem;
use infi_domain::view::{Balance, Page, Transaction, TransactionFilter};
use infi_domain::wire::event::Event;
use infi_domain::{Millis, text};

use super::payments::{Payments, criteria, not_found};
use super::search::TransactionSearch;
use crate::accounts::access::Scope;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::ids::GroupId;
use crate::base::paging;
use crate::formats::packed;
use crate::index::waiter::IndexWaiter;
use crate::ingest::publisher::Publisher;
use crate::ingest::submission::Submission;
use crate::store::Store;

/// Some change was set aside, so the answer might be wrong.
fn withheld(what: &str) -> Problem {
    let message =
        format!("{what} está indisponível: um evento desta conta ainda não foi contabilizado. Contate o suporte.");
    Problem { retry_after_seconds: Some(60), ..Problem::new(503, "not_accounted", message) }
}

pub struct Reconciliation {
    store: Arc<Store>,
    index: Arc<IndexWaiter>,
    search: Arc<TransactionSearch>,
    payments: Arc<Payments>,
    publisher: Arc<Publisher>,
    clock: Clock,
}

impl Reconciliation {
    pub(crate) fn new(
        store: Arc<Store>,
        index: Arc<IndexWaiter>,
        search: Arc<TransactionSearch>,
        payments: Arc<Payments>,
        publisher: Arc<Publisher>,
        clock: Clock,
    ) -> Self {
        Self { store, index, search, payments, publisher, clock }
    }

    /// Oldest change first, with the `updatedSince` to use next.
    ///
    /// One indexer round commits at a time, each under a later stamp, so whatever is still uncommitted will
    /// get a stamp above the one read here.
    pub async fn changed_transactions(
        &self,
        scope: &Scope,
        filter: &TransactionFilter,
    ) -> Result<(Page<Transaction>, Millis)> {
        let (admit, limit) = (criteria(filter)?, paging::limit(&filter.limit)?);
        if paging::given(&filter.search).is_some() {
            return Err(
                Problem::invalid("invalid_parameter", "O parâmetro search não combina com updatedSince.").into()
            );
        }
        let since = paging::instant("updatedSince", &filter.updated_since, false)?.unwrap_or(0);
        let cursor = paging::read("cursor", &filter.cursor, "o nextCursor de uma página anterior", |cursor| {
            cursor.split_once('-').and_then(|(at, key)| Some((at.parse().ok()?, key.parse().ok()?)))
        })?;
        self.index.catch_up().await?;
        let stamp = self.store.index_progress().await?.stamp;
        let groups = self.store.transaction_groups(scope.merchant.key).await?;
        let groups: Vec<GroupId> = groups.iter().filter(|one| admit(&one.group)).map(|one| one.id).collect();
        let changes =
            self.store.changes_in(&groups, cursor.unwrap_or_default().max((since, 0)), stamp, limit + 1).await?;

        let next_since = changes.get(limit).map_or(stamp + 1, |(at, _)| *at);
        let page = paging::page(changes, limit, |(at, key)| format!("{at}-{key}"));
        let mut rows = self.store.transactions(&page.items.iter().map(|(_, key)| *key).collect::<Vec<_>>()).await?;
        // One that has changed again since will come in its new place.
        rows.retain(|row| row.changed_at <= stamp);
        rows.sort_unstable_by_key(|row| (row.changed_at, row.id));
        Ok((
            Page { items: self.payments.transaction_views(scope, rows).await?, next_cursor: page.next_cursor },
            next_since,
        ))
    }

    /// Merchants check a webhook against this, so it is never older than an event that they have heard.
    pub async fn transaction(&self, scope: &Scope, id: &str) -> Result<Transaction> {
        self.index.catch_up_fully().await?;
        let row = self.search.transaction_named(scope, id).await?;
        let exact_id = row.as_ref().map_or(id, |row| &row.transaction_id);
        if self.store.lacks_money(scope.merchant.key, Some(&text::storable(exact_id.to_owned()))).await? {
            return Err(withheld("O estado desta transação").into());
        }
        Ok(self.payments.transaction_views(scope, row.into_iter().collect()).await?.pop().ok_or_else(not_found)?)
    }

    pub async fn record_transaction(&self, scope: &Scope, id: &str, body: &[u8]) -> Result<Transaction> {
        scope.caller.platform()?;
        let record = Event::record(id, body)?;
        self.index.catch_up_fully().await?;
        let row = self.search.transaction_named(scope, id).await?.filter(|row| row.transaction_id == id);
        let statements = row.as_ref().map(packed::unpack).transpose()?.unwrap_or_default();
        // An event that slips in after this check still outranks the record.
        if statements.iter().any(Statement::is_event) {
            return Err(Problem::conflict(
                "transaction_has_events",
                "Esta transação já tem eventos. Publique um evento para mudá-la.",
            )
            .into());
        }
        // The record with the greatest id stands, and this node's clock may be behind the last one's.
        let stored_as_of = statements.first().map(|earlier| self.clock.now().max(time_of(earlier.event) + 1));
        self.publisher.publish(vec![Submission { stored_as_of, ..Submission::of(scope.merchant.key, record) }]).await?;
        self.transaction(scope, id).await
    }

    pub async fn balance(&self, scope: &Scope) -> Result<Balance> {
        self.index.catch_up_fully().await?;
        // In this order, as `reindex` clears what was set aside only after it has put the totals right.
        let is_incomplete = self.store.lacks_money(scope.merchant.key, None).await?;
        let groups = self.store.transaction_groups(scope.merchant.key).await?;
        let moved: i128 = groups.iter().map(|one| i128::from(one.totals.balance_cents)).sum();
        match i64::try_from(i128::from(scope.merchant.opening_balance) + moved) {
            Ok(available) if !is_incomplete => {
                Ok(Balance { available, pending: 0, currency: "BRL".to_owned(), updated_at: self.clock.now() })
            }
            _ => Err(withheld("O saldo").into()),
        }
    }
}
