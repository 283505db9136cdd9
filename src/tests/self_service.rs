//! What a merchant uses to find and fix a fault: overview, export, tests, rotation and headers.

use crate::support::*;

async fn the_overview_counts_what_is_paid_and_not_yet_notified(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 400).await;
    let overview = async |period: &str| Browser::as_role(&api, "viewer").await.section("Overview", period).await;
    assert!(overview("").await.contains("primeira entrega"));
    let first = api.deliver(paid("1")).await;
    for event in [paid("1"), paid("2"), paid("3"), event("transaction.refunded", "3"), event("transfer.paid", "4")] {
        api.deliver(event).await;
    }
    assert!(overview("").await.contains("2 pagamentos (R$ 20,00) pagos e ainda não notificados"));

    app.advance(2 * DAY);
    receiver.answer(200);
    api.resend(&first).await.expect(200);
    api.deliver(paid("5")).await;
    let (day, week) = (overview("").await, overview("periodo=7d").await);
    assert!(day.contains("1 pagamento (R$ 10,00)") && day.contains("100,0%") && day.contains("Falha 0"));
    assert!(week.contains("28,5%") && week.contains("Sucesso 2") && week.contains("Falha 5"));
    assert_eq!(
        column(&api.get("/v1/transactions?unnotified=true").await.expect(200)["transactions"], "transactionId"),
        json!(["2"])
    );
    app.advance(59 * DAY);
    eventually("the notice to expire", async || overview("").await.contains("Todos os Pix").then_some(())).await;
}

async fn the_export_is_the_whole_filter_and_stays_text(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 200).await;
    api.publish_many(1100).await;
    api.nothing_pending().await;
    receiver.answer(400);
    let ids = [
        ("=1+1", "'=1+1"),
        (" @x", "' @x"),
        ("007", "'007"),
        ("1e5", "'1e5"),
        ("123456789012345678", "'123456789012345678"),
        ("42", "42"),
        ("a;\"b\" ç", "a;\"b\" ç"),
    ];
    for (id, _) in ids {
        api.deliver(paid(id)).await;
    }
    let browser = Browser::as_role(&api, "viewer").await;
    let export = async |query: &str| {
        let bytes = browser.bytes(&format!("/webhooks/historico.csv?{query}")).await;
        assert!(bytes.starts_with("\u{feff}Criada em (BRT);".as_bytes()) && bytes.ends_with(b"\r\n"));
        csv::ReaderBuilder::new()
            .delimiter(b';')
            .from_reader(&bytes[..])
            .records()
            .map(Result::unwrap)
            .collect::<Vec<_>>()
    };
    assert_eq!(export("").await.len(), 1107);
    let failed = export("status=failed&order=oldest").await;
    assert_eq!(failed.iter().map(|row| &row[2]).collect::<Vec<_>>(), ids.map(|(_, cell)| cell));
    assert_eq!(failed[0].iter().skip(3).take(5).collect::<Vec<_>>(), ["10,00", "falha", "recusada", "400", "1"]);
    browser.get("/webhooks/historico.csv?status=x").await.expect(400);
}

async fn tests_carry_no_payment_leave_no_trace_and_are_limited(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", 200).await;
    let report = api.on_webhook("POST", &webhook, "/test-integration", json!({})).await.expect(200);
    let messages =
        ["aceita evento válido", "aceita evento repetido", "aceita assinatura inválida", "aceita timestamp antigo"];
    assert_eq!((&report["ok"], column(&report["checks"], "message")), (&json!(false), json!(messages)));
    let (log, ids) = (receiver.log(), receiver.event_ids());
    assert!(ids[0] == ids[1] && ids[1] != ids[2] && ids[2] != ids[3]);
    assert_eq!(
        log.iter().map(|request| request.has_infi_signature(&webhook["secret"])).collect::<Vec<_>>(),
        [true, true, false, true]
    );
    assert_eq!(log[3].json()["timestamp"], (app.now() - HOUR) / 1000);
    assert_eq!(
        log[0].json().as_object().unwrap().keys().collect::<Vec<_>>(),
        ["event", "eventId", "message", "test", "timestamp"]
    );
    api.post("/v1/events", event("webhook.test", "t")).await.refused(400, "reservado");

    receiver.answer(401);
    assert_eq!(
        column(&api.on_webhook("POST", &webhook, "/test-integration", json!({})).await.expect(200)["checks"], "ok"),
        json!([false])
    );
    for _ in 2..15 {
        assert_eq!(api.on_webhook("POST", &webhook, "/test", json!({})).await.expect(200)["httpStatus"], 401);
    }
    api.on_webhook("POST", &webhook, "/test", json!({})).await.refused(429, "test_limit");
    assert_eq!((app.db.count("events").await, app.db.count("attempts").await), (0, 0));
}

