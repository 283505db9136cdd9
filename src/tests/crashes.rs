//! The real process, killed, frozen, stopped and starved.

use std::time::Duration;

use futures_util::future::join_all;

use crate::support::*;

async fn shop(server: &Process, status: u16) -> (Api, Receiver) {
    let (api, receiver) = (Api::platform(&server.url, "a").create().await, Receiver::answering(status).await);
    api.webhook(&receiver.url).await;
    (api, receiver)
}

async fn a_kill_during_the_first_or_last_attempt_uses_none_up(db: Db) {
    let program = Program::on(db).set("INFI_RETRY_SCHEDULE", "10ms,10ms,10ms,10ms,1500ms").set("INFI_TIMEOUT", "2s");
    let server = program.serve().await;
    let (api, receiver) = shop(&server, Receiver::HANG).await;
    let id = api.publish(paid("t")).await;
    receiver.request(1).await;
    drop(server);

    receiver.answer(500);
    let server = program.serve().await;
    receiver.request(6).await;
    Api::platform(&server.url, "a").attempted(&id, 5).await;
    receiver.answer(Receiver::HANG);
    receiver.request(7).await;
    drop(server);

    receiver.answer(200);
    let server = program.serve().await;
    let delivery = Api::platform(&server.url, "a").attempted(&id, 6).await;
    assert_eq!(column(&delivery["attempts"], "httpStatus"), json!([500, 500, 500, 500, 500, 200]));
    assert_eq!(receiver.event_ids(), vec![json!(id); 8]);
}

async fn sigterm_lets_attempts_finish_and_records_them(db: Db) {
    let program = Program::on(db);
    let mut server = program.serve().await;
    let (api, receiver) = shop(&server, Receiver::HANG).await;
    api.publish(paid("t")).await;
    receiver.request(1).await;
    server.signal("TERM").unwrap();
    eventually("the wait", async || server.output().contains("waiting for the attempts in flight").then_some(())).await;
    assert!(server.child.try_wait().unwrap().is_none());
    receiver.answer(200);
    assert!(eventually("the exit", async || server.child.try_wait().unwrap()).await.success());
    assert_eq!(program.db.count("attempts WHERE outcome = 200").await, 1);
}

async fn a_freeze_past_the_deadline_uses_no_attempt(db: Db) {
    let server = Program::on(db.clone()).set("INFI_TIMEOUT", "2s").serve().await;
    let (api, receiver) = shop(&server, Receiver::HANG).await;
    let id = api.publish(paid("t")).await;
    receiver.request(1).await;
    server.signal("STOP").unwrap();
    tokio::time::sleep(Duration::from_millis(2500)).await;
    server.signal("CONT").unwrap();
    let delivery = api.attempted(&id, 1).await;
    assert_eq!(
        (&delivery["attempts"][0]["errorCode"], &delivery["attempts"][0]["counted"]),
        (&json!("interrupted"), &json!(false))
    );
    receiver.answer(200);
    assert_eq!(api.attempted(&id, 2).await["status"], "success");
}

/// The process runs in Tokyo time, and PostgreSQL in São Paulo's.
async fn time_zones_do_not_move_a_retry(db: Db) {
    let server = Program::on(db.clone()).serve().await;
    let (api, _receiver) = shop(&server, 500).await;
    let before = infi_engine::Clock::System.now();
    let due = api.deliver(paid("t")).await["nextAttemptAt"].as_i64().unwrap();
    assert!((before..=infi_engine::Clock::System.now()).contains(&(due - MINUTE)));
}

async fn it_refuses_while_it_cannot_write_and_recovers_unaided(db: Db) {
    let server = Program::on(db.clone()).serve().await;
    let (api, receiver) = shop(&server, Receiver::HANG).await;
    let in_flight = api.publish(paid("before")).await;
    receiver.request(1).await;
    let set_writable = async |writable: bool| match db.url {
        Some(_) => {
            db.on_server(&format!("ALTER DATABASE {{db}} SET default_transaction_read_only = {}", !writable)).await;
            db.drop_connections().await;
        }
        None => {
            let limit = (if writable { rlimit::INFINITY } else { 4096 }, rlimit::INFINITY);
            rlimit::prlimit(server.child.id() as i32, rlimit::Resource::FSIZE, Some(limit), None).unwrap();
        }
    };
    set_writable(false).await;
    receiver.answer(200);
    for _ in 0..3 {
        let refused = api.publish_under("k", paid("during")).await;
        assert_eq!((refused.status, refused.header("retry-after")), (503, "1"));
    }
    api.get("/readyz").await.expect(503);

    set_writable(true).await;
    eventually("readiness", async || (api.get("/readyz").await.status == 200).then_some(())).await;
    eventually("a 202", async || (api.publish_under("k", paid("during")).await.status == 202).then_some(())).await;
    eventually("both records", async || (db.count("attempts WHERE outcome = 200").await == 2).then_some(())).await;
    assert_eq!((receiver.count(), &receiver.event_ids()[0]), (2, &json!(in_flight)));
}

#[tokio::test(flavor = "multi_thread")]
async fn nodes_start_together_over_tls_and_take_over_from_the_dead() {
    let db = Db::postgres().await;
    let root = std::env::var("INFI_TEST_POSTGRES_CA").unwrap();
    let url = db.url.as_ref().unwrap().replace("sslmode=disable", &format!("sslmode=verify-full&sslrootcert={root}"));
    let program = Program::on(db.clone()).set("INFI_DATABASE_URL", &url);
    let mut nodes = join_all((0..3).map(|_| program.serve())).await;
    assert!(
        db.count("pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE ssl AND datname = current_database()").await >= 3
    );

    let (api, receiver) = shop(&nodes[0], Receiver::HANG).await;
    let browser = Browser::as_role(&api, "member").await;
    let id = api.publish(paid("t")).await;
    receiver.request(1).await;
    nodes.remove(0);
    receiver.answer(200);
    let delivery = Api::platform(&nodes[0].url, "a").attempted(&id, 1).await;
    let waited = delivery["lastAttemptAt"].as_i64().unwrap() - delivery["createdAt"].as_i64().unwrap();
    assert!(delivery["status"] == "success" && (8 * SECOND..30 * SECOND).contains(&waited), "{delivery}");

    let elsewhere = Browser::new(&nodes[1].url);
    *elsewhere.cookie.lock() = browser.cookie.lock().clone();
    assert!(elsewhere.is_signed_in().await);
}

on_both!(
    a_kill_during_the_first_or_last_attempt_uses_none_up,
    sigterm_lets_attempts_finish_and_records_them,
    a_freeze_past_the_deadline_uses_no_attempt,
    time_zones_do_not_move_a_retry,
    it_refuses_while_it_cannot_write_and_recovers_unaided,
);
