use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use futures_util::future::BoxFuture;
use infi_domain::Millis;
use infi_domain::access::quota::Quota;
use infi_domain::webhook::address::AddressRule;
use infi_engine::{Clock, Engine, Opening, ProgressReporter, Resolver, Settings};
use parking_lot::Mutex;
use tokio::net::TcpListener;

use super::*;

/// A stub resolver. A name that was not set is not found.
#[derive(Default)]
pub struct Names(Mutex<HashMap<String, Vec<IpAddr>>>);

impl Names {
    pub fn set(&self, name: &str, addresses: &[&str]) {
        self.0.lock().insert(name.to_owned(), addresses.iter().map(|address| address.parse().unwrap()).collect());
    }
}

impl Resolver for Names {
    fn lookup(&self, name: &str) -> BoxFuture<'static, std::io::Result<Vec<IpAddr>>> {
        Box::pin(std::future::ready(Ok(self.0.lock().get(name).cloned().unwrap_or_default())))
    }
}

/// The whole server in this process, with the published settings and a clock that stands still until it is moved.
pub struct App {
    pub db: Db,
    pub engine: Engine,
    pub url: String,
    pub names: Arc<Names>,
    clock: Arc<AtomicI64>,
}

impl App {
    pub async fn start(db: Db) -> Self {
        Self::start_with(db, |_| {}).await
    }

    pub async fn start_with(db: Db, change: impl FnOnce(&mut Settings)) -> Self {
        Self::start_at(db, Clock::System.now(), change).await
    }

    pub async fn start_at(db: Db, now: Millis, change: impl FnOnce(&mut Settings)) -> Self {
        let (names, clock) = (Arc::<Names>::default(), Arc::new(AtomicI64::new(now)));
        let mut settings = Settings {
            database: db.database(),
            platform_key: PLATFORM_KEY.into(),
            encryption_key: [7; 32],
            public_url: String::new(),
            addresses: AddressRule { allowed: vec!["127.0.0.0/8".parse().unwrap(), "::1/128".parse().unwrap()] },
            ca_file: None,
            retry_schedule: vec![MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR],
            timeout: 8 * SECOND,
            retention: 60 * DAY,
            resends: Quota { limit: 10, window: HOUR },
            api_calls: Quota { limit: 600, window: 10 * SECOND },
            metrics_token: Some("a-token-for-metrics-alone".into()),
            mail: None,
            most_in_flight: 400,
            poll: 25,
            clock: Clock::Settable(clock.clone()),
            resolver: names.clone(),
            progress: ProgressReporter::new(|_, _, _| {}),
        };
        change(&mut settings);
        let (engine, url) = launch(settings).await;
        Self { db, engine, url, names, clock }
    }

    /// Another node on PostgreSQL. SQLite has one process, so there it is this one again.
    pub async fn second_node(&self) -> Self {
        let (engine, url) = match self.db.url {
            Some(_) => launch(self.engine.settings().clone()).await,
            None => (self.engine.clone(), self.url.clone()),
        };
        Self { engine, url, db: self.db.clone(), names: self.names.clone(), clock: self.clock.clone() }
    }

    pub async fn restart_with(self, change: impl FnOnce(&mut Settings)) -> Self {
        self.engine.runtime().stop().await;
        let mut settings = self.engine.settings().clone();
        change(&mut settings);
        let (engine, url) = launch(settings).await;
        Self { engine, url, ..self }
    }

    pub fn now(&self) -> Millis {
        self.engine.now()
    }

    /// Asserts that `verify` finds nothing.
    pub async fn assert_consistent(&self) {
        let report = self.engine.verifier().verify().await.unwrap();
        assert_eq!(report.count(), 0, "{report:#?}");
    }

    pub fn advance(&self, by: Millis) {
        self.clock.fetch_add(by, Ordering::SeqCst);
    }

    /// The platform's key, acting on a merchant.
    pub fn api(&self, merchant: &str) -> Api {
        Api::platform(&self.url, merchant)
    }

    pub async fn merchant(&self, id: &str) -> Api {
        self.api(id).create().await
    }

    /// A merchant with one webhook, to a receiver that answers `status`.
    pub async fn shop(&self, id: &str, status: u16) -> (Api, Receiver, Value) {
        let (api, receiver) = (self.merchant(id).await, Receiver::answering(status).await);
        let webhook = api.webhook(&receiver.url).await;
        (api, receiver, webhook)
    }

    pub async fn add_user(&self, merchant: Option<&str>, email: &str, role: &str) {
        self.engine
            .users()
            .add_user(self.engine.access().local_operator(), merchant, email, role.parse().unwrap(), PASSWORD)
            .await
            .unwrap();
    }
}

async fn launch(mut settings: Settings) -> (Engine, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    if !settings.public_url.starts_with("https") {
        settings.public_url = url.clone();
    }
    let engine = Engine::open(settings, Opening::CreateIfMissing).await.unwrap();
    engine.runtime().start_storing();
    engine.runtime().start_delivering().await.unwrap();
    let router = infi_webhooks::web::router(&engine, axum::Router::new());
    tokio::spawn(infi_webhooks::web::serve(listener, router, std::future::pending()));
    (engine, url)
}
