//! Transactions, the balance, the rate limit and metrics.

use std::cell::Cell;
use std::collections::HashMap;

use futures_util::future::join_all;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::support::*;

async fn the_balance_is_the_same_however_events_repeat_or_reorder(db: Db) {
    let app = App::start(db).await;
    let partly = |id, cents| with(event("transaction.partially_refunded", id), json!({ "refundedAmountCents": cents }));
    let events = [
        paid("kept"),
        paid("refunded"),
        event("transaction.refunded", "refunded"),
        paid("partly"),
        partly("partly", 100),
        partly("partly", 300),
        event("transfer.created", "out"),
        event("transfer.paid", "out"),
        event("transaction.expired", "unpaid"),
        event("invoice.paid", "other"),
    ];
    for seed in 0..6 {
        let api = app.api(&seed.to_string());
        api.post("/v1/merchants", json!({ "merchantId": api.merchant, "name": "A", "openingBalanceCents": 7 }))
            .await
            .expect(201);
        let mut arriving = [&events[..], &events[seed as usize..]].concat();
        arriving.shuffle(&mut rand::rngs::StdRng::seed_from_u64(seed));
        for (index, event) in arriving.iter().enumerate() {
            api.publish(event).await;
            if index % 4 == 0 {
                api.get("/v1/balance").await.expect(200);
            }
        }
        let balance = api.get("/v1/balance").await.expect(200);
        assert_eq!(
            (&balance["available"], &balance["currency"]),
            (&json!(7 + 950 - 50 + 650 - 1050), &json!("BRL")),
            "seed {seed}"
        );
        assert_eq!(api.get("/v1/transactions/refunded").await.expect(200)["status"], "refunded");
        assert_eq!(api.get("/v1/transactions?type=withdrawal&status=paid").await.expect(200)["count"], 1);
    }
}

async fn a_record_holds_until_the_first_event(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 200).await;
    let put = async |body| api.call("PUT", "/v1/transactions/a%2Fb", body).await;
    put(json!({ "status": "pending", "amountCents": 5, "updatedAt": 1_715_000_000 })).await.expect(200);
    let recorded = put(json!({ "status": "pending", "amountCents": 3, "externalRef": "p1" })).await.expect(200);
    assert_eq!(
        (&recorded["transactionId"], &recorded["amountCents"], &recorded["type"]),
        (&json!("a/b"), &json!(3), &json!("pix_in"))
    );
    put(json!({ "status": "pending", "type": "x" })).await.refused(400, "type");

    api.deliver(paid("a/b")).await;
    put(json!({ "status": "pending" })).await.refused(409, "transaction_has_events");
    let now = api.get("/v1/transactions/a%2Fb").await.expect(200);
    assert_eq!(
        (&now["status"], &now["amountCents"], &now["externalRef"]),
        (&json!("paid"), &json!(1000), &json!("p1"))
    );
    assert_eq!(receiver.count(), 1);
}

async fn a_sweep_misses_nothing_while_nodes_write(db: Db) {
    let app = App::start(db).await;
    let nodes = [app.merchant("a").await, app.second_node().await.api("a")];
    let (writing, mut known, mut since) = (Cell::new(true), HashMap::new(), json!(0));
    let write = async |worker: usize| {
        for index in 0..25 {
            for (step, name) in ["transaction.paid", "transaction.refunded"].into_iter().enumerate() {
                nodes[(worker + step) % 2].publish(event(name, &format!("{worker}-{index}"))).await;
            }
        }
    };
    let writers = async {
        join_all((0..8).map(write)).await;
        writing.set(false);
    };
    let reconciler = async {
        for node in nodes.iter().cycle() {
            let (is_last, mut cursor) = (!writing.get(), json!(""));
            let query = format!("/v1/transactions?limit=7&updatedSince={since}");
            while !cursor.is_null() {
                let mut page = node.get(&format!("{query}&cursor={}", text(&cursor))).await.expect(200);
                known.extend(
                    list(&page["transactions"]).iter().map(|row| (text(&row["transactionId"]), text(&row["status"]))),
                );
                (cursor, since) = (page["nextCursor"].take(), page["nextUpdatedSince"].take());
            }
            if is_last {
                break;
            }
        }
    };
    tokio::join!(writers, reconciler);
    assert_eq!(known.values().filter(|status| *status == "refunded").count(), 200);
    assert_eq!(nodes[0].get(&format!("/v1/transactions?updatedSince={since}")).await.expect(200)["count"], 0);
}