async fn a_rotation_loses_no_event(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", 200).await;
    let step = async |step| api.on_webhook("POST", &webhook, "/secret", json!({ "step": step })).await;
    let signed_by = async |secrets: [&Value; 2]| {
        api.deliver(paid("t")).await;
        let request = receiver.log().pop().unwrap();
        secrets.map(|secret| (request.has_infi_signature(secret), request.has_standard_signature(secret)))
    };
    step("activate").await.refused(409, "no_rotation");
    let (old, new) = (&webhook["secret"], &step("start").await.expect(200)["nextSecret"].take());
    assert_eq!(&step("start").await.expect(200)["nextSecret"], new);
    assert_eq!(signed_by([old, new]).await, [(true, true), (false, true)]);
    step("activate").await.expect(200);
    assert_eq!(signed_by([old, new]).await, [(false, false), (true, true)]);
    let replaced = &step("replace").await.expect(200)["secret"].take();
    assert_eq!(signed_by([new, replaced]).await, [(false, false), (true, true)]);

    let other = api.webhook(&format!("{}/other", receiver.url)).await;
    let (delivery, request) = (text(&api.deliveries("").await[0]["deliveryId"]), receiver.log().pop().unwrap());
    let browser = Browser::as_role(&api, "viewer").await;
    for (secret, slip) in [(old, "segredo antigo deste webhook"), (&other["secret"], "de outro webhook")] {
        let signature = infi_signature(&text(secret), request.header("x-infi-timestamp"), request.body.as_bytes());
        let verdict = browser
            .post("deliveries/check-signature", &[("id", &delivery), ("attempt", "1"), ("signature", &signature)])
            .await;
        assert!(text(&verdict.expect(200)["slips"][0]).contains(slip));
    }
}

async fn custom_headers_are_secrets_and_cannot_replace_ours(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", 200).await;
    for (name, value) in [
        ("X-Infi-Signature", "a"),
        ("webhook-id", "a"),
        ("HOST", "a"),
        ("Content-Length", "1"),
        ("a b", "a"),
        ("X-A", "a\r\nB: c"),
    ] {
        api.on_webhook("PATCH", &webhook, "", json!({ "headers": { name: value } }))
            .await
            .refused(400, "invalid_header");
    }
    api.change(&webhook, json!({ "headers": { " X-Key: ": " the-token " } })).await;
    let listed = api.change(&webhook, json!({ "headers": { "X-Key": "***", "X-Other": "2" } })).await;
    assert_eq!(listed["headerNames"], json!(["X-Key", "X-Other"]));
    let delivery = api.deliver(paid("t")).await;
    assert_eq!(
        (receiver.request(1).await.header("x-key"), &delivery["attempts"][0]["requestHeaders"]["X-Key"]),
        ("the-token", &json!("***"))
    );
    assert_eq!(
        api.on_webhook("GET", &webhook, "/secret", json!({})).await.expect(200)["headers"]["X-Key"],
        "the-token"
    );
    assert!(!app.db.holds("the-token").await);
}

on_both!(
    the_overview_counts_what_is_paid_and_not_yet_notified,
    the_export_is_the_whole_filter_and_stays_text,
    tests_carry_no_payment_leave_no_trace_and_are_limited,
    a_rotation_loses_no_event,
    custom_headers_are_secrets_and_cannot_replace_ours,
);
