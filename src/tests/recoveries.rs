//! Recuperação, and the support console.

use crate::support::*;

async fn start(api: &Api, webhook: &Value, per_second: i64) -> Value {
    api.post("/v1/recoveries", json!({ "webhookId": webhook["webhookId"], "since": 0, "perSecond": per_second }))
        .await
        .expect(201)
}

async fn ended(api: &Api, recovery: &Value) -> Value {
    let path = format!("/v1/recoveries/{}", text(&recovery["recoveryId"]));
    eventually("the recovery's end", async || {
        Some(api.get(&path).await.expect(200)).filter(|now| now["status"] != "running")
    })
    .await
}

async fn it_sends_what_the_webhook_has_not_got_in_order(db: Db) {
    let app = App::start(db).await;
    let (api, receiver) = (app.merchant("a").await, Receiver::answering(400).await);
    let mut missing = vec![json!(api.publish(paid("matched nothing")).await)];
    let webhook = api.webhook(&format!("{}/old", receiver.url)).await;
    missing.push(api.deliver(paid("went to the old URL")).await["eventId"].take());
    api.deliver(event("transfer.paid", "no longer its category")).await;
    api.change(&webhook, json!({ "url": receiver.url, "categories": ["cashin"] })).await;
    for (status, id) in [(400, "refused"), (200, "delivered"), (500, "waiting")] {
        receiver.answer(status);
        missing.extend(Some(api.deliver(paid(id)).await["eventId"].take()).filter(|_| status != 200));
    }
    let before = receiver.count();

    receiver.answer(200);
    let recovery = start(&api, &webhook, 5).await;
    assert_eq!((&recovery["total"], &recovery["amountCents"]), (&json!(4), &json!(4000)));
    assert_eq!(ended(&api, &recovery).await["succeeded"], 4);
    assert_eq!(receiver.event_ids()[before..], missing);
    assert!(
        receiver.log()[before..]
            .iter()
            .all(|request| request.uri == "/hook" && request.has_infi_signature(&webhook["secret"]))
    );

    let created = api.attempted(&text(&missing[1]), 1).await;
    assert_eq!((&created["status"], &created["attempts"][0]["manual"]), (&json!("success"), &json!(true)));
    assert_eq!(created["attempts"][0]["actor"], "Recuperação (plataforma)");
    assert_eq!(api.resend(&created).await.expect(200)["remaining"], 9);
    assert_eq!(start(&api, &webhook, 5).await["total"], 0);
}

async fn it_stops_by_itself_while_the_server_still_fails(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", 400).await;
    api.publish_many(50).await;
    api.nothing_pending().await;
    let recovery = ended(&api, &start(&api, &webhook, 1000).await).await;
    assert_eq!(
        (&recovery["status"], &recovery["failed"], receiver.count()),
        (&json!("server_failing"), &json!(10), 60)
    );
}

async fn it_survives_a_restart_skips_successes_and_can_be_cancelled(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", 400).await;
    let events = api.publish_many(40).await;
    api.nothing_pending().await;
    receiver.answer(200);
    let recovery = start(&api, &webhook, 10).await;
    api.post("/v1/recoveries", json!({ "webhookId": webhook["webhookId"], "since": 0 }))
        .await
        .refused(409, "recovery_running");
    api.resend(&api.attempted(&text(&events[39]), 1).await).await.expect(200);
    assert_eq!(api.deliver(paid("live")).await["status"], "success");

    let app = app.restart_with(|_| {}).await;
    let api = app.api("a");
    assert!(receiver.count() < 80);
    assert_eq!(ended(&api, &recovery).await["succeeded"], 39);
    assert_eq!(receiver.count(), 81);

    receiver.answer(400);
    api.publish_many(40).await;
    api.nothing_pending().await;
    receiver.answer(200);
    let recovery = start(&api, &webhook, 2).await;
    let cancelled = api.post(&format!("/v1/recoveries/{}/cancel", text(&recovery["recoveryId"])), "").await;
    assert_eq!(cancelled.expect(200)["status"], "cancelled");
    api.metric_falls_to_zero("infi_recoveries_running").await;
    assert!(receiver.count() <= 121 + 4, "{}", receiver.count());
}

async fn the_console_tells_the_cases_apart_and_ranks_the_failing(db: Db) {
    let app = App::start(db).await;
    let unheard = app.merchant("unheard").await;
    let old = unheard.publish(paid("old")).await;
    app.advance(60 * DAY);
    unheard.publish(with(paid("new"), json!({ "endToEndId": "E1" }))).await;
    unheard.call("PUT", "/v1/transactions/charge", json!({ "status": "pending" })).await.expect(200);
    let ((small, _small, _), (large, _large, _)) = (app.shop("small", 404).await, app.shop("large", 401).await);
    let delivery = small.deliver(paid("t")).await;
    large.deliver(with(paid("t"), json!({ "amountCents": 123_456 }))).await;
    Browser::as_role(&small, "member").await.post("recoveries/request", &[("note", "desde ontem")]).await.expect(200);

    let staff = Browser::as_staff(&app, "support").await;
    for (search, verdict) in [
        ("nothing", "Nunca publicado"),
        ("charge", "Nunca publicado"),
        ("+E1+", "nenhum webhook da conta recebia"),
        ("old", "Histórico expirado"),
        (&old, "Histórico expirado"),
        (&text(&delivery["deliveryId"]), "HTTP 404"),
        ("t", "HTTP 401"),
        ("LARGE", "conta=large"),
    ] {
        assert!(staff.section("Console", &format!("busca={search}")).await.contains(verdict), "{search}");
    }
    let console = staff.section("Console", "").await;
    let places = ["desde ontem", "Falhando agora", "(HTTP 401)", "R$ 1.234,56", "(HTTP 404)"]
        .map(|text| console.find(text).unwrap());
    assert!(places.is_sorted());
}

on_both!(
    it_sends_what_the_webhook_has_not_got_in_order,
    it_stops_by_itself_while_the_server_still_fails,
    it_survives_a_restart_skips_successes_and_can_be_cancelled,
    the_console_tells_the_cases_apart_and_ranks_the_failing,
);
