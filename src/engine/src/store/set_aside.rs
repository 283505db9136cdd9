//! Changes from the journal that could not be applied.

use sqlx::FromRow;

use super::backend::bulk::{Action, Bulk, row};
use super::{Store, Writes, sql};
use crate::base::error::Result;
use crate::base::ids::MerchantKey;

/// What is wrong for as long as a change is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// One transaction, and so the balance.
    Transaction,
    /// Lists, charts and health.
    Deliveries,
    /// Anything of the merchant's.
    Unknown,
}

impl Subject {
    pub fn name(self) -> &'static str {
        match self {
            Self::Transaction => "transaction",
            Self::Deliveries => "deliveries",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(FromRow)]
pub struct SetAside {
    pub id: i64,
    pub merchant_id: MerchantKey,
    pub subject: String,
    pub transaction_id: Option<String>,
    pub cause: String,
    pub format: i64,
    pub changes: Vec<u8>,
}

impl SetAside {
    /// With no change in it, and no id yet.
    pub fn new(merchant_id: MerchantKey, subject: Subject, cause: String, format: i64) -> Self {
        let subject = subject.name().to_owned();
        Self { id: 0, merchant_id, subject, transaction_id: None, cause, format, changes: Vec::new() }
    }
}

static SET_ASIDE: Bulk = Bulk {
    table: "set_aside",
    columns: &["id", "merchant_id", "subject", "transaction_id", "cause", "format", "changes"],
    action: Action::Insert(""),
};
static SETTLED: Bulk = Bulk { table: "set_aside", columns: &["id"], action: Action::Delete };

impl Writes {
    pub fn set_aside(&mut self, row: SetAside) {
        let SetAside { id, merchant_id, subject, transaction_id, cause, format, changes } = row;
        self.push(&SET_ASIDE, row![id, merchant_id, subject, transaction_id, cause, format, changes]);
    }

    pub fn remove_set_aside(&mut self, id: i64) {
        self.push(&SETTLED, row![id]);
    }
}

/// The first rows after the id `after`.
pub(super) fn select_set_aside(after: i64) -> super::Sql {
    sql(format!("SELECT {} FROM set_aside WHERE id > $1 ORDER BY id LIMIT 256", SET_ASIDE.columns.join(", ")))
        .bind(after)
}

impl Store {
    pub async fn set_aside_after(&self, after: i64) -> Result<Vec<SetAside>> {
        select_set_aside(after).all(self).await
    }

    pub async fn set_aside_count(&self) -> Result<i64> {
        sql("SELECT count(*) FROM set_aside").scalar(self).await
    }

    pub async fn lacks_anything(&self, merchant: MerchantKey) -> Result<bool> {
        sql("SELECT id FROM set_aside WHERE merchant_id = $1 LIMIT 1").bind(merchant).has_row(self).await
    }

    /// Whether a change is missing from that transaction or, with none named, from any.
    pub async fn lacks_money(&self, merchant: MerchantKey, transaction_id: Option<&str>) -> Result<bool> {
        let first = |subject: Subject, condition: &str| {
            let text = format!("SELECT id FROM set_aside WHERE merchant_id = $1 AND subject = $2 {condition} LIMIT 1");
            sql(text).bind(merchant).bind(subject.name())
        };
        if !self.lacks_anything(merchant).await? {
            return Ok(false);
        }
        let named = match transaction_id {
            Some(id) => first(Subject::Transaction, "AND transaction_id = $3").bind(id),
            None => first(Subject::Transaction, ""),
        };
        Ok(named.has_row(self).await? || first(Subject::Unknown, "").has_row(self).await?)
    }
}
