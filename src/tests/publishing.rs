//! What is accepted, and what then goes on the wire.

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

const HEAD: &str = r#"{"event":"a.b","transactionId":"t","status":"s""#;

async fn the_request_is_as_published(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, webhook) = app.shop("a", 200).await;
    let members = format!(r#"{HEAD},"b":1.10,"a":1e2,"n":9007199254740993,"z":"\u0000 \u00e7 😀 ""#);
    let delivery = api.deliver(format!("{members}}}")).await;

    let (request, id, seconds) =
        (receiver.request(1).await, text(&delivery["eventId"]), (app.now() / 1000).to_string());
    assert_eq!(request.body, format!(r#"{members},"eventId":"{id}","timestamp":{seconds}}}"#));
    assert!(id.starts_with(&format!("evt_{}_", app.now())) && id.len() == "evt_1715000000000_abcdef12".len());
    for (name, value) in [
        ("content-type", "application/json"),
        ("user-agent", concat!("INFI-Webhooks/", env!("CARGO_PKG_VERSION"))),
        ("x-infi-event", "a.b"),
        ("x-infi-event-id", &id),
        ("webhook-id", &id),
        ("x-infi-timestamp", &seconds),
    ] {
        assert_eq!(request.header(name), value);
    }
    assert!(request.has_infi_signature(&webhook["secret"]) && request.has_standard_signature(&webhook["secret"]));

    let attempt = &delivery["attempts"][0];
    assert_eq!(attempt["requestBody"], request.body);
    assert_eq!(attempt["requestHeaders"].as_object().unwrap().len(), 9);
    for (name, value) in attempt["requestHeaders"].as_object().unwrap() {
        assert_eq!(value, request.header(name));
    }
}

async fn an_imported_secret_keys_both_signatures(db: Db) {
    let app = App::start(db).await;
    let (api, receiver) = (app.merchant("a").await, Receiver::answering(200).await);
    let webhook = api.post("/v1/webhooks", json!({ "url": receiver.url, "secret": "test_secret" })).await.expect(201);
    api.publish(paid("t")).await;
    let request = receiver.request(1).await;
    assert!(
        request.has_infi_signature(&json!("test_secret")) && request.has_standard_signature(&webhook["standardSecret"])
    );
}

async fn events_fan_out_by_category(db: Db) {
    let app = App::start(db).await;
    let (api, receiver) = (app.merchant("a").await, Receiver::answering(200).await);
    assert_eq!(api.post("/v1/events", paid("unheard")).await.expect(202)["deliveries"], 0);
    assert!(
        Browser::as_role(&api, "viewer")
            .await
            .get("/pagamentos?transacao=unheard")
            .await
            .text
            .contains("Nenhum webhook recebia")
    );
    for name in ["all", "cashin", "refund", "chargeback", "dispute", "cashout"] {
        let categories = if name == "all" { json!([]) } else { json!([name]) };
        api.post("/v1/webhooks", json!({ "url": format!("{}/{name}", receiver.url), "categories": categories }))
            .await
            .expect(201);
    }
    for (name, expected) in [
        ("transaction.paid", &["all", "cashin"][..]),
        ("transaction.expired", &["all", "cashin"]),
        ("transaction.partially_refunded", &["all", "refund"]),
        ("transaction.chargeback", &["all", "chargeback"]),
        ("transaction.blocked", &["all", "dispute"]),
        ("transfer.refunded", &["all", "cashout"]),
        ("transfer.unheard_of", &["all"]),
        ("invoice.paid", &["all"]),
    ] {
        let receipt = api.post("/v1/events", event(name, "t")).await.expect(202);
        assert_eq!(receipt["deliveries"], expected.len());
        api.nothing_pending().await;
        let reached = receiver.log().into_iter().filter(|request| request.json()["eventId"] == receipt["eventId"]);
        let mut reached: Vec<_> = reached.map(|request| request.uri.replace("/hook/", "")).collect();
        reached.sort();
        assert_eq!(reached, expected, "{name}");
    }
}

async fn a_key_makes_one_event_however_it_is_repeated(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 200).await;
    let nodes = [api.clone(), app.second_node().await.api("a")];
    let answers = join_all((0..20).map(|index| nodes[index % 2].publish_under("k", paid("t")))).await;
    let first = answers[0].expect(202);
    assert!(answers.iter().all(|answer| answer.expect(202) == first));

    let pretty = format!("{:#}\n", paid("t"));
    for body in [pretty.replace('\n', "\r\n"), format!("\u{feff}{pretty}"), pretty] {
        assert_eq!(api.publish_under("k", body).await.expect(202), first);
    }
    api.publish_under("k", paid("other")).await.refused(409, "Idempotency-Key");
    api.nothing_pending().await;
    assert_eq!((receiver.count(), app.db.count("events").await), (1, 1));
    assert_ne!(app.merchant("b").await.publish_under("k", paid("t")).await.expect(202)["eventId"], first["eventId"]);

    app.advance(60 * DAY - 1);
    assert_eq!(api.publish_under("k", paid("t")).await.expect(202), first);
    app.advance(1);
    assert_ne!(api.publish_under("k", paid("other")).await.expect(202), first);
}

async fn a_batch_is_stored_whole_or_not_at_all(db: Db) {
    let app = App::start(db).await;
    let (api, _receiver, _) = app.shop("a", 200).await;
    let single = api.publish_under("k", paid("t")).await.expect(202);
    let item = |key: &str, payload: Value| json!({ "merchantId": "a", "idempotencyKey": key, "payload": payload });
    let batch = async |items: Vec<Value>| api.post("/v1/events/batch", json!({ "events": items })).await;

    for (bad, status) in [
        (item("k", paid("other")), 409),
        (item("new", paid("other")), 409),
        (item("x", json!({ "event": "a.b" })), 400),
        (json!({ "merchantId": "nobody", "payload": paid("t") }), 404),
        (json!({ "payload": paid("t") }), 400),
    ] {
        batch(vec![item("new", paid("n")), bad]).await.refused(status, "events[1]");
    }
    batch(vec![item("new", paid("n")); 501]).await.refused(400, "500");
    assert_eq!(app.db.count("events").await, 1);

    let receipts = batch(vec![item("new", paid("n")), item("k", paid("t")), item("new", paid("n"))]).await.expect(202);
    assert_eq!((&receipts["events"][1], &receipts["events"][2]), (&single, &receipts["events"][0]));
    assert_eq!(app.db.count("events").await, 2);
}

async fn bad_input_is_refused_by_name(db: Db) {
    let app = App::start(db).await;
    let api = app.merchant("a").await;
    let sized = |bytes: usize| format!(r#"{HEAD},"x":"{}"}}"#, "x".repeat(bytes - HEAD.len() - 8));
    let nested = |levels: usize| format!(r#"{HEAD},"x":{}{}}}"#, "[".repeat(levels - 1), "]".repeat(levels - 1));
    api.publish(sized(256 * 1024)).await;
    api.publish(nested(64)).await;
    api.publish(with(
        paid("t"),
        json!({ "externalRef": "a\0b", "endToEndId": [], "payer": { "document": "12ABC34501DE35\0" } }),
    ))
    .await;
    api.post("/v1/events", sized(256 * 1024 + 1)).await.refused(413, "256 KiB");
    for (body, naming) in [
        (nested(65), "64 níveis"),
        (nested(100_000), "64 níveis"),
        (String::new(), "JSON"),
        ("[]".into(), "objeto"),
        (paid("a\0b").to_string(), "transactionId"),
        (with(paid("t"), json!({ "status": "\0" })).to_string(), "status"),
        (with(paid("t"), json!({ "event": "Paid" })).to_string(), "event"),
        (with(paid("t"), json!({ "netCents": null })).to_string(), "netCents"),
    ] {
        api.post("/v1/events", body).await.refused(400, naming);
    }
    Answer::of(api.request("POST", "/v1/events").body(&b"{\"a\":\"\xe7\"}"[..])).await.refused(400, "UTF-8");
    api.post("/v1/merchants", json!({ "merchantId": "a", "name": "A" })).await.refused(409, "merchant_exists");
    api.post("/v1/merchants", json!({ "merchantId": "b", "name": "\0" })).await.refused(400, "name");
    api.post("/v1/merchants", json!({ "merchantId": 7, "name": "A" })).await.refused(400, "merchantId");
    api.post("/v1/webhooks", json!({ "url": "https://a.test", "category": [] })).await.refused(400, "category");
    for query in ["limit=101", "status=x", "cursor=x", "since=ontem", "transactionID=1"] {
        api.get(&format!("/v1/deliveries?{query}")).await.refused(400, query.split_once('=').unwrap().0);
    }
    for query in ["transactionId=%00", "eventId=%00", "search=%00%ff", "event=%00"] {
        assert_eq!(api.deliveries(query).await, json!([]));
    }
    api.get("/v1/deliveries/%00%ff").await.expect(404);
    api.get("/v1/nothing").await.refused(404, "not_found");
    app.api("").get("/v1/webhooks").await.refused(400, "X-Infi-Merchant");
    assert_eq!(Browser::as_role(&api, "viewer").await.get("/pagamentos?transacao=t&busca=a%00b").await.status, 200);
}

async fn one_rejected_row_does_not_fail_its_neighbours(db: Db) {
    let app = App::start(db).await;
    let api = app.merchant("a").await;
    let poison = match app.db.url {
        Some(_) => "ALTER TABLE events ADD CHECK (transaction_id <> 'poison')",
        None => {
            "CREATE TRIGGER poison BEFORE INSERT ON events WHEN NEW.transaction_id = 'poison' BEGIN SELECT RAISE(ABORT, 'no'); END"
        }
    };
    app.db.try_run(poison).await.unwrap();
    let id = |index: usize| if index % 10 == 5 { "poison" } else { "fine" };
    let answers = join_all((0..40).map(|index| api.post("/v1/events", paid(id(index))))).await;
    for (index, answer) in answers.iter().enumerate() {
        answer.expect(if id(index) == "poison" { 503 } else { 202 });
    }
    assert_eq!(app.db.count("events").await, 36);
}

#[tokio::test(flavor = "multi_thread")]
async fn slow_oversized_and_abandoned_requests_are_cut_off() {
    let app = App::start(Db::sqlite()).await;
    let api = app.merchant("a").await;
    let head = format!(
        "POST /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {PLATFORM_KEY}\r\nX-Infi-Merchant: a\r\n"
    );
    let send = async |request: String| {
        let mut stream = tokio::net::TcpStream::connect(app.url.trim_start_matches("http://")).await.unwrap();
        stream.write_all(request.as_bytes()).await.ok();
        stream
    };
    let answer_to = async |request| {
        let (mut stream, mut answer) = (send(request).await, String::new());
        tokio::time::timeout(std::time::Duration::from_secs(60), stream.read_to_string(&mut answer))
            .await
            .unwrap()
            .ok();
        answer.get(9..12).unwrap_or("closed").to_owned()
    };
    drop(send(format!("{head}Content-Length: 100\r\n\r\n{{")).await);
    let answers = join_all(
        [
            head.clone(),
            format!("{head}Content-Length: 100\r\n\r\n{{"),
            format!("{head}Content-Length: 99999999999\r\n\r\n"),
            format!("{head}Transfer-Encoding: chunked\r\n\r\n40001\r\n{}\r\n", "x".repeat(0x40001)),
        ]
        .map(answer_to),
    );
    assert_eq!(answers.await, ["closed", "408", "413", "413"]);
    api.publish(paid("t")).await;
    assert_eq!(app.db.count("events").await, 1);
}

on_both!(
    the_request_is_as_published,
    an_imported_secret_keys_both_signatures,
    events_fan_out_by_category,
    a_key_makes_one_event_however_it_is_repeated,
    a_batch_is_stored_whole_or_not_at_all,
    bad_input_is_refused_by_name,
    one_rejected_row_does_not_fail_its_neighbours,
);
