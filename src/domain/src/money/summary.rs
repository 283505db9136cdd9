//! The rules that turn a transaction's statements into its status, its members and its money.

use super::evidence::Evidence;
use super::{Details, Family, Stage, Statement};
use crate::money::party::PartyParts;

/// How many of a transaction's refunds are told apart, from the latest back. Its total counts them all.
const REFUNDS_LISTED: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub family: Family,
    pub status: String,
    /// Where the money is. It differs from the status's own stage during a dispute or an unknown status.
    pub money_stage: Stage,
    pub details: Details,
    pub refunded: Option<i64>,
    /// Latest first.
    pub refunds: Vec<Refund>,
    /// The latest refund's.
    pub refund_end_to_end_id: Option<String>,
    /// That of a second payment under the same transactionId, which is not counted.
    pub conflicting_end_to_end_id: Option<String>,
    /// The events whose payloads hold the payer or beneficiary, in order of precedence.
    pub party_events: Vec<i64>,
    /// False while it has only been recorded.
    pub has_event: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refund {
    /// What this one returned.
    pub cents: i64,
    /// What had been returned in all, with this one.
    pub total: i64,
    pub end_to_end_id: Option<String>,
}

impl Summary {
    /// What the transaction adds to its merchant's balance.
    pub fn balance(&self) -> i64 {
        use Stage::*;
        let net = self.details.net.unwrap_or(0);
        let debit = self.details.amount.unwrap_or(0) + self.details.fee.unwrap_or(0);
        let refunded = self.refunded.unwrap_or(0);
        match (self.family, self.money_stage) {
            (Family::Pix, Paid | PartlyRefunded | Refunded) => net - refunded,
            (Family::Pix, _) => 0,
            (Family::Withdrawal, PendingApproval | Failed | Unknown | Disputed) => 0,
            (Family::Withdrawal, Pending | Approved | ProcessingDebit | Processing | FailedUnknown | Paid) => -debit,
            (Family::Withdrawal, PartlyRefunded | Refunded) => -debit + refunded,
            (Family::Other, _) => 0,
        }
    }

    /// Whether it was paid, and has not been returned in full.
    pub fn is_still_paid(&self) -> bool {
        matches!(self.money_stage, Stage::Paid | Stage::PartlyRefunded)
    }

    /// What one of its refunds returned, negative when that left the balance. `None` when the event doesn't say.
    pub fn returned_by(&self, statement: &Statement) -> Option<i64> {
        let total = refund_total(statement, &self.details)?;
        let cents = self.refunds.iter().find(|refund| refund.total == total)?.cents;
        Some(if self.family == Family::Withdrawal { cents } else { -cents })
    }

    /// `None` when there is no statement.
    pub(super) fn read(all: Evidence<'_>) -> Option<Self> {
        let has_event = all.find(Statement::is_event).is_some();
        // Other families describe a transaction only while nothing about money does.
        let evidence = all.preferring(|statement| statement.family != Family::Other);
        // Any event outranks a record, so the record is asked only what no event answers.
        let record = evidence.find(|statement| !statement.is_event());

        let withdrawal = evidence.find(|statement| statement.is_event() && statement.family == Family::Withdrawal);
        let family = withdrawal.or_else(|| evidence.find(|_| true))?.family;
        let status = current(evidence, |_| true).or(record)?.status.clone();
        let money = current(evidence, Stage::says_where_the_money_is).or(record);
        let money_stage = money.map(|statement| statement.stage).filter(|stage| stage.says_where_the_money_is());

        let (details, party_events) = payments_own(evidence);
        let payment_id = details.end_to_end_id.as_deref();
        let standing_record = money.filter(|statement| !statement.is_event());
        let refunding = [refunding_events(evidence), Vec::from_iter(standing_record)].concat();
        Some(Self {
            family,
            status,
            money_stage: money_stage.unwrap_or(Stage::Unknown),
            refunded: refunding.iter().filter_map(|statement| refund_total(statement, &details)).max(),
            refunds: refunds(&refunding, &details),
            refund_end_to_end_id: latest_refund_id(evidence, payment_id),
            conflicting_end_to_end_id: second_payment_id(evidence, payment_id),
            party_events,
            has_event,
            details,
        })
    }
}

/// The event whose status stands, among those at a stage that `counts`.
///
/// It is the one with the greatest `updatedAt`. When times are equal, or either lacks one, the later stage wins.
/// No event takes the transaction back to before its payment, or from a refund to paid.
fn current<'a>(evidence: Evidence<'a>, counts: impl Fn(Stage) -> bool) -> Option<&'a Statement> {
    let is_counted = |statement: &Statement| statement.is_event() && counts(statement.stage);
    let by_time = |statement: &'a Statement| (statement.updated_at, statement.stage, &statement.status);
    let by_stage = |statement: &'a Statement| (statement.stage, statement.updated_at, &statement.status);

    let furthest = evidence.greatest(is_counted, by_stage)?;
    let is_allowed = |statement: &Statement| is_counted(statement) && statement.stage.may_follow(furthest.stage);
    let ranks_by_stage = |statement: &Statement| statement.updated_at.is_none() && statement.stage != Stage::Unknown;
    let untimed = evidence.greatest(|statement| is_allowed(statement) && ranks_by_stage(statement), by_stage);

    // Each stage's latest is picked, because an event still to come may bar the stage that leads now.
    let mut latest_by_stage: Vec<&Statement> = Vec::new();
    while let Some(next) = evidence.greatest(
        |statement| {
            let is_new_stage = latest_by_stage.iter().all(|known| known.stage != statement.stage);
            is_allowed(statement) && statement.updated_at.is_some() && is_new_stage
        },
        by_time,
    ) {
        latest_by_stage.push(next);
    }
    let latest = latest_by_stage.first().copied();
    latest.into_iter().chain(untimed).max_by_key(|statement| by_stage(statement)).or(Some(furthest))
}

