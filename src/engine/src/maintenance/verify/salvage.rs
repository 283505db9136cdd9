//! What a row's columns say, for when its packed statements are damaged.

use infi_domain::money::{Details, Family, Source, Statement, Transaction};

use crate::store::transactions::TransactionRow;

/// One statement that gives the row's own balance, if there is one. It stands in for the row's first event, and so
/// goes if that is still stored. Otherwise it ranks as the payment, whose members the columns are.
pub fn salvaged(row: &TransactionRow) -> Vec<Statement> {
    let details = Details {
        amount: row.amount_cents,
        fee: row.fee_cents,
        net: row.net_cents,
        paid_at: row.paid_at,
        end_to_end_id: row.end_to_end_id.clone(),
        external_ref: row.external_ref.clone(),
        pix_payload: row.pix_payload.clone(),
        expires_at: row.expires_at,
    };
    let statement = |(family, action)| Statement {
        event: row.id,
        source: Source::Payment,
        details: details.clone(),
        refunded: row.refunded_cents,
        refund_end_to_end_id: row.refund_end_to_end_id.clone(),
        ..Statement::of_event(family, action, row.status.clone())
    };
    let gives_the_balance = |statement: &Statement| {
        Transaction::new(vec![statement.clone()]).is_some_and(|alone| alone.summary().balance() == row.balance_cents)
    };
    // During a dispute, or under an unknown status, the status alone doesn't say where the money is.
    let family = if row.is_withdrawal() { Family::Withdrawal } else { Family::Pix };
    let guesses = [(family, ""), (family, "paid"), (family, "partially_refunded"), (Family::Other, "")];
    Vec::from_iter(guesses.into_iter().map(statement).find(gives_the_balance))
}
