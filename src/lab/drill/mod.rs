//! The fault drill: publish through kills, freezes and database crashes, then audit the receivers' log and the money.

mod audit;
mod receivers;
mod stories;

use std::cell::{Cell, RefCell};
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use futures_util::future::try_join_all;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::time::{sleep, timeout};

use self::receivers::Receivers;
use crate::process::Process;
use crate::sender::{Installation, KEY, Kind, Merchant, Sender};
use crate::wire::{self, Connection};

const MERCHANTS: usize = 20;
const PUBLISHERS: usize = 32;
/// Whatever happens, the drill ends.
const LONGEST: Duration = Duration::from_secs(20 * 60);

#[derive(Args)]
pub struct Options {
    #[arg(long, default_value_t = 100_000)]
    events: usize,
    /// How many faults to spread over the publishing. A tenth as many events are then sent with none
    #[arg(long, default_value_t = 24)]
    faults: usize,
    /// Decides the faults and the receivers' answers
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, value_delimiter = ',', default_value = "sqlite,postgres")]
    against: Vec<Kind>,
}

pub async fn run(options: Options) -> Result<()> {
    for kind in options.against {
        ensure!(matches!(kind, Kind::Sqlite | Kind::Postgres), "the drill runs on sqlite and postgres");
        for (events, faults) in [(options.events, options.faults), (options.events / 10, 0)] {
            let report = timeout(LONGEST, drill(kind, events, faults, options.seed))
                .await
                .context("the drill did not finish")?;
            println!("{kind:?}: {}", report.with_context(|| format!("{kind:?} failed the drill"))?);
        }
    }
    Ok(())
}

struct Cluster {
    kind: Kind,
    installation: Installation,
    nodes: RefCell<Vec<Process>>,
    /// The eventId that each event's 202 gave.
    accepted: RefCell<Vec<(usize, String)>>,
    /// Publishers stop at this event until the next fault is set, so that none comes after the traffic.
    allowed: Cell<usize>,
}

async fn drill(kind: Kind, events: usize, faults: usize, seed: u64) -> Result<String> {
    let mut installation = Installation::new(kind).await?;
    // The real rules on a short clock. With no faults, a slow machine must not cause a timeout.
    let deadline = if faults == 0 { "8s" } else { "3s" };
    installation
        .settings
        .extend([("INFI_RETRY_SCHEDULE", "50ms,100ms,200ms,400ms,800ms".into()), ("INFI_TIMEOUT", deadline.into())]);
    let nodes = try_join_all((0..if kind == Kind::Postgres { 3 } else { 1 }).map(|_| installation.serve())).await?;
    let cluster =
        Cluster { kind, installation, nodes: RefCell::new(nodes), accepted: RefCell::default(), allowed: Cell::new(0) };

    let receivers = Receivers::new(seed, faults > 0);
    let merchants =
        cluster.sender().add_merchants(MERCHANTS, &wire::receiver(receivers.handler(), None)?, "hook").await?;
    receivers.learn_secrets(&merchants);

    let (started, next) = (Instant::now(), Cell::new(0));
    let publishers = try_join_all((0..PUBLISHERS).map(|index| cluster.publish(index, &merchants, &next, events)));
    let (_, injected) = tokio::try_join!(publishers, cluster.inject(faults, events, seed))?;
    let (sender, published) = (cluster.sender(), Instant::now());
    while sender.has_pending(&merchants).await.unwrap_or(true) {
        ensure!(published.elapsed() < Duration::from_secs(300), "deliveries were left pending");
        sleep(Duration::from_millis(250)).await;
    }
    let seconds = started.elapsed().as_secs();
    let findings = audit::audit(&sender, &merchants, &cluster.accepted.take(), &receivers.log(), faults > 0).await?;
    let transactions = stories::audit(&sender, &merchants, events).await?;
    let verified = tokio::process::Command::from(cluster.installation.command(&["verify"])?).output().await?;
    ensure!(
        verified.status.success(),
        "verify failed: {}",
        String::from_utf8([verified.stdout, verified.stderr].concat())?
    );
    drop(cluster.nodes);
    cluster.installation.remove().await?;
    Ok(format!(
        "{events} events in {seconds} s through {injected}; {findings}; {transactions} transactions and every balance right"
    ))
}

