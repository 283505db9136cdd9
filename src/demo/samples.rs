//! Made-up Pix events.

use infi_domain::{DAY, HOUR, MINUTE, Millis, SECOND, format};
use rand::Rng;
use rand::distr::{Alphanumeric, SampleString};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

const FIRST_NAMES: [&str; 12] =
    ["Ana", "João", "Beatriz", "Caio", "Luíza", "Pedro", "Marina", "Tiago", "Helena", "Davi", "Lívia", "André"];
const LAST_NAMES: [&str; 10] =
    ["Silva", "Conceição", "Oliveira", "Araújo", "Souza", "Lima", "Gonçalves", "Ribeiro", "Barbosa", "Rocha"];

/// The events of one transaction that starts `at`, each with its time.
pub fn story(random: &mut StdRng, at: Millis) -> Vec<(Millis, String)> {
    let steps: &[(Millis, &str)] = match random.random_range(0..100) {
        0..78 => &[(0, "transaction.paid")],
        78..83 => &[(0, "transaction.expired")],
        83..87 => &[(0, "transaction.paid"), (3 * HOUR, "transaction.refunded")],
        87..89 => &[(0, "transaction.paid"), (DAY, "transaction.partially_refunded")],
        89..91 => &[(0, "transaction.paid"), (2 * DAY, "transaction.dispute"), (4 * DAY, "transaction.chargeback")],
        91..99 => &[(0, "transfer.created"), (20 * SECOND, "transfer.paid")],
        _ => &[(0, "transfer.created"), (MINUTE, "transfer.failed")],
    };
    let is_transfer = steps[0].1.starts_with("transfer");
    let amount = if is_transfer { random.random_range(5..90) * 1000 } else { random.random_range(12..480) * 100 + 90 };
    let fee = 49 + amount / 200;
    let id = Alphanumeric.sample_string(random, 20);
    let name = [FIRST_NAMES.choose(random), LAST_NAMES.choose(random)].map(|name| *name.unwrap_or(&"")).join(" ");
    let minute = format::iso_minute(at).replace(['-', 'T', ':'], "");
    let end_to_end = format!("E00000000{minute}{}", Alphanumeric.sample_string(random, 11));
    let party = format!(
        r#""{}":{{"name":"{name}","document":"{:011}","documentType":"cpf","bankAccount":{{"ispb":"00000000","branch":"0001","account":"{}"}}}}"#,
        if is_transfer { "beneficiary" } else { "payer" },
        random.random_range(0..100_000_000_000u64),
        random.random_range(100_000..999_999),
    );
    let reference = format!("{}-{}", if is_transfer { "saque" } else { "pedido" }, at / SECOND % 10_000_000);

    let event = |&(after, event): &(Millis, &str)| {
        let status = event.split_once('.').map_or(event, |(_, status)| status);
        let details = match status {
            "expired" => String::new(),
            "created" | "failed" => format!(",{party}"),
            _ => format!(r#","netCents":{},"paidAt":{at},"endToEndId":"{end_to_end}",{party}"#, amount - fee),
        };
        let refund_id = format!(r#","refundEndToEndId":"D{}""#, &end_to_end[1..]);
        let refund = match status {
            "partially_refunded" => format!(r#","refundedAmountCents":{}{refund_id}"#, amount / 3),
            "refunded" => refund_id,
            _ => String::new(),
        };
        let text = format!(
            r#"{{"event":"{event}","transactionId":"tx_{id}","status":"{status}","amountCents":{amount},"feeCents":{fee},"externalRef":"{reference}"{details}{refund},"sample":true}}"#
        );
        (at + after, text)
    };
    steps.iter().map(event).collect()
}
