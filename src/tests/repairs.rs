//! Changes that can't be applied, `verify` and `reindex`.

use std::cell::Cell;

use infi_engine::WhoIndexes;

use crate::support::*;

/// A served installation with a bit of everything, all indexed and in its tables.
async fn installation(db: &Db) -> (Program, Process, Api, Receiver) {
    let program = Program::on(db.clone());
    let server = program.serve().await;
    let (api, receiver) = (Api::platform(&server.url, "a").create().await, Receiver::answering(200).await);
    api.publish(paid("unmatched")).await;
    api.webhook(&receiver.url).await;
    api.call("PUT", "/v1/transactions/recorded", json!({ "status": "pending" })).await.expect(200);
    api.deliver(with(paid("t"), json!({ "endToEndId": "E1" }))).await;
    for (total, id) in [(100, "D1"), (300, "D2")] {
        let members = json!({ "refundedAmountCents": total, "endToEndId": id });
        api.deliver(with(event("transaction.partially_refunded", "t"), members)).await;
    }
    api.deliver(event("transfer.created", "out")).await;
    receiver.answer(400);
    api.deliver(paid("refused")).await;
    eventually("the keys to be in their table", async || (db.count("search_keys").await >= 8).then_some(())).await;
    (program, server, api, receiver)
}

/// All that a merchant can read of it, less the times of change.
async fn all_that_is_shown(api: &Api) -> Value {
    let mut transactions = list(&api.get("/v1/transactions").await.expect(200)["transactions"]);
    transactions.iter_mut().for_each(|transaction| drop(transaction["updatedAt"].take()));
    let overview = Browser::as_role(api, "viewer").await.get("/").await.text;
    json!({
        "balance": api.balance().await,
        "transactions": transactions,
        "unnotified": api.transaction_ids("unnotified=true").await,
        "found": [api.transaction_ids("search=D1").await, api.deliveries("transactionId=t").await],
        "deliveries": [api.deliveries("status=success").await, api.deliveries("status=failed").await],
        "is_failing": overview.contains("está falhando"),
    })
}

async fn verify_names_each_kind_of_damage_and_reindex_repairs_it(db: Db) {
    let (program, _server, api, _receiver) = installation(&db).await;
    let before = all_that_is_shown(&api).await;
    assert_eq!((&before["balance"], &before["is_failing"]), (&json!(950 + 650 - 1050 + 950), &json!(true)));
    assert!(program.run(&["verify"]).await.unwrap().contains("Checked 5 transactions and 5 deliveries"));

    let garbage = if db.url.is_some() { r"'\xff'" } else { "x'ff'" };
    for (damage, named) in [
        (
            "UPDATE transactions SET net_cents = 1 WHERE transaction_id = 't'",
            "a: transaction t: net_cents is 1 and should be 950",
        ),
        ("UPDATE transactions SET status = 'failed', balance_cents = 0", "status is \"failed\""),
        ("UPDATE transactions SET notice = 2, unnotified = 0", "transaction refused: notice is 2"),
        (&format!("UPDATE transactions SET statements = {garbage}"), "statements differs"),
        ("DELETE FROM transactions WHERE transaction_id = 't'", "transaction t: it lacks evt_"),
        ("DELETE FROM later_events", "transaction t: it lacks evt_"),
        ("UPDATE later_events SET transaction_key = (SELECT min(id) FROM transactions)", "is not one of its events"),
        ("DELETE FROM other_references", "transaction t: not all of its ids find it"),
        (
            "UPDATE transaction_groups SET balance_cents = balance_cents + 1 WHERE status = 'created'",
            "as 1501 cents, and add up to 1500",
        ),
        ("DELETE FROM transaction_groups", "Lists of transactions"),
        ("DELETE FROM grouped_deliveries", "is missing from its list"),
        ("UPDATE grouped_deliveries SET group_id = (SELECT min(id) FROM delivery_groups)", "is in the wrong list"),
        ("UPDATE delivery_groups SET total = total + 1, state = 3", "Lists of deliveries"),
        ("UPDATE rollups SET success = success + 1", "Rollups"),
        ("UPDATE rollups SET within_8000 = 5", "timed answers"),
        ("DELETE FROM rollups; DELETE FROM health", "Rollups"),
    ] {
        db.run(damage).await;
        program.fails(&["verify"], named).await;
        assert!(program.run(&["reindex"]).await.unwrap().contains(named), "{damage}");
        program.run(&["verify"]).await.unwrap();
        assert_eq!(all_that_is_shown(&api).await, before, "{damage}");
    }
}

