//! The benchmark's workloads. Each starts from a new installation with default settings.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use tokio::time::sleep;

use crate::load::{Arrivals, Load, percentile};
use crate::peer::Authority;
use crate::process::Process;
use crate::sender::{Installation, KEY, Kind, Merchant, Sender};
use crate::usage::{cpu_time, memory, open_files};
use crate::{pages, wire};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Workload {
    /// As fast as accepted
    Flood,
    /// The same, with receivers that take 250 ms
    Slow,
    /// 1,000 a second
    Steady,
    /// 1,000 a second, while 20 of the 100 merchants never answer
    Hang,
    /// No traffic
    Idle,
    /// `slow`, all for one merchant
    OneMerchant,
    /// `flood` over 10,000 merchants
    ManyMerchants,
    /// `flood` to HTTPS receivers
    Https,
    /// `flood` with 100 KB events
    Large,
    /// `flood` through the batch call, 500 at a time
    Batch,
    /// `steady`, with --stored deliveries waiting on 20 servers that are down
    Backlog,
    /// `steady`, while --stored expired deliveries are purged
    Purge,
    /// A recovery of 50,000 refused deliveries, at 1,000 a second, beside `steady`
    Recovery,
    /// With --stored deliveries, a fifth of them one merchant's: every page and read, `steady` and `flood`
    Stored,
}

#[derive(Args)]
pub struct Options {
    #[arg(default_values = ["flood", "slow", "steady", "hang"])]
    workloads: Vec<Workload>,
    /// What to measure. The relay and Svix run only the first four workloads
    #[arg(long, value_delimiter = ',', default_value = "relay,sqlite,postgres")]
    against: Vec<Kind>,
    #[arg(long, default_value_t = 15)]
    seconds: u64,
    #[arg(long, default_value_t = 1_000_000)]
    stored: usize,
    /// A Svix that is already running on this machine, and may reach 127.0.0.0/8
    #[arg(long, default_value = "http://127.0.0.1:8071")]
    svix_url: String,
    #[arg(long, env = "SVIX_TOKEN", hide_env_values = true)]
    svix_token: Option<String>,
}

pub async fn run(options: Options) -> Result<()> {
    for workload in &options.workloads {
        for kind in &options.against {
            if matches!(kind, Kind::Sqlite | Kind::Postgres) || *workload as u8 <= Workload::Hang as u8 {
                let mut bench = Bench::start(*kind, *workload, &options).await?;
                let figures = bench.measure(*workload, &options).await.with_context(|| bench.complaints())?;
                println!("{:<14}{:<10}{figures}", format!("{workload:?}"), format!("{kind:?}"));
                bench.finish().await?;
            }
        }
    }
    Ok(())
}

fn start_figures(process: &Process, started: Instant) -> String {
    format!("started in {} ms with {} MB", started.elapsed().as_millis(), memory(process, "VmRSS"))
}

pub struct Bench {
    pub sender: Sender,
    pub receiver: String,
    pub arrivals: Arrivals,
    pub length: Duration,
    process: Option<Process>,
    pub installation: Installation,
    at_start: String,
}

impl Bench {
    async fn start(kind: Kind, workload: Workload, options: &Options) -> Result<Self> {
        let (arrivals, mut installation) = (Arrivals::default(), Installation::new(kind).await?);
        // What the last workload left to write or discard would hold up this one's syncs.
        installation.flush().await?;
        let mut tls = None;
        if workload == Workload::Https {
            let (authority, file) = (Authority::new("lab", None), installation.folder.path().join("root.pem"));
            std::fs::write(&file, authority.pem())?;
            installation.settings.push(("INFI_CA_FILE", file.display().to_string()));
            tls = Some(authority.server("127.0.0.1", 2999));
        }
        let (receiver, started) = (wire::receiver(arrivals.handler(), tls)?, Instant::now());
        let process = match kind {
            Kind::Svix => None,
            Kind::Relay => {
                let mut relay = std::process::Command::new(std::env::current_exe()?);
                relay.args(["relay", &receiver]);
                Some(Process::start(relay).await?)
            }
            _ => Some(installation.serve().await?),
        };
        let (sender, at_start) = match &process {
            Some(process) => (Sender::new(kind, &process.url, KEY), start_figures(process, started)),
            None => (
                Sender::new(kind, &options.svix_url, options.svix_token.as_deref().context("set SVIX_TOKEN")?),
                String::new(),
            ),
        };
        Ok(Self {
            sender,
            receiver,
            arrivals,
            length: Duration::from_secs(options.seconds),
            process,
            installation,
            at_start,
        })
    }

