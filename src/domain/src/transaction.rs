//! A transaction is what its events have said, in whatever order they came.

use serde::{Deserialize, Serialize};

use crate::Millis;

/// How far along a transaction is. Without `updatedAt`, the later stage wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    /// Neither the event nor its status is one that we know. It says nothing of the money.
    #[default]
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

impl Stage {
    fn named(word: &str) -> Option<Self> {
        Some(match word {
            "created" | "pending" => Self::Open,
            "pending_approval" => Self::AwaitingApproval,
            "approved" => Self::Approved,
            "processing" => Self::Processing,
            "failed" | "cancelled" | "expired" | "rejected" => Self::Failed,
            "paid" => Self::Paid,
            "infraction" | "dispute" | "protest" | "blocked" => Self::Disputed,
            "partially_refunded" => Self::PartlyRefunded,
            "refunded" | "chargeback" => Self::Refunded,
            _ => return None,
        })
    }

    fn proves_payment(self) -> bool {
        matches!(self, Self::Paid | Self::PartlyRefunded | Self::Refunded)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Family {
    #[default]
    Other,
    Pix,
    Transfer,
}

/// What one event says of its transaction. The field order ranks statements, and is also stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Statement {
    pub updated_at: Option<Millis>,
    pub stage: Stage,
    pub refunded: Option<i64>,
    pub status: String,
    pub family: Family,
    pub amount: Option<i64>,
    pub fee: Option<i64>,
    pub net: Option<i64>,
    pub paid_at: Option<Millis>,
    pub end_to_end_id: Option<String>,
    pub external_ref: Option<String>,
    /// The payer or beneficiary stays in the event's payload, and is purged with it.
    pub has_party: bool,
    pub event: i64,
    /// From `PUT`, not from an event.
    pub is_record: bool,
}

impl Statement {
    pub fn new(event_name: &str, status: String) -> Self {
        let (family, word) = event_name.split_once('.').unwrap_or_default();
        let family = match family {
            "transaction" => Family::Pix,
            "transfer" => Family::Transfer,
            _ => Family::Other,
        };
        let stage = Stage::named(word).or_else(|| Stage::named(&status.to_ascii_lowercase())).unwrap_or_default();
        Self { stage, status, family, ..Self::default() }
    }

    fn returns_everything(&self) -> bool {
        self.stage == Stage::Refunded && self.refunded.is_none()
    }

    fn proves_payment(&self) -> bool {
        self.stage.proves_payment()
            || Stage::named(&self.status.to_ascii_lowercase()).is_some_and(Stage::proves_payment)
    }
}

/// Each of these is answered by the highest-ranked statement that passes it.
const QUESTIONS: [fn(&Statement) -> bool; 14] = [
    |_| true,
    |said| said.updated_at.is_none() && !said.is_record,
    |said| said.amount.is_some(),
    |said| said.fee.is_some(),
    |said| said.net.is_some(),
    |said| said.paid_at.is_some(),
    |said| said.end_to_end_id.is_some(),
    |said| said.external_ref.is_some(),
    |said| said.has_party,
    |said| said.family == Family::Transfer,
    Statement::proves_payment,
    Statement::returns_everything,
    |said| said.stage != Stage::Unknown,
    |said| said.stage != Stage::Unknown && said.updated_at.is_none() && !said.is_record,
];

/// The statements that still decide something, highest rank first. Never empty, and at most fifteen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transaction(Vec<Statement>);

impl Transaction {
    pub fn new(first: Statement) -> Self {
        Self(vec![first])
    }

    pub fn hear(&mut self, statement: Statement) {
        let all = &mut self.0;
        if statement.is_record {
            all.retain(|said| !said.is_record);
        }
        all.push(statement);
        // Other families describe a transaction only while no money event does.
        if all.iter().any(|said| said.family != Family::Other) {
            all.retain(|said| said.family != Family::Other);
        }
        // Any event outranks a record.
        all.sort_unstable_by(|a, b| (a.is_record, b).cmp(&(b.is_record, a)));
        let greatest_refund = all.iter().filter_map(|said| said.refunded).max();
        let mut deciding: Vec<usize> = QUESTIONS.iter().filter_map(|passes| all.iter().position(passes)).collect();
        deciding.extend(all.iter().position(|said| said.refunded.is_some() && said.refunded == greatest_refund));
        let mut positions = 0..;
        all.retain(|_| positions.next().is_some_and(|position| deciding.contains(&position)));
    }

    /// The statement whose status stands.
    pub fn standing(&self) -> &Statement {
        self.outranking(&self.0[0])
    }