async fn reindex_rebuilds_all_that_is_derived_with_no_server(db: Db) {
    let (program, server, mut api, _receiver) = installation(&db).await;
    let (before, sweep) = (all_that_is_shown(&api).await, api.get("/v1/transactions?updatedSince=0").await.expect(200));
    drop(server);
    let derived = "search_keys later_events transaction_groups grouped_deliveries delivery_groups rollups health";
    for table in derived.split(' ').chain(db.url.is_none().then_some("indexed.key_log")) {
        db.run(&format!("DELETE FROM {table}")).await;
    }
    program.fails(&["verify"], "not all of its ids find it").await;
    program.run(&["reindex"]).await.unwrap();
    assert!(program.run(&["reindex"]).await.unwrap().contains("Repaired 0 differences"));

    let server = program.serve().await;
    api.url = server.url.clone();
    assert_eq!(all_that_is_shown(&api).await, before);
    // No status or money changed, so a reconciler has nothing to fetch.
    assert_eq!(api.transaction_ids(&format!("updatedSince={}", sweep["nextUpdatedSince"])).await, json!([]));
}

async fn both_commands_run_beside_heavy_traffic(db: Db) {
    let (program, _server, api, receiver) = installation(&db).await;
    receiver.answer(200);
    let (is_running, published) = (Cell::new(true), Cell::new(0));
    let traffic = async {
        while is_running.get() && published.get() < 20_000 {
            published.set(published.get() + api.publish_many(10).await.len());
        }
    };
    let commands = async {
        for _ in 0..3 {
            program.run(&["verify"]).await.unwrap();
        }
        db.run("UPDATE transaction_groups SET balance_cents = balance_cents + 7 WHERE status = 'created'").await;
        db.run("DELETE FROM transactions WHERE transaction_id = 'refused'").await;
        program.run(&["reindex"]).await.unwrap();
        program.run(&["verify"]).await.unwrap();
        is_running.set(false);
    };
    tokio::join!(traffic, commands);
    assert_eq!(api.balance().await, 1500 + 950 * published.get());
}

async fn a_total_that_overflows_stops_no_other_merchant(db: Db) {
    let (program, server, api, _receiver) = installation(&db).await;
    let other = Api::platform(&server.url, "b").create().await;
    db.run(&format!("UPDATE transaction_groups SET balance_cents = {} WHERE status = 'paid'", i64::MAX - 1)).await;
    let events = ["a", "b"].map(|merchant| json!({ "merchantId": merchant, "payload": paid("late") }));
    api.post("/v1/events/batch", json!({ "events": events })).await.expect(202);

    assert_eq!(other.balance().await, 950);
    assert_eq!(api.get("/v1/balance").await.expect(503)["code"], "not_accounted");
    api.get("/v1/transactions/late").await.refused(503, "not_accounted");
    api.transaction("t").await;
    assert_eq!(api.metric("infi_changes_set_aside").await, 1);
    eventually("the log line", async || server.output().contains("were set aside").then_some(())).await;

    drop(server);
    let server = program.serve().await;
    let api = Api::platform(&server.url, "a");
    api.get("/v1/balance").await.expect(503);
    program.fails(&["verify"], "a: transaction late: the database rejected a value").await;
    assert!(program.run(&["reindex"]).await.unwrap().contains("Applied 1 change that"));
    assert_eq!((api.balance().await, api.metric("infi_changes_set_aside").await), (json!(1500 + 950), 0));
}

