//! Sums transactions by group. A merchant's balance is the sum of its groups.

use rustc_hash::FxHashMap;

use crate::base::error::{Error, Result};
use crate::base::ids::GroupId;
use crate::store::Writes;
use crate::store::set_aside::{SetAside, Subject};
use crate::store::transactions::{Totals, TransactionGroup, TransactionRow};

const OVERFLOW: &str = "a total overflows";

/// `Totals`, too wide to overflow.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sums {
    pub count: i128,
    pub amount: i128,
    pub balance: i128,
}

impl From<Totals> for Sums {
    fn from(totals: Totals) -> Self {
        Self { count: totals.total.into(), amount: totals.amount_cents.into(), balance: totals.balance_cents.into() }
    }
}

impl std::fmt::Display for Sums {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} transactions of {} cents that add {} to the balance", self.count, self.amount, self.balance)
    }
}

impl Sums {
    pub fn plus(self, other: Self, times: i128) -> Self {
        Self {
            count: self.count + times * other.count,
            amount: self.amount + times * other.amount,
            balance: self.balance + times * other.balance,
        }
    }

    /// The nearest that can be stored.
    pub fn clamped(self) -> Totals {
        let clamp = |sum: i128| sum.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        Totals { total: clamp(self.count), amount_cents: clamp(self.amount), balance_cents: clamp(self.balance) }
    }

    pub fn can_be_stored(self) -> bool {
        Self::from(self.clamped()) == self
    }

    /// Makes these the group's totals. If they are too large, a row under `spare_key` withholds the balance.
    pub fn replace_stored(self, id: GroupId, group: &TransactionGroup, spare_key: i64, writes: &mut Writes) {
        writes.set_totals(id, group, self.clamped());
        if !self.can_be_stored() {
            let overflow = SetAside::new(
                group.merchant_id,
                Subject::Transaction,
                OVERFLOW.to_owned(),
                crate::formats::journal::FORMAT,
            );
            writes.set_aside(SetAside { id: spare_key, ..overflow });
        }
    }
}

/// By the group's id.
#[derive(Default)]
pub struct GroupTotals(pub FxHashMap<GroupId, (TransactionGroup, Sums)>);

impl GroupTotals {
    pub fn add(&mut self, row: &TransactionRow) {
        self.count(row, 1);
    }

    pub fn subtract(&mut self, row: &TransactionRow) {
        self.count(row, -1);
    }

    fn count(&mut self, row: &TransactionRow, times: i128) {
        let (_, sums) = self.0.entry(row.group_id).or_insert_with(|| (row.group(), Sums::default()));
        let own = Totals { total: 1, amount_cents: row.amount_cents.unwrap_or(0), balance_cents: row.balance_cents };
        *sums = sums.plus(own.into(), times);
    }

    pub fn add_to_stored(self, writes: &mut Writes) -> Result<()> {
        for (id, (group, change)) in self.0.into_iter().filter(|(_, (_, change))| *change != Sums::default()) {
            if !change.can_be_stored() {
                return Err(Error::BadRow(OVERFLOW.to_owned()));
            }
            writes.add_to_totals(id, &group, change.clamped());
        }
        Ok(())
    }
}