    /// How far the money has got, by the statements that tell.
    pub fn stage(&self) -> Stage {
        self.0
            .iter()
            .find(|said| said.stage != Stage::Unknown)
            .map_or(Stage::Unknown, |known| self.outranking(known).stage)
    }

    /// `newest`, unless an event with no `updatedAt` is at a later stage.
    fn outranking<'a>(&'a self, newest: &'a Statement) -> &'a Statement {
        self.0
            .iter()
            .find(|said| said.updated_at.is_none() && !said.is_record && said.stage > newest.stage)
            .unwrap_or(newest)
    }

    /// A member's value: an older event fills in what newer ones left out.
    pub fn member<'a, T>(&'a self, read: impl FnMut(&'a Statement) -> Option<T>) -> Option<T> {
        self.0.iter().find_map(read)
    }

    pub fn is_withdrawal(&self) -> bool {
        self.0.iter().any(|said| said.family == Family::Transfer)
    }

    /// The greatest total seen. A full refund or chargeback that states none is the whole amount.
    pub fn refunded(&self) -> Option<i64> {
        let implied = self.0.iter().any(Statement::returns_everything);
        let stated = self.0.iter().filter_map(|said| said.refunded).max();
        stated.max(self.member(|said| said.amount).filter(|_| implied))
    }

    /// What it adds to the merchant's balance as it stands.
    pub fn balance(&self) -> i64 {
        let standing = self.standing();
        let paid = self.stage() >= Stage::Paid && self.0.iter().any(Statement::proves_payment);
        if standing.family == Family::Other || !paid {
            return 0;
        }
        let cents = |read: fn(&Statement) -> Option<i64>| self.member(read).unwrap_or(0);
        let returned = self.refunded().unwrap_or(0);
        match self.is_withdrawal() {
            true => returned - cents(|said| said.amount) - cents(|said| said.fee),
            false => cents(|said| said.net) - returned,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::option::of;
    use proptest::prelude::*;

    use super::*;
    use crate::category::Category;

    fn said(event: &str) -> Statement {
        let status = event.split_once('.').unwrap().1.to_owned();
        Statement { amount: Some(1000), fee: Some(50), net: Some(950), ..Statement::new(event, status) }
    }

    fn heard(statements: &[Statement]) -> Transaction {
        let mut transaction = Transaction::new(statements[0].clone());
        statements[1..].iter().for_each(|statement| transaction.hear(statement.clone()));
        transaction
    }

    #[test]
    fn the_balance_follows_the_published_rules() {
        let partly = |event| Statement { refunded: Some(300), ..said(event) };
        let at = |time, event| Statement { updated_at: Some(time), ..said(event) };
        for (statements, balance) in [
            (vec![said("transaction.paid"), said("transaction.paid")], 950),
            (vec![said("transaction.expired")], 0),
            (vec![said("transaction.blocked")], 0),
            (vec![said("transaction.paid"), said("transaction.dispute")], 950),
            (vec![partly("transaction.partially_refunded"), said("transaction.paid")], 650),
            (vec![partly("transaction.partially_refunded"), said("transaction.refunded")], -50),
            (vec![said("transaction.chargeback"), said("transaction.paid")], -50),
            (vec![at(2, "transaction.failed"), at(1, "transaction.paid")], 0),
            (vec![said("transfer.paid"), said("transfer.processing")], -1050),
            (vec![said("transfer.paid"), partly("transfer.partially_refunded")], -750),
            (vec![at(1, "transaction.chargeback"), at(2, "transaction.dispute")], -50),
            (vec![at(1, "transaction.paid"), at(2, "transaction.updated")], 950),
            (vec![said("invoice.paid")], 0),
            (vec![said("transaction.paid"), said("invoice.refunded")], 950),
        ] {
            assert_eq!(heard(&statements).balance(), balance, "{statements:?}");
        }
    }

    fn statements() -> impl Strategy<Value = Vec<Statement>> {
        let names: Vec<&str> = Category::ALL
            .iter()
            .flat_map(|one| one.events())
            .copied()
            .chain(["a.paid", "transaction.updated"])
            .collect();
        let one = (prop::sample::select(names), of(0..4i64), of(0..3i64), of(0..3i64), of(0..3i64)).prop_map(
            |(name, updated_at, amount, net, refunded)| Statement { updated_at, amount, net, refunded, ..said(name) },
        );
        prop::collection::vec(one, 1..12)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn order_and_repeats_change_nothing(
            (sent, arrived) in statements().prop_flat_map(|sent| (Just(sent.clone()), Just([&sent[..], &sent].concat()).prop_shuffle())),
        ) {
            prop_assert_eq!(heard(&sent).balance(), heard(&arrived).balance());
            prop_assert_eq!(heard(&sent), heard(&arrived));
        }
    }
}
