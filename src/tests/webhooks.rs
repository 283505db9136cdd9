//! Changing webhooks while deliveries wait.

use futures_util::future::join_all;

use crate::support::*;

async fn an_account_has_six_distinct_urls(db: Db) {
    let app = App::start(db).await;
    let nodes = [app.merchant("a").await, app.second_node().await.api("a")];
    let first = nodes[0].webhook("https://shop.test/0").await;
    nodes[0].post("/v1/webhooks", json!({ "url": "https://u:p@SHOP.test:443/0" })).await.refused(409, "duplicate_url");
    let add =
        |index: usize| nodes[index % 2].post("/v1/webhooks", json!({ "url": format!("https://shop.test/{index}") }));
    assert_eq!(join_all((1..12).map(add)).await.iter().filter(|answer| answer.status == 201).count(), 5);

    let listed = nodes[1].get("/v1/webhooks").await;
    assert_eq!(list(&listed.expect(200)["webhooks"]).len(), 6);
    let secret = text(&first["secret"]);
    assert!(!listed.text.contains("whsec_") && !app.db.holds(&secret[6..]).await);
    assert!(app.db.holds("shop.test/0").await && !app.db.holds(&nodes[0].own_key().await.key).await);
}

async fn ending_pending_deliveries_must_be_confirmed(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, removed) = app.shop("a", 500).await;
    let edited = api.webhook(&format!("{}/edited", receiver.url)).await;
    api.webhook(&format!("{}/kept", receiver.url)).await;
    api.publish_many(3).await;
    eventually("nine records", async || (app.db.count("attempts").await == 9).then_some(())).await;

    let new_url = json!({ "url": format!("{}/new", receiver.url) });
    for (method, webhook, status) in [("DELETE", &removed, 204), ("PATCH", &edited, 200)] {
        let refused = api.on_webhook(method, webhook, "", new_url.clone()).await;
        refused.refused(409, "3 entregas pendentes");
        assert_eq!(refused.expect(409)["pending"], 3);
        api.on_webhook(method, webhook, "?discardPending=true", new_url.clone()).await.expect(status);
    }
    assert_eq!(column(&api.deliveries("status=failed").await, "failureReason"), json!(vec!["url_removed"; 6]));
    receiver.answer(200);
    app.advance(MINUTE);
    api.nothing_pending().await;
    assert_eq!(receiver.log()[9..].iter().map(|request| &request.uri).collect::<Vec<_>>(), ["/hook/kept"; 3]);
}

async fn a_change_on_one_node_holds_at_once_on_another(db: Db) {
    let app = App::start(db).await;
    let (here, receiver) = (app.merchant("a").await, Receiver::answering(500).await);
    let there = app.second_node().await.api("a");
    there.publish(paid("before")).await;
    let webhook = here.webhook(&receiver.url).await;
    for round in 1..=10 {
        let secret = json!(format!("secret-{round}"));
        here.change(&webhook, json!({ "secret": secret })).await;
        there.deliver(paid("t")).await;
        assert!(receiver.request(round).await.has_infi_signature(&secret));
    }
    here.change(&webhook, json!({ "secret": "last", "url": receiver.url.replace("//", "//user:new@") })).await;
    app.advance(MINUTE);
    receiver.request(20).await;
    for retry in &receiver.log()[10..] {
        assert!(retry.has_infi_signature(&json!("last")) && retry.header("authorization") == "Basic dXNlcjpuZXc=");
    }
}

async fn a_paused_webhook_collects_and_then_drains(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", Receiver::HANG).await;
    assert_eq!(api.change(&webhook, json!({ "paused": true })).await["paused"], true);
    let published = api.publish_many(40).await;
    app.advance(DAY);
    api.all_due_was_sent().await;
    assert_eq!((receiver.count(), &api.deliveries("").await[0]["paused"]), (0, &json!(true)));

    api.change(&webhook, json!({ "paused": false })).await;
    receiver.request(1).await;
    api.job_ran("dispatcher").await;
    receiver.request(api.metric("infi_attempts_in_flight").await as usize).await;
    let first_wave = receiver.event_ids();
    assert!(first_wave.len() < 40 && first_wave.iter().all(|id| published[..first_wave.len()].contains(id)));
    receiver.answer(200);
    api.nothing_pending().await;
    assert_eq!((receiver.count(), column(&api.deliveries("").await, "attemptCount")), (40, json!(vec![1; 40])));
}

on_both!(
    an_account_has_six_distinct_urls,
    ending_pending_deliveries_must_be_confirmed,
    a_change_on_one_node_holds_at_once_on_another,
    a_paused_webhook_collects_and_then_drains,
);
