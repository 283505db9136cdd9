//! Installations that an earlier release wrote open whole.

use infi_engine::{Engine, Opening, ProgressReporter};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqliteConnection};

use crate::support::*;

/// A little after the fixtures were written.
const WRITTEN_BY: i64 = 1_799_085_600_000;
const PAID_AT: i64 = 1_798_868_400_000;

/// Each transaction's status and money under today's rules, and whether either differs from what it was.
const TRANSACTIONS: [(&str, &str, i64, bool); 18] = [
    ("expired-plain", "paid", 15891, false),
    ("expired-withdrawal", "pending", -6050, true),
    ("expired-then-expired", "paid", 15891, true),
    ("expired-payment", "partially_refunded", 15891 - 2500, false),
    ("plain", "paid", 15891, false),
    ("refused", "paid", 15891, false),
    ("failed-unknown", "failed_unknown", -6050, true),
    ("recorded", "transfer_partially_refunded", -4050, true),
    ("chargeback", "chargeback", -99, true),
    ("paid-again", "chargeback", -99, true),
    ("recorded-as-withdrawal", "paid", 15891, true),
    ("two-refunds", "partially_refunded", 15891 - 3000, false),
    ("odd-members", "paid", 15891, false),
    ("paid-twice", "paid", 15891, false),
    ("waiting", "paid", 15891, false),
    ("journal-refund", "refunded", -99, true),
    ("journal-new", "paid", 15891, true),
    ("journal-withdrawal", "pending", -6050, true),
];

fn balance() -> i64 {
    100 + TRANSACTIONS.iter().map(|(_, _, cents, _)| cents).sum::<i64>()
}

async fn restore_format_1(db: &Db) {
    let dump =
        |name: &str| AssertSqlSafe(std::fs::read_to_string(format!("src/tests/fixtures/format-1/{name}.sql")).unwrap());
    if let Some(url) = &db.url {
        PgConnection::connect(url).await.unwrap().execute(dump("postgres")).await.unwrap();
        return;
    }
    for name in ["ledger", "index"] {
        let file = format!("{}/{name}.db?mode=rwc", db.folder.path().display());
        let mut connection = SqliteConnection::connect(&file).await.unwrap();
        connection.execute(dump(&format!("sqlite-{name}"))).await.unwrap();
        connection.close().await.unwrap();
    }
}

/// It keeps the fixtures' history from expiring, whatever today's date is.
fn program(db: &Db) -> Program {
    Program::on(db.clone()).set("INFI_RETENTION", "3650d")
}

