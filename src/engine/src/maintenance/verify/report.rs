use crate::base::ids::MerchantKey;
use std::collections::{BTreeMap, BTreeSet};

/// How many differences of one kind are described. All are counted.
const EXAMPLES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    SetAside,
    Balance,
    Transaction,
    Search,
    TransactionList,
    DeliveryList,
    Rollup,
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::SetAside => "Changes set aside",
            Self::Balance => "Balances",
            Self::Transaction => "Transactions",
            Self::Search => "Search",
            Self::TransactionList => "Lists of transactions",
            Self::DeliveryList => "Lists of deliveries",
            Self::Rollup => "Rollups",
        }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Differences {
    pub count: u64,
    /// The first few. They hold ids, statuses and amounts, and no one's personal data.
    pub examples: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub transactions: u64,
    pub deliveries: u64,
    /// They were still in the journal, and so could not be checked.
    pub unindexed_events: u64,
    /// Webhooks whose health `reindex` changed.
    pub health_rebuilt: u64,
    pub differences: BTreeMap<Kind, Differences>,
    pub(super) merchants_with_wrong_money: BTreeSet<MerchantKey>,
}

impl Report {
    pub(super) fn add(&mut self, kind: Kind, merchant: MerchantKey, describe: impl FnOnce() -> String) {
        if matches!(kind, Kind::Balance | Kind::Transaction) {
            self.merchants_with_wrong_money.insert(merchant);
        }
        let differences = self.differences.entry(kind).or_default();
        differences.count += 1;
        if differences.examples.len() < EXAMPLES {
            differences.examples.push(describe());
        }
    }

    pub fn count(&self) -> u64 {
        self.differences.values().map(|differences| differences.count).sum()
    }
}