impl Cluster {
    fn sender(&self) -> Sender {
        Sender::new(self.kind, &self.nodes.borrow()[0].url, KEY)
    }

    /// A node may end only by the drill's own SIGKILL.
    fn check_nodes(&self) -> Result<()> {
        for node in self.nodes.borrow_mut().iter_mut() {
            if let Some(status) = node.child.try_wait()? {
                ensure!(status.signal() == Some(9), "a node ended with {status}: {}", node.output());
            }
        }
        Ok(())
    }

    /// As the docs tell publishers: on anything but a 202, try again under the same key.
    async fn publish(&self, mut node: usize, merchants: &[Merchant], next: &Cell<usize>, events: usize) -> Result<()> {
        let mut kept = None;
        while let number = next.replace(next.get() + 1)
            && number < events
        {
            while number >= self.allowed.get() {
                sleep(Duration::from_millis(10)).await;
            }
            let head = format!("{}Idempotency-Key: {number}\r\n", merchants[number % merchants.len()].head);
            let body = stories::event(number);
            loop {
                let url = {
                    let nodes = self.nodes.borrow();
                    nodes[node % nodes.len()].url.clone()
                };
                let exchange = async {
                    let mut connection = match kept.take() {
                        Some(connection) => connection,
                        None => Connection::open(&url).await?,
                    };
                    let answer = connection.post(&head, &body).await?;
                    let answer = (answer.subject.to_owned(), answer.text_after(r#""eventId":""#).map(str::to_owned));
                    kept = Some(connection);
                    std::io::Result::Ok(answer)
                };
                match timeout(Duration::from_secs(2), exchange).await {
                    Ok(Ok((status, Some(id)))) if status == "202" => {
                        break self.accepted.borrow_mut().push((number, id));
                    }
                    Ok(Ok((status, _))) => ensure!(status == "503", "event {number} was answered {status}"),
                    _ => node += 1,
                }
                self.check_nodes()?;
                sleep(Duration::from_millis(50)).await;
            }
        }
        Ok(())
    }

    /// Spaces the faults by progress, so that each lands on live traffic however fast the machine is.
    async fn inject(&self, faults: usize, events: usize, seed: u64) -> Result<String> {
        let (mut random, mut counts) = (StdRng::seed_from_u64(seed), [0; 3]);
        for fault in 0..faults {
            let share = events / faults;
            let moment = share * fault + random.random_range(share / 4..=share / 2);
            self.allowed.set(share * (fault + 1));
            while self.accepted.borrow().len() < moment {
                sleep(Duration::from_millis(1)).await;
            }
            let (node, kind) = (
                random.random_range(0..self.nodes.borrow().len()),
                fault % if self.kind == Kind::Postgres { 3 } else { 2 },
            );
            counts[kind] += 1;
            match kind {
                0 => {
                    self.nodes.borrow_mut()[node].child.kill()?;
                    self.nodes.borrow_mut()[node].child.wait()?;
                    let successor = self.installation.serve().await?;
                    self.nodes.borrow_mut()[node] = successor;
                }
                1 => {
                    self.nodes.borrow()[node].signal("STOP")?;
                    // Some freezes outlast the 7.5 s lease.
                    sleep(Duration::from_millis(random.random_range(2000..9000))).await;
                    self.nodes.borrow()[node].signal("CONT")?;
                }
                _ => {
                    let crash = std::env::var("INFI_TEST_POSTGRES_CRASH")?;
                    ensure!(
                        tokio::process::Command::new("bash").args(["-c", &crash]).status().await?.success(),
                        "PostgreSQL did not restart"
                    );
                }
            }
        }
        self.allowed.set(events);
        Ok(format!("{} kills, {} freezes and {} database crashes", counts[0], counts[1], counts[2]))
    }
}
