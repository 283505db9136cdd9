//! Every kind of answer, from a real socket.

use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

async fn first_attempt(app: &App, url: &str) -> Value {
    let api = app.merchant(&infi_engine::random_token()).await;
    api.webhook(url).await;
    api.deliver(paid("t")).await
}

async fn canned(answer: &[u8]) -> String {
    let answer = answer.to_vec();
    raw_server(move |mut stream| {
        let answer = answer.clone();
        async move { stream.write_all(&answer).await }
    })
    .await
}

async fn the_status_decides(db: Db) {
    let app = App::start(db).await;
    for (statuses, status, reason) in [
        (&[200, 201, 202, 204, 299][..], "success", Value::Null),
        (&[500, 502, 503, 599, 408, 429], "pending", Value::Null),
        (&[400, 401, 403, 404, 405, 410, 413, 422, 301, 304, 307], "failed", json!("refused")),
    ] {
        for code in statuses {
            let receiver = Receiver::answering(*code).await;
            let delivery = first_attempt(&app, &receiver.url).await;
            assert_eq!((&delivery["status"], &delivery["failureReason"]), (&json!(status), &reason), "{code}");
            assert_eq!((&delivery["lastHttpStatus"], &delivery["attempts"][0]["error"]), (&json!(code), &Value::Null));
            assert_eq!(delivery["nextAttemptAt"], json!((status == "pending").then(|| app.now() + MINUTE)));
            assert_eq!(delivery["attempts"][0]["diagnosis"].is_null(), status == "success");
            assert_eq!(receiver.count(), 1);
        }
    }
}

async fn redirects_and_retry_after_are_shown_but_not_obeyed(db: Db) {
    let app = App::start(db).await;
    let elsewhere = Receiver::answering(200).await;
    let redirect = canned(format!("HTTP/1.1 302 Found\r\nLocation: {}\r\n\r\n", elsewhere.url).as_bytes()).await;
    let delivery = first_attempt(&app, &redirect).await;
    assert_eq!((&delivery["failureReason"], elsewhere.count()), (&json!("refused"), 0));
    assert_eq!(delivery["attempts"][0]["responseHeaders"]["location"], elsewhere.url);
    assert!(text(&delivery["attempts"][0]["diagnosis"]["cause"]).contains(&elsewhere.url));

    let delivery = first_attempt(&app, &canned(b"HTTP/1.1 429 Slow\r\nRetry-After: 9999\r\n\r\n").await).await;
    assert_eq!(delivery["nextAttemptAt"], app.now() + MINUTE);
    assert!(text(&delivery["attempts"][0]["diagnosis"]["advice"]).contains("Retry-After: 9999"));
}

