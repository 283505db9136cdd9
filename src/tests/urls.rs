//! Credentials in URLs, and the address guard.

use crate::support::*;

async fn credentials_are_sent_and_never_shown_or_logged(db: Db) {
    let server = Program::on(db.clone()).set("INFI_LOG_LEVEL", "trace").serve().await;
    let api = Api::platform(&server.url, "a").create().await;
    let echo = Receiver::with(async |request| {
        // We keep only the start of the header's echo, and of the page's last.
        let page = format!("{:<4080}dXNlcjpwQHNzLXcwcmQ=", format!("{request:?} p@ss-w0rd"));
        (axum::http::StatusCode::BAD_REQUEST, [("x-debug", format!("{:x<1010}dXNlcjpwQHNzLXcwcmQ=", ""))], page)
    })
    .await;
    let (closed, _held) = free_port();
    let url = |port| format!("  http://user:p%40ss-w0rd@127.0.0.1:{port}/h?token=abc123&q=%22x%22 \n");
    api.webhook(&url(closed)).await;
    let webhook = api.webhook(&url(echo.port)).await;
    assert_eq!(webhook["url"], format!("http://user:***@127.0.0.1:{}/h?token=abc123&q=%22x%22", echo.port));

    let delivery = api.deliver(paid("t")).await;
    let request = echo.request(1).await;
    assert_eq!(
        (&*request.uri, request.header("authorization")),
        ("/h?token=abc123&q=%22x%22", "Basic dXNlcjpwQHNzLXcwcmQ=")
    );
    assert_eq!(delivery["attempts"][0]["requestHeaders"]["Authorization"], "***");
    eventually("both attempts", async || (db.count("attempts").await == 2).then_some(())).await;

    let member = Browser::as_role(&api, "member").await;
    let mut seen = member.get(&format!("/webhooks/historico?entrega={}", text(&delivery["deliveryId"]))).await.text;
    seen += &member.get("/webhooks/configuracao").await.text;
    assert!(seen.contains("token=***") && server.output().contains(&text(&delivery["deliveryId"])));
    for private in ["w0rd", "dXNlcjpwQHNz", "abc123", &text(&webhook["secret"])] {
        assert!(!seen.contains(private) && !server.output().contains(private), "{private}");
        assert_eq!(db.holds(private).await, private == "abc123", "{private}");
    }
}

async fn loopback_is_unreachable_by_default_in_any_spelling(db: Db) {
    let app = App::start(db).await;
    let (saved_while_allowed, receiver, _) = app.shop("old", 200).await;
    let app = app.restart_with(|settings| settings.addresses.allowed.clear()).await;
    let api = app.merchant("a").await;
    app.names.set("localhost", &["::1", "127.0.0.1"]);
    for host in ["localhost", "127.0.0.1", "2130706433", "0x7f.1", "127.1", "[::ffff:127.0.0.1]", "[::1]"] {
        for scheme in ["http", "https"] {
            let url = format!("{scheme}://{host}:{}/", receiver.port);
            api.post("/v1/webhooks", json!({ "url": url })).await.refused(400, "INFI_ALLOW_NETWORKS");
        }
    }
    for url in ["shop.test/hook", "ftp://shop.test/", "https://", "https://a.test:99999/"] {
        api.post("/v1/webhooks", json!({ "url": url })).await.refused(400, "invalid_url");
    }

    let webhook = api.webhook(&format!("https://ação.test:{}", receiver.port)).await;
    assert_eq!(webhook["url"], format!("https://xn--ao-siap.test:{}/", receiver.port));
    app.names.set("xn--ao-siap.test", &["127.0.0.1"]);
    for api in [api, app.api(&saved_while_allowed.merchant)] {
        let delivery = api.deliver(paid("t")).await;
        assert_eq!((&delivery["status"], &delivery["lastErrorCode"]), (&json!("pending"), &json!("forbidden_address")));
    }
    assert_eq!(receiver.count(), 0);
}

on_both!(credentials_are_sent_and_never_shown_or_logged, loopback_is_unreachable_by_default_in_any_spelling);
