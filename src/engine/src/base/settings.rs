use std::path::PathBuf;
use std::sync::Arc;

use infi_domain::access::quota::Quota;
use infi_domain::webhook::address::AddressRule;
use infi_domain::{Millis, SECOND};

use crate::{Clock, Database, ProgressReporter, Resolver};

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
    /// The deadline, and time to record the result. By default, a dead node's work is free again in 20 s.
    pub(crate) fn lease(&self) -> Millis {
        self.timeout + (self.timeout * 3 / 2).clamp(3 * SECOND, 12 * SECOND)
    }

    /// How long a webhook may keep failing before an alert: until a delivery's third attempt.
    pub(crate) fn patience_with_failures(&self) -> Millis {
        self.retry_schedule.iter().take(2).sum()
    }
}