async fn no_body_undoes_a_status(db: Db) {
    let app = App::start(db).await;
    let streaming = |chunk: &'static [u8], pause| {
        raw_server(move |mut stream| async move {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            for _ in 0..100_000 {
                stream.write_all(chunk).await?;
                tokio::time::sleep(Duration::from_millis(pause)).await;
            }
            Ok(())
        })
    };
    let cut = format!("HTTP/1.1 500 X\r\n\r\n{}ç", "a".repeat(4095));
    for (url, status, excerpt) in [
        (
            canned(b"HTTP/1.1 200 OK\r\nX-Odd: \xe7\r\n\r\n\x00\xff\xe7").await,
            "success",
            "\0\u{fffd}\u{fffd}".to_owned(),
        ),
        (canned(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nshort").await, "success", "short".into()),
        (canned(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz").await, "success", String::new()),
        (canned(cut.as_bytes()).await, "pending", "a".repeat(4095)),
        (streaming(&[b'x'; 65536], 1).await, "success", "x".repeat(4096)),
        (streaming(b"x", 5000).await, "success", "x".into()),
    ] {
        let delivery = first_attempt(&app, &url).await;
        assert_eq!(
            (text(&delivery["status"]), text(&delivery["attempts"][0]["responseExcerpt"])),
            (status.into(), excerpt)
        );
    }
}

async fn network_faults_are_named_and_retried(db: Db) {
    let (root, stranger) = (Authority::new("root", None), Authority::new("stranger", None));
    let roots = db.folder.path().join("roots.pem");
    std::fs::write(&roots, root.pem()).unwrap();
    let app = App::start_with(db, |settings| settings.ca_file = Some(roots)).await;
    app.names.set("shop.test", &["127.0.0.1"]);
    let (receiver, hanging) = (Receiver::answering(200).await, Receiver::answering(Receiver::HANG).await);
    let https =
        async |by: &Authority, name, year| format!("https://shop.test:{}/", by.front(name, year, receiver.port).await);
    let (closed_port, _held) = free_port();

    assert_eq!(first_attempt(&app, &https(&root, "shop.test", 2999).await).await["status"], "success");
    let cases = [
        (hanging.url.clone(), "timeout"),
        ("https://nowhere.test/".into(), "name_not_found"),
        (format!("http://127.0.0.1:{closed_port}/"), "connection_refused"),
        (canned(b"").await, "connection_closed"),
        (canned(b"SSH-2.0-server\r\n").await, "not_http"),
        (format!("https://shop.test:{}/", receiver.port), "tls"),
        (https(&root, "shop.test", 2020).await, "certificate_expired"),
        (https(&root, "other.test", 2999).await, "certificate_wrong_name"),
        (https(&stranger, "shop.test", 2999).await, "certificate_untrusted"),
        (https(&Authority::new("intermediate", Some(&root)), "shop.test", 2999).await, "certificate_untrusted"),
    ];
    for (delivery, (_, code)) in
        join_all(cases.iter().map(|(url, _)| first_attempt(&app, url))).await.iter().zip(&cases)
    {
        let attempt = &delivery["attempts"][0];
        assert_eq!((&attempt["errorCode"], &attempt["httpStatus"]), (&json!(code), &Value::Null));
        assert_eq!(
            (&delivery["nextAttemptAt"], &attempt["error"]),
            (&json!(app.now() + MINUTE), &attempt["diagnosis"]["cause"])
        );
        assert!(*code != "timeout" || attempt["durationMs"].as_i64() >= Some(8000));
    }
    assert_eq!(receiver.count(), 1);
}

async fn dns_that_fails_once_or_has_a_dead_address_still_delivers(db: Db) {
    let app = App::start(db).await;
    let (api, receiver) = (app.merchant("a").await, Receiver::with(async |_| StatusCode::OK).await);
    app.names.set("shop.test", &["127.0.0.1"]);
    api.webhook(&format!("http://shop.test:{}/", receiver.port)).await;
    app.names.set("shop.test", &[]);
    let delivery = api.deliver(paid("t")).await;
    app.names.set("shop.test", &["::1", "127.0.0.2", "127.0.0.1"]);
    app.advance(MINUTE);
    assert_eq!(column(&api.again(&delivery, 2).await["attempts"], "errorCode"), json!(["name_not_found", null]));
}

/// The worst moment to close an idle connection is when the next request is already on its way.
async fn a_server_that_closes_idle_connections_fails_no_attempt(db: Db) {
    let app = App::start(db).await;
    let api = app.merchant("a").await;
    let url = raw_server(async |mut stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").await?;
        stream.read(&mut [0; 1]).await.map(drop)
    });
    api.webhook(&url.await).await;
    for _ in 0..5 {
        assert_eq!(column(&api.deliver(paid("t")).await["attempts"], "httpStatus"), json!([200]));
    }
}

on_both!(
    the_status_decides,
    redirects_and_retry_after_are_shown_but_not_obeyed,
    no_body_undoes_a_status,
    network_faults_are_named_and_retried,
    dns_that_fails_once_or_has_a_dead_address_still_delivers,
    a_server_that_closes_idle_connections_fails_no_attempt,
);
