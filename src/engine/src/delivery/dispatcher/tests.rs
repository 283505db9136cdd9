//! The dispatcher on a real database, with no publisher or indexer. Its webhook refuses connections.

use infi_domain::delivery::{Progress, State};
use infi_domain::id::{WebhookId, first_key_at};
use infi_domain::webhook::address::AddressRule;
use infi_domain::webhook::signature::Secret;
use infi_domain::webhook::url::WebhookUrl;
use infi_domain::{DAY, MINUTE, Millis, SECOND};
use tempfile::TempDir;
use tokio::net::TcpSocket;

use super::*;
use crate::base::model::{Delivery, EventHead};
use crate::base::settings::{Database, Resolver};
use crate::base::vault::Vault;
use crate::delivery::recorder::Recorder;
use crate::delivery::sender::{HttpClient, Sender, SystemResolver};
use crate::directory::Webhook;
use crate::store::{Destination, Opening, Writes};
use crate::writer::Committer;

const NOW: Millis = DAY;
const TIMING: Timing = Timing { timeout: 8 * SECOND, lease: 20 * SECOND, poll: Duration::from_secs(1) };

struct Fixture {
    dispatcher: Dispatcher,
    recorder: Arc<Recorder>,
    merchant: MerchantKey,
    webhook: Webhook,
    deliveries: Vec<infi_domain::id::DeliveryId>,
    _port: TcpSocket,
    _folder: TempDir,
}

impl Fixture {
    async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let database = Database::Sqlite(folder.path().to_owned());
        let store = Arc::new(Store::open(&database, Opening::CreateIfMissing).await.unwrap());
        let directory = Arc::new(Directory::new(store.clone(), Arc::new(Vault::new(&[7; 32]))));
        let clock = Clock::Settable(Arc::new(NOW.into()));
        let signals = Arc::<IndexSignals>::default();
        let metrics = Arc::<Metrics>::default();
        let tasks = Tasks::default();
        let lanes = Lanes::new(100);
        lanes.set_open(true);

        let loopback = AddressRule { allowed: vec!["127.0.0.0/8".parse().unwrap()] };
        let resolver: Arc<dyn Resolver> = Arc::<SystemResolver>::default();
        let client = HttpClient::new(&loopback, &resolver, None, TIMING.timeout).unwrap();
        let stalls = Arc::<crate::delivery::sender::stalls::StallDetector>::default();
        tokio::spawn(stalls.clone().run());
        let sender = Arc::new(Sender::new(client, stalls, metrics.clone(), clock.clone(), TIMING));
        let committer = Arc::new(Committer::new(store.clone(), signals.clone()));
        let recorder = Arc::new(Recorder::new(store.clone(), committer, lanes.clone(), vec![MINUTE]));
        let attempts = Arc::new(AttemptRunner::new(sender, recorder.clone(), tasks.clone(), clock.clone(), TIMING));

