//! What transactions say, through the API and the dashboard. The rules themselves are tested in the domain.

use crate::support::*;

const NOON: i64 = 1_798_868_400_000;

/// An event with a Pix's full body, `later` milliseconds after the payment.
fn pix(name: &str, later: i64, members: Value) -> Value {
    let body = json!({
        "amountCents": 15990, "feeCents": 99, "netCents": 15891, "paidAt": NOON, "updatedAt": NOON + later,
        "endToEndId": "E1", "externalRef": "pedido-1",
    });
    with(with(event(name, "t"), body), members)
}

fn partial_refund(total: i64, id: &str) -> Value {
    pix("transaction.partially_refunded", total, json!({ "refundedAmountCents": total, "endToEndId": id }))
}

fn withdrawal(name: &str, status: &str) -> Value {
    json!({ "event": name, "transactionId": "t", "status": status, "amountCents": 6000, "feeCents": 50 })
}

async fn each_story_ends_the_same_in_either_order(db: Db) {
    let app = App::start(db).await;
    let (paid, created) = (pix("transaction.paid", 0, json!({})), withdrawal("transfer.created", "pending"));
    let chargeback = pix("transaction.chargeback", 1, json!({ "refundedAmountCents": 0 }));
    let stories = [
        (vec![created.clone()], "pending", -6050),
        (vec![created.clone(), withdrawal("transfer.failed", "failed")], "failed", 0),
        (vec![created, withdrawal("transfer.failed", "failed_unknown")], "failed_unknown", -6050),
        (vec![paid.clone(), chargeback.clone()], "chargeback", -99),
        (vec![paid.clone(), pix("transaction.expired", 1, json!({}))], "paid", 15891),
        (vec![paid.clone(), pix("transaction.refund_failed", 1, json!({ "status": "failed" }))], "paid", 15891),
        (vec![paid, chargeback, pix("transaction.paid", 2, json!({}))], "chargeback", -99),
    ];
    for (index, (mut story, status, balance)) in stories.into_iter().enumerate() {
        for order in ["forwards", "backwards"] {
            let api = app.merchant(&format!("{index}-{order}")).await;
            for event in &story {
                api.publish(event).await;
                // Each goes through the stored row before the next.
                api.balance().await;
            }
            assert_eq!((&api.transaction("t").await["status"], api.balance().await), (&json!(status), json!(balance)));
            story.reverse();
        }
    }
    app.assert_consistent().await;
}

async fn a_record_moves_money_until_an_event_outranks_it(db: Db) {
    let app = App::start(db).await;
    let (api, other_node) = (app.merchant("a").await, app.second_node().await.api("a"));
    for (node, returned) in [&api, &other_node].into_iter().cycle().zip([5, 4, 3, 2, 1, 2000]) {
        let record = json!({
            "type": "withdrawal", "status": "transfer_partially_refunded", "amountCents": 6000, "feeCents": 50,
            "refundedAmountCents": returned, "pixPayload": "000201", "expiresAt": NOON / 1000,
        });
        node.call("PUT", "/v1/transactions/t", record).await.expect(200);
        assert_eq!(api.balance().await, -6050 + returned);
    }
    api.publish(pix("transaction.paid", 0, json!({ "paidAt": NOON / 1000 }))).await;
    assert_eq!(api.balance().await, 15891);
    let members = json!({
        "type": "pix_in", "paidAt": NOON, "pixPayload": "000201", "expiresAt": NOON / 1000, "refundedAmountCents": null,
    });
    assert_has(&api.transaction("t").await, members);
    assert_eq!(api.get("/v1/balance").await.expect(200)["updatedAt"], app.now());
    api.post("/v1/events", pix("transaction.paid", 0, json!({ "paidAt": 0 }))).await.refused(400, "paidAt");
    app.assert_consistent().await;
}

async fn every_id_finds_its_transaction_for_good(db: Db) {
    let app = App::start(db).await;
    let (api, _receiver, _) = app.shop("a", 200).await;
    for event in [
        with(partial_refund(1000, "D1"), json!({ "payer": { "name": null }, "externalRef": "estorno\u{0}1" })),
        pix("transaction.paid", 0, json!({})),
        with(partial_refund(3000, "D2"), json!({ "payer": { "name": null }, "amountCents": 2000 })),
        with(partial_refund(6000, ""), json!({ "refundEndToEndId": "D3" })),
    ] {
        api.deliver(event).await;
    }
    let members =
        json!({ "endToEndId": "E1", "refundEndToEndId": "D3", "amountCents": 15990, "externalRef": "pedido-1" });
    assert_has(&api.transaction("t").await, members);
    assert_eq!(api.transaction("t").await["payer"]["name"], "João Conceição 😀");
    let drawer = Browser::as_role(&api, "viewer").await.get("/pagamentos?transacao=t").await.text;
    assert!(["D1", "D2", "D3"].iter().all(|id| drawer.contains(&format!("<code>{id}</code>"))));

    let (ids, staff) = (["E1", "D1", "D2", "D3", "pedido-1", "estorno%001"], Browser::as_staff(&app, "support").await);
    for id in ids {
        assert_eq!(list(&api.deliveries(&format!("search={id}")).await).len(), 4, "{id}");
        assert!(staff.get(&format!("/suporte?busca={id}")).await.text.contains("Abrir pagamento"), "{id}");
    }
    app.advance(60 * DAY);
    eventually("the purge", async || (app.db.count("events").await == 0).then_some(())).await;
    for id in ids {
        assert_eq!(api.transaction_ids(&format!("search={id}")).await, json!(["t"]), "{id}");
    }
    assert_eq!(app.merchant("b").await.transaction_ids("search=D1").await, json!([]));

    // The refunds before this one have expired, and still count.
    assert_eq!(api.deliver(partial_refund(6500, "D4")).await["signedAmountCents"], -500);
    assert_eq!(api.balance().await, 15891 - 6500);
    assert_eq!(app.db.count("transactions WHERE refunded_cents = 6500 AND end_to_end_id = 'E1'").await, 1);
    app.assert_consistent().await;
}

