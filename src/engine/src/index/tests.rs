//! Each fold alone: from a round's changes to the rows that it writes.

use infi_domain::delivery::State;
use infi_domain::delivery::outcome::{Fault, Outcome};
use infi_domain::id::first_key_at;
use infi_domain::money::{Statement, Transaction};
use infi_domain::wire::event::stored_statement;
use infi_domain::{DAY, HOUR, MINUTE};

use super::deliveries::Moves;
use super::health::Attempts;
use super::transactions::TransactionChanges;
use super::{Rollups, Route};
use crate::base::ids::{MerchantKey, TargetId};
use crate::formats::journal::ListedState;
use crate::formats::transaction_row::{Identity, Notice};
use crate::store::Writes;
use crate::store::index::IndexProgress;
use crate::store::transactions::TransactionRow;

const SHOP: MerchantKey = MerchantKey(1);
const ROUTE: Route<'_> = Route { merchant: SHOP, webhook: 1, event: "transaction.paid" };
const PENDING: Option<ListedState> = Some(ListedState { state: State::Pending as i64, last_outcome: None });
const ACCEPTED: Option<ListedState> = Some(ListedState { state: State::Success as i64, last_outcome: Some(200) });

#[test]
fn a_delivery_is_written_only_where_it_ends_the_round() {
    let mut moves = Moves::default();
    for (delivery, from, to) in [
        (32, None, PENDING),
        (32, PENDING, ACCEPTED),
        (64, PENDING, ACCEPTED),
        (96, None, PENDING),
        (96, PENDING, None),
    ] {
        moves.note(delivery, ROUTE, from, to);
    }
    let mut writes = Writes::default();
    moves.write(&mut writes).unwrap();
    assert_eq!(writes.written("grouped_deliveries", ["id"]), [[32], [64]]);
    assert_eq!(writes.written("delivery_groups", ["state", "total"]), [[0, -1], [1, 2]]);
}

#[test]
fn a_delivery_counts_in_the_sao_paulo_hour_and_day_of_its_creation() {
    let midnight = 10 * DAY + 3 * HOUR;
    let mut rollups = Rollups::default();
    rollups.moved(SHOP, first_key_at(midnight - 1), PENDING, ACCEPTED);
    rollups.moved(SHOP, first_key_at(midnight), None, PENDING);
    let mut writes = Writes::default();
    rollups.write(&mut writes);
    assert_eq!(
        writes.written("rollups", ["span", "start", "pending", "success"]),
        [[HOUR, midnight - HOUR, -1, 1], [HOUR, midnight, 1, 0], [DAY, midnight - DAY, -1, 1], [DAY, midnight, 1, 0]]
    );
}

#[test]
fn a_timeout_is_the_slowest_answer_and_a_refused_connection_is_none() {
    let mut rollups = Rollups::default();
    rollups.attempted(SHOP, DAY, 8000, Outcome::Failed(Fault::Timeout), 1);
    rollups.attempted(SHOP, DAY, 1, Outcome::Failed(Fault::ConnectionRefused), 1);
    let mut writes = Writes::default();
    rollups.write(&mut writes);
    assert_eq!(writes.written("rollups", ["within_5", "within_8000"]), [[0, 1], [0, 1]]);
}

#[test]
fn each_urls_health_follows_its_own_attempts_in_order() {
    let mut attempts = Attempts::default();
    for (target, delivery, status) in [(1, 32, 404), (2, 64, 200), (1, 96, 200), (2, 128, 404)] {
        attempts.note(SHOP, TargetId(target), delivery, delivery, Outcome::Answered(status));
    }
    let mut writes = Writes::default();
    attempts.write(Vec::new(), 6 * MINUTE, &mut writes);
    assert_eq!(writes.written("health", ["target_id", "is_failing", "last_delivery"]), [[1, 0, 32], [2, 1, 128]]);
}

fn payment(event: i64) -> Statement {
    stored_statement(event, "transaction.paid", br#"{"status":"paid","amountCents":1000,"netCents":950}"#).unwrap()
}

fn stored_payment() -> TransactionRow {
    let identity = Identity { key: 32, merchant: SHOP, transaction_id: "t".into() };
    TransactionRow::new(identity, &Transaction::new(vec![payment(32)]).unwrap(), Notice::None).unwrap()
}

fn fold(stored: Vec<TransactionRow>, statement: Statement) -> Writes {
    let mut changes = TransactionChanges::default();
    changes.of(SHOP, "t").add_statement(statement, false);
    let mut progress = IndexProgress { version: 0, applied: 0, stamp: 7, reference_keys: 0 };
    let mut writes = Writes::default();
    changes.write(stored, &mut progress, &mut writes).unwrap();
    writes
}

#[test]
fn a_new_transaction_takes_the_id_of_its_first_event() {
    let writes = fold(Vec::new(), payment(32));
    assert_eq!(writes.written("transactions", ["id", "changed_at", "balance_cents"]), [[32, 7, 950]]);
    assert_eq!(writes.written("search_keys", ["id"]), [[32]]);
}

#[test]
fn a_refund_moves_its_transaction_from_one_groups_totals_to_anothers() {
    let payload = br#"{"status":"partially_refunded","refundedAmountCents":200}"#;
    let writes = fold(vec![stored_payment()], stored_statement(64, "transaction.partially_refunded", payload).unwrap());
    assert_eq!(writes.written("transaction_groups", ["total", "balance_cents"]), [[-1, -950], [1, 750]]);
}

#[test]
fn a_repeated_payment_is_linked_and_counts_once() {
    let writes = fold(vec![stored_payment()], payment(64));
    assert_eq!(writes.written("later_events", ["transaction_key", "event_id"]), [[32, 64]]);
    assert_eq!(writes.written("transactions", ["id", "balance_cents"]), [[32, 950]]);
    assert!(writes.written("transaction_groups", ["id"]).is_empty());
}
