//! The amount that the history shows beside each event, signed as it is for the balance.

use std::collections::BTreeMap;

use infi_domain::event::stored_statement;
use infi_domain::id::EventId;
use infi_domain::transaction::{Family, Source, Stage, Statement, Transaction};
use rustc_hash::FxHashMap;

use crate::Engine;
use crate::error::{Error, Result};
use crate::index::search_key;
use crate::model::EventHead;
use crate::packed;
use crate::rebuild::EVENTS_PER_READ;

fn signed(event: &EventHead, cents: Option<i64>) -> Option<i64> {
    cents.map(|cents| if Family::split(&event.name).0 == Family::Withdrawal { -cents } else { cents })
}

/// By its name, or because its name is new to us and only its status can tell.
fn may_be_a_refund(event: &EventHead) -> bool {
    let (family, action) = Family::split(&event.name);
    let stage = Stage::named(action);
    family != Family::Other && (stage.is_refund() || stage == Stage::Unknown)
}

impl Engine {
    /// A refund's is what it returned, and any other event's is its `amountCents`.
    pub(crate) async fn signed_amounts(&self, events: Vec<&EventHead>) -> Result<FxHashMap<EventId, Option<i64>>> {
        let mut amounts: FxHashMap<_, _> = events.iter().map(|event| (event.id, signed(event, event.amount))).collect();
        let suspects: BTreeMap<i64, &EventHead> =
            events.into_iter().filter(|event| may_be_a_refund(event)).map(|event| (event.id.0, event)).collect();

        let mut refunds = BTreeMap::<(i64, &str), Vec<Statement>>::new();
        for ids in Vec::from_iter(suspects.keys().copied()).chunks(EVENTS_PER_READ) {
            for (id, payload) in self.store.payloads(ids).await? {
                let event = suspects[&id];
                let statement = stored_statement(id, &event.name, &payload).map_err(|_| Error::Corrupt("a payload"))?;
                if statement.source == Source::Refund {
                    refunds.entry((event.merchant, &event.transaction_id)).or_default().push(statement);
                }
            }
        }

        // An event states the total so far. Its transaction knows the totals before it, which may have expired.
        let hashes: Vec<i64> = refunds.keys().map(|(merchant, id)| search_key(id, *merchant)).collect();
        let rows = self.store.transactions_hashed(&hashes).await?;
        let rows: BTreeMap<_, _> = rows.iter().map(|row| ((row.merchant_id, &*row.transaction_id), row)).collect();
        for (transaction, statements) in refunds {
            let known = rows.get(&transaction).copied().map(packed::unpack).transpose()?.unwrap_or_default();
            // The index may not have these yet.
            let Some(transaction) = Transaction::new([known, statements.clone()].concat()) else { continue };
            for statement in &statements {
                let (event, returned) = (suspects[&statement.event], transaction.summary().returned_by(statement));
                amounts.insert(event.id, signed(event, returned.map(|cents| -cents)));
            }
        }
        Ok(amounts)
    }
}
