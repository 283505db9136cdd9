//! Staff's search over every merchant.

use std::sync::Arc;

use infi_domain::access::role::Right;
use infi_domain::text;
use infi_domain::view::{self};

use crate::accounts::access::{Caller, Scope};
use crate::accounts::merchants::Merchants;
use crate::base::error::Result;
use crate::base::retention::Retention;
use crate::directory::Directory;
use crate::index::waiter::IndexWaiter;
use crate::queries::payments::Payments;
use crate::queries::search::{TransactionSearch, event_meant_by};
use crate::store::Store;

const MOST_FOUND: usize = 10;

/// A transaction that a search found, masked.
pub struct SearchMatch {
    pub merchant: view::Merchant,
    pub payment: view::Payment,
    /// Whether it had events that have left the history.
    pub has_expired: bool,
}

pub struct SearchResults {
    pub matches: Vec<SearchMatch>,
    pub has_more: bool,
    pub merchants: Vec<view::Merchant>,
    /// The text is an event's or a delivery's id from before the history begins.
    pub is_expired_id: bool,
    /// Some change was set aside, so an event may be stored and not be found.
    pub is_incomplete: bool,
}

pub struct SupportSearch {
    store: Arc<Store>,
    directory: Arc<Directory>,
    index: Arc<IndexWaiter>,
    search: Arc<TransactionSearch>,
    payments: Arc<Payments>,
    merchants: Arc<Merchants>,
    retention: Retention,
}

impl SupportSearch {
    pub(crate) fn new(
        store: Arc<Store>,
        directory: Arc<Directory>,
        index: Arc<IndexWaiter>,
        search: Arc<TransactionSearch>,
        payments: Arc<Payments>,
        merchants: Arc<Merchants>,
        retention: Retention,
    ) -> Self {
        Self { store, directory, index, search, payments, merchants, retention }
    }

    /// One search over every merchant.
    pub async fn investigate(&self, caller: &Caller, search: &str) -> Result<SearchResults> {
        caller.require(Right::Support)?;
        let search = text::trimmed(search);
        self.index.catch_up().await?;
        let mut rows = self.search.transactions_matching(None, search, i64::MAX, MOST_FOUND).await?;
        rows.extend(self.search.transaction_of_event(None, search).await?);
        rows.sort_unstable_by_key(|row| std::cmp::Reverse(row.id));
        rows.dedup_by_key(|row| row.id);
        let (mut matches, has_more) = (Vec::new(), rows.len() > MOST_FOUND);
        for row in rows.into_iter().take(MOST_FOUND) {
            let scope = Scope { caller: caller.clone(), merchant: self.directory.cached(row.merchant_id).await? };
            let has_expired = row.id < self.retention.horizon() && row.summary()?.has_event;
            matches.push(SearchMatch {
                merchant: scope.merchant(),
                payment: self.payments.payment_of(&scope, row).await?,
                has_expired,
            });
        }
        let is_name = text::optional_line("busca", search, 200).is_ok();
        Ok(SearchResults {
            merchants: if is_name { self.merchants.find_merchants(caller, search).await? } else { Vec::new() },
            matches,
            has_more,
            is_expired_id: event_meant_by(search).is_some_and(|event| !self.retention.keeps(event)),
            is_incomplete: self.store.set_aside_count().await? > 0,
        })
    }
}
