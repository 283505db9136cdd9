//! What a commit tells the indexer.
//!
//! It is stored with postcard, which goes by position. A variant may be added at the end, and any other change
//! takes a new format number and a conversion.

use infi_domain::Millis;
use infi_domain::delivery::Progress;
use infi_domain::delivery::outcome::Outcome;
use infi_domain::id::EventId;
use infi_domain::money::Statement;
use infi_domain::webhook::category::PAID;
use serde::{Deserialize, Serialize};

use super::packed::PackedStatement;
use crate::base::error::{Error, Result};
use crate::base::ids::{MerchantKey, TargetId};
use crate::base::model::{Delivery, EventHead};
use crate::store::Writes;
use crate::store::index::JournalRow;

pub const FORMAT: i64 = 2;

/// A delivery's state and last outcome, as stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ListedState {
    pub state: i64,
    pub last_outcome: Option<i64>,
}

/// No delivery has this state.
pub const UNMATCHED: ListedState = ListedState { state: -1, last_outcome: None };

#[derive(Serialize, Deserialize)]
pub enum Change<'a> {
    Published {
        merchant: MerchantKey,
        transaction_id: &'a str,
        is_paid_notice: bool,
        /// From `reindex`, so some of its rows may be there already.
        is_replay: bool,
        statement: PackedStatement<'a>,
    },
    /// `None` is before its creation, or after its purge.
    Moved {
        delivery: i64,
        merchant: MerchantKey,
        webhook: i64,
        event: &'a str,
        from: Option<ListedState>,
        to: Option<ListedState>,
    },
    /// A webhook accepted the transaction's `transaction.paid`.
    Notified {
        merchant: MerchantKey,
        transaction_id: &'a str,
    },
    Attempted {
        merchant: MerchantKey,
        target: TargetId,
        delivery: i64,
        at: Millis,
        duration: Millis,
        outcome: i64,
    },
    /// The transaction's `transaction.paid` has left the history.
    NoticeExpired {
        merchant: MerchantKey,
        transaction_id: &'a str,
    },
}

impl<'a> Change<'a> {
    pub fn published(event: &'a EventHead, statement: &'a Statement) -> Result<Self> {
        Ok(Self::Published {
            merchant: event.merchant,
            transaction_id: &event.transaction_id,
            is_paid_notice: event.name == PAID,
            is_replay: false,
            statement: PackedStatement::alone(statement, event.id.0)?,
        })
    }

    pub fn replayed(mut self) -> Self {
        if let Self::Published { is_replay, .. } = &mut self {
            *is_replay = true;
        }
        self
    }

    pub fn merchant(&self) -> MerchantKey {
        match *self {
            Self::Published { merchant, .. }
            | Self::Moved { merchant, .. }
            | Self::Notified { merchant, .. }
            | Self::NoticeExpired { merchant, .. }
            | Self::Attempted { merchant, .. } => merchant,
        }
    }

    /// `None` for a change to deliveries alone.
    pub fn transaction_id(&self) -> Option<&'a str> {
        match *self {
            Self::Published { transaction_id, .. }
            | Self::Notified { transaction_id, .. }
            | Self::NoticeExpired { transaction_id, .. } => Some(transaction_id),
            Self::Moved { .. } | Self::Attempted { .. } => None,
        }
    }
}

pub fn listed_state(progress: Progress) -> ListedState {
    ListedState { state: progress.state as i64, last_outcome: progress.last_outcome.map(Outcome::code) }
}

/// A row of the journal in the making.
#[derive(Default)]
pub struct Journal {
    changes: Vec<u8>,
    merchants: Vec<MerchantKey>,
}

impl Journal {
    pub fn note(&mut self, change: &Change<'_>) -> Result<()> {
        self.merchants.push(change.merchant());
        Ok(postcard::to_io(change, &mut self.changes).map(drop)?)
    }

    pub fn moved(&mut self, delivery: &Delivery, from: Option<Progress>, to: Option<Progress>) -> Result<()> {
        let (from, to, event) = (from.map(listed_state), to.map(listed_state), &*delivery.event);
        if from == to {
            return Ok(());
        }
        let (merchant, webhook) = (event.merchant, delivery.webhook.0);
        self.note(&Change::Moved { delivery: delivery.id.0, merchant, webhook, event: &event.name, from, to })
    }

    /// Lists an event that matched no webhook, for a recovery to find, or with `exists` false takes it out.
    pub fn unmatched(&mut self, merchant: MerchantKey, id: EventId, event: &str, exists: bool) -> Result<()> {
        let (from, to) = ((!exists).then_some(UNMATCHED), exists.then_some(UNMATCHED));
        if event.is_empty() {
            Ok(())
        } else {
            self.note(&Change::Moved { delivery: id.0, merchant, webhook: 0, event, from, to })
        }
    }

    pub fn into_row(self) -> JournalRow {
        JournalRow::new(FORMAT, self.merchants, self.changes)
    }

    /// Tells how many bytes it adds.
    pub fn add_to(self, writes: &mut Writes) -> usize {
        let bytes = self.changes.len();
        if bytes > 0 {
            writes.add_journal(self.into_row());
        }
        bytes
    }
}

/// It ends at the first error.
pub fn read(format: i64, changes: &[u8]) -> impl Iterator<Item = Result<Change<'_>>> {
    let is_known = format == FORMAT;
    let unknown = (!is_known).then_some(Err(Error::Corrupt("a journal row of another format")));
    unknown.into_iter().chain(read_each(if is_known { changes } else { &[] }))
}

/// Values that were packed one after another.
pub fn read_each<'a, T: Deserialize<'a>>(mut rest: &'a [u8]) -> impl Iterator<Item = Result<T>> {
    std::iter::from_fn(move || {
        let bytes = Some(std::mem::take(&mut rest)).filter(|bytes| !bytes.is_empty())?;
        Some(postcard::take_from_bytes(bytes).map_err(Into::into).map(|(value, after)| {
            rest = after;
            value
        }))
    })
}
