//! Which events a webhook takes.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::problem::Problem;

pub const PAID: &str = "transaction.paid";
/// Sent only from the dashboard and its API, with no payment in it.
pub const TEST: &str = "webhook.test";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Cashin,
    Refund,
    Chargeback,
    Dispute,
    Cashout,
}

impl Category {
    pub const ALL: [Self; 5] = [Self::Cashin, Self::Refund, Self::Chargeback, Self::Dispute, Self::Cashout];

    pub fn events(self) -> &'static [&'static str] {
        match self {
            Self::Cashin => &[PAID, "transaction.failed", "transaction.cancelled", "transaction.expired"],
            Self::Refund => &["transaction.refunded", "transaction.partially_refunded"],
            Self::Chargeback => &["transaction.chargeback"],
            Self::Dispute => {
                &["transaction.infraction", "transaction.dispute", "transaction.protest", "transaction.blocked"]
            }
            Self::Cashout => &[
                "transfer.created",
                "transfer.processing",
                "transfer.pending_approval",
                "transfer.approved",
                "transfer.rejected",
                "transfer.paid",
                "transfer.failed",
                "transfer.cancelled",
                "transfer.refunded",
                "transfer.partially_refunded",
            ],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cashin => "cashin",
            Self::Refund => "refund",
            Self::Chargeback => "chargeback",
            Self::Dispute => "dispute",
            Self::Cashout => "cashout",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Cashin => "Pix recebidos",
            Self::Refund => "Estornos",
            Self::Chargeback => "Chargebacks",
            Self::Dispute => "Disputas",
            Self::Cashout => "Saques",
        }
    }
}

impl FromStr for Category {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        Self::ALL.into_iter().find(|category| category.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            let known = "cashin, refund, chargeback, dispute ou cashout";
            Problem::invalid("invalid_category", format!("A categoria \"{text:.40}\" não existe. Use {known}."))
        })
    }
}

/// A set of categories as stored, one bit each. The empty set takes every event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Categories(pub i64);

impl Categories {
    pub fn parse(names: &[String]) -> Result<Self, Problem> {
        names.iter().try_fold(Self(0), |set, name| Ok(Self(set.0 | 1 << name.parse::<Category>()? as u8)))
    }

    pub fn iter(self) -> impl Iterator<Item = Category> {
        Category::ALL.into_iter().filter(move |category| self.0 & 1 << *category as u8 != 0)
    }

    pub fn take(self, event: &str) -> bool {
        self.0 == 0 || self.iter().any(|category| category.events().contains(&event))
    }
}
