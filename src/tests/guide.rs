//! The guide's receivers, the very files, against the real engine.

use sqlx::{Connection, Executor, SqliteConnection};
use tokio::process::{Child, Command};

use crate::support::*;

async fn launch(language: &str, port: u16, secrets: &str, database: &std::path::Path) -> Child {
    let address = format!("127.0.0.1:{port}");
    let words = match language {
        "node" => vec!["node", "receptor.mjs"],
        "python" => vec!["python3", "receptor.py"],
        _ => vec!["php", "-S", &address, "receptor.php"],
    };
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir("docs/receptores").kill_on_drop(true).stderr(std::process::Stdio::null());
    let mut child = command
        .env("PORT", port.to_string())
        .env("INFI_SECRETS", secrets)
        .env("BANCO", database)
        .spawn()
        .expect(language);
    eventually("the receiver", async || {
        assert!(
            child.try_wait().unwrap().is_none(),
            "the {language} receiver exited: scripts/test installs what it needs"
        );
        tokio::net::TcpStream::connect(&address).await.ok()
    })
    .await;
    child
}

async fn each_receiver_applies_a_payment_once(db: Db) {
    let app = App::start(db).await;
    for language in ["node", "python", "php"] {
        let (api, (port, _)) = (app.merchant(language).await, free_port());
        let webhooks = [
            api.webhook(&format!("http://127.0.0.1:{port}/a")).await,
            api.webhook(&format!("http://127.0.0.1:{port}/b")).await,
        ];
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("loja.db");
        let _receiver = launch(
            language,
            port,
            &format!("{},{}", text(&webhooks[0]["secret"]), text(&webhooks[1]["secret"])),
            &file,
        )
        .await;
        let report = api.on_webhook("POST", &webhooks[0], "/test-integration", json!({})).await.expect(200);
        assert_eq!(column(&report["checks"], "ok"), json!([true, true, true, true]), "{language}: {report}");

        // Applying fails at first. Had the eventId been kept on its own, the retry would be ignored.
        let mut shop = SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
        let plant = "CREATE TABLE tries (n); CREATE TRIGGER counted BEFORE INSERT ON pagamentos BEGIN INSERT INTO tries VALUES (1); END;
            CREATE TRIGGER broken BEFORE INSERT ON pagamentos BEGIN SELECT RAISE(ABORT, 'down'); END";
        shop.execute(plant).await.unwrap();
        api.publish(paid("t")).await;
        eventually("two 500s", async || {
            (column(&api.deliveries("").await, "lastHttpStatus") == json!([500, 500])).then_some(())
        })
        .await;
        shop.execute("DROP TRIGGER broken").await.unwrap();
        app.advance(MINUTE);
        api.nothing_pending().await;

        shop.execute("UPDATE eventos SET recebido_em = recebido_em - 61 * 86400").await.unwrap();
        for delivery in list(&api.deliveries("").await) {
            assert_eq!(
                (&delivery["status"], &api.resend(&delivery).await.expect(200)["ok"]),
                (&json!("success"), &json!(true))
            );
        }
        let applied = sqlx::query_as("SELECT (SELECT count(*) FROM tries), transaction_id, liquido FROM pagamentos");
        let applied: Vec<(i64, String, i64)> = applied.fetch_all(&mut shop).await.unwrap();
        assert_eq!(applied, [(1, "t".to_owned(), 950)], "{language}");
    }
    let guide = Browser::new(&app.url).get("/guia").await.text;
    assert!(["timingSafeEqual", "compare_digest", "hash_equals"].iter().all(|call| guide.contains(call)));
}

on_both!(each_receiver_applies_a_payment_once);
