//! Every setting, as a flag and a variable.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use infi_domain::access::quota::Quota;
use infi_domain::webhook::address::AddressRule;
use infi_domain::{DAY, Millis, SECOND};
use infi_engine::{Clock, Database, Settings, SystemResolver};
use ipnet::IpNet;
use tracing::Level;
use url::Url;

use super::data_dir::Keys;

/// Requests in flight, when the open-file limit allows it.
const MOST_IN_FLIGHT: u64 = 8192;

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Names each value after its variable, so that clap's errors name both the flag and the variable.
macro_rules! options {
    ($($(#[doc = $help:literal])+ $variable:literal $([$($extra:tt)*])? $name:ident: $kind:ident $(<$inner:ty>)?,)*) => {
        #[derive(Args, Clone)]
        pub struct Options {$(
            $(#[doc = $help])+
            #[arg(long, global = true, env = $variable, value_name = $variable, hide_env_values = true, $($($extra)*)?)]
            pub $name: $kind $(<$inner>)?,
        )*}
    };
}

#[derive(Clone)]
pub struct List<T>(Vec<T>);

options! {
    /// The address and port to listen on
    "INFI_LISTEN" [default_value = "127.0.0.1:3000", value_parser = socket] listen: SocketAddr,
    /// Where people reach the dashboard, for links. An https one makes cookies Secure [default: from the listen address]
    "INFI_PUBLIC_URL" public_url: Option<String>,
    /// The folder for the SQLite database and generated keys
    "INFI_DATA_DIR" [default_value = "./data"] data_dir: PathBuf,
    /// A postgres:// URL, to share one database among several nodes [default: SQLite in the data folder]
    "INFI_DATABASE_URL" database_url: Option<String>,
    /// The payment platform's API key, 32 characters or more. Required with PostgreSQL [default: generated]
    "INFI_PLATFORM_KEY" platform_key: Option<String>,
    /// 64 hex digits that encrypt secrets at rest. Required with PostgreSQL [default: generated]
    "INFI_ENCRYPTION_KEY" encryption_key: Option<String>,
    /// Comma-separated CIDRs that webhooks may reach besides public https, even over plain http
    "INFI_ALLOW_NETWORKS" [default_value = "", hide_default_value = true, value_parser = networks] allow_networks: List<IpNet>,
    /// A PEM file of extra roots to trust for webhooks' certificates
    "INFI_CA_FILE" ca_file: Option<PathBuf>,
    /// The waits between automatic attempts, in units from ms to d
    "INFI_RETRY_SCHEDULE" [default_value = "1m,5m,30m,2h,6h", value_parser = spans] retry_schedule: List<Millis>,
    /// How long an attempt waits for a status, counted from DNS
    "INFI_TIMEOUT" [default_value = "8s", value_parser = span] timeout: Millis,
    /// How long events, deliveries and payer data are kept
    "INFI_RETENTION" [default_value = "60d", value_parser = span] retention: Millis,
    /// How many resends an account gets in any resend window
    "INFI_RESEND_LIMIT" [default_value = "10"] resend_limit: usize,
    /// The period that the resend limit applies to
    "INFI_RESEND_WINDOW" [default_value = "1h", value_parser = span] resend_window: Millis,
    /// The mail server for alerts: smtps://user:password@host, or smtp://host:587?tls=required [default: alerts show only in the dashboard]
    "INFI_SMTP_URL" smtp_url: Option<String>,
    /// The sender of alerts, such as "INFI <avisos@example.com>"
    "INFI_MAIL_FROM" mail_from: Option<String>,
    /// A bearer token of 32 characters or more that opens /metrics and nothing else
    "INFI_METRICS_TOKEN" metrics_token: Option<String>,
    /// How many calls a merchant's API keys may make to one node in 10 seconds
    "INFI_API_RATE_LIMIT" [default_value = "600"] api_rate_limit: NonZeroUsize,
    /// error, warn, info, or debug for a line per attempt
    "INFI_LOG_LEVEL" [default_value = "info"] log_level: Level,
    /// How log lines are written to standard error
    "INFI_LOG_FORMAT" [default_value = "text", ignore_case = true] log_format: LogFormat,
}

fn socket(text: &str) -> Result<SocketAddr, String> {
    let found = text.trim().to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    found.ok_or_else(|| "expected an address and a port, such as 127.0.0.1:3000".into())
}

fn span(text: &str) -> Result<Millis, String> {
    // To humantime, "5M" is five months.
    let span = humantime::parse_duration(&text.trim().to_lowercase());
    let millis = span.ok().and_then(|span| Millis::try_from(span.as_millis()).ok());
    millis
        .filter(|millis| (1..=3650 * DAY).contains(millis))
        .ok_or_else(|| format!("\"{text}\" is not a time from 1ms to 3650d, such as 8s, 5m or 60d"))
}

fn list<T>(text: &str, item: fn(&str) -> Result<T, String>) -> Result<List<T>, String> {
    text.split(',').map(str::trim).filter(|part| !part.is_empty()).map(item).collect::<Result<_, _>>().map(List)
}

fn spans(text: &str) -> Result<List<Millis>, String> {
    let waits = list(text, span)?;
    if waits.0.is_empty() { Err("expected at least one wait, such as 1m,5m".into()) } else { Ok(waits) }
}

fn networks(text: &str) -> Result<List<IpNet>, String> {
    list(text, |part| {
        let network = part.parse().or_else(|_| part.parse::<IpAddr>().map(IpNet::from));
        network.map_err(|_| format!("\"{part}\" is not a CIDR, such as 127.0.0.0/8"))
    })
}

/// A variable that is set but blank counts as unset.
pub fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

impl Options {
    pub fn database(&self) -> Result<Database> {
        match given(&self.database_url) {
            None => Ok(Database::Sqlite(self.data_dir.clone())),
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Ok(Database::Postgres(url.to_owned()))
            }
            Some(_) => bail!("INFI_DATABASE_URL must start with postgres://; leave it unset for SQLite"),
        }
    }

    pub fn allow_loopback(&mut self) {
        self.allow_networks.0.extend(networks("127.0.0.0/8,::1").into_iter().flat_map(|list| list.0));
    }

    pub fn public_url(&self) -> Result<String> {
        let Some(text) = given(&self.public_url) else {
            let mut address = self.listen;
            if address.ip().is_unspecified() {
                address.set_ip([127, 0, 0, 1].into());
            }
            return Ok(format!("http://{address}"));
        };
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(url) = url else { bail!("INFI_PUBLIC_URL must be a URL such as https://webhooks.example.com") };
        ensure!(url.path() == "/" && url.query().is_none(), "INFI_PUBLIC_URL must have no path or query");
        Ok(url.origin().ascii_serialization())
    }

    pub fn settings(&self, keys: Keys) -> Result<Settings> {
        let (metrics_token, mail) = (given(&self.metrics_token), given(&self.smtp_url).zip(given(&self.mail_from)));
        ensure!(
            metrics_token.is_none_or(|token| token.len() >= 32),
            "INFI_METRICS_TOKEN must have 32 or more characters"
        );
        ensure!(mail.is_some() || given(&self.smtp_url).is_none(), "INFI_MAIL_FROM is required with INFI_SMTP_URL");
        // Each request in flight is a socket, and about as many wait idle or serve our own clients.
        let open_files = rlimit::increase_nofile_limit(4 * MOST_IN_FLIGHT)?;
        Ok(Settings {
            database: self.database()?,
            platform_key: keys.platform,
            encryption_key: keys.encryption,
            public_url: self.public_url()?,
            addresses: AddressRule { allowed: self.allow_networks.0.clone() },
            ca_file: self.ca_file.clone(),
            retry_schedule: self.retry_schedule.0.clone(),
            timeout: self.timeout,
            retention: self.retention,
            resends: Quota { limit: self.resend_limit, window: self.resend_window },
            api_calls: Quota { limit: self.api_rate_limit.get(), window: 10 * SECOND },
            metrics_token: metrics_token.map(str::to_owned),
            mail: mail.map(|(url, from)| (url.to_owned(), from.to_owned())),
            most_in_flight: MOST_IN_FLIGHT.min(open_files / 2) as usize,
            poll: SECOND,
            clock: Clock::System,
            resolver: Arc::<SystemResolver>::default(),
            progress: super::progress::reporter(),
        })
    }
}
