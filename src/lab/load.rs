//! Publishes events, and times them from publish to arrival.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::sender::{Kind, Merchant, Sender};
use crate::wire::{Connection, Handler, Message, Reply};

const CONNECTIONS: usize = 64;
const EVENT_BYTES: usize = 390;
const SLOW: Duration = Duration::from_millis(250);

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// A `transaction.paid` of exactly `bytes`, with random ids, that carries the time when it was made.
fn event(transaction_id: &str, bytes: usize) -> String {
    let (sent, [a, b]) = (START.elapsed().as_micros(), rand::random::<[u64; 2]>());
    let start = format!(
        r#"{{"event":"transaction.paid","transactionId":"{transaction_id}","sent":"{sent:012}","status":"paid","amountCents":15000,"feeCents":99,"netCents":14901,"paidAt":1798000000000,"endToEndId":"E00000000202701021200{:011x}","externalRef":"{b:016x}","payer":{{"name":"Pessoa de Exemplo","document":"00000000191","documentType":"cpf"}},"x":""#,
        a >> 20
    );
    [&start, &"x".repeat(bytes.saturating_sub(start.len() + 2)), "\"}"].concat()
}

pub fn random_id() -> String {
    format!("tx_{:024x}", rand::random::<u128>() >> 32)
}

/// The microseconds that each event took to arrive.
#[derive(Clone, Default)]
pub struct Arrivals(Arc<Mutex<Vec<u32>>>);

impl Arrivals {
    /// The path's first part says how the merchant's server behaves.
    pub fn handler(&self) -> Handler {
        let arrivals = self.clone();
        Arc::new(move |request: &Message<'_>| {
            let pause = match request.subject.split('/').nth(1) {
                Some("hang") => return Reply::Never,
                Some("down") => return Reply::HangUp,
                Some("refuse") => return Reply::After(Duration::ZERO, 400),
                Some("slow") => SLOW,
                _ => Duration::ZERO,
            };
            let sent = request.text_after(r#""sent":""#).and_then(|sent| sent.parse::<u128>().ok());
            arrivals.0.lock().extend(sent.map(|sent| START.elapsed().as_micros().saturating_sub(sent) as u32));
            Reply::After(pause, 200)
        })
    }

    pub fn take(&self) -> Vec<u32> {
        std::mem::take(&mut self.0.lock())
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }
}

/// In milliseconds.
pub fn percentile(micros: &mut [u32], share: f64) -> f64 {
    micros.sort_unstable();
    micros
        .get((micros.len().saturating_sub(1) as f64 * share).round() as usize)
        .map_or(f64::NAN, |at| f64::from(*at) / 1000.0)
}

#[derive(Clone, Copy)]
pub struct Load<'a> {
    pub sender: &'a Sender,
    pub merchants: &'a [Merchant],
    pub bytes: usize,
    /// Events per request, through the batch call when more than one.
    pub batch: usize,
}

impl<'a> Load<'a> {
    pub fn on(sender: &'a Sender, merchants: &'a [Merchant]) -> Self {
        Self { sender, merchants, bytes: EVENT_BYTES, batch: 1 }
    }

    async fn publish(self, connection: &mut Connection) -> Result<()> {
        let pick = || &self.merchants[rand::random_range(0..self.merchants.len())];
        let event = || event(&random_id(), self.bytes);
        let item =
            |_| format!(r#"{{"merchantId":"{}","idempotencyKey":"{}","payload":{}}}"#, pick().id, random_id(), event());
        let keyed = || format!("{}Idempotency-Key: {}\r\n", pick().head, random_id());
        let (head, body) = match self.sender.kind {
            Kind::Svix => (keyed(), format!(r#"{{"eventType":"transaction.paid","payload":{}}}"#, event())),
            _ if self.batch == 1 => (keyed(), event()),
            _ => (
                format!("POST /v1/events/batch HTTP/1.1\r\nAuthorization: Bearer {}\r\n", self.sender.key),
                format!(r#"{{"events":[{}]}}"#, (0..self.batch).map(item).collect::<Vec<_>>().join(",")),
            ),
        };
        let answer = connection.post(&head, &body).await?;
        ensure!(answer.subject == "202", "publish: {} {}", answer.subject, String::from_utf8_lossy(answer.body));
        Ok(())
    }

    /// As fast as accepted, until the time is up or `most` events are in. Tells how many were.
    pub async fn flood(self, length: Duration, most: usize) -> Result<usize> {
        let (end, accepted) = (Instant::now() + length, Cell::new(0));
        let publisher = async |_| {
            let mut connection = Connection::open(&self.sender.url).await?;
            while Instant::now() < end && accepted.get() < most {
                accepted.set(accepted.get() + self.batch);
                self.publish(&mut connection).await?;
            }
            anyhow::Ok(())
        };
        try_join_all((0..if self.batch == 1 { CONNECTIONS } else { 2 }).map(publisher)).await?;
        Ok(accepted.get())
    }

    /// A thousand a second, evenly spaced, whether or not earlier ones were answered.
    pub async fn steady(self, length: Duration) -> Result<usize> {
        let (count, (tick, ticks)) = (length.as_millis() as usize, mpsc::unbounded_channel());
        // tokio's timer is too coarse to space them.
        std::thread::spawn(move || {
            let start = Instant::now();
            for index in 0..count as u32 {
                std::thread::sleep(
                    (start + Duration::from_millis(1) * index).saturating_duration_since(Instant::now()),
                );
                tick.send(()).ok();
            }
        });
        let ticks = tokio::sync::Mutex::new(ticks);
        let publisher = async |_| {
            let mut connection = Connection::open(&self.sender.url).await?;
            while async { ticks.lock().await.recv().await }.await.is_some() {
                self.publish(&mut connection).await?;
            }
            anyhow::Ok(())
        };
        try_join_all((0..CONNECTIONS).map(publisher)).await.map(|_| count)
    }
}
