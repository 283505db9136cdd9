//! Stored format 1, as it was written and as it was understood. Postcard goes by position: change nothing here.

use infi_domain::money::party::PartyParts;
use infi_domain::money::{self, Details, Source};
use infi_domain::wire::event::Time;
use infi_domain::{Millis, text};
use serde::Deserialize;

use crate::base::ids::{MerchantKey, TargetId};
use crate::formats::journal;
use crate::formats::transaction_row::{self, StatusAndMoney};

pub const FORMAT: i64 = 1;

#[derive(Clone, Copy, PartialEq, PartialOrd, Deserialize)]
enum Stage {
    Unknown,
    Open,
    AwaitingApproval,
    Approved,
    Processing,
    Failed,
    Paid,
    Disputed,
    PartlyRefunded,
    Refunded,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Family {
    Other,
    Pix,
    Transfer,
}

#[derive(Deserialize)]
pub struct Statement {
    updated_at: Option<Millis>,
    /// By the event's name, or else by its status.
    stage: Stage,
    refunded: Option<i64>,
    status: String,
    family: Family,
    amount: Option<i64>,
    fee: Option<i64>,
    net: Option<i64>,
    paid_at: Option<Millis>,
    end_to_end_id: Option<String>,
    external_ref: Option<String>,
    _has_party: bool,
    pub event: i64,
    is_record: bool,
}

#[derive(Clone, Copy, Deserialize)]
enum Notice {
    None,
    Awaited,
    Accepted,
}

/// The `standing` column.
#[derive(Deserialize)]
pub struct PackedTransaction {
    /// Highest rank first.
    statements: Vec<Statement>,
    notice: Notice,
    has_event: bool,
}

#[derive(Deserialize)]
pub enum Change<'a> {
    Published {
        merchant: MerchantKey,
        transaction_id: &'a str,
        is_paid_notice: bool,
        statement: Statement,
    },
    Moved {
        delivery: i64,
        merchant: MerchantKey,
        webhook: i64,
        event: &'a str,
        from: Option<journal::ListedState>,
        to: Option<journal::ListedState>,
    },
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
}

impl Statement {
    /// For an event that has expired, and so took its party with it.
    pub fn converted(&self) -> money::Statement {
        let status = self.status.clone();
        let bare = match (self.is_record, self.family) {
            // A record with no `type` was stored as a Pix.
            (true, Family::Transfer) => money::Statement::of_record(Some(money::Family::Withdrawal), status),
            (true, _) => money::Statement::of_record(None, status),
            (_, Family::Pix) => money::Statement::of_event(money::Family::Pix, self.action(), status),
            (_, Family::Transfer) => money::Statement::of_event(money::Family::Withdrawal, self.action(), status),
            (_, Family::Other) => money::Statement::of_event(money::Family::Other, self.action(), status),
        };
        let time = |stored: Option<Millis>| Time::Number(stored?).millis();
        let reference =
            |stored: &Option<String>| stored.clone().filter(|text| !text::trimmed(text).is_empty()).map(text::storable);
        let details = Details {
            amount: self.amount,
            fee: self.fee,
            net: self.net,
            paid_at: time(self.paid_at),
            end_to_end_id: reference(&self.end_to_end_id),
            external_ref: reference(&self.external_ref),
            pix_payload: None,
            expires_at: None,
        };
        money::Statement {
            event: self.event,
            updated_at: time(self.updated_at),
            details,
            refunded: self.refunded,
            party: PartyParts::default(),
            ..bare
        }
    }

    /// The event's name was not kept. This is one that gives the same stage.
    fn action(&self) -> &'static str {
        match self.stage {
            Stage::Unknown => "",
            Stage::Open => "created",
            Stage::AwaitingApproval => "pending_approval",
            Stage::Approved => "approved",
            Stage::Processing => "processing",
            Stage::Failed => "failed",
            // Any unknown name with the status `paid` got this stage too, and `transaction.paid` had these members.
            Stage::Paid if self.family == Family::Pix && [self.amount, self.net, self.paid_at].contains(&None) => "",
            Stage::Paid => "paid",
            Stage::Disputed => "dispute",
            Stage::PartlyRefunded => "partially_refunded",
            Stage::Refunded => "refunded",
        }
    }

    fn proves_payment(&self) -> bool {
        matches!(self.stage, Stage::Paid | Stage::PartlyRefunded | Stage::Refunded)
            || ["paid", "partially_refunded", "refunded", "chargeback"].contains(&&*self.status.to_ascii_lowercase())
    }
}