    /// The first warnings and errors that the server logged.
    fn complaints(&self) -> String {
        let output = self.process.as_ref().map(Process::output).unwrap_or_default();
        output
            .lines()
            .filter(|line| ["ERROR", "WARN", "panicked"].iter().any(|word| line.contains(word)))
            .take(5)
            .map(|line| format!("  {line}\n"))
            .collect()
    }

    async fn finish(self) -> Result<()> {
        print!("{}", self.complaints());
        drop(self.process);
        self.installation.remove().await
    }

    /// A real history builds up over days, so the fill's own indexing, vacuuming and writing must not be timed.
    pub async fn settle(&self, merchant: &Merchant) -> Result<()> {
        self.sender.get("/v1/balance", &merchant.id).await?;
        self.installation.flush().await
    }

    async fn restart_with_history(&mut self, merchants: &[Merchant], stored: usize) -> Result<()> {
        pages::fill(self, merchants, stored).await?;
        self.settle(&merchants[0]).await?;
        self.process = None;
        let started = Instant::now();
        let process = self.process.insert(self.installation.serve().await?);
        (self.sender.url, self.at_start) = (process.url.clone(), start_figures(process, started));
        Ok(())
    }

    pub async fn merchants(&self, count: usize, behaviour: &str) -> Result<Vec<Merchant>> {
        self.sender.add_merchants(count, &self.receiver, behaviour).await
    }

    async fn measure(&mut self, workload: Workload, options: &Options) -> Result<String> {
        let stored = options.stored;
        let mut merchants = match workload {
            Workload::Slow => self.merchants(100, "slow").await?,
            Workload::OneMerchant => self.merchants(1, "slow").await?,
            Workload::ManyMerchants => self.merchants(10_000, "ok").await?,
            Workload::Hang => self.merchants(80, "ok").await?,
            _ => self.merchants(100, "ok").await?,
        };
        match workload {
            Workload::Hang => merchants.extend(self.merchants(20, "hang").await?),
            Workload::Backlog => {
                let down = self.merchants(20, "down").await?;
                Load { batch: 500, ..Load::on(&self.sender, &down) }.flood(Duration::from_secs(3600), stored).await?;
                self.settle(&down[0]).await?;
            }
            Workload::Purge => {
                // It takes effect at the restart.
                self.installation.settings.push(("INFI_RETENTION", "2s".into()));
                self.restart_with_history(&merchants, stored).await?;
            }
            Workload::Stored => return self.stored(&merchants, options).await,
            _ => {}
        }
        let load = Load::on(&self.sender, &merchants);
        match workload {
            Workload::Steady | Workload::Hang | Workload::Backlog => self.latency(load).await,
            Workload::Purge => self.purge(load).await,
            Workload::Idle => self.idle().await,
            Workload::Recovery => crate::recovery::measure(self, load).await,
            Workload::Large => self.throughput(Load { bytes: 100_000, ..load }).await,
            Workload::Batch => self.throughput(Load { batch: 500, ..load }).await,
            _ => self.throughput(load).await,
        }
    }

    async fn stored(&mut self, merchants: &[Merchant], options: &Options) -> Result<String> {
        let mut small = Self::start(self.sender.kind, Workload::Stored, options).await?;
        let few = small.merchants(merchants.len(), "ok").await?;
        small.restart_with_history(&few, pages::SMALL).await?;
        self.restart_with_history(merchants, options.stored).await?;
        let report = pages::measure(self, merchants, options.stored, (&small, &few[0])).await?;
        small.finish().await.map(|()| report)
    }