async fn a_change_that_was_set_aside_outlives_its_event(db: Db) {
    let app = App::start(db).await;
    let (api, _receiver, _) = app.shop("a", 200).await;
    let (refuse, allow) = match app.db.url {
        Some(_) => (
            "ALTER TABLE transactions ADD CONSTRAINT picky CHECK (status <> 'pago ✓')",
            "ALTER TABLE transactions DROP CONSTRAINT picky",
        ),
        None => (
            "CREATE TRIGGER indexed.picky BEFORE INSERT ON transactions WHEN new.status = 'pago ✓'
                BEGIN SELECT RAISE(ABORT, 'picky'); END",
            "DROP TRIGGER indexed.picky",
        ),
    };
    app.db.run(refuse).await;
    api.deliver(with(paid("t"), json!({ "status": "pago ✓", "endToEndId": "E1" }))).await;
    api.get("/v1/balance").await.expect(503);
    let overview = Browser::as_role(&api, "viewer").await.get("/").await.text;
    assert!(overview.contains("podem estar incompletos") && !overview.contains("Todos os Pix pagos foram notificados"));

    let search = Browser::as_staff(&app, "support").await.get("/suporte?busca=E1").await.text;
    assert!(search.contains("ainda não entraram na busca") && !search.contains("Nunca publicado"));

    // While the cause stays, so does the error, and nothing piles up.
    let set_aside = api.metric("infi_changes_set_aside").await;
    assert!(
        (1..=set_aside as u64)
            .contains(&app.engine.verifier().reindex(WhoIndexes::RunningServer).await.unwrap().left.count())
    );
    api.get("/v1/balance").await.expect(503);

    app.advance(60 * DAY);
    eventually("the purge", async || (app.db.count("events").await == 0).then_some(())).await;
    app.db.run(allow).await;
    assert_eq!(app.engine.verifier().reindex(WhoIndexes::RunningServer).await.unwrap().left.count(), 0);
    assert_eq!((api.balance().await, &api.transaction("t").await["status"]), (json!(950), &json!("pago ✓")));
}

async fn a_journal_row_that_can_not_be_read_affects_only_its_merchants(db: Db) {
    let app = App::start(db).await;
    let (api, other) = (app.merchant("a").await, app.merchant("b").await);
    let garble = match app.db.url {
        Some(_) => {
            r"CREATE FUNCTION garble() RETURNS TRIGGER LANGUAGE plpgsql AS $$ BEGIN new.changes = '\xff'; RETURN new; END $$;
            CREATE TRIGGER garble BEFORE INSERT ON journal FOR EACH ROW WHEN (new.id = 1) EXECUTE FUNCTION garble()"
        }
        None => {
            "CREATE TRIGGER garble AFTER INSERT ON journal BEGIN UPDATE journal SET changes = x'ff' WHERE id = 1; END"
        }
    };
    app.db.run(garble).await;
    api.publish(paid("t")).await;
    other.publish(paid("t")).await;

    assert_eq!(other.balance().await, 950);
    api.get("/v1/balance").await.expect(503);
    api.get("/v1/transactions/t").await.expect(503);
    assert_eq!(app.engine.verifier().reindex(WhoIndexes::RunningServer).await.unwrap().left.count(), 0);
    assert_eq!(api.balance().await, 950);
    app.assert_consistent().await;

    // Once its events may have expired, nothing can tell what it held.
    let unreadable = "INSERT INTO set_aside (id, merchant_id, subject, cause, format, changes)
        SELECT id, merchant_id, 'unknown', 'damaged', 99, payload FROM events WHERE merchant_id = 1";
    app.db.run(unreadable).await;
    app.advance(60 * DAY);
    eventually("the purge", async || (app.db.count("events").await == 0).then_some(())).await;
    assert_eq!(app.engine.verifier().reindex(WhoIndexes::RunningServer).await.unwrap().left.count(), 1);
    api.get("/v1/balance").await.expect(503);
}

async fn damaged_statements_never_cost_money_that_only_the_row_knows(db: Db) {
    let app = App::start(db).await;
    let api = app.merchant("a").await;
    let payment = |id| with(paid(id), json!({ "endToEndId": "E1" }));
    for event in
        [payment("t"), payment("disputed"), event("transaction.dispute", "disputed"), event("invoice.paid", "i")]
    {
        api.publish(event).await;
    }
    app.advance(30 * DAY);
    let own_members = json!({ "amountCents": 25, "netCents": 25, "refundedAmountCents": 25, "endToEndId": "D1" });
    api.publish(with(event("transaction.partially_refunded", "t"), own_members)).await;
    api.publish(json!({ "event": "transaction.chargeback", "transactionId": "t", "status": "chargeback" })).await;
    app.advance(30 * DAY);
    eventually("the purge", async || (app.db.count("events").await == 2).then_some(())).await;
    assert_eq!(api.balance().await, 950 - 50);

    let garbage = if app.db.url.is_some() { r"'\xff'" } else { "x'ff'" };
    app.db.run(&format!("UPDATE transactions SET statements = {garbage}")).await;
    assert_eq!(app.engine.verifier().reindex(WhoIndexes::RunningServer).await.unwrap().left.count(), 0);
    assert_eq!(api.balance().await, 950 - 50);
    assert_has(&api.transaction("t").await, json!({ "amountCents": 1000, "endToEndId": "E1", "status": "chargeback" }));

    // Its columns disagree, and nothing tells which is right.
    app.db
        .run(&format!("UPDATE transactions SET statements = {garbage}, net_cents = 1 WHERE transaction_id = 't'"))
        .await;
    assert_eq!(app.engine.verifier().reindex(WhoIndexes::RunningServer).await.unwrap().left.count(), 1);
    assert_eq!(api.balance().await, 950 - 50);
}

