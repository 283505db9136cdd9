//! The exact bytes of all that is stored packed or hashed. A failure here means a new format and a conversion.

use infi_domain::id::EventId;
use infi_domain::money::{Family, Source, Stage, Statement, Transaction};
use infi_domain::wire::event::stored_statement;

use super::journal::{self, Change, Journal, ListedState};
use super::packed::{FAMILIES, SOURCES, STAGES, code_of, unpack, value_of};
use super::transaction_row::{Identity, Notice};
use crate::base::ids::{MerchantKey, TargetId};
use crate::base::model::EventHead;
use crate::index::{Route, group, search_key};
use crate::store::transactions::TransactionRow;

fn payment() -> Statement {
    let payload = br#"{"status":"paid","amountCents":1000,"feeCents":1,"netCents":999,"paidAt":2,"updatedAt":3,
        "endToEndId":"E","externalRef":"r","pixPayload":"p","expiresAt":4,"payer":{"name":"Ana"}}"#;
    stored_statement(64, "transaction.paid", payload).unwrap()
}

fn refund() -> Statement {
    let payload = br#"{"status":"partially_refunded","amountCents":25,"refundedAmountCents":25,"endToEndId":"D",
        "refundEndToEndId":"D2","beneficiary":{"document":"1"}}"#;
    stored_statement(96, "transaction.partially_refunded", payload).unwrap()
}

fn bytes(spaced_hex: &str) -> Vec<u8> {
    hex::decode(spaced_hex.split_whitespace().collect::<String>()).unwrap()
}

#[test]
fn a_row_keeps_its_stored_bytes() {
    let transaction = Transaction::new(vec![refund(), payment()]).unwrap();
    let identity = Identity { key: 64, merchant: MerchantKey(1), transaction_id: "t".into() };
    let mut row = TransactionRow::new(identity, &transaction, Notice::Accepted).unwrap();
    let stored = "02 02
        00 01 01 08 01 0106 020470616964 01 01 01 00 01 01 01 00 01 01
        40 01 02 0a 10 00 01 0232 00 00 01 00 00 020144 01 00 00";
    assert_eq!((&row.statements, row.notice), (&bytes(stored), 2));
    assert_eq!(unpack(&row).unwrap(), [payment(), refund()]);
    row.statements[0] = 3;
    assert!(unpack(&row).is_err());
}

#[test]
fn a_journal_row_keeps_its_stored_bytes() {
    let name = "transaction.paid".to_owned();
    let (event, payment) = (
        EventHead { id: EventId(64), merchant: MerchantKey(1), name, transaction_id: "t".into(), amount: None },
        payment(),
    );
    let mut journal = Journal::default();
    for change in [
        Change::published(&event, &payment).unwrap(),
        Change::Moved {
            delivery: 2,
            merchant: MerchantKey(7),
            webhook: 3,
            event: "e",
            from: Some(ListedState { state: 0, last_outcome: None }),
            to: Some(ListedState { state: 1, last_outcome: Some(200) }),
        },
        Change::Notified { merchant: MerchantKey(1), transaction_id: "t" },
        Change::Attempted {
            merchant: MerchantKey(1),
            target: TargetId(2),
            delivery: 3,
            at: 4,
            duration: 5,
            outcome: 6,
        },
        Change::NoticeExpired { merchant: MerchantKey(1), transaction_id: "t" },
    ] {
        journal.note(&change).unwrap();
    }
    let row = journal.into_row();
    let stored =
        "00 02 0174 01 00 8001 01 01 08 01 0106 020470616964 02d00f 0202 02ce0f 00 0204 0208 020145 00 020172 020170
        01 04 0e 06 0165 010000 0102019003
        02 02 0174
        03 02 04 06 08 0a 0c
        04 02 0174";
    assert_eq!(
        (row.format, &row.changes, row.merchants().collect()),
        (2, &bytes(stored), vec![MerchantKey(1), MerchantKey(7)])
    );
    let Some(Ok(Change::Published { statement, .. })) = journal::read(2, &row.changes).next() else { panic!() };
    assert_eq!(statement.unpack().unwrap(), payment);
    assert!(journal::read(3, &row.changes).all(|change| change.is_err()));
}

#[test]
fn each_code_keeps_its_meaning() {
    let stages = "unknown pending pending_approval approved processing_debit processing failed_unknown failed paid \
        dispute partially_refunded refunded";
    for (code, word) in (0..).zip(stages.split(' ')) {
        assert_eq!(value_of(&STAGES, code).unwrap(), Stage::named(word), "{word}");
    }
    let families = [Family::Other, Family::Pix, Family::Withdrawal].map(|family| code_of(&FAMILIES, family).unwrap());
    let sources = [Source::OtherEvent, Source::Payment, Source::Refund, Source::Record];
    assert_eq!((families, sources.map(|source| code_of(&SOURCES, source).unwrap())), ([0, 1, 2], [0, 1, 2, 3]));
}

/// These are from an installation of format 1, whose rows are still found by them.
#[test]
fn hashed_ids_stay_the_same() {
    let paid = TransactionRow { merchant_id: MerchantKey(1), status: "paid".into(), ..TransactionRow::default() };
    assert_eq!(paid.group().id().unwrap().0, 80025782633151502);
    assert_eq!(
        group(
            Route { merchant: MerchantKey(1), webhook: 3772955835258149504, event: "transaction.paid" },
            ListedState { state: 1, last_outcome: Some(200) }
        )
        .id()
        .unwrap()
        .0,
        -8830629506393923237
    );
    assert_eq!(search_key("plain", MerchantKey(1)), -940958091591024639);
}
