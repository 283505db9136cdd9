use proptest::option::{of, weighted};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::*;
use crate::webhook::category::Category;
use crate::wire::event::stored_statement;

/// An event's name, which is empty for a `PUT`, and its members.
type Said = (&'static str, Value);

fn statement(key: usize, (name, members): &Said) -> Statement {
    stored_statement(key as i64, name, members.to_string().as_bytes()).unwrap()
}

/// One event at a time, as the store does it, so that whatever is dropped on the way is really gone.
fn folded<'a>(statements: impl IntoIterator<Item = &'a Statement>) -> Transaction {
    let add = |known: Option<Transaction>, next: &Statement| {
        Transaction::new(known.iter().flat_map(Transaction::statements).chain([next]).cloned().collect())
    };
    statements.into_iter().fold(None, add).unwrap()
}

fn orders<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    if items.is_empty() {
        return vec![Vec::new()];
    }
    let starting_with = |first: usize| {
        let rest = [&items[..first], &items[first + 1..]].concat();
        orders(&rest).into_iter().map(move |order| [&items[first..=first], &order].concat())
    };
    (0..items.len()).flat_map(starting_with).collect()
}

fn summary_in_every_order(story: &[Said]) -> Summary {
    let statements: Vec<Statement> = story.iter().enumerate().map(|(key, said)| statement(key, said)).collect();
    let at_once = Transaction::new(statements.clone()).unwrap();
    for order in orders(&statements) {
        assert_eq!(folded(&order), at_once, "{order:?}");
    }
    assert_eq!(folded(statements.iter().chain(&statements)), at_once);
    at_once.summary
}

fn said(name: &'static str, status: &str, members: Value) -> Said {
    let mut all = json!({ "status": status });
    all.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    (name, all)
}

fn at(time: i64, name: &'static str, status: &str) -> Said {
    said(name, status, json!({ "updatedAt": time }))
}

fn pix(time: i64) -> Said {
    let members =
        json!({ "updatedAt": time, "amountCents": 15990, "netCents": 15891, "paidAt": 1, "endToEndId": "E1" });
    said("transaction.paid", "paid", members)
}

fn withdrawal(name: &'static str, status: &str) -> Said {
    let members = json!({ "type": "withdrawal", "amountCents": 6000, "feeCents": 50, "refundedAmountCents": null });
    said(name, status, members)
}

fn refund(total: i64, id: &str) -> Said {
    let members = json!({ "amountCents": 1, "refundedAmountCents": total, "endToEndId": id });
    said("transaction.partially_refunded", "partially_refunded", members)
}

#[test]
fn each_status_moves_the_money_that_is_published() {
    let members = json!({ "amountCents": 1000, "feeCents": 50, "netCents": 950, "refundedAmountCents": 300 });
    for (name, statuses, balance) in [
        ("transaction.updated", "pending failed expired cancelled", 0),
        ("transaction.updated", "paid PAID partially_refunded refunded chargeback", 950 - 300),
        ("transfer.updated", "pending_approval failed cancelled rejected", 0),
        ("transfer.updated", "pending processing_debit processing failed_unknown paid created approved", -1050),
        ("transfer.updated", "transfer_partially_refunded transfer_refunded partially_refunded refunded", -1050 + 300),
        ("invoice.paid", "paid refunded", 0),
    ] {
        for status in statuses.split(' ') {
            assert_eq!(summary_in_every_order(&[said(name, status, members.clone())]).balance(), balance, "{status}");
        }
    }
}

