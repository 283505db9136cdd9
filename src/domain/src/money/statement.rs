//! What one event says of its transaction.

use std::cmp::{Ordering, Reverse};

use super::{Family, Stage, Transaction};
use crate::Millis;
use crate::money::party::PartyParts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// `transaction.paid` or `transfer.paid`.
    Payment,
    /// A refund or a chargeback, by its name or its status.
    Refund,
    OtherEvent,
    /// A `PUT`.
    Record,
}

/// The members that are the payment's own. Other events only fill in what it leaves out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    pub amount: Option<i64>,
    pub fee: Option<i64>,
    pub net: Option<i64>,
    pub paid_at: Option<Millis>,
    pub end_to_end_id: Option<String>,
    pub external_ref: Option<String>,
    pub pix_payload: Option<String>,
    /// In seconds, unlike every other time.
    pub expires_at: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// The event's key, or 0 until it is stored.
    pub event: i64,
    pub family: Family,
    pub source: Source,
    pub stage: Stage,
    pub status: String,
    pub updated_at: Option<Millis>,
    pub details: Details,
    /// The total so far.
    pub refunded: Option<i64>,
    pub refund_end_to_end_id: Option<String>,
    /// The payer or beneficiary stays in the event's payload, and is purged with it.
    pub party: PartyParts,
}

impl Statement {
    /// `action` is the event's name without its family.
    pub fn of_event(family: Family, action: &str, status: String) -> Self {
        let stage = Stage::of(family, action, &status);
        let source = match Stage::named(action) {
            _ if family == Family::Other => Source::OtherEvent,
            Stage::Paid => Source::Payment,
            by_name if by_name.is_refund() || stage.is_refund() => Source::Refund,
            _ => Source::OtherEvent,
        };
        Self {
            event: 0,
            family,
            source,
            stage,
            status,
            updated_at: None,
            details: Details::default(),
            refunded: None,
            refund_end_to_end_id: None,
            party: PartyParts::default(),
        }
    }

    /// With no `family` given it is a Pix, unless its status starts with `transfer_`.
    pub fn of_record(family: Option<Family>, status: String) -> Self {
        let implied = if status.starts_with("transfer_") { Family::Withdrawal } else { Family::Pix };
        Self { source: Source::Record, ..Self::of_event(family.unwrap_or(implied), "", status) }
    }

    pub fn is_event(&self) -> bool {
        self.source != Source::Record
    }

    /// The texts besides the transactionId that must find its transaction.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        [&self.details.end_to_end_id, &self.refund_end_to_end_id, &self.details.external_ref]
            .into_iter()
            .filter_map(Option::as_deref)
    }

    /// Its amount, if it tells of a Pix coming in or of a withdrawal going out, which is negative.
    pub fn amount_in_or_out(&self) -> Option<i64> {
        let is_debited = || Transaction::new(vec![self.clone()]).is_some_and(|alone| alone.summary().balance() < 0);
        match self.family {
            Family::Pix if self.source == Source::Payment && self.stage >= Stage::Paid => self.details.amount,
            Family::Withdrawal if is_debited() => self.details.amount.map(|amount| -amount),
            _ => None,
        }
    }

    /// Which payment it is a notice of, by its `endToEndId` and `paidAt`.
    pub(super) fn payment(&self) -> Option<(&str, Option<Millis>)> {
        let id = self.details.end_to_end_id.as_deref().filter(|_| self.source == Source::Payment)?;
        Some((id, self.details.paid_at))
    }

    /// A refund's own `endToEndId` stands in for a `refundEndToEndId`. It may turn out to be the payment's.
    pub(super) fn refund_id(&self) -> Option<&str> {
        let own = self.details.end_to_end_id.as_deref().filter(|_| self.source == Source::Refund);
        self.refund_end_to_end_id.as_deref().or(own)
    }

    /// A full refund or chargeback that states no total, or 0.
    pub(super) fn returns_the_whole_amount(&self) -> bool {
        self.stage == Stage::Refunded && self.refunded.unwrap_or(0) == 0
    }

    /// Whose word counts first. It goes by content, so that the order of arrival changes nothing.
    pub(super) fn precedence(&self, other: &Self) -> Ordering {
        let among_equals = || match self.source {
            Source::Payment => self.rank_among_payments().cmp(&other.rank_among_payments()),
            _ => self.rank_among_other_events().cmp(&other.rank_among_other_events()),
        };
        (self.authority().cmp(&other.authority()))
            .then_with(among_equals)
            .then_with(|| self.content().cmp(&other.content()))
            // Of two copies of one event, the newer stays in the history for longer, and its payer with it.
            .then(other.event.cmp(&self.event))
    }

    fn authority(&self) -> u8 {
        match (self.family, self.source) {
            (Family::Other, _) => 3,
            (_, Source::Record) => 2,
            (_, Source::Refund | Source::OtherEvent) => 1,
            (_, Source::Payment) => 0,
        }
    }

    /// Of two payments, the first one made. Of two notices of one payment, the latest, which may correct it.
    fn rank_among_payments(&self) -> impl Ord {
        let Details { paid_at, end_to_end_id, .. } = &self.details;
        (paid_at.is_none(), paid_at, end_to_end_id.is_none(), end_to_end_id, Reverse(self.updated_at))
    }

    /// The order in which they happen, since each only fills in what those before it left out.
    fn rank_among_other_events(&self) -> impl Ord {
        (self.stage == Stage::Unknown, self.stage, self.updated_at)
    }

    fn content(&self) -> impl Ord {
        let Details { amount, fee, net, paid_at, end_to_end_id, external_ref, pix_payload, expires_at } = &self.details;
        let details = (amount, fee, net, paid_at, end_to_end_id, external_ref, pix_payload, expires_at);
        let refund = (self.source == Source::Refund, self.refunded, &self.refund_end_to_end_id);
        (details, refund, &self.status, self.party.0)
    }
}
