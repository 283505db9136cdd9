//! Signing in and out, and forms without JavaScript.

use crate::support::*;

async fn a_sign_in_gets_a_new_session_that_sign_out_ends(db: Db) {
    let app = App::start_with(db, |settings| settings.public_url = "https://painel.test".into()).await;
    app.merchant("a").await;
    app.add_user(Some("a"), "ana@a.test", "admin").await;
    let browser = Browser::new(&app.url);
    assert_eq!(
        browser.get("/pagamentos?transacao=1").await.header("location"),
        "/entrar?voltar=%2Fpagamentos%3Ftransacao%3D1"
    );

    let wrong = browser.form("session/password", &[("email", "ana@a.test"), ("password", "not the password")]);
    let back = browser.send(wrong.header("Accept", "text/html").header("Referer", format!("{}/entrar", app.url))).await;
    assert_eq!((back.status, back.header("location")), (303, "/entrar"));
    let before = browser.cookie.lock().clone();

    let fields = [("email", " ANA@a.test "), ("password", PASSWORD), ("back", "//evil.test")];
    let signed_in = browser.post("session/password", &fields).await;
    assert_eq!(signed_in.header("location"), "/");
    assert!(["HttpOnly", "Secure", "SameSite=Lax"].iter().all(|flag| signed_in.header("set-cookie").contains(flag)));
    let cookie = browser.cookie.lock().clone();
    assert!(!before.is_empty() && cookie != before && !app.db.holds(cookie.split_once('=').unwrap().1).await);
    let policy = browser.get("/pagamentos").await.header("content-security-policy").to_owned();
    assert!(policy.contains("default-src 'none'") && policy.contains("'nonce-") && !policy.contains("unsafe-inline"));

    browser.post("session/end", &[]).await.expect(200);
    *browser.cookie.lock() = cookie;
    assert!(!browser.is_signed_in().await);
}

async fn guessing_is_throttled_alike_for_known_and_unknown_e_mails(db: Db) {
    let app = App::start(db).await;
    app.merchant("a").await;
    app.add_user(Some("a"), "ana@a.test", "viewer").await;
    let browser = Browser::new(&app.url);
    for email in ["ana@a.test", "nobody@a.test"] {
        for _ in 0..10 {
            browser.sign_in(email, "a wrong guess").await.refused(400, "E-mail ou senha incorretos");
        }
        browser.sign_in(email, PASSWORD).await.refused(429, "Muitas tentativas");
    }
    app.advance(15 * MINUTE);
    browser.sign_in("ana@a.test", PASSWORD).await.expect(200);
}

async fn a_portal_link_works_once_within_five_minutes_for_an_hour(db: Db) {
    let app = App::start(db).await;
    let api = app.merchant("a").await;
    let link = async || text(&api.post("/v1/portal-links", json!({ "actor": "ana" })).await.expect(201)["url"]);
    api.post("/v1/portal-links", json!({ "actor": "ana", "role": "support" })).await.expect(400);
    let (first, second, browser) = (link().await, link().await, Browser::new(&app.url));
    assert_eq!(browser.get(first.trim_start_matches(&app.url)).await.status, 200);
    assert!(!browser.is_signed_in().await);

    app.advance(5 * MINUTE - 1);
    browser.use_link(&first).await.expect(200);
    assert!(browser.get("/pagamentos").await.text.contains("Membro"));
    Browser::new(&app.url).use_link(&first).await.refused(400, "link_expired");
    app.advance(1);
    Browser::new(&app.url).use_link(&second).await.refused(400, "link_expired");
    app.advance(HOUR - 2);
    assert!(browser.is_signed_in().await);
    app.advance(1);
    assert!(!browser.is_signed_in().await);
}

async fn another_site_cannot_post(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 400).await;
    let (id, browser) = (text(&api.deliver(paid("t")).await["deliveryId"]), Browser::as_role(&api, "member").await);
    for (header, value, status) in [
        ("Origin", "https://evil.test", 403),
        ("Origin", "null", 403),
        ("Referer", "https://evil.test/page", 403),
        ("Sec-Fetch-Site", "same-site", 403),
        ("Origin", &app.url, 200),
    ] {
        browser.send(browser.form("deliveries/resend", &[("id", &id)]).header(header, value)).await.expect(status);
    }
    assert_eq!(receiver.count(), 2);
    browser.post("deliveries/resend", &[]).await.refused(400, "invalid_form");
    browser.ask("deliveries/list", json!(7)).await.expect(400);
}

async fn a_double_click_without_javascript_resends_once(db: Db) {
    let app = App::start(db).await;
    let (api, receiver, _) = app.shop("a", 400).await;
    let (id, browser) = (text(&api.deliver(paid("t")).await["deliveryId"]), Browser::as_role(&api, "member").await);
    let page = format!("/webhooks/historico?entrega={id}");
    let click = || {
        browser.send(
            browser
                .form("deliveries/resend", &[("id", &id)])
                .header("Accept", "text/html")
                .header("Referer", format!("{}{page}", app.url)),
        )
    };
    receiver.answer(Receiver::HANG);
    let (first, second, ()) = tokio::join!(click(), click(), async {
        receiver.request(2).await;
        // A slow server, so that the first post is still under way when the second comes.
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        receiver.answer(200);
    });
    assert_eq!((first.header("location"), second.header("location"), receiver.count()), (&*page, &*page, 2));
    assert!(browser.get(&page).await.text.contains("Reenviado (HTTP 200)"));
    assert!(!browser.get(&page).await.text.contains("Reenviado (HTTP 200)"));
}

/// On one thread, so that the two always meet.
#[tokio::test]
async fn a_server_function_outlives_the_pages_drawn_beside_it() {
    let app = App::start(Db::sqlite()).await;
    let browser = Browser::as_role(&app.merchant("a").await, "admin").await;
    let pages = async {
        for _ in 0..30 {
            assert!(browser.get("/chaves").await.text.contains("Chaves de API"));
        }
    };
    let sections = async {
        for _ in 0..30 {
            assert!(!browser.section("Overview", "").await.is_empty());
        }
    };
    tokio::join!(pages, sections);
}

on_both!(
    a_sign_in_gets_a_new_session_that_sign_out_ends,
    guessing_is_throttled_alike_for_known_and_unknown_e_mails,
    a_portal_link_works_once_within_five_minutes_for_an_hour,
    another_site_cannot_post,
    a_double_click_without_javascript_resends_once,
);