async fn the_history_and_its_csv_say_what_moved(db: Db) {
    let app = App::start(db).await;
    let (api, _receiver, _) = app.shop("a", 200).await;
    let out = |event| with(event, json!({ "transactionId": "out" }));
    let events = [
        (pix("transaction.paid", 0, json!({})), "159,90"),
        (partial_refund(6000, "D2"), "-35,00"),
        (partial_refund(2500, "D1"), "-25,00"),
        (pix("transaction.chargeback", 9000, json!({})), "-99,90"),
        (pix("transaction.refunded", 9001, json!({ "status": "failed" })), ""),
        (out(withdrawal("transfer.created", "pending")), "-60,00"),
        (out(withdrawal("transfer.created", "pending_approval")), ""),
        (out(withdrawal("transfer.failed", "failed")), ""),
        (pix("transaction.expired", 1, json!({})), ""),
        (
            with(
                out(withdrawal("transfer.partially_refunded", "partially_refunded")),
                json!({ "refundedAmountCents": 5 }),
            ),
            "0,05",
        ),
    ];
    for (event, _) in &events {
        api.deliver(event).await;
    }
    let browser = Browser::as_role(&api, "viewer").await;
    let csv = browser.get("/webhooks/historico.csv?order=oldest").await.text;
    let page = browser.get("/webhooks/historico?order=oldest").await.text;
    let (lines, cells) =
        (csv.lines().skip(1).collect::<Vec<_>>(), page.split("<td class=\"event\">").skip(1).collect::<Vec<_>>());
    assert_eq!((lines.len(), cells.len()), (events.len(), events.len()));
    for (((_, amount), line), cell) in events.iter().zip(lines).zip(cells) {
        assert_eq!(line.split(';').nth(3), Some(*amount));
        let cell = cell.split_once("</td>").unwrap().0;
        let money = amount.strip_prefix('-').map_or(format!(">R$ {amount}"), |amount| format!(">-R$ {amount}"));
        assert!(if amount.is_empty() { !cell.contains("R$") } else { cell.contains(&money) }, "{cell}");
    }
}

async fn a_second_payment_is_delivered_counted_once_and_shown(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 200).await;
    let browser = Browser::as_role(&api, "viewer").await;
    let is_shown = async || browser.get("/pagamentos?transacao=t").await.text.contains("Dois pagamentos");
    for later in [0, 1] {
        api.deliver(pix("transaction.paid", later, json!({}))).await;
    }
    assert_eq!((is_shown().await, api.metric("infi_conflicting_payments").await), (false, 0));

    api.deliver(pix("transaction.paid", 2, json!({ "endToEndId": "E0", "paidAt": NOON + 2, "netCents": 5 }))).await;
    assert_eq!((receiver.count(), api.balance().await), (3, json!(15891)));
    assert_has(&api.transaction("t").await, json!({ "endToEndId": "E1", "conflictingEndToEndId": "E0" }));
    assert_eq!((is_shown().await, api.metric("infi_conflicting_payments").await), (true, 1));
    assert_eq!(api.transaction_ids("search=E0").await, json!(["t"]));
}

async fn staff_do_not_see_the_pix_payload(db: Db) {
    let app = App::start(db).await;
    app.merchant("a").await.publish(with(paid("t"), json!({ "pixPayload": "chave-pix-de-alguem" }))).await;
    let page = Browser::as_staff(&app, "support").await.get("/pagamentos?conta=a&transacao=t").await;
    assert!(page.text.contains("Líquido") && !page.text.contains("chave-pix-de-alguem"));
}

on_both!(
    each_story_ends_the_same_in_either_order,
    a_record_moves_money_until_an_event_outranks_it,
    every_id_finds_its_transaction_for_good,
    the_history_and_its_csv_say_what_moved,
    a_second_payment_is_delivered_counted_once_and_shown,
    staff_do_not_see_the_pix_payload,
);
