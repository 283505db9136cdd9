//! What the drill publishes, and what each merchant's money must then be.
//!
//! Each transaction has three events. Different publishers send them, so faults reorder them.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::MERCHANTS;
use crate::sender::{Merchant, Sender};

const FEE: i64 = 99;
const PART: i64 = 250;

/// What a transaction adds to the balance, worked out by hand and not by the product's rules.
#[derive(Clone, Copy)]
enum Money {
    Nothing,
    Credited,
    CreditedLessPart,
    FeeLost,
    Debited,
    DebitedLessPart,
}

/// The event and its status, then the transaction's status and money once it and those before it are in.
type Step = (&'static str, &'static str, &'static str, Money);

const PAID: Step = ("transaction.paid", "paid", "paid", Money::Credited);
const CREATED: Step = ("transfer.created", "pending", "pending", Money::Debited);
const PROCESSING: Step = ("transfer.processing", "processing", "processing", Money::Debited);
const STORIES: [[Step; 3]; 7] = [
    [PAID, PAID, ("transaction.expired", "expired", "paid", Money::Credited)],
    [
        PAID,
        ("transaction.partially_refunded", "partially_refunded", "partially_refunded", Money::CreditedLessPart),
        ("transaction.refunded", "refunded", "refunded", Money::FeeLost),
    ],
    [
        PAID,
        ("transaction.chargeback", "chargeback", "chargeback", Money::FeeLost),
        ("transaction.paid", "paid", "chargeback", Money::FeeLost),
    ],
    [
        PAID,
        ("transaction.dispute", "dispute", "dispute", Money::Credited),
        ("transaction.partially_refunded", "partially_refunded", "partially_refunded", Money::CreditedLessPart),
    ],
    [CREATED, PROCESSING, ("transfer.failed", "failed", "failed", Money::Nothing)],
    [CREATED, PROCESSING, ("transfer.failed", "failed_unknown", "failed_unknown", Money::Debited)],
    [
        CREATED,
        ("transfer.paid", "paid", "paid", Money::Debited),
        (
            "transfer.partially_refunded",
            "transfer_partially_refunded",
            "transfer_partially_refunded",
            Money::DebitedLessPart,
        ),
    ],
];

struct Told {
    transaction_id: String,
    amount: i64,
    position: usize,
    step: Step,
}

fn told(number: usize) -> Told {
    let (merchant, transaction, position) = (number % MERCHANTS, number / MERCHANTS / 3, number / MERCHANTS % 3);
    let step = STORIES[(merchant + transaction) % STORIES.len()][position];
    Told {
        transaction_id: format!("tx_{transaction}"),
        amount: 1000 + (merchant + 37 * transaction) as i64,
        position,
        step,
    }
}

/// It goes to the merchant `number % MERCHANTS`.
pub fn event(number: usize) -> String {
    let Told { transaction_id, amount, position, step: (name, status, ..) } = told(number);
    let is_partial = name.ends_with("partially_refunded");
    let end_to_end_id = if name.ends_with("refunded") { format!("D{number}") } else { format!("E{transaction_id}") };
    json!({
        "event": name, "transactionId": transaction_id, "status": status, "number": number.to_string(),
        "amountCents": amount, "feeCents": FEE, "netCents": amount - FEE, "refundedAmountCents": if is_partial { PART } else { 0 },
        "paidAt": 1_798_000_000_000i64, "updatedAt": 1_798_000_000_000 + position as i64, "endToEndId": end_to_end_id,
        "payer": { "name": "Pessoa de Exemplo", "document": "00000000191" },
    })
    .to_string()
}

/// Checks every status and balance after the first `events`. Tells how many transactions there are.
pub async fn audit(sender: &Sender, merchants: &[Merchant], events: usize) -> Result<usize> {
    let mut checked = 0;
    for (index, merchant) in merchants.iter().enumerate() {
        let mut expected = HashMap::new();
        for Told { transaction_id, amount, step: (.., status, money), .. } in
            (index..events).step_by(MERCHANTS).map(told)
        {
            let cents = match money {
                Money::Nothing => 0,
                Money::Credited => amount - FEE,
                Money::CreditedLessPart => amount - FEE - PART,
                Money::FeeLost => -FEE,
                Money::Debited => -amount - FEE,
                Money::DebitedLessPart => -amount - FEE + PART,
            };
            expected.insert(transaction_id, (status, cents));
        }
        let balance = sender.get("/v1/balance", &merchant.id).await?["available"].take();
        let right: i64 = expected.values().map(|(_, cents)| cents).sum();
        ensure!(balance == right, "merchant {index} has a balance of {balance}, and should have {right}");

        let mut cursor = Some(String::new());
        while let Some(after) = cursor {
            let page = sender.get(&format!("/v1/transactions?limit=100&cursor={after}"), &merchant.id).await?;
            for listed in page["transactions"].as_array().context("no transactions")? {
                let status =
                    listed["transactionId"].as_str().and_then(|id| expected.remove(id)).map(|(status, _)| status);
                ensure!(listed["status"].as_str() == status, "{listed} should be {status:?}");
                checked += 1;
            }
            cursor = page["nextCursor"].as_str().map(str::to_owned);
        }
        ensure!(expected.is_empty(), "merchant {index}'s list lacks {} transactions", expected.len());
    }
    Ok(checked)
}