/// The members that are the payment's own, and the events that hold its party. Other events only fill in what is
/// absent, and a second payment fills in nothing.
fn payments_own(evidence: Evidence<'_>) -> (Details, Vec<i64>) {
    let read = |counts: &dyn Fn(&Statement) -> bool| (details(evidence, counts), party_events(evidence, counts));
    let counted = evidence.first(Statement::payment);
    // What would fill in is picked too, because an earlier payment may still arrive, and lack it.
    read(&|statement| statement.payment().is_none());
    read(&|statement| statement.payment().is_none() || statement.payment() == counted)
}

fn details(evidence: Evidence<'_>, counts: &dyn Fn(&Statement) -> bool) -> Details {
    let number = |read: fn(&Details) -> Option<i64>| evidence.first(|one| read(&one.details).filter(|_| counts(one)));
    let text = |read: fn(&Details) -> &Option<String>| {
        evidence.first(|one| read(&one.details).as_ref().filter(|_| counts(one))).cloned()
    };
    Details {
        amount: number(|details| details.amount),
        fee: number(|details| details.fee),
        net: number(|details| details.net),
        paid_at: number(|details| details.paid_at),
        end_to_end_id: text(|details| &details.end_to_end_id),
        external_ref: text(|details| &details.external_ref),
        pix_payload: text(|details| &details.pix_payload),
        expires_at: number(|details| details.expires_at),
    }
}

fn refund_total(statement: &Statement, payment: &Details) -> Option<i64> {
    if statement.returns_the_whole_amount() { payment.amount } else { statement.refunded }
}

/// One event for each of the greatest totals stated, and one that returns the whole amount.
fn refunding_events(evidence: Evidence<'_>) -> Vec<&Statement> {
    let is_in_full = |statement: &Statement| statement.is_event() && statement.returns_the_whole_amount();
    let in_full = evidence.greatest(is_in_full, |statement| statement.refund_id());

    let mut stating: Vec<&Statement> = Vec::new();
    while stating.len() <= REFUNDS_LISTED {
        let below = stating.last().and_then(|last| last.refunded).unwrap_or(i64::MAX);
        let is_next = |statement: &Statement| {
            statement.is_event() && !is_in_full(statement) && statement.refunded.is_some_and(|total| total < below)
        };
        match evidence.greatest(is_next, |statement| (statement.refunded, statement.refund_id().is_some())) {
            Some(next) => stating.push(next),
            None => break,
        }
    }
    stating.extend(in_full);
    stating
}

/// Events state totals, so each refund is the step from the total before it.
fn refunds(refunding: &[&Statement], payment: &Details) -> Vec<Refund> {
    let mut refunds = Vec::new();
    for statement in refunding {
        if let Some(total) = refund_total(statement, payment).filter(|total| *total > 0) {
            let own_id = statement.refund_id().filter(|id| Some(*id) != payment.end_to_end_id.as_deref());
            refunds.push(Refund { cents: total, total, end_to_end_id: own_id.map(str::to_owned) });
        }
    }
    refunds.sort_by_key(|refund| (-refund.total, refund.end_to_end_id.is_none()));
    refunds.dedup_by_key(|refund| refund.total);
    for earlier in 1..refunds.len() {
        refunds[earlier - 1].cents -= refunds[earlier].total;
    }
    refunds.truncate(REFUNDS_LISTED);
    refunds
}

fn latest_refund_id<'a>(evidence: Evidence<'a>, payment_id: Option<&str>) -> Option<String> {
    let latest_other_than = |excluded: Option<&str>| {
        let has_another_id = |statement: &Statement| statement.refund_id().is_some_and(|id| Some(id) != excluded);
        let how_late = |statement: &'a Statement| {
            (statement.is_event(), statement.returns_the_whole_amount(), statement.refunded, statement.updated_at)
        };
        evidence.greatest(has_another_id, how_late)?.refund_id()
    };
    // Two are picked, because either may prove to be the payment's own once the payment arrives.
    let latest = latest_other_than(None)?;
    let both = [Some(latest), latest_other_than(Some(latest))];
    both.into_iter().flatten().find(|id| Some(*id) != payment_id).map(str::to_owned)
}

fn second_payment_id(evidence: Evidence<'_>, payment_id: Option<&str>) -> Option<String> {
    evidence.first(|statement| {
        let (id, _) = statement.payment()?;
        (Some(id.trim()) != payment_id.map(str::trim)).then(|| id.to_owned())
    })
}

fn party_events(evidence: Evidence<'_>, counts: &dyn Fn(&Statement) -> bool) -> Vec<i64> {
    let (mut events, mut found) = (Vec::new(), PartyParts::default());
    while let Some(statement) = evidence.find(|statement| counts(statement) && found.with(statement.party) != found) {
        events.push(statement.event);
        found = found.with(statement.party);
    }
    events
}