#[test]
fn the_status_and_the_balance_agree() {
    let stating_zero = said("transaction.chargeback", "chargeback", json!({ "refundedAmountCents": 0 }));
    let partly_returned = json!({ "amountCents": 6000, "feeCents": 50, "refundedAmountCents": 2000 });
    for (story, status, balance) in [
        (vec![withdrawal("transfer.created", "pending")], "pending", -6050),
        (vec![withdrawal("transfer.created", "pending_approval")], "pending_approval", 0),
        (vec![withdrawal("transfer.created", "pending"), at(2, "transfer.failed", "failed")], "failed", 0),
        (vec![withdrawal("transfer.failed", "failed_unknown")], "failed_unknown", -6050),
        (vec![withdrawal("transfer.paid", "paid"), at(2, "transfer.refunded", "devolvido")], "devolvido", -50),
        (vec![said("", "transfer_partially_refunded", partly_returned)], "transfer_partially_refunded", -4050),
        (vec![pix(1), stating_zero], "chargeback", -99),
        (vec![pix(1), at(2, "transaction.expired", "expired")], "paid", 15891),
        (vec![pix(1), at(2, "transaction.refund_failed", "failed")], "paid", 15891),
        (vec![pix(1), at(2, "transaction.refunded", "failed")], "paid", 15891),
        (vec![pix(1), at(2, "transaction.chargeback", "chargeback"), pix(3)], "chargeback", -99),
        (vec![pix(1), at(2, "transaction.dispute", "under_review")], "under_review", 15891),
        (vec![pix(1), at(2, "transaction.dispute", "dispute"), pix(3)], "paid", 15891),
        (vec![pix(1), at(2, "transaction.noted", "noted"), at(3, "transaction.expired", "expired")], "noted", 15891),
        (vec![said("transaction.blocked", "blocked", json!({ "netCents": 5 }))], "blocked", 0),
        (vec![said("transaction.paid", "approved", json!({ "netCents": 5 }))], "approved", 5),
        (vec![withdrawal("", "pending"), pix(1)], "paid", 15891),
        (vec![at(9, "", "refunded"), pix(1)], "paid", 15891),
        (vec![pix(1), at(2, "invoice.refunded", "refunded")], "paid", 15891),
    ] {
        let summary = summary_in_every_order(&story);
        assert_eq!((summary.status.as_str(), summary.balance()), (status, balance), "{story:?}");
    }
}

#[test]
fn refunds_keep_their_own_ids_and_amounts() {
    let story = [pix(1), refund(2500, "D1"), refund(6000, "D2"), refund(7000, "E1")];
    let summary = summary_in_every_order(&story);
    assert_eq!((summary.details.amount, summary.details.end_to_end_id.as_deref()), (Some(15990), Some("E1")));
    assert_eq!(summary.refund_end_to_end_id.as_deref(), Some("D2"));
    let refunds: Vec<_> = summary.refunds.iter().map(|one| (one.cents, one.end_to_end_id.as_deref())).collect();
    assert_eq!(refunds, [(1000, None), (3500, Some("D2")), (2500, Some("D1"))]);
    assert_eq!(summary.returned_by(&statement(2, &story[2])), Some(-3500));
}

#[test]
fn of_two_payments_the_first_counts_and_of_two_notices_the_latest() {
    let paid = |id, paid_at, updated_at, net| {
        let members = json!({ "endToEndId": id, "paidAt": paid_at, "updatedAt": updated_at, "netCents": net });
        said("transaction.paid", "paid", members)
    };
    let corrected = summary_in_every_order(&[paid("E2", 1, 1, 100), paid("E2", 1, 2, 101)]);
    assert_eq!((corrected.balance(), corrected.conflicting_end_to_end_id), (101, None));
    let twice = summary_in_every_order(&[paid("E2", 1, 1, 100), paid("E1", 2, 2, 7)]);
    let with_a_fee =
        said("transaction.paid", "paid", json!({ "endToEndId": "E3", "feeCents": 9, "payer": { "name": "B" } }));
    let unmixed = summary_in_every_order(&[paid("E2", 1, 1, 100), with_a_fee]);
    assert_eq!((unmixed.details.fee, unmixed.party_events), (None, vec![]));
    assert_eq!((twice.balance(), twice.conflicting_end_to_end_id.as_deref()), (100, Some("E1")));
}

#[test]
fn a_long_story_keeps_few_statements() {
    let refunds = (1..1000).map(|total| refund(total, &format!("D{total}")));
    let story: Vec<_> =
        refunds.chain((1..1000).map(pix)).enumerate().map(|(key, said)| statement(key, &said)).collect();
    let transaction = folded(&story);
    assert!(transaction.statements.len() < 110);
    assert_eq!(transaction.summary.balance(), 15891 - 999);
    assert!(transaction.summary.refunds.iter().all(|refund| refund.cents == 1));
}

