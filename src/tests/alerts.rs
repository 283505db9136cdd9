//! Banners, and e-mails to a real SMTP server.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::support::*;

/// Speaks SMTP on loopback and keeps each message, with its quoted-printable undone.
async fn mail_server() -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, inbox) = (format!("smtp://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<String>>>::default());
    let kept = inbox.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (reader, mut writer) = stream.into_split();
            let (mut lines, mut message) = (BufReader::new(reader).lines(), None::<String>);
            writer.write_all(b"220 test\r\n").await.ok();
            while let Ok(Some(line)) = lines.next_line().await {
                let reply = match (&mut message, line.as_str()) {
                    (Some(_), ".") => {
                        let escaped = message
                            .take()
                            .unwrap()
                            .replace("=\n", "")
                            .replace('=', "%")
                            .replace('&', "%26")
                            .replace('+', "%2B");
                        kept.lock()
                            .push(url::form_urlencoded::parse(escaped.as_bytes()).next().unwrap().0.into_owned());
                        "250 kept\r\n"
                    }
                    (Some(message), _) => {
                        message.extend([&line, "\n"]);
                        ""
                    }
                    (None, "DATA") => {
                        message = Some(String::new());
                        "354 go on\r\n"
                    }
                    (None, "QUIT") => "221 bye\r\n",
                    (None, _) => "250 ok\r\n",
                };
                writer.write_all(reply.as_bytes()).await.ok();
            }
        }
    });
    (url, inbox)
}

async fn mailing(db: Db) -> (App, impl AsyncFn(&App, usize) -> Vec<String>) {
    let (url, inbox) = mail_server().await;
    let app = App::start_with(db, |settings| settings.mail = Some((url, "INFI <avisos@infi.test>".into()))).await;
    let other_node = if app.db.url.is_some() { Some(app.second_node().await.api("")) } else { None };
    let exactly = async move |app: &App, count| {
        eventually("the mail", async || (inbox.lock().len() >= count).then_some(())).await;
        for job in ["alerts", "mail"] {
            for node in other_node.iter().chain([&app.api("")]) {
                node.job_ran(job).await;
            }
        }
        assert_eq!(inbox.lock().len(), count);
        inbox.lock().clone()
    };
    (app, exactly)
}

async fn banner(api: &Api) -> String {
    api.deliveries("").await;
    Browser::as_role(api, "viewer").await.section("Alerts", "").await
}

async fn a_refusal_is_one_mail_and_its_recovery_another(db: Db) {
    let (app, mails) = mailing(db).await;
    let (api, receiver, webhook) = app.shop("a", 401).await;
    app.add_user(Some("a"), "ana@a.test", "admin").await;
    app.add_user(Some("a"), "bia@a.test", "viewer").await;
    api.on_webhook("POST", &webhook, "/test", json!({})).await.expect(200);
    mails(&app, 0).await;

    let delivery = api.deliver(paid("t")).await;
    let mail = mails(&app, 1).await.remove(0);
    for part in [
        "To: ana@a.test",
        "negou o acesso (HTTP 401)",
        &format!("/webhooks/historico?entrega={}", text(&delivery["deliveryId"])),
    ] {
        assert!(mail.contains(part), "{part} is not in {mail}");
    }
    assert!(banner(&api).await.contains("está falhando"));

    let app = app.restart_with(|_| {}).await;
    let api = app.api("a");
    api.deliver(paid("u")).await;
    mails(&app, 1).await;
    receiver.answer(200);
    api.resend(&delivery).await.expect(200);
    assert!(mails(&app, 2).await[1].contains("voltou a funcionar") && !banner(&api).await.contains("falhando"));
    receiver.answer(404);
    api.deliver(paid("v")).await;
    assert!(mails(&app, 3).await[2].contains("HTTP 404"));
}

async fn passing_failures_raise_nothing_until_they_last(db: Db) {
    let (app, mails) = mailing(db).await;
    let (api, _receiver, _) = app.shop("a", 503).await;
    app.add_user(Some("a"), "ana@a.test", "admin").await;
    let delivery = api.deliver(paid("t")).await;
    app.advance(MINUTE);
    api.again(&delivery, 2).await;
    assert!(mails(&app, 0).await.is_empty() && !banner(&api).await.contains("falhando"));
    app.advance(5 * MINUTE);
    assert!(mails(&app, 1).await[0].contains("HTTP 503"));
}

async fn deliveries_about_to_expire_unsent_raise_one(db: Db) {
    let (app, mails) = mailing(db).await;
    let (api, _receiver, webhook) = app.shop("a", 200).await;
    app.add_user(Some("a"), "ana@a.test", "admin").await;
    api.change(&webhook, json!({ "paused": true })).await;
    api.publish(paid("t")).await;
    app.advance(57 * DAY);
    mails(&app, 0).await;
    app.advance(1);
    assert!(mails(&app, 1).await[0].contains("sair do histórico") && banner(&api).await.contains("prestes a expirar"));
    api.change(&webhook, json!({ "paused": false })).await;
    eventually("the banner to go", async || (!banner(&api).await.contains("expirar")).then_some(())).await;
}

on_both!(
    a_refusal_is_one_mail_and_its_recovery_another,
    passing_failures_raise_nothing_until_they_last,
    deliveries_about_to_expire_unsent_raise_one
);
