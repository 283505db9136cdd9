//! The money that each event in the history tells of, signed as it is for the balance.

use std::collections::BTreeMap;

use infi_domain::id::EventId;
use infi_domain::money::{Source, Statement, Transaction};
use infi_domain::webhook::category::PAID;
use infi_domain::wire::event::stored_statement;
use rustc_hash::FxHashMap;

use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::base::model::EventHead;
use crate::formats::packed;
use crate::index::search_key;
use crate::store::{EVENTS_PER_READ, Store};

/// An event that tells of no money is left out.
pub async fn signed_amounts(store: &Store, events: Vec<&EventHead>) -> Result<FxHashMap<EventId, i64>> {
    // Most are payments, whose payloads need not be read.
    let (payments, others): (Vec<_>, Vec<_>) = events.into_iter().partition(|event| event.name == PAID);
    let mut amounts: FxHashMap<_, _> = payments.iter().filter_map(|event| Some((event.id, event.amount?))).collect();
    let others: BTreeMap<EventId, &EventHead> = others.into_iter().map(|event| (event.id, event)).collect();

    let mut refunds = BTreeMap::<(MerchantKey, &str), Vec<Statement>>::new();
    for ids in Vec::from_iter(others.keys().copied()).chunks(EVENTS_PER_READ) {
        for (id, payload) in store.payloads(ids).await? {
            let event = others[&id];
            let Ok(statement) = stored_statement(id.0, &event.name, &payload) else { continue };
            if statement.source == Source::Refund {
                refunds.entry((event.merchant, &event.transaction_id)).or_default().push(statement);
            } else {
                amounts.extend(statement.amount_in_or_out().map(|cents| (id, cents)));
            }
        }
    }

    // An event states the total so far. Its transaction knows the totals before it, which may have expired.
    let hashes: Vec<i64> = refunds.keys().map(|(merchant, id)| search_key(id, *merchant)).collect();
    let rows = store.transactions_hashed(&hashes).await?;
    let rows: BTreeMap<_, _> = rows.iter().map(|row| ((row.merchant_id, &*row.transaction_id), row)).collect();
    for (transaction, statements) in refunds {
        let known = rows.get(&transaction).copied().map(packed::unpack).transpose()?.unwrap_or_default();
        // The index may not have these yet.
        let Some(transaction) = Transaction::new([known, statements.clone()].concat()) else { continue };
        for statement in &statements {
            amounts.extend(transaction.summary().returned_by(statement).map(|cents| (EventId(statement.event), cents)));
        }
    }
    Ok(amounts)
}
