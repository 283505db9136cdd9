//! The command line, as an operator uses it.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn generated_key(program: &Program, folder: &str) -> String {
    std::fs::read_to_string(program.folder().join(folder).join("platform.key")).unwrap().trim().to_owned()
}

#[tokio::test(flavor = "multi_thread")]
async fn from_an_empty_folder_to_a_first_delivery() {
    let program = Program::bare(Db::sqlite());
    program.fails(&["merchant", "add", "loja", "--name", "Loja"], "no installation").await;
    assert_eq!(std::fs::read_dir(program.folder()).unwrap().count(), 0);

    let server = program.serve().await;
    program.fails(&["serve"], "already running").await;
    assert!(
        server.output().contains("data/platform.key") && !server.output().contains(&generated_key(&program, "data"))
    );
    for entry in std::fs::read_dir(program.folder().join("data")).unwrap() {
        assert_eq!(entry.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    let welcome = server.output();
    let steps: Vec<&str> = welcome.lines().filter(|line| line.starts_with("  ")).collect();
    let run = async |step: &str| {
        let output = tokio::process::Command::new("sh").args(["-c", step]).output().await.unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    run(steps[0]).await;
    let added = run(steps[1]).await;
    let browser = Browser::new(&server.url);
    browser.sign_in("voce@example.com", added.split_once("Password: ").unwrap().1.trim()).await.expect(200);
    let receiver = Receiver::answering(200).await;
    browser.post("webhooks/save", &[("id", "novo"), ("url", &receiver.url)]).await.refused(400, "INFI_ALLOW_NETWORKS");

    let reset = program.run(&["user", "reset-password", "voce@example.com"]).await.unwrap();
    assert!(!browser.is_signed_in().await);
    let address = server.url.replace("http://", "");
    drop(server);
    let _server = program.clone().set("INFI_ALLOW_NETWORKS", "127.0.0.0/8").set("INFI_LISTEN", &address).serve().await;
    browser.sign_in("voce@example.com", reset.split_once("Password: ").unwrap().1.trim()).await.expect(200);
    browser.post("webhooks/save", &[("id", "novo"), ("url", &receiver.url)]).await.expect(200);
    let receipt = run(steps[2]).await;
    assert!(receipt.contains(receiver.request(1).await.header("x-infi-event-id")));
}

async fn a_bad_setting_stops_the_start_by_name(db: Db) {
    let program = Program::on(db.clone());
    program.fails(&["user", "add", "a@b.c", "--role", "support"], "no installation").await;
    drop(program.serve().await);
    for (variable, value) in [
        ("INFI_LISTEN", "3000"),
        ("INFI_PUBLIC_URL", "webhooks.example"),
        ("INFI_DATABASE_URL", "mysql://x"),
        ("INFI_PLATFORM_KEY", "short"),
        ("INFI_ENCRYPTION_KEY", "xyz"),
        ("INFI_ENCRYPTION_KEY", &"08".repeat(32)),
        ("INFI_ENCRYPTION_KEY", ""),
        ("INFI_ALLOW_NETWORKS", "localhost"),
        ("INFI_CA_FILE", "absent.pem"),
        ("INFI_RETRY_SCHEDULE", "1m,5"),
        ("INFI_TIMEOUT", "0s"),
        ("INFI_RETENTION", "60"),
        ("INFI_RESEND_LIMIT", "-1"),
    ] {
        program.clone().set(variable, value).fails(&["serve"], variable).await;
    }
    let future = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
        SELECT 9999, description, success, checksum, 0 FROM _sqlx_migrations WHERE version = 1";
    db.try_run(future).await.unwrap();
    program.fails(&["serve"], "newer than this program").await;
}

/// A live installation with generated keys, a success, and a retry that is still to come.
async fn installation() -> (Program, Process, Api, Receiver, Value) {
    let program = Program::bare(Db::sqlite())
        .set("INFI_ALLOW_NETWORKS", "127.0.0.1")
        .set("INFI_RETRY_SCHEDULE", "3s,3s,3s,3s,3s");
    let server = program.serve().await;
    let mut api = Api::platform(&server.url, "a");
    api.key = generated_key(&program, "data");
    let (api, receiver) = (api.create().await, Receiver::answering(200).await);
    let webhook = api.webhook(&receiver.url).await;
    api.publish_many(60).await;
    api.nothing_pending().await;
    receiver.answer(500);
    api.publish_under("k", paid("waiting")).await.expect(202);
    receiver.request(61).await;
    (program, server, api, receiver, webhook)
}

async fn assert_it_goes_on(server: &Process, mut api: Api, receiver: &Receiver, webhook: &Value) {
    api.url = server.url.clone();
    api.nothing_pending().await;
    let retry = receiver.log().pop().unwrap();
    assert!(retry.json()["transactionId"] == "waiting" && retry.has_infi_signature(&webhook["secret"]));
    assert_eq!(api.publish_under("k", paid("waiting")).await.expect(202)["eventId"], retry.json()["eventId"]);
    assert_eq!(list(&api.deliveries("status=success&limit=100").await).len(), 61);
    api.merchant = "new".into();
    let api = api.create().await;
    api.webhook(&receiver.url).await;
    assert_eq!(api.deliver(paid("t")).await["status"], "success");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_of_a_live_installation_restores_whole() {
    let (program, server, api, receiver, webhook) = installation().await;
    assert!(program.run(&["backup", "copy"]).await.unwrap().contains("Included the generated key encryption.key"));
    program.fails(&["backup", "copy"], "not an empty folder").await;
    drop(server);
    std::fs::remove_dir_all(program.folder().join("data")).unwrap();
    receiver.answer(200);
    assert_it_goes_on(&program.clone().set("INFI_DATA_DIR", "copy").serve().await, api, &receiver, &webhook).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_installation_moves_into_postgres() {
    let (program, server, api, receiver, webhook) = installation().await;
    let postgres = program.clone().set("INFI_DATABASE_URL", &Db::postgres().await.url.unwrap());
    postgres.fails(&["move-to-postgres"], "already running").await;
    drop(server);
    assert!(postgres.run(&["move-to-postgres"]).await.unwrap().contains(" 61  deliveries"));
    postgres.fails(&["move-to-postgres"], "already holds").await;
    program.fails(&["serve"], "moved to PostgreSQL").await;
    postgres.fails(&["serve"], "required with PostgreSQL").await;

    receiver.answer(200);
    let encryption_key = std::fs::read_to_string(program.folder().join("data/encryption.key")).unwrap();
    let server = postgres.set("INFI_PLATFORM_KEY", &api.key).set("INFI_ENCRYPTION_KEY", &encryption_key).serve().await;
    assert_it_goes_on(&server, api, &receiver, &webhook).await;
}

on_both!(a_bad_setting_stops_the_start_by_name);