/// The published rules over a plain list of everything that was said. It shares no code with the fold.
struct Model<'a> {
    /// The events about money or, with none, the last `PUT`, or else the other events.
    deciding: Vec<&'a Said>,
    record: Option<&'a Said>,
}

const STAGES: [&str; 11] = [
    "created pending",
    "pending_approval",
    "approved",
    "processing_debit",
    "processing",
    "failed_unknown",
    "failed cancelled expired rejected",
    "paid",
    "infraction dispute protest blocked",
    "partially_refunded transfer_partially_refunded",
    "refunded chargeback transfer_refunded",
];
const PAID: Option<usize> = Some(7);
const DISPUTED: Option<usize> = Some(8);
const REFUNDED: Option<usize> = Some(10);

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|one| one == word)
}

fn is_withdrawal((name, members): &Said) -> bool {
    name.starts_with("transfer.") || (name.is_empty() && members["type"] == "withdrawal")
}

fn stage(said @ (name, members): &Said) -> Option<usize> {
    let (status, action) = (members["status"].as_str().unwrap(), name.rsplit('.').next().unwrap());
    let never_deciding = match is_withdrawal(said) {
        true => "expired chargeback",
        false => {
            "created pending_approval approved processing_debit processing failed_unknown rejected \
            transfer_partially_refunded transfer_refunded"
        }
    };
    let [by_status, by_name] = [status, action].map(|word| STAGES.iter().position(|words| is_among(words, word)));
    let decides = by_status != DISPUTED && !is_among(never_deciding, status) && !name.starts_with("invoice.");
    if decides { by_status.or(by_name) } else { by_name.or(by_status) }
}

/// Those that are level for first place.
fn leaders<'a>(events: &[&'a Said]) -> Vec<&'a Said> {
    let goes_back = |event: &Said, from: &Said| match stage(event) {
        None => false,
        PAID => stage(from) > DISPUTED,
        before => before < PAID && stage(from) >= PAID,
    };
    let mut allowed = events.to_vec();
    allowed.retain(|event| !events.iter().any(|other| goes_back(event, other)));
    let time = |event: &Said| event.1["updatedAt"].as_i64();
    let greatest = allowed.iter().filter_map(|event| time(event)).max();
    allowed.retain(|event| time(event).is_none() || time(event) == greatest);
    let furthest = allowed.iter().map(|event| stage(event)).max().flatten();
    allowed.retain(|event| stage(event) == furthest);
    allowed
}

impl<'a> Model<'a> {
    fn new(story: &'a [Said]) -> Self {
        let record = story.iter().rfind(|(name, _)| name.is_empty());
        let about_money: Vec<&Said> = story.iter().filter(|(name, _)| name.starts_with("trans")).collect();
        let choices = [about_money, Vec::from_iter(record), story.iter().collect()];
        Self { deciding: choices.into_iter().find(|choice| !choice.is_empty()).unwrap(), record }
    }

    /// The values that the rules allow a member: a payment's, else another event's, else the record's.
    fn values(&self, member: &str) -> Vec<Value> {
        let is_payment = |(name, _): &&Said| is_among("transaction.paid transfer.paid", name);
        let (mut payments, others): (Vec<&Said>, Vec<&Said>) = self.deciding.iter().copied().partition(is_payment);
        let identity = |(_, members): &Said| {
            let id = members["endToEndId"].as_str().filter(|id| !id.is_empty())?;
            Some((members["paidAt"].as_i64().unwrap_or(i64::MAX), id.to_owned()))
        };
        let first = payments.iter().filter_map(|payment| identity(payment)).min();
        payments.retain(|payment| identity(payment).is_none() || identity(payment) == first);
        for sources in [payments, others, Vec::from_iter(self.record)] {
            let values = sources.iter().map(|(_, members)| members[member].clone());
            let values: Vec<Value> = values.filter(|value| !value.is_null() && value != "").collect();
            if !values.is_empty() {
                return values;
            }
        }
        vec![Value::Null]
    }

