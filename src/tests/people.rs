//! Invitations, passwords, the second factor, keys and the audit log.

use infi_engine::totp_code;

use crate::support::*;

async fn accept(app: &App, link: &Value, password: &str) -> (Browser, Answer) {
    let (browser, link) = (Browser::new(&app.url), text(link));
    let answer = browser
        .post("session/invitation", &[("link", link.split_once("convite=").unwrap().1), ("new_password", password)])
        .await;
    (browser, answer)
}

async fn an_admin_invites_resets_and_removes(db: Db) {
    let app = App::start(db).await;
    let admin = Browser::as_role(&app.merchant("a").await, "admin").await;
    admin.post("users/invite", &[("email", "ana@a.test"), ("role", "operator")]).await.expect(403);
    let link = admin.post("users/invite", &[("email", "ana@a.test"), ("role", "member")]).await.expect(200);
    accept(&app, &link, "short").await.1.refused(400, "10 a 256");
    let (ana, _) = accept(&app, &link, PASSWORD).await;
    assert!(ana.is_signed_in().await);
    accept(&app, &link, PASSWORD).await.1.refused(400, "link_expired");

    let elsewhere = Browser::new(&app.url);
    elsewhere.sign_in("ana@a.test", PASSWORD).await.expect(200);
    let change = async |current| {
        ana.post("session/change-password", &[("password", current), ("new_password", "another password")]).await
    };
    change("not the password").await.expect(400);
    change(PASSWORD).await.expect(200);
    assert!(ana.is_signed_in().await && !elsewhere.is_signed_in().await);

    let team = admin.section("Team", "").await;
    let id = &team[team.find("usr_").unwrap()..][..26];
    let late = admin.post("users/reset", &[("user", id)]).await.expect(200);
    assert!(!ana.is_signed_in().await);
    ana.sign_in("ana@a.test", "another password").await.expect(400);
    app.advance(3 * DAY);
    accept(&app, &late, PASSWORD).await.1.refused(400, "link_expired");

    let admin = Browser::as_role(&app.api("a"), "admin").await;
    let (ana, _) = accept(&app, &admin.post("users/reset", &[("user", id)]).await.expect(200), PASSWORD).await;
    assert!(ana.is_signed_in().await);
    admin.post("users/remove", &[("user", id)]).await.expect(200);
    assert!(!ana.is_signed_in().await);
}

async fn staff_need_a_fresh_code_and_guesses_are_throttled(db: Db) {
    let app = App::start(db).await;
    app.add_user(None, "s@infi.test", "support").await;
    let secret = Browser::new(&app.url).enrol("s@infi.test", PASSWORD, app.now()).await;
    let (browser, code) = (Browser::new(&app.url), |offset| totp_code(&secret, app.now() + offset).unwrap());
    let answer = async |code: &str| browser.post("session/code", &[("code", code)]).await;

    browser.sign_in("s@infi.test", PASSWORD).await.expect(200);
    assert!(!browser.is_signed_in().await && !browser.get("/entrar?etapa=codigo").await.text.contains(&secret));
    for wrong in [code(0), code(2 * MINUTE), String::new()] {
        answer(&wrong).await.refused(400, "wrong_code");
    }
    app.advance(MINUTE);
    let spaced = format!(" {} {}", &code(0)[..3], &code(0)[3..]);
    answer(&spaced).await.expect(200);
    assert_eq!(browser.get("/suporte").await.status, 200);

    app.advance(MINUTE);
    for _ in 0..5 {
        browser.sign_in("s@infi.test", PASSWORD).await.expect(200);
        answer("no").await.expect(400);
    }
    answer(&code(0)).await.expect(429);
}

async fn a_merchants_user_may_turn_the_second_factor_on(db: Db) {
    let app = App::start(db).await;
    app.merchant("a").await;
    app.add_user(Some("a"), "ana@a.test", "viewer").await;
    let (ana, elsewhere) = (Browser::new(&app.url), Browser::new(&app.url));
    ana.sign_in("ana@a.test", PASSWORD).await.expect(200);
    let secret = ana.totp_secret("/perfil").await;
    let fields = [("password", PASSWORD), ("secret", &secret), ("code", &totp_code(&secret, app.now()).unwrap())];
    ana.post("session/enable-totp", &fields).await.expect(200);
    elsewhere.sign_in("ana@a.test", PASSWORD).await.expect(200);
    assert!(!elsewhere.is_signed_in().await && !app.db.holds(&secret).await);

    ana.post("session/disable-totp", &[("password", PASSWORD)]).await.expect(200);
    elsewhere.sign_in("ana@a.test", PASSWORD).await.expect(200);
    assert!(elsewhere.is_signed_in().await);
}

async fn the_audit_log_says_who_did_what_and_cannot_be_changed(db: Db) {
    let app = App::start(db).await;
    let (api, _receiver, webhook) = app.shop("a", 400).await;
    let (delivery, admin) = (api.deliver(paid("t")).await, Browser::as_role(&api, "admin").await);
    let key = admin.post("keys/add", &[("name", "ERP")]).await.expect(200);
    let with_key = app.second_node().await.api("").with_key(&text(&key["key"]));
    // Within one millisecond, two nodes have no order.
    app.advance(1);
    with_key.change(&webhook, json!({ "paused": true })).await;
    app.advance(1);
    admin.post("keys/revoke", &[("key", &text(&key["keyId"]))]).await.expect(200);
    with_key.get("/v1/balance").await.expect(401);
    admin.post("webhooks/reveal-secret", &[("id", &text(&webhook["webhookId"]))]).await.expect(200);
    admin.get("/webhooks/historico.csv").await.expect(200);
    let staff = Browser::as_staff(&app, "support").await;
    staff.post("deliveries/resend", &[("account", "a"), ("id", &text(&delivery["deliveryId"]))]).await.expect(200);
    assert_eq!(api.again(&delivery, 2).await["attempts"][1]["actor"], "support@infi.test");

    let log = admin.section("Audit", "").await;
    let rows: Vec<&str> = log.split("<tr>").skip(2).collect();
    let expected = [
        ("Reenviou uma entrega", "support@infi.test"),
        ("Exportou um CSV", "admin@portal"),
        ("Viu um segredo", "admin@portal"),
        ("Revogou uma chave", "admin@portal"),
        ("pausado", &text(&key["keyId"])),
        ("Criou uma chave", "admin@portal"),
        ("Entrou", "admin@portal"),
        ("Adicionou um webhook", "plataforma"),
        ("Criou a conta", "plataforma"),
    ];
    assert_eq!(rows.len(), expected.len());
    for (row, (action, actor)) in rows.iter().zip(expected) {
        assert!(row.contains(action) && row.contains(actor), "{row}");
    }
    for statement in ["UPDATE audit SET actor = 'x'", "DELETE FROM audit"] {
        assert!(app.db.try_run(statement).await.unwrap_err().to_string().contains("append-only"));
    }
}

on_both!(
    an_admin_invites_resets_and_removes,
    staff_need_a_fresh_code_and_guesses_are_throttled,
    a_merchants_user_may_turn_the_second_factor_on,
    the_audit_log_says_who_did_what_and_cannot_be_changed,
);
