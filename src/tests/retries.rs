//! The published schedule, and leases.

use crate::support::*;

async fn six_attempts_follow_the_published_schedule(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", 503).await;
    let mut delivery = api.deliver(paid("t")).await;
    for (made, wait) in (1..).zip([MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR]) {
        assert_eq!((&delivery["status"], &delivery["nextAttemptAt"]), (&json!("pending"), &json!(app.now() + wait)));
        app.advance(wait - 1);
        api.all_due_was_sent().await;
        assert_eq!(receiver.count(), made);
        app.advance(1);
        delivery = api.again(&delivery, made as i64 + 1).await;
    }
    assert_eq!((&delivery["status"], &delivery["failureReason"]), (&json!("failed"), &json!("exhausted")));
    app.advance(30 * DAY);
    api.all_due_was_sent().await;

    let log = receiver.log();
    assert_eq!(log.len(), 6);
    for pair in log.windows(2) {
        let [before, after] = [0, 1].map(|index| pair[index].header("x-infi-timestamp"));
        assert!(before < after && pair[1].has_infi_signature(&webhook["secret"]));
        assert_eq!(pair[0].body.replace(&format!(":{before}}}"), &format!(":{after}}}")), pair[1].body);
    }
}

async fn the_wait_runs_from_the_end_of_the_attempt(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", Receiver::HANG).await;
    let id = api.publish(paid("t")).await;
    receiver.request(1).await;
    app.advance(7 * SECOND);
    receiver.answer(500);
    assert_eq!(api.attempted(&id, 1).await["nextAttemptAt"], app.now() + MINUTE);
}

/// The first request outlives its lease. It is answered `late`, after the second was answered `prompt`.
async fn outlived_lease(db: Db, late: u16, prompt: u16) -> Value {
    let app = App::start(db).await;
    let (api, first_at) = (app.merchant("a").await, app.now() / 1000);
    let (release, released) = tokio::sync::watch::channel(false);
    let receiver = Receiver::with(move |request| {
        let (is_first, mut released) = (request.json()["timestamp"] == first_at, released.clone());
        async move {
            released.wait_for(|released| *released || !is_first).await.ok();
            axum::http::StatusCode::from_u16(if is_first { late } else { prompt }).unwrap()
        }
    })
    .await;
    api.webhook(&receiver.url).await;
    let id = api.publish(paid("t")).await;
    receiver.request(1).await;
    app.advance(30 * SECOND);
    api.attempted(&id, 1).await;
    release.send_replace(true);
    api.attempted(&id, 2).await
}

async fn a_late_failure_changes_nothing(db: Db) {
    let delivery = outlived_lease(db, 400, 500).await;
    assert_eq!((&delivery["status"], &delivery["lastHttpStatus"]), (&json!("pending"), &json!(500)));
    assert_eq!(column(&delivery["attempts"], "counted"), json!([true, false]));
}

async fn a_late_success_still_counts(db: Db) {
    let delivery = outlived_lease(db, 200, 400).await;
    assert_eq!((&delivery["status"], &delivery["failureReason"]), (&json!("success"), &Value::Null));
}

on_both!(
    six_attempts_follow_the_published_schedule,
    the_wait_runs_from_the_end_of_the_attempt,
    a_late_failure_changes_nothing,
    a_late_success_still_counts,
);
