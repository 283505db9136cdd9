//! Between a transaction and its row.

use infi_domain::money::{Family, Summary, Transaction};
use infi_domain::text;

use super::packed;
use crate::base::error::{Error, Result};
use crate::base::ids::{GroupId, MerchantKey};
use crate::base::vault::fingerprint;
use crate::store::transactions::{TransactionGroup, TransactionRow};

/// How far the transaction's `transaction.paid` has got. The numbers are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notice {
    #[default]
    None = 0,
    Awaited = 1,
    Accepted = 2,
    /// It left the history with no webhook accepting it, so nothing more can be done.
    Expired = 3,
}

impl Notice {
    pub fn further(self, other: Self) -> Self {
        match (self, other) {
            (Self::Accepted, _) | (_, Self::Accepted) => Self::Accepted,
            (Self::Expired, _) | (_, Self::Expired) => Self::Expired,
            (Self::Awaited, _) | (_, Self::Awaited) => Self::Awaited,
            (Self::None, Self::None) => Self::None,
        }
    }
}

/// What a row keeps whatever its events say.
pub struct Identity {
    pub key: i64,
    pub merchant: MerchantKey,
    pub transaction_id: String,
}

impl TransactionRow {
    /// Its `changed_at` is left for the caller to set.
    pub fn new(identity: Identity, transaction: &Transaction, notice: Notice) -> Result<Self> {
        let summary = transaction.summary();
        let details = summary.details.clone();
        let mut row = Self {
            id: identity.key,
            merchant_id: identity.merchant,
            group_id: GroupId::default(),
            changed_at: 0,
            balance_cents: summary.balance(),
            notice: notice as i64,
            unnotified: (notice == Notice::Awaited && summary.is_still_paid()).into(),
            amount_cents: details.amount,
            fee_cents: details.fee,
            net_cents: details.net,
            refunded_cents: summary.refunded,
            paid_at: details.paid_at,
            expires_at: details.expires_at,
            transaction_id: identity.transaction_id,
            r#type: summary.family.type_name().to_owned(),
            status: summary.status.clone(),
            end_to_end_id: details.end_to_end_id,
            refund_end_to_end_id: summary.refund_end_to_end_id.clone(),
            conflicting_end_to_end_id: summary.conflicting_end_to_end_id.clone(),
            external_ref: details.external_ref,
            pix_payload: details.pix_payload,
            statements: Vec::new(),
        };
        row.group_id = row.group().id()?;
        row.statements = packed::pack(transaction.statements(), &row)?;
        Ok(row)
    }

    pub fn identity(&self) -> Identity {
        Identity { key: self.id, merchant: self.merchant_id, transaction_id: self.transaction_id.clone() }
    }

    pub fn summary(&self) -> Result<Summary> {
        let transaction = Transaction::new(packed::unpack(self)?);
        transaction.map(Transaction::into_summary).ok_or(Error::Corrupt("a transaction with no statement"))
    }

    pub fn notice(&self) -> Notice {
        [Notice::Awaited, Notice::Accepted, Notice::Expired]
            .into_iter()
            .find(|one| *one as i64 == self.notice)
            .unwrap_or_default()
    }

    pub fn is_withdrawal(&self) -> bool {
        self.r#type == Family::Withdrawal.type_name()
    }

    pub fn group(&self) -> TransactionGroup {
        TransactionGroup {
            merchant_id: self.merchant_id,
            withdrawal: self.is_withdrawal().into(),
            status: self.status.clone(),
            unnotified: self.unnotified,
        }
    }

    /// The texts in its own columns that find it, besides the transactionId.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        [&self.end_to_end_id, &self.refund_end_to_end_id, &self.conflicting_end_to_end_id, &self.external_ref]
            .into_iter()
            .filter_map(|reference| reference.as_deref().map(text::trimmed))
    }

    pub fn has_reference(&self, wanted: &str) -> bool {
        self.references().any(|reference| reference == text::trimmed(wanted))
    }

    /// What a reconciler must be told of when it changes.
    pub fn status_and_money(&self) -> StatusAndMoney<'_> {
        StatusAndMoney {
            status: &self.status,
            is_withdrawal: self.is_withdrawal(),
            amount: self.amount_cents,
            fee: self.fee_cents,
            net: self.net_cents,
            refunded: self.refunded_cents.unwrap_or(0),
            balance: self.balance_cents,
        }
    }
}

#[derive(PartialEq)]
pub struct StatusAndMoney<'a> {
    pub status: &'a str,
    pub is_withdrawal: bool,
    pub amount: Option<i64>,
    pub fee: Option<i64>,
    pub net: Option<i64>,
    pub refunded: i64,
    pub balance: i64,
}

impl TransactionGroup {
    pub fn id(&self) -> Result<GroupId> {
        let packed = postcard::to_stdvec(&(self.withdrawal, &self.status, self.unnotified))?;
        Ok(GroupId(fingerprint(self.merchant_id.0, &packed).0))
    }
}
