//! Statements as bytes, in the journal and in a transaction's row.
//!
//! Postcard goes by position, so the types here are a stored format and serve no other purpose. Changing one
//! takes a new format number and a conversion.

use infi_domain::Millis;
use infi_domain::money::party::PartyParts;
use infi_domain::money::{Details, Family, Source, Stage, Statement};
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::store::transactions::TransactionRow;

/// The first byte of the `statements` column.
const FORMAT: u8 = 2;

pub(super) const FAMILIES: [(u8, Family); 3] = [(0, Family::Other), (1, Family::Pix), (2, Family::Withdrawal)];
pub(super) const SOURCES: [(u8, Source); 4] =
    [(0, Source::OtherEvent), (1, Source::Payment), (2, Source::Refund), (3, Source::Record)];
pub(super) const STAGES: [(u8, Stage); 12] = [
    (0, Stage::Unknown),
    (1, Stage::Pending),
    (2, Stage::PendingApproval),
    (3, Stage::Approved),
    (4, Stage::ProcessingDebit),
    (5, Stage::Processing),
    (6, Stage::FailedUnknown),
    (7, Stage::Failed),
    (8, Stage::Paid),
    (9, Stage::Disputed),
    (10, Stage::PartlyRefunded),
    (11, Stage::Refunded),
];

const UNREADABLE: Error = Error::Corrupt("a transaction's statements");

pub(super) fn code_of<T: PartialEq>(codes: &[(u8, T)], wanted: T) -> Result<u8> {
    codes.iter().find(|(_, value)| *value == wanted).map(|(code, _)| *code).ok_or(UNREADABLE)
}

pub(super) fn value_of<T: Copy>(codes: &[(u8, T)], wanted: u8) -> Result<T> {
    codes.iter().find(|(code, _)| *code == wanted).map(|(_, value)| *value).ok_or(UNREADABLE)
}

/// A value that is in the row's own column is not stored twice.
#[derive(Serialize, Deserialize)]
enum Member<T> {
    Absent,
    AsInColumn,
    Own(T),
}

impl<T: Copy> Member<T> {
    fn new<Column>(value: Option<T>, column: Option<Column>) -> Self
    where
        T: PartialEq<Column>,
    {
        match (value, column) {
            (None, _) => Self::Absent,
            (Some(value), Some(column)) if value == column => Self::AsInColumn,
            (Some(value), _) => Self::Own(value),
        }
    }

    fn value(&self, column: Option<T>) -> Option<T> {
        match self {
            Self::Absent => None,
            Self::AsInColumn => column,
            Self::Own(value) => Some(*value),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct PackedStatement<'a> {
    /// From the row's id.
    event_offset: i64,
    family: u8,
    source: u8,
    stage: u8,
    party: u8,
    updated_at: Option<Millis>,
    #[serde(borrow)]
    status: Member<&'a str>,
    amount: Member<i64>,
    fee: Member<i64>,
    net: Member<i64>,
    refunded: Member<i64>,
    paid_at: Member<Millis>,
    expires_at: Member<i64>,
    end_to_end_id: Member<&'a str>,
    refund_end_to_end_id: Member<&'a str>,
    external_ref: Member<&'a str>,
    pix_payload: Member<&'a str>,
}

impl<'a> PackedStatement<'a> {
    /// For the journal, where there is no row to lean on.
    pub fn alone(statement: &'a Statement, event: i64) -> Result<Self> {
        Ok(Self { event_offset: event, ..Self::beside(statement, &TransactionRow::default())? })
    }

    pub fn event(&self) -> i64 {
        self.event_offset
    }

    pub fn unpack(&self) -> Result<Statement> {
        self.unpack_beside(&TransactionRow::default())
    }

    fn beside(statement: &'a Statement, row: &TransactionRow) -> Result<Self> {
        let text =
            |value: &'a Option<String>, column: &Option<String>| Member::new(value.as_deref(), column.as_deref());
        let details = &statement.details;
        Ok(Self {
            event_offset: statement.event - row.id,
            family: code_of(&FAMILIES, statement.family)?,
            source: code_of(&SOURCES, statement.source)?,
            stage: code_of(&STAGES, statement.stage)?,
            party: statement.party.0,
            updated_at: statement.updated_at,
            status: Member::new(Some(statement.status.as_str()), Some(row.status.as_str())),
            amount: Member::new(details.amount, row.amount_cents),
            fee: Member::new(details.fee, row.fee_cents),
            net: Member::new(details.net, row.net_cents),
            refunded: Member::new(statement.refunded, row.refunded_cents),
            paid_at: Member::new(details.paid_at, row.paid_at),
            expires_at: Member::new(details.expires_at, row.expires_at),
            end_to_end_id: text(&details.end_to_end_id, &row.end_to_end_id),
            refund_end_to_end_id: text(&statement.refund_end_to_end_id, &row.refund_end_to_end_id),
            external_ref: text(&details.external_ref, &row.external_ref),
            pix_payload: text(&details.pix_payload, &row.pix_payload),
        })
    }

    fn unpack_beside(&self, row: &'a TransactionRow) -> Result<Statement> {
        let text =
            |member: &Member<&'a str>, column: &'a Option<String>| member.value(column.as_deref()).map(str::to_owned);
        Ok(Statement {
            event: row.id.checked_add(self.event_offset).ok_or(UNREADABLE)?,
            family: value_of(&FAMILIES, self.family)?,
            source: value_of(&SOURCES, self.source)?,
            stage: value_of(&STAGES, self.stage)?,
            party: PartyParts(self.party),
            updated_at: self.updated_at,
            status: self.status.value(Some(&row.status)).ok_or(UNREADABLE)?.to_owned(),
            details: Details {
                amount: self.amount.value(row.amount_cents),
                fee: self.fee.value(row.fee_cents),
                net: self.net.value(row.net_cents),
                paid_at: self.paid_at.value(row.paid_at),
                expires_at: self.expires_at.value(row.expires_at),
                end_to_end_id: text(&self.end_to_end_id, &row.end_to_end_id),
                external_ref: text(&self.external_ref, &row.external_ref),
                pix_payload: text(&self.pix_payload, &row.pix_payload),
            },
            refunded: self.refunded.value(row.refunded_cents),
            refund_end_to_end_id: text(&self.refund_end_to_end_id, &row.refund_end_to_end_id),
        })
    }
}

/// The `statements` column of a row whose other columns are set.
pub fn pack(statements: &[Statement], row: &TransactionRow) -> Result<Vec<u8>> {
    let packed = statements.iter().map(|statement| PackedStatement::beside(statement, row));
    Ok(postcard::to_stdvec(&(FORMAT, packed.collect::<Result<Vec<_>>>()?))?)
}

/// Never empty.
pub fn unpack(row: &TransactionRow) -> Result<Vec<Statement>> {
    match postcard::from_bytes::<(u8, Vec<PackedStatement<'_>>)>(&row.statements) {
        Ok((FORMAT, packed)) if !packed.is_empty() => packed.iter().map(|one| one.unpack_beside(row)).collect(),
        _ => Err(UNREADABLE),
    }
}
