//! Reenviar and its limit.

use futures_util::future::join_all;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

async fn a_resend_is_the_same_event_signed_anew(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", 401).await;
    let delivery = api.deliver(paid("t")).await;
    app.advance(90 * SECOND);
    receiver.answer(201);
    let answer = api.resend(&delivery).await.expect(200);
    assert_eq!(answer, json!({ "ok": true, "message": "Reenviado (HTTP 201)", "httpStatus": 201, "remaining": 9 }));

    let (first, second) = (receiver.request(1).await, receiver.request(2).await);
    assert_eq!(with(first.json(), json!({ "timestamp": app.now() / 1000 })), second.json());
    assert!(second.has_infi_signature(&webhook["secret"]));

    receiver.answer(500);
    assert_eq!(api.resend(&delivery).await.expect(200)["message"], "Falhou (HTTP 500)");
    let delivery = api.again(&delivery, 0).await;
    assert_eq!((&delivery["status"], &delivery["attemptCount"]), (&json!("success"), &json!(3)));
    assert_eq!(column(&delivery["attempts"], "manual"), json!([false, true, true]));
}

async fn a_failed_resend_leaves_the_schedule_and_a_good_one_ends_it(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 500).await;
    let delivery = api.deliver(paid("t")).await;
    app.advance(SECOND);
    receiver.answer(400);
    api.resend(&delivery).await.expect(200);
    assert_eq!(api.again(&delivery, 2).await["nextAttemptAt"], delivery["nextAttemptAt"]);

    receiver.answer(500);
    app.advance(59 * SECOND);
    assert_eq!(api.again(&delivery, 3).await["nextAttemptAt"], app.now() + 5 * MINUTE);
    receiver.answer(200);
    api.resend(&delivery).await.expect(200);
    app.advance(DAY);
    api.all_due_was_sent().await;
    assert_eq!((receiver.count(), &api.again(&delivery, 4).await["nextAttemptAt"]), (4, &Value::Null));
}

async fn ten_in_any_hour_across_keys_and_restarts(db: Db) {
    let app = App::start(db).await;
    let (api, (port, _held)) = (app.merchant("a").await, free_port());
    api.webhook(&format!("http://127.0.0.1:{port}/")).await;
    let delivery = api.deliver(paid("t")).await;
    assert_eq!(api.own_key().await.resend(&delivery).await.expect(200)["message"], "Falhou (erro de rede)");
    app.advance(10 * SECOND);
    for remaining in (0..9).rev() {
        assert_eq!(api.resend(&delivery).await.expect(200)["remaining"], remaining);
    }

    let app = app.restart_with(|_| {}).await;
    let api = app.api("a");
    let refused = api.resend(&delivery).await;
    assert_eq!(refused.expect(429), json!({ "error": "Limite de reenvios atingido", "code": "resend_limit" }));
    assert_eq!(refused.header("retry-after"), "3590");
    let (other, _receiver, _) = app.shop("b", 200).await;
    other.resend(&other.deliver(paid("t")).await).await.expect(200);
    let staff = Browser::as_staff(&app, "support").await;
    let resent = staff.post("deliveries/resend", &[("account", "a"), ("id", &text(&delivery["deliveryId"]))]).await;
    assert_eq!(resent.expect(200)["remaining"], 9);

    app.advance(HOUR - 10 * SECOND - 1);
    api.resend(&delivery).await.expect(429);
    app.advance(1);
    assert_eq!(api.resend(&delivery).await.expect(200)["remaining"], 0);
    api.resend(&delivery).await.expect(429);
}

async fn thirty_at_once_send_exactly_ten(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 400).await;
    let delivery = api.deliver(paid("t")).await;
    let nodes = [api.clone(), app.second_node().await.api("a")];
    let answers = join_all((0..30).map(|index| nodes[index % 2].resend(&delivery))).await;
    let count = |status| answers.iter().filter(|answer| answer.status == status).count();
    assert_eq!((count(200), count(429), receiver.count()), (10, 20, 11));
    assert_eq!(column(&api.again(&delivery, 0).await["attempts"], "number"), json!((1..=11).collect::<Vec<_>>()));
}

async fn only_the_original_url_is_resent_to(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", 400).await;
    let delivery = api.deliver(paid("t")).await;
    api.change(&webhook, json!({ "url": format!("{}/new", receiver.url) })).await;
    assert_eq!(
        api.resend(&delivery).await.expect(409),
        json!({ "error": "Falhou (URL removida)", "code": "url_removed" })
    );

    let again = api.webhook(&receiver.url).await;
    assert_eq!(api.resend(&delivery).await.expect(200)["remaining"], 9);
    let request = receiver.request(2).await;
    assert!(request.uri == "/hook" && request.has_infi_signature(&again["secret"]));
}

async fn a_resend_is_recorded_after_its_caller_has_gone(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 400).await;
    let delivery = api.deliver(paid("t")).await;
    receiver.answer(Receiver::HANG);
    let mut caller = TcpStream::connect(app.url.trim_start_matches("http://")).await.unwrap();
    let request = format!(
        "POST /v1/deliveries/{}/resend HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {PLATFORM_KEY}\r\n\
        X-Infi-Merchant: a\r\n\r\n",
        text(&delivery["deliveryId"])
    );
    caller.write_all(request.as_bytes()).await.unwrap();
    receiver.request(2).await;
    caller.shutdown().await.unwrap();
    // The server hangs up in turn once it has dropped the call.
    assert_eq!(caller.read(&mut [0; 64]).await.unwrap(), 0);
    receiver.answer(200);
    assert_eq!(api.again(&delivery, 2).await["status"], "success");
}

on_both!(
    a_resend_is_the_same_event_signed_anew,
    a_failed_resend_leaves_the_schedule_and_a_good_one_ends_it,
    ten_in_any_hour_across_keys_and_restarts,
    thirty_at_once_send_exactly_ten,
    only_the_original_url_is_resent_to,
    a_resend_is_recorded_after_its_caller_has_gone,
);
