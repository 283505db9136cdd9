//! Lists, searches and retention.

use crate::support::*;

fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

async fn pages_hold_each_row_once_while_new_ones_arrive(db: Db) {
    let app = App::start(db).await;
    let (api, _receiver, _) = app.shop("a", 200).await;
    // The clock stands still, so these share one millisecond.
    let mut published = api.publish_many(15).await;
    let (mut seen, mut cursor) = (Vec::new(), json!(""));
    while !cursor.is_null() {
        let page = api.get(&format!("/v1/deliveries?limit=4&cursor={}", text(&cursor))).await.expect(200);
        seen.extend(list(&column(&page["deliveries"], "eventId")));
        cursor = page["nextCursor"].clone();
        api.publish(paid("newer")).await;
    }
    assert_eq!(column(&api.deliveries("order=oldest&limit=15").await, "eventId"), json!(published));
    published.reverse();
    assert_eq!(seen, published);
}

async fn ids_are_found_as_pasted(db: Db) {
    let app = App::start(db).await;
    let (api, _receiver, _) = app.shop("a", 200).await;
    let browser = Browser::as_role(&api, "viewer").await;
    for id in ["A", "a", "%41", "a+b", "a b", "a/b?c&d#e", " padded ", "ação"] {
        let event = api.publish(paid(id)).await;
        for pasted in [id.to_owned(), format!(" \u{200b}{id}\t\n")] {
            assert_eq!(
                column(&api.deliveries(&format!("transactionId={}", encoded(&pasted))).await, "eventId"),
                json!([event])
            );
        }
        let page = browser.get(&format!("/pagamentos?transacao={}", encoded(id))).await;
        assert!(page.status == 200 && page.text.contains(&event), "{id}");
        assert!(page.text.contains(&format!("/pagamentos?transacao={}\"", encoded(id))));
    }
    let delivery = api.deliver(with(paid("t"), json!({ "endToEndId": "E123", "externalRef": 4711 }))).await;
    for search in ["t", "E123", "4711", &text(&delivery["eventId"]), &text(&delivery["deliveryId"])] {
        assert_eq!(column(&api.deliveries(&format!("search=+{search}+")).await, "transactionId"), json!(["t"]));
        let found =
            browser.ask("payments/list", json!({ "filter": { "search": search }, "keep": [] })).await.expect(200);
        assert_eq!(column(&found["page"]["items"], "transactionId"), json!(["t"]));
    }
}

async fn filters_combine(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", 200).await;
    let start = app.now();
    for (id, name, status) in [
        ("1", "transaction.paid", 200),
        ("2", "transfer.paid", 404),
        ("3", "transaction.paid", 503),
        ("4", "transaction.paid", 401),
    ] {
        receiver.answer(status);
        api.deliver(event(name, id)).await;
        app.advance(SECOND);
    }
    for (query, expected) in [
        ("status=failed".to_owned(), json!(["4", "2"])),
        ("status=pending".into(), json!(["3"])),
        ("status=success&transactionId=2".into(), json!([])),
        ("status=failed&event=transaction.paid".into(), json!(["4"])),
        ("httpStatus=404".into(), json!(["2"])),
        ("httpStatus=4xx&order=oldest".into(), json!(["2", "4"])),
        ("failureReason=exhausted".into(), json!([])),
        (format!("webhookId={}&failureReason=refused", text(&webhook["webhookId"])), json!(["4", "2"])),
        (format!("since={}&until={}", start + SECOND, start + 3 * SECOND), json!(["3", "2"])),
        ("until=2020-01-01".into(), json!([])),
    ] {
        assert_eq!(column(&api.deliveries(&query).await, "transactionId"), expected, "{query}");
    }
}

async fn history_lasts_sixty_days_and_the_payer_goes_with_it(db: Db) {
    let app = App::start(db).await;
    let (api, _receiver, _) = app.shop("a", 200).await;
    api.publish_many(450).await;
    api.publish_under("k", paid("t")).await.expect(202);
    api.nothing_pending().await;
    let delivery = api.deliveries("transactionId=t").await[0].take();
    let payment = async || {
        Browser::as_role(&api, "viewer").await.ask("payments/open", json!({ "id": "t" })).await.expect(200)[0].take()
    };

    app.advance(60 * DAY - 1);
    api.resend(&delivery).await.expect(200);
    assert_eq!(payment().await["transaction"]["payer"]["document"], "52998224725");
    app.advance(1);
    api.resend(&delivery).await.expect(404);
    assert_eq!(api.deliveries("").await, json!([]));
    let expired = payment().await;
    assert_eq!(
        (&expired["transaction"]["netCents"], expired["transaction"].get("payer"), &expired["events"]),
        (&json!(950), None, &json!([]))
    );

    let live = api.deliver(with(paid("live"), json!({ "payer": null }))).await;
    eventually("the purge", async || (app.db.count("events").await == 1).then_some(())).await;
    for (table, rows) in [("deliveries", 1), ("attempts", 1), ("idempotency_keys", 0)] {
        assert_eq!(app.db.count(table).await, rows, "{table}");
    }
    assert_eq!(column(&api.deliveries("").await, "eventId"), json!([live["eventId"]]));
    app.assert_consistent().await;
    app.engine.runtime().stop().await;
    eventually("the payer to be gone", async || (!app.db.holds("52998224725").await).then_some(())).await;
}

async fn markup_in_any_field_stays_text(db: Db) {
    const MARKUP: &str = "</script></textarea></title><img src=x onerror=alert(1)>";
    let app = App::start(db).await;
    let api = app.api("a");
    api.post("/v1/merchants", json!({ "merchantId": "a", "name": MARKUP })).await.expect(201);
    let receiver = Receiver::with(async |_| (axum::http::StatusCode::FOUND, [("location", MARKUP)], MARKUP)).await;
    let webhook = api
        .post("/v1/webhooks", json!({ "url": format!("{}?{MARKUP}", receiver.url), "description": MARKUP }))
        .await
        .expect(201);
    let delivery =
        api.deliver(with(paid(MARKUP), json!({ "status": MARKUP, "payer": { "name": MARKUP }, MARKUP: 1 }))).await;
    let (browser, markup) = (Browser::as_role(&api, "admin").await, encoded(MARKUP));
    for path in [
        "/".to_owned(),
        format!("/pagamentos?transacao={markup}&busca={markup}"),
        format!("/webhooks/historico?entrega={}", text(&delivery["deliveryId"])),
        format!("/webhooks/historico?event={markup}&since={markup}&transactionId={markup}&conta={markup}"),
        format!("/webhooks/configuracao?webhook={}", text(&webhook["webhookId"])),
        format!("/entrar?voltar={markup}"),
    ] {
        let page = browser.get(&path).await.text;
        assert!(page.contains("&lt;img src=x") && !page.contains("<img"), "{path}");
    }
}

/// Leptos's own tasks would race on a runtime with several threads.
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_page_renders_every_time() {
    let app = App::start(Db::sqlite()).await;
    let browser = Browser::as_role(&app.merchant("a").await, "admin").await;
    for _ in 0..600 {
        // Other servers start meanwhile, as they do all through this suite.
        let engine = app.engine.clone();
        tokio::task::spawn_blocking(move || infi_webhooks::web::router(&engine, axum::Router::new()));
        assert_eq!(browser.get("/webhooks/historico").await.status, 200);
    }
}

on_both!(
    pages_hold_each_row_once_while_new_ones_arrive,
    ids_are_found_as_pasted,
    filters_combine,
    history_lasts_sixty_days_and_the_payer_goes_with_it,
    markup_in_any_field_stays_text,
);