    fn balance(&self, Details { amount, fee, net, .. }: &Details) -> i64 {
        let [amount, fee, net] = [amount, fee, net].map(|cents| cents.unwrap_or(0));
        let mut telling = self.deciding.clone();
        telling.retain(|event| ![None, DISPUTED].contains(&stage(event)));
        let standing_record = self.record.filter(|_| telling.is_empty());
        let money = leaders(&telling).first().copied().or(standing_record).and_then(stage);
        let total = |said: &Said| match said.1["refundedAmountCents"].as_i64().unwrap_or(0) {
            0 if stage(said) == REFUNDED => amount,
            stated => stated,
        };
        let refunded = self.deciding.iter().copied().chain(standing_record).map(total).max().unwrap();
        if self.deciding[0].0.starts_with("invoice.") {
            return 0;
        }
        let word = money.map_or("", |money| STAGES[money].split(' ').next().unwrap());
        match self.deciding.iter().any(|said| is_withdrawal(said)) {
            false if is_among("paid partially_refunded refunded", word) => net - refunded,
            true if is_among("created approved processing_debit processing failed_unknown paid", word) => -amount - fee,
            true if is_among("partially_refunded refunded", word) => -amount - fee + refunded,
            _ => 0,
        }
    }
}

fn stories() -> impl Strategy<Value = Vec<Said>> {
    let published = Category::ALL.iter().flat_map(|category| category.events()).copied();
    let odd = ["", "", "invoice.paid", "transaction.refund_failed", "transaction.updated", "transfer.updated"];
    let names: Vec<&str> = published.chain(odd).chain(["transaction.paid"; 4]).collect();
    let statuses: Vec<&str> = STAGES.iter().flat_map(|words| words.split(' ')).chain(["odd", "odder"]).collect();
    let id = || of(select(vec!["", "E1", "E2", "D1"]));
    let cents = || of(select(vec![0, 100, 1000, 10_000]));
    let members = (of(1..4), cents(), cents(), cents(), cents(), of(1..3), id(), id(), of(0..2), any::<bool>());
    let event = (select(names), weighted(0.4, select(statuses)), members).prop_map(|(name, status, members)| {
        let (time, amount, fee, net, refunded, paid_at, id, refund_id, part, is_withdrawal) = members;
        let usual_status = name.split_once('.').map_or("pending", |(_, action)| action);
        let members = json!({
            "updatedAt": time, "amountCents": amount, "feeCents": fee, "netCents": net, "paidAt": paid_at,
            "refundedAmountCents": refunded, "endToEndId": id, "refundEndToEndId": refund_id,
            "payer": part.map(|part| json!({ (["name", "document"][part as usize]): "x" })),
            "type": if is_withdrawal { "withdrawal" } else { "pix_in" },
        });
        said(name, status.unwrap_or(usual_status), members)
    });
    // Most stories keep to one family, as real ones do.
    let dropped = select(vec!["transfer.", "transfer.", "transaction.", "none"]);
    (prop::collection::vec(event, 1..10), dropped).prop_filter_map("an empty story", |(mut story, dropped)| {
        story.retain(|(name, _)| !name.starts_with(dropped));
        story.truncate(5);
        (!story.is_empty()).then_some(story)
    })
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 1500, ..crate::seeded() })]

    #[test]
    fn every_order_agrees_with_a_model_that_keeps_every_event(story in stories()) {
        let (summary, model) = (summary_in_every_order(&story), Model::new(&story));
        prop_assert!(leaders(&model.deciding).iter().any(|(_, members)| members["status"] == summary.status));
        let Details { amount, fee, net, paid_at, end_to_end_id, .. } = &summary.details;
        let members = json!({
            "amountCents": amount, "feeCents": fee, "netCents": net, "paidAt": paid_at, "endToEndId": end_to_end_id,
        });
        for (member, value) in members.as_object().unwrap() {
            prop_assert!(model.values(member).contains(value), "{member} is {value}");
        }
        prop_assert_eq!(summary.balance(), model.balance(&summary.details));
        prop_assert_eq!(summary.has_event, story.iter().any(|(name, _)| !name.is_empty()));
    }
}
