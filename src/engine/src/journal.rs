//! What a commit tells the indexer. It is stored with postcard, which goes by position: add variants at
//! the end, and never reorder or change them.

use std::borrow::Cow;

use infi_domain::Millis;
use infi_domain::delivery::Progress;
use infi_domain::outcome::Outcome;
use infi_domain::transaction::Statement;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::Delivery;
use crate::store::Writes;

/// A delivery's state and last outcome, as stored.
pub type Standing = (i64, Option<i64>);

/// No delivery has this state.
const UNMATCHED: Standing = (-1, None);

#[derive(Serialize, Deserialize)]
pub enum Change<'a> {
    Published {
        merchant: i64,
        transaction_id: &'a str,
        is_paid_notice: bool,
        statement: Cow<'a, Statement>,
    },
    /// `None` is before its creation, or after its purge.
    Moved {
        delivery: i64,
        merchant: i64,
        webhook: i64,
        event: &'a str,
        from: Option<Standing>,
        to: Option<Standing>,
    },
    /// A webhook accepted the transaction's `transaction.paid`, or the notice has left the history.
    Notified {
        merchant: i64,
        transaction_id: &'a str,
    },
    Attempted {
        merchant: i64,
        target: i64,
        delivery: i64,
        at: Millis,
        duration: Millis,
        outcome: i64,
    },
}

pub fn standing(progress: Progress) -> Standing {
    (progress.state as i64, progress.last_outcome.map(Outcome::code))
}

#[derive(Default)]
pub struct Journal(Vec<u8>);

impl Journal {
    pub fn note(&mut self, change: &Change<'_>) -> Result<()> {
        Ok(postcard::to_io(change, &mut self.0).map(drop)?)
    }

    pub fn moved(&mut self, delivery: &Delivery, from: Option<Progress>, to: Option<Progress>) -> Result<()> {
        let (from, to, event) = (from.map(standing), to.map(standing), &*delivery.event);
        if from == to {
            return Ok(());
        }
        let (merchant, webhook) = (event.merchant, delivery.webhook.0);
        self.note(&Change::Moved { delivery: delivery.id.0, merchant, webhook, event: &event.name, from, to })
    }

    /// Lists an event that matched no webhook, for a recovery to find, or with `exists` false takes it out.
    pub fn unmatched(&mut self, merchant: i64, id: i64, event: &str, exists: bool) -> Result<()> {
        let (from, to) = ((!exists).then_some(UNMATCHED), exists.then_some(UNMATCHED));
        if event.is_empty() {
            Ok(())
        } else {
            self.note(&Change::Moved { delivery: id, merchant, webhook: 0, event, from, to })
        }
    }

    /// Tells how many bytes it adds.
    pub fn add_to(self, writes: &mut Writes) -> usize {
        let bytes = self.0.len();
        if bytes > 0 {
            writes.add_journal(self.0);
        }
        bytes
    }
}

pub fn read(mut row: &[u8]) -> impl Iterator<Item = Result<Change<'_>>> {
    std::iter::from_fn(move || {
        let taken = postcard::take_from_bytes(Some(std::mem::take(&mut row)).filter(|row| !row.is_empty())?);
        Some(taken.map_err(Into::into).map(|(change, rest)| {
            row = rest;
            change
        }))
    })
}
