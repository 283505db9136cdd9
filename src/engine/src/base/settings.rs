use std::io;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use infi_domain::access::quota::Quota;
use infi_domain::webhook::address::AddressRule;
use infi_domain::{Millis, SECOND};

use super::clock::{Clock, duration};
use super::progress_reporter::ProgressReporter;

pub const LEDGER_FILE: &str = "ledger.db";

#[derive(Clone)]
pub enum Database {
    /// The folder that holds the files.
    Sqlite(PathBuf),
    Postgres(String),
}

impl Database {
    pub fn sqlite_file(folder: &std::path::Path) -> PathBuf {
        folder.join(LEDGER_FILE)
    }
}

pub trait Resolver: Send + Sync {
    fn lookup(&self, name: &str) -> BoxFuture<'static, io::Result<Vec<IpAddr>>>;
}

#[derive(Clone)]
pub struct Settings {
    pub database: Database,
    pub platform_key: String,
    pub encryption_key: [u8; 32],
    /// With no slash at the end.
    pub public_url: String,
    pub addresses: AddressRule,
    pub ca_file: Option<PathBuf>,
    pub retry_schedule: Vec<Millis>,
    pub timeout: Millis,
    pub retention: Millis,
    pub resends: Quota,
    /// Calls with a merchant's keys, per account and node.
    pub api_calls: Quota,
    pub metrics_token: Option<String>,
    /// The SMTP URL and the sender's address.
    pub mail: Option<(String, String)>,
    /// Requests in flight, over all webhooks.
    pub most_in_flight: usize,
    /// How often to look for work that nothing announced, such as a dead node's.
    pub poll: Millis,
    pub clock: Clock,
    pub resolver: Arc<dyn Resolver>,
    pub progress: ProgressReporter,
}

impl Settings {
    pub(crate) fn timing(&self) -> Timing {
        Timing {
            timeout: self.timeout,
            lease: self.timeout + (self.timeout * 3 / 2).clamp(3 * SECOND, 12 * SECOND),
            poll: duration(self.poll),
        }
    }

    /// How long a webhook may keep failing before an alert: until a delivery's third attempt.
    pub(crate) fn incident_delay(&self) -> Millis {
        self.retry_schedule.iter().take(2).sum()
    }
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// How long an attempt waits for a status.
    pub timeout: Millis,
    /// The timeout, and time to record the result. By default, a dead node's work is free again in 20 s.
    pub lease: Millis,
    pub poll: std::time::Duration,
}
