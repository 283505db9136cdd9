//! Finds transactions by any of their ids.

use std::sync::Arc;

use infi_domain::id::{DeliveryId, EventId};
use infi_domain::text;

use crate::accounts::access::Scope;
use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::base::retention::Retention;
use crate::index::search_range;
use crate::store::Store;
use crate::store::transactions::TransactionRow;

pub fn event_meant_by(text: &str) -> Option<EventId> {
    text.parse().ok().or_else(|| text.parse().ok().map(DeliveryId::event))
}

pub struct TransactionSearch {
    store: Arc<Store>,
    retention: Retention,
}

impl TransactionSearch {
    pub(crate) fn new(store: Arc<Store>, retention: Retention) -> Self {
        Self { store, retention }
    }

    pub(crate) async fn transaction_named(&self, scope: &Scope, id: &str) -> Result<Option<TransactionRow>> {
        self.transaction_of(scope.merchant.key, id).await
    }

    /// The one with exactly this id, else one that differs only in the space around it.
    pub(crate) async fn transaction_of(&self, merchant: MerchantKey, id: &str) -> Result<Option<TransactionRow>> {
        let rows = self.store.search(0, search_range(id, Some(merchant)), i64::MAX, 100).await?;
        let alike = |row: &TransactionRow| {
            row.merchant_id == merchant && text::trimmed(&row.transaction_id) == text::trimmed(id)
        };
        Ok(rows.into_iter().filter(alike).max_by_key(|row| row.transaction_id == id))
    }

    /// The transaction behind an eventId or a deliveryId.
    pub(crate) async fn transaction_of_event(
        &self,
        merchant: Option<MerchantKey>,
        text: &str,
    ) -> Result<Option<TransactionRow>> {
        let Some(event) = event_meant_by(text).filter(|event| self.retention.keeps(*event)) else {
            return Ok(None);
        };
        let event =
            self.store.events(&[event]).await?.pop().filter(|event| merchant.is_none_or(|own| own == event.merchant));
        match event {
            Some(event) => self.transaction_of(event.merchant, &event.transaction_id).await,
            None => Ok(None),
        }
    }

    /// Those with `text` for their transactionId or any event's endToEndId or externalRef: at least the newest `most`.
    /// Twice as many keys are read, as a transaction may have the same text under two of them.
    pub(crate) async fn transactions_matching(
        &self,
        merchant: Option<MerchantKey>,
        text: &str,
        before: i64,
        most: usize,
    ) -> Result<Vec<TransactionRow>> {
        let text = text::storable(text.to_owned());
        let groups = self.store.index_progress().await?.reference_group();
        let mut rows = self.store.search(groups, search_range(&text, merchant), before, 2 * most).await?;
        rows.retain(|row| merchant.is_none_or(|own| own == row.merchant_id));
        let is_in_a_column =
            |row: &TransactionRow| text::trimmed(&row.transaction_id) == text || row.has_reference(&text);
        let unsure: Vec<i64> = rows.iter().filter(|row| !is_in_a_column(row)).map(|row| row.id).collect();
        let holding = self.store.holding_reference(&unsure, &text).await?;
        rows.retain(|row| is_in_a_column(row) || holding.contains(&row.id));
        Ok(rows)
    }
}