impl PackedTransaction {
    pub fn converted_statements(&self) -> Vec<money::Statement> {
        let mut statements: Vec<_> = self.statements.iter().map(Statement::converted).collect();
        // One that only looks like a second payment must not displace the first, or be taken for a conflict.
        statements.sort_by_key(|statement| statement.event);
        let mut payments = statements.iter_mut().filter(|statement| statement.source == Source::Payment);
        if let Some(first) = payments.next() {
            let others = payments.filter(|later| later.details.end_to_end_id != first.details.end_to_end_id);
            others.for_each(|other| other.source = Source::OtherEvent);
        }
        // An event of another family left no statement beside a record, and must still bar a new `PUT`.
        if self.has_event && self.statements.iter().all(|statement| statement.is_record) {
            statements.push(money::Statement::of_event(money::Family::Other, "", "unknown".to_owned()));
        }
        statements
    }

    /// Those that were given search keys.
    pub fn references(&self) -> impl Iterator<Item = String> {
        let references = self.statements.iter().flat_map(|one| [&one.end_to_end_id, &one.external_ref]).flatten();
        references.map(|reference| text::trimmed(reference).to_owned())
    }

    pub fn notice(&self) -> transaction_row::Notice {
        match self.notice {
            Notice::None => transaction_row::Notice::None,
            Notice::Awaited => transaction_row::Notice::Awaited,
            Notice::Accepted => transaction_row::Notice::Accepted,
        }
    }

    /// What merchants were told under the old rules, to see whether the new ones change it.
    pub fn status_and_money(&self) -> Option<StatusAndMoney<'_>> {
        let all = || self.statements.iter();
        let current = self.outranking(self.statements.first()?);
        let stage = all().find(|one| one.stage != Stage::Unknown).map(|known| self.outranking(known).stage);
        let is_paid =
            current.family != Family::Other && stage >= Some(Stage::Paid) && all().any(Statement::proves_payment);

        let is_withdrawal = all().any(|one| one.family == Family::Transfer);
        let amount = all().find_map(|one| one.amount);
        let (fee, net) = (all().find_map(|one| one.fee), all().find_map(|one| one.net));
        let returns_everything = all().any(|one| one.stage == Stage::Refunded && one.refunded.is_none());
        let stated = all().filter_map(|one| one.refunded).max();
        let refunded = stated.max(amount.filter(|_| returns_everything)).unwrap_or(0);
        let balance = match (is_paid, is_withdrawal) {
            (false, _) => 0,
            (true, true) => refunded - amount.unwrap_or(0) - fee.unwrap_or(0),
            (true, false) => net.unwrap_or(0) - refunded,
        };
        Some(StatusAndMoney { status: &current.status, is_withdrawal, amount, fee, net, refunded, balance })
    }

    /// `newest`, unless an event with no `updatedAt` is at a later stage.
    fn outranking<'a>(&'a self, newest: &'a Statement) -> &'a Statement {
        let is_later = |one: &&Statement| one.updated_at.is_none() && !one.is_record && one.stage > newest.stage;
        self.statements.iter().find(is_later).unwrap_or(newest)
    }
}

#[cfg(test)]
mod tests {
    use infi_domain::money::Transaction;

    use super::*;

    fn with_status_paid(event: i64, end_to_end_id: &str, amount: i64) -> Statement {
        Statement {
            updated_at: Some(event),
            stage: Stage::Paid,
            refunded: None,
            status: "paid".into(),
            family: Family::Pix,
            amount: Some(amount),
            fee: None,
            net: Some(amount),
            paid_at: Some(1),
            end_to_end_id: Some(end_to_end_id.into()),
            external_ref: None,
            _has_party: false,
            event,
            is_record: false,
        }
    }

    #[test]
    fn an_expired_event_that_only_looks_like_a_payment_does_not_become_one() {
        let earlier_but_bare = Statement { paid_at: None, ..with_status_paid(1, "D0", 7) };
        let statements = vec![with_status_paid(3, "D1", 2500), with_status_paid(2, "E1", 15990), earlier_but_bare];
        let current = PackedTransaction { statements, notice: Notice::Accepted, has_event: true };
        let summary = Transaction::new(current.converted_statements()).unwrap().into_summary();
        assert_eq!((summary.balance(), summary.details.end_to_end_id.as_deref()), (15990, Some("E1")));
        assert_eq!(summary.conflicting_end_to_end_id, None);
    }
}
