//! Fairness, and faults inside the engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::BoxFuture;
use infi_engine::{Clock, Resolver};

use crate::support::*;

async fn a_hanging_server_holds_few_sockets_and_delays_nobody(db: Db) {
    let app = App::start_with(db, |settings| settings.timeout = 10 * MINUTE).await;
    let (stuck, hanging, _) = app.shop("stuck", Receiver::HANG).await;
    let (other, _receiver, _) = app.shop("other", 200).await;
    stuck.publish_many(1000).await;
    hanging.request(16).await;
    assert_eq!(other.deliver(paid("t")).await["status"], "success");
    assert_eq!(hanging.count(), 16);

    hanging.answer(200);
    stuck.nothing_pending().await;
    assert_eq!(hanging.count(), 1000);
}

async fn many_hanging_servers_leave_room_for_a_healthy_one(db: Db) {
    let app = App::start_with(db, |settings| (settings.timeout, settings.most_in_flight) = (10 * MINUTE, 80)).await;
    let mut hanging = Vec::new();
    for index in 0..8 {
        let (api, receiver, _) = app.shop(&index.to_string(), Receiver::HANG).await;
        api.publish_many(30).await;
        hanging.push(receiver);
    }
    let (other, _receiver, _) = app.shop("other", 200).await;
    assert_eq!(other.deliver(paid("t")).await["status"], "success");
    assert!(hanging.iter().map(Receiver::count).sum::<usize>() < 80);
}

async fn a_backlog_drains_at_the_servers_pace_and_new_events_pass_it(db: Db) {
    let app = App::start(db).await;
    let (api, capacity) = (app.merchant("a").await, Arc::new(tokio::sync::Semaphore::new(6)));
    let receiver = Receiver::with(move |_| {
        let worker = capacity.clone().try_acquire_owned();
        async move {
            tokio::time::sleep(Duration::from_millis(if worker.is_ok() { 20 } else { 0 })).await;
            if worker.is_ok() { StatusCode::OK } else { StatusCode::TOO_MANY_REQUESTS }
        }
    })
    .await;
    let webhook = api.webhook(&receiver.url).await;
    api.change(&webhook, json!({ "paused": true })).await;
    api.publish_many(600).await;
    app.advance(SECOND);
    api.change(&webhook, json!({ "paused": false })).await;
    receiver.request(50).await;
    let new = api.publish_many(10).await;

    eventually("every record", async || (app.db.count("attempts").await == 610).then_some(())).await;
    let turned_away = app.db.count("attempts WHERE outcome = 429").await;
    assert!(turned_away < 60, "{turned_away} of 610 were turned away");
    assert!(receiver.event_ids().iter().rposition(|id| new.contains(id)) < Some(500));
}

/// PostgreSQL plans from its last statistics, and a healthy queue is empty whenever those are taken.
#[tokio::test(flavor = "multi_thread")]
async fn a_backlog_that_postgres_does_not_expect_is_never_walked() {
    let app = App::start(Db::postgres().await).await;
    let (api, _receiver, webhook) = app.shop("a", 200).await;
    api.publish_many(2000).await;
    api.nothing_pending().await;
    app.db.try_run("VACUUM ANALYZE").await.unwrap();
    api.change(&webhook, json!({ "paused": true })).await;
    api.publish_many(5000).await;

    // A connection reports its counts when it ends.
    let entries_read = async || {
        app.db.drop_connections().await;
        app.db.count("pg_stat_user_indexes, generate_series(1, idx_tup_read) WHERE indexrelname = 'queue'").await
    };
    let before = entries_read().await;
    app.advance(58 * DAY);
    eventually("the alert", async || (app.db.count("incidents").await == 1).then_some(())).await;
    let read = entries_read().await - before;
    assert!(read < 5000, "{read} entries of the queue were read");
}

struct PanicsOnce(AtomicBool);

impl Resolver for PanicsOnce {
    fn lookup(&self, _: &str) -> BoxFuture<'static, std::io::Result<Vec<std::net::IpAddr>>> {
        assert!(!self.0.swap(false, Ordering::SeqCst), "a panic planted by the test");
        Box::pin(async { Ok(vec![[127, 0, 0, 1].into()]) })
    }
}

async fn a_panic_in_one_attempt_loses_nothing(db: Db) {
    let resolver = Arc::new(PanicsOnce(AtomicBool::new(false)));
    let app = App::start_with(db, |settings| settings.resolver = resolver.clone()).await;
    let (api, receiver) = (app.merchant("a").await, Receiver::answering(200).await);
    api.webhook(&format!("http://shop.test:{}/", receiver.port)).await;
    resolver.0.store(true, Ordering::SeqCst);
    let id = api.publish(paid("t")).await;
    eventually("the panic", async || (!resolver.0.load(Ordering::SeqCst)).then_some(())).await;
    app.advance(30 * SECOND);
    assert_eq!(column(&api.attempted(&id, 1).await["attempts"], "httpStatus"), json!([200]));

    api.get("/readyz").await.expect(200);
    app.engine.runtime().stop_delivering();
    let unready =
        eventually("not ready", async || Some(api.get("/readyz").await).filter(|answer| answer.status != 200)).await;
    unready.refused(503, "dispatcher");
    api.get("/healthz").await.expect(200);
}

async fn two_nodes_and_a_slow_server_make_no_duplicate(db: Db) {
    let app = App::start_with(db, |settings| settings.clock = Clock::System).await;
    let nodes = [app.merchant("a").await, app.second_node().await.api("a")];
    let receiver = Receiver::with(async |_| tokio::time::sleep(Duration::from_secs(7)).await).await;
    nodes[0].webhook(&receiver.url).await;
    nodes[0].publish_many(20).await;
    nodes[1].publish_many(4).await;
    nodes[0].nothing_pending().await;
    assert_eq!((receiver.count(), list(&nodes[1].deliveries("status=success").await).len()), (24, 24));
}

on_both!(
    a_hanging_server_holds_few_sockets_and_delays_nobody,
    many_hanging_servers_leave_room_for_a_healthy_one,
    a_backlog_drains_at_the_servers_pace_and_new_events_pass_it,
    a_panic_in_one_attempt_loses_nothing,
    two_nodes_and_a_slow_server_make_no_duplicate,
);