async fn a_transaction_and_the_balance_are_exact_under_heavy_traffic(db: Db) {
    let app = App::start(db).await;
    let (api, busy, reading) = (app.merchant("a").await, app.merchant("busy").await, Cell::new(true));
    let crowd = join_all((0..48).map(async |_| {
        while reading.get() {
            busy.publish_many(5).await;
        }
    }));
    let reader = async {
        for count in 1..=5 {
            let id = count.to_string();
            for (name, status) in [("transaction.created", "created"), ("transaction.paid", "paid")] {
                api.publish(event(name, &id)).await;
                assert_eq!(api.get(&format!("/v1/transactions/{id}")).await.expect(200)["status"], status);
            }
            api.publish(paid(&format!("other {id}"))).await;
            assert_eq!(api.get("/v1/balance").await.expect(200)["available"], count * 2 * 950);
        }
        reading.set(false);
    };
    tokio::join!(crowd, reader);
}

async fn merchant_keys_share_a_rate_limit(db: Db) {
    let app = App::start_with(db, |settings| settings.api_calls.limit = 4).await;
    let platform = app.merchant("a").await;
    let keys = [platform.own_key().await, platform.own_key().await];
    for index in 0..4 {
        keys[index % 2].get("/v1/balance").await.expect(200);
    }
    let limited = keys[0].get("/v1/transactions").await;
    assert_eq!((&limited.expect(429)["code"], limited.header("retry-after")), (&json!("rate_limit"), "10"));
    platform.get("/v1/balance").await.expect(200);
    app.merchant("b").await.own_key().await.get("/v1/balance").await.expect(200);
    app.advance(10 * SECOND);
    keys[0].get("/v1/balance").await.expect(200);
}

async fn metrics_show_outcomes_and_the_queue(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("secret-name", 200).await;
    for status in [200, 400, 500, 500] {
        receiver.answer(status);
        api.deliver(paid("t")).await;
    }
    app.engine.runtime().stop_delivering();
    app.advance(90 * SECOND);
    let scraper = api.with_key("a-token-for-metrics-alone");
    scraper.get("/v1/balance").await.expect(401);
    let metrics = scraper.get("/metrics").await.text;
    for line in [
        "infi_events_published_total 4",
        r#"infi_attempts_total{outcome="refused"} 1"#,
        r#"infi_attempts_total{outcome="server_error"} 2"#,
        "infi_attempt_duration_seconds_count 4",
        "infi_queue_depth 2",
        "infi_oldest_overdue_seconds 30.0",
    ] {
        assert!(metrics.lines().any(|one| one == line), "{line} is not in {metrics}");
    }
    assert!(!metrics.contains("secret-name"));
    let rules = std::fs::read_to_string("docs/alerts.yml").unwrap();
    let names = rules.split(|c: char| !c.is_ascii_lowercase() && c != '_').filter(|word| word.starts_with("infi_"));
    assert!(names.inspect(|name| assert!(metrics.contains(name), "the alert rules use {name}")).count() > 3);
}

on_both!(
    the_balance_is_the_same_however_events_repeat_or_reorder,
    a_record_holds_until_the_first_event,
    a_sweep_misses_nothing_while_nodes_write,
    a_transaction_and_the_balance_are_exact_under_heavy_traffic,
    merchant_keys_share_a_rate_limit,
    metrics_show_outcomes_and_the_queue,
);
