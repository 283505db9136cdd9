mod app;
mod browser;
mod client;
mod db;
#[path = "../../lab/peer.rs"]
mod peer;
#[path = "../../lab/process.rs"]
mod process;
mod program;
mod receiver;
mod tls;

use std::time::{Duration, Instant};

pub use app::App;
pub use browser::Browser;
pub use client::{Answer, Api, http};
pub use db::Db;
pub use infi_domain::{DAY, HOUR, MINUTE, SECOND};
pub use peer::infi_signature;
pub use process::Process;
pub use program::Program;
pub use receiver::{Receiver, free_port, raw_server};
pub use serde_json::{Value, json};
pub use tls::Authority;

pub const PLATFORM_KEY: &str = "a-platform-key-for-tests-0123456789";
pub const PASSWORD: &str = "a password for tests";

pub fn paid(transaction_id: &str) -> Value {
    json!({
        "event": "transaction.paid", "transactionId": transaction_id, "status": "paid",
        "amountCents": 1000, "feeCents": 50, "netCents": 950, "paidAt": 1_715_000_000_000i64,
        "payer": { "name": "João Conceição 😀", "document": "52998224725" },
    })
}

pub fn event(name: &str, transaction_id: &str) -> Value {
    with(paid(transaction_id), json!({ "event": name, "status": name.split_once('.').unwrap().1 }))
}

pub fn with(mut base: Value, members: Value) -> Value {
    base.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    base
}

/// Asserts that `actual` has these members, whatever others it has.
#[track_caller]
pub fn assert_has(actual: &Value, members: Value) {
    assert_eq!(*actual, with(actual.clone(), members));
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}")).to_owned()
}

pub fn list(value: &Value) -> Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("not an array: {value}")).clone()
}

/// One member of each object in an array.
pub fn column(rows: &Value, member: &str) -> Value {
    list(rows).iter().map(|row| row[member].clone()).collect()
}

/// Waits for `check` to give something. The limit is only there to end a failing test.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = check().await {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(15)).await;
    }
}