        let port = TcpSocket::new_v4().unwrap();
        port.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let webhook = Webhook {
            id: WebhookId(1),
            target: TargetId::default(),
            url: WebhookUrl::parse(&format!("http://{}/", port.local_addr().unwrap())).unwrap(),
            categories: Default::default(),
            description: String::new(),
            paused: false,
            secret: Secret::generate([1; 32]),
            next_secret: None,
            old_secrets: Vec::new(),
            headers: Default::default(),
        };
        store.add_merchant("shop", "Shop", 0, NOW).await.unwrap();
        let merchant = store.merchant_key("shop").await.unwrap().unwrap();
        let dispatcher = Dispatcher::new(store, directory, lanes, attempts, signals, metrics, tasks, clock, TIMING);
        let mut fixture =
            Self { dispatcher, recorder, merchant, webhook, deliveries: Vec::new(), _port: port, _folder: folder };
        fixture.save_webhook().await;
        fixture
    }

    /// As another node would, so that this one's cache is not told.
    async fn save_webhook(&mut self) {
        let mut tx = self.dispatcher.store.begin().await.unwrap();
        tx.lock_merchant(self.merchant).await.unwrap();
        self.webhook.target = tx.target_for(self.merchant, self.webhook.url.address.as_str()).await.unwrap();
        tx.save_webhook(self.merchant, self.dispatcher.directory.seal_webhook(&self.webhook).unwrap()).await.unwrap();
        tx.commit().await.unwrap();
    }

    async fn queue(&mut self, due_at: Millis, lease: i64) {
        let id = EventId(first_key_at(1 + self.deliveries.len() as i64));
        let event =
            EventHead { id, merchant: self.merchant, name: "a.b".into(), transaction_id: "t".into(), amount: None };
        let mut writes = Writes::default();
        writes.add_event(&event, r#"{"event":"a.b"}"#.into(), None, 1);
        writes.add_delivery(&Delivery {
            id: id.delivery(0),
            version: 1,
            event: Arc::new(event),
            webhook: self.webhook.id,
            target: self.webhook.target,
            progress: Progress::queued(due_at, lease),
        });
        self.dispatcher.store.commit(Destination::NewEvents, writes).await.unwrap();
        self.deliveries.push(id.delivery(0));
    }

    /// Claims once, and gives each delivery's state and number of attempts once all is recorded.
    async fn claim(self) -> Vec<(State, i64)> {
        let dispatcher = &self.dispatcher;
        dispatcher.claim(dispatcher.lanes.demand(Traffic::Backlog, NOW, true)).await.unwrap();
        dispatcher.tasks.wait_until_all_end().await;
        self.recorder.close();
        self.recorder.run().await;
        let stored = dispatcher.store.deliveries(&self.deliveries).await.unwrap();
        stored.iter().map(|delivery| (delivery.progress.state, delivery.progress.attempts)).collect()
    }

    async fn poll_and_claim(self) -> Vec<(State, i64)> {
        self.dispatcher.poll_queue().await.unwrap();
        self.claim().await
    }
}

const SENT: (State, i64) = (State::Pending, 1);
const NOT_SENT: (State, i64) = (State::Pending, 0);

#[tokio::test]
async fn it_sends_only_what_is_due() {
    let mut fixture = Fixture::new().await;
    fixture.queue(NOW + 1, 0).await;
    fixture.queue(NOW, 0).await;
    assert_eq!(fixture.poll_and_claim().await, [NOT_SENT, SENT]);
}

#[tokio::test]
async fn it_claims_the_oldest_that_fit_the_window() {
    let mut fixture = Fixture::new().await;
    for age in 0..14 {
        fixture.queue(NOW - age, 0).await;
    }
    assert_eq!(fixture.poll_and_claim().await, [[NOT_SENT; 2].as_slice(), &[SENT; 12]].concat());
}

#[tokio::test]
async fn a_lone_process_takes_back_its_leases_and_leaves_retries_to_wait() {
    let mut fixture = Fixture::new().await;
    fixture.queue(NOW + SECOND, 1).await;
    fixture.queue(NOW + SECOND, 0).await;
    fixture.dispatcher.take_back_leases().await.unwrap();
    assert_eq!(fixture.poll_and_claim().await, [SENT, NOT_SENT]);
}

/// With a delivery due, the webhook cached, and the queue already read.
async fn about_to_claim() -> Fixture {
    let mut fixture = Fixture::new().await;
    fixture.queue(NOW, 0).await;
    fixture.dispatcher.directory.cached(fixture.merchant).await.unwrap();
    fixture.dispatcher.poll_queue().await.unwrap();
    fixture
}

#[tokio::test]
async fn a_pause_on_another_node_stops_the_claim_from_sending() {
    let mut fixture = about_to_claim().await;
    fixture.webhook.paused = true;
    fixture.save_webhook().await;
    assert_eq!(fixture.claim().await, [NOT_SENT]);
}

#[tokio::test]
async fn a_url_changed_on_another_node_is_not_sent_to() {
    let mut fixture = about_to_claim().await;
    fixture.webhook.url.address.set_path("/other");
    fixture.save_webhook().await;
    assert_eq!(fixture.claim().await, [(State::UrlRemoved, 0)]);
}