async fn an_installation_of_format_1_opens_whole(db: Db) {
    restore_format_1(&db).await;
    let app = App::start_at(db, WRITTEN_BY, |_| {}).await;
    let api = app.api("loja");
    assert_eq!(api.balance().await, balance());
    let changed = list(&api.transaction_ids(&format!("updatedSince={WRITTEN_BY}")).await);
    for (id, status, cents, has_changed) in TRANSACTIONS {
        assert_eq!(api.transaction(id).await["status"], status, "{id}");
        assert_eq!(
            app.db.count(&format!("transactions WHERE transaction_id = '{id}' AND balance_cents = {cents}")).await,
            1
        );
        assert_eq!(changed.contains(&json!(id)), has_changed, "{id}");
    }
    assert_eq!(api.transaction_ids("unnotified=true").await, json!(["journal-new", "waiting", "refused"]));

    for (id, members) in [
        ("expired-payment", json!({ "endToEndId": "E-expired-payment", "refundEndToEndId": "D-expired-payment" })),
        ("two-refunds", json!({ "endToEndId": "E-two-refunds", "refundEndToEndId": "D-3" })),
        ("odd-members", json!({ "paidAt": PAID_AT, "pixPayload": "000201", "expiresAt": PAID_AT / 1000 })),
        ("paid-twice", json!({ "endToEndId": "E-paid-twice", "conflictingEndToEndId": "E-second" })),
        ("journal-new", json!({ "pixPayload": "000202" })),
    ] {
        assert_has(&api.transaction(id).await, members);
    }
    assert_eq!(api.transaction("two-refunds").await["payer"]["name"], "Pessoa de Exemplo");
    assert_eq!(api.transaction("expired-plain").await.get("payer"), None);
    for (text, id) in [
        ("E-expired-plain", "expired-plain"),
        ("E-two-refunds", "two-refunds"),
        ("D-2", "two-refunds"),
        ("D-odd", "odd-members"),
        ("a%00b", "odd-members"),
        ("D-journal", "journal-refund"),
    ] {
        assert_eq!(api.transaction_ids(&format!("search={text}")).await, json!([id]), "{text}");
    }

    assert_eq!(list(&api.deliveries("").await).len(), 22);
    assert_eq!(list(&api.deliveries("status=pending").await).len(), 4);
    assert_eq!(api.again(&api.deliveries("status=failed").await[0], 1).await["attempts"][0]["httpStatus"], 400);
    api.publish_under("journal-new-1", paid("another body")).await.refused(409, "idempotency_conflict");
    // Its `updatedAt` is refused today, and a repeat still gets its first answer.
    let stored = text(&api.again(&api.deliveries("transactionId=odd-members").await[0], 1).await["payload"]);
    let (published, event_id) = stored.split_once(r#","eventId":"#).unwrap();
    let repeat = api.publish_under("odd-members-1", format!("{published}}}")).await.expect(202);
    assert!(event_id.contains(&text(&repeat["eventId"])));
    api.publish_under("another key", format!("{published}}}")).await.refused(400, "updatedAt");
    app.assert_consistent().await;

    // What was converted goes on taking events.
    api.publish(json!({ "event": "transaction.refunded", "transactionId": "expired-plain", "status": "refunded" }))
        .await;
    assert_eq!(api.balance().await, balance() - 15990);
}

async fn an_upgrade_that_is_interrupted_goes_on(db: Db) {
    let settings = App::start(Db::sqlite()).await.engine.settings().clone();
    restore_format_1(&db).await;
    for last_step in ["upgrading transactions", "upgrading the journal"] {
        let progress = ProgressReporter::new(move |step, _, _| assert_ne!(step, last_step, "interrupted on purpose"));
        let settings = infi_engine::Settings { database: db.database(), progress, ..settings.clone() };
        assert!(tokio::spawn(Engine::open(settings, Opening::MustExist)).await.is_err_and(|error| error.is_panic()));
    }
    let app = App::start_at(db, WRITTEN_BY, |_| {}).await;
    assert_eq!(app.api("loja").balance().await, balance());
    app.assert_consistent().await;
}

async fn an_upgrade_is_refused_while_an_older_node_runs(db: Db) {
    restore_format_1(&db).await;
    let program = program(&db);
    let (mut connection, mut lock) = (None, None);
    match &db.url {
        Some(url) => connection = PgConnection::connect(&format!("{url}&application_name=infi-webhooks")).await.ok(),
        None => {
            lock = std::fs::File::create(db.folder.path().join("serve.lock")).ok();
            lock.as_ref().unwrap().lock().unwrap();
        }
    }
    program.fails(&["serve"], "Stop").await;
    drop((connection, lock));
    for command in [&["verify"][..], &["reindex"], &["merchant", "add", "b", "--name", "B"]] {
        program.fails(command, "this data is from an older version").await;
    }
    assert_eq!(db.count("_sqlx_migrations WHERE version > 2").await, 0);

    assert!(program.serve().await.output().contains("the upgrade is complete"));
    program.run(&["verify"]).await.unwrap();
    if db.url.is_some() {
        // One that was frozen meanwhile can store nothing.
        assert!(db.try_run(r"INSERT INTO journal (changes) VALUES ('\x')").await.is_err());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn nodes_may_start_together_on_a_database_to_upgrade() {
    let db = Db::postgres().await;
    restore_format_1(&db).await;
    let program = program(&db);
    for node in futures_util::future::join_all((0..3).map(|_| program.serve())).await {
        assert_eq!(Api::platform(&node.url, "loja").balance().await, balance());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_installation_of_format_1_moves_into_postgres() {
    let sqlite = Db::sqlite();
    restore_format_1(&sqlite).await;
    let program = program(&sqlite).set("INFI_DATABASE_URL", &Db::postgres().await.url.unwrap());
    program.run(&["move-to-postgres"]).await.unwrap();
    let node = program.serve().await;
    assert_eq!(Api::platform(&node.url, "loja").balance().await, balance());
    program.run(&["verify"]).await.unwrap();
}

on_both!(
    an_installation_of_format_1_opens_whole,
    an_upgrade_that_is_interrupted_goes_on,
    an_upgrade_is_refused_while_an_older_node_runs,
);