    pub async fn throughput(&self, load: Load<'_>) -> Result<String> {
        self.throughput_for(self.length, load).await
    }

    /// Counts what reached the receiver while the load ran.
    pub async fn throughput_for(&self, length: Duration, load: Load<'_>) -> Result<String> {
        self.arrivals.take();
        self.forget_peak_memory();
        let started = Instant::now();
        let accepted = load.flood(length, usize::MAX).await?;
        let (seconds, arrived) = (started.elapsed().as_secs_f64(), self.arrivals.count());
        let mut figures =
            format!("{:>6.0}/s delivered, {:>6.0}/s accepted", arrived as f64 / seconds, accepted as f64 / seconds);
        if self.sender.is_ours() {
            // The balance waits for the index, so this shows whether indexing kept up.
            let reading = Instant::now();
            self.sender.get("/v1/balance", &load.merchants[0].id).await?;
            let (lag, log) = (reading.elapsed().as_millis(), self.installation.file_bytes("-wal") / 1_000_000);
            figures += &format!("; next read {lag} ms; WAL {log} MB; {}; {}", self.resources(), self.at_start);
        } else if self.sender.kind == Kind::Svix {
            self.wait_for_arrivals(accepted).await?;
        }
        Ok(figures)
    }

    pub async fn wait_for_arrivals(&self, count: usize) -> Result<()> {
        let started = Instant::now();
        while self.arrivals.count() < count {
            ensure!(started.elapsed() < Duration::from_secs(600), "only {} of {count} arrived", self.arrivals.count());
            sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }

    pub async fn latency(&self, load: Load<'_>) -> Result<String> {
        load.steady(Duration::from_secs(2)).await?;
        self.arrivals.take();
        self.forget_peak_memory();
        load.steady(self.length).await?;
        let resources = self.resources();
        // Stragglers count too: wait until none has come for a second.
        let mut seen = 0;
        while std::mem::replace(&mut seen, self.arrivals.count()) != seen {
            sleep(Duration::from_secs(1)).await;
        }
        let mut micros = self.arrivals.take();
        Ok(format!(
            "p50 {:.2} ms, p99 {:.2} ms over {seen} events; {resources}",
            percentile(&mut micros, 0.5),
            percentile(&mut micros, 0.99)
        ))
    }

    async fn purge(&self, load: Load<'_>) -> Result<String> {
        let newest = self.installation.number("SELECT max(id) FROM events").await?;
        let expired = format!("SELECT count(*) FROM events WHERE id <= {newest}");
        let (before, started) = (self.installation.number(&expired).await?, Instant::now());
        let latency = self.latency(load).await?;
        let (seconds, left) = (started.elapsed().as_secs_f64(), self.installation.number(&expired).await?);
        ensure!(left > 0, "the purge ended before the load did: raise --stored");
        Ok(format!("{:.0}/s purged; {latency}", (before - left) as f64 / seconds))
    }

    async fn idle(&self) -> Result<String> {
        let process = self.process.as_ref().context("no process")?;
        let before = cpu_time(process);
        sleep(self.length).await;
        let share = 100.0 * (cpu_time(process) - before).as_secs_f64() / self.length.as_secs_f64();
        Ok(format!("{share:.2}% of a core, {} MB; {}", memory(process, "VmRSS"), self.at_start))
    }

    /// So that the peak is the measured load's, and not the set-up's.
    fn forget_peak_memory(&self) {
        if let Some(process) = &self.process {
            std::fs::write(format!("/proc/{}/clear_refs", process.child.id()), "5").ok();
        }
    }

    fn resources(&self) -> String {
        let of = |process| format!("peak {} MB, {} open files", memory(process, "VmHWM"), open_files(process));
        self.process.as_ref().map(of).unwrap_or_default()
    }
}