async fn a_transaction_that_got_a_second_row_is_counted_once_again(db: Db) {
    let (program, _server, api, _receiver) = installation(&db).await;
    db.run("DELETE FROM search_keys WHERE group_id = 0").await;
    api.publish(with(paid("t"), json!({ "endToEndId": "E1", "externalRef": "later" }))).await;
    assert_eq!(api.balance().await, 1500 + 950);
    program.fails(&["verify"], "transaction t: it has more than one row").await;
    program.run(&["reindex"]).await.unwrap();
    assert_eq!((api.balance().await, api.transaction_ids("search=later").await), (json!(1500), json!(["t"])));
    assert_eq!(list(&api.deliveries("transactionId=t").await).len(), 4);
}

async fn reindex_ends_no_incident(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 200).await;
    let older = api.deliver(paid("older")).await;
    app.advance(SECOND);
    receiver.answer(500);
    let newer = api.deliver(paid("newer")).await;
    for (wait, attempts) in [(MINUTE, 2), (5 * MINUTE, 3)] {
        app.advance(wait);
        api.again(&newer, attempts).await;
    }
    api.resend(&older).await.expect(200);
    for damage in ["UPDATE health SET failures = failures", "DELETE FROM health"] {
        api.balance().await;
        app.db.run(damage).await;
        app.engine.verifier().reindex(WhoIndexes::RunningServer).await.unwrap();
        assert_eq!(app.db.count("health WHERE is_failing = 1 AND failures = 4").await, 1, "{damage}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn one_merchants_lasting_damage_holds_up_no_other() {
    let app = App::start(Db::sqlite()).await;
    let [mended, damaged, other] = [app.merchant("a").await, app.merchant("b").await, app.merchant("c").await];
    for api in [&mended, &damaged] {
        api.publish(paid("t")).await;
        api.balance().await;
    }
    let damage = "UPDATE transactions SET external_ref = CAST(x'ff' AS TEXT);
        UPDATE events SET payload = x'ff' WHERE merchant_id = 2";
    app.db.run(damage).await;
    for api in [&mended, &damaged, &other] {
        api.publish(paid("t")).await;
    }
    assert_eq!(other.balance().await, 950);
    mended.get("/v1/balance").await.expect(503);

    app.db.run("UPDATE transactions SET external_ref = NULL").await;
    for _ in 0..3 {
        assert_eq!(app.engine.verifier().reindex(WhoIndexes::RunningServer).await.unwrap().left.count(), 2);
    }
    assert_eq!(mended.balance().await, 950);
    damaged.get("/v1/balance").await.expect(503);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_database_that_is_not_utf8_is_refused_by_name() {
    let db = Db::postgres_with("ENCODING 'LATIN1' TEMPLATE template0").await;
    Program::on(db.clone()).fails(&["serve"], "encoding is LATIN1").await;
    assert_eq!(db.count("pg_tables WHERE schemaname = 'public'").await, 0);
}

on_both!(
    verify_names_each_kind_of_damage_and_reindex_repairs_it,
    reindex_rebuilds_all_that_is_derived_with_no_server,
    both_commands_run_beside_heavy_traffic,
    damaged_statements_never_cost_money_that_only_the_row_knows,
    a_transaction_that_got_a_second_row_is_counted_once_again,
    reindex_ends_no_incident,
    a_total_that_overflows_stops_no_other_merchant,
    a_change_that_was_set_aside_outlives_its_event,
    a_journal_row_that_can_not_be_read_affects_only_its_merchants,
);
