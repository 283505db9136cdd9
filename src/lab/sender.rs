//! Starts and sets up whatever is being measured.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqliteConnection};
use tempfile::TempDir;

use crate::process::Process;

pub const KEY: &str = "the-platform-key-of-the-lab-0123456789";

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Kind {
    Sqlite,
    Postgres,
    Relay,
    Svix,
}

/// A new data folder and, for PostgreSQL, a new database.
pub struct Installation {
    pub folder: TempDir,
    database: Option<String>,
    pub settings: Vec<(&'static str, String)>,
}

fn postgres_url() -> Result<String> {
    std::env::var("INFI_TEST_POSTGRES_URL").context("no PostgreSQL: run this through scripts/lab")
}

impl Installation {
    pub async fn new(kind: Kind) -> Result<Self> {
        // Beside the binary and not in /tmp, which may be memory and would make a sync free.
        let folder = TempDir::new_in(binary()?.parent().context("no target folder")?)?;
        let database = (kind == Kind::Postgres).then(|| format!("lab_{}", rand::random::<u32>()));
        let mut settings = vec![
            ("INFI_DATA_DIR", folder.path().display().to_string()),
            ("INFI_LISTEN", "127.0.0.1:0".into()),
            ("INFI_PLATFORM_KEY", KEY.into()),
            ("INFI_ENCRYPTION_KEY", "07".repeat(32)),
            ("INFI_ALLOW_NETWORKS", "127.0.0.0/8".into()),
        ];
        if let Some(name) = &database {
            on_server(format!("CREATE DATABASE {name}")).await?;
            settings.push(("INFI_DATABASE_URL", postgres_url()?.replace("/postgres?", &format!("/{name}?"))));
        }
        Ok(Self { folder, database, settings })
    }

    pub fn command(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = Command::new(binary()?);
        command.args(arguments).env_clear().envs(self.settings.clone());
        Ok(command)
    }

    pub async fn serve(&self) -> Result<Process> {
        Process::start(self.command(&["serve"])?).await
    }

    /// The size of the files whose name ends so.
    pub fn file_bytes(&self, ending: &str) -> u64 {
        let files = std::fs::read_dir(self.folder.path()).into_iter().flatten().flatten();
        files
            .filter(|file| file.file_name().to_string_lossy().ends_with(ending))
            .flat_map(|file| file.metadata())
            .map(|file| file.len())
            .sum()
    }

    fn database_url(&self) -> Option<&str> {
        self.settings.iter().find(|(name, _)| *name == "INFI_DATABASE_URL").map(|(_, url)| url.as_str())
    }

    /// Asks the database itself.
    pub async fn number(&self, query: &str) -> Result<i64> {
        let query = AssertSqlSafe(query);
        Ok(match self.database_url() {
            Some(url) => sqlx::query_scalar(query).fetch_one(&mut PgConnection::connect(url).await?).await?,
            None => {
                let file = infi_engine::Database::sqlite_file(self.folder.path()).display().to_string();
                sqlx::query_scalar(query).fetch_one(&mut SqliteConnection::connect(&file).await?).await?
            }
        })
    }

    pub async fn bytes(&self) -> Result<u64> {
        match self.database {
            Some(_) => Ok(self.number("SELECT pg_database_size(current_database())").await? as u64),
            None => Ok(self.file_bytes(".db")),
        }
    }

    pub async fn flush(&self) -> Result<()> {
        if let Some(url) = self.database_url() {
            PgConnection::connect(url).await?.execute("VACUUM ANALYZE").await?;
            on_server("CHECKPOINT".into()).await?;
        }
        ensure!(tokio::process::Command::new("sync").status().await?.success(), "sync failed");
        Ok(())
    }

    pub async fn remove(self) -> Result<()> {
        match &self.database {
            Some(name) => on_server(format!("DROP DATABASE {name} WITH (FORCE)")).await,
            None => Ok(()),
        }
    }
}

async fn on_server(statement: String) -> Result<()> {
    Ok(PgConnection::connect(&postgres_url()?).await?.execute(AssertSqlSafe(statement)).await.map(drop)?)
}

fn binary() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("no target folder")?.join("infi-webhooks"))
}

/// A running sender, as its publishers see it.
#[derive(Clone)]
pub struct Sender {
    pub kind: Kind,
    pub url: String,
    pub key: String,
    pub client: reqwest::Client,
}

#[derive(Clone)]
pub struct Merchant {
    pub id: String,
    /// The start of a request that publishes to it.
    pub head: String,
    /// Empty unless the sender is ours.
    pub webhook: Value,
}

impl Sender {
    pub fn new(kind: Kind, url: &str, key: &str) -> Self {
        Self { kind, url: url.trim_end_matches('/').into(), key: key.into(), client: crate::peer::http_client() }
    }

    pub fn is_ours(&self) -> bool {
        matches!(self.kind, Kind::Sqlite | Kind::Postgres)
    }

    pub fn request(&self, method: &str, path: &str, merchant: &str) -> reqwest::RequestBuilder {
        let request = self.client.request(method.parse().unwrap_or_default(), format!("{}{path}", self.url));
        request.bearer_auth(&self.key).header("X-Infi-Merchant", merchant).header("Content-Type", "application/json")
    }

    pub async fn call(&self, method: &str, path: &str, merchant: &str, body: Value) -> Result<Value> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let response = self.request(method, path, merchant).body(body).send().await?;
        let (status, text) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "{method} {path}: {status} {text}");
        Ok(serde_json::from_str(&text).unwrap_or_default())
    }

    pub async fn get(&self, path: &str, merchant: &str) -> Result<Value> {
        self.call("GET", path, merchant, Value::Null).await
    }

    /// Adds a merchant with one webhook, at `path` of the receiver.
    pub async fn add_merchant(&self, receiver: &str, path: &str) -> Result<Merchant> {
        let (id, url) = (format!("m{:x}", rand::random::<u64>()), format!("{receiver}/{path}"));
        let (mut webhook, bearer) = (Value::Null, format!("Authorization: Bearer {}\r\n", self.key));
        let head = match self.kind {
            Kind::Relay => format!("POST /{path} HTTP/1.1\r\n"),
            Kind::Svix => {
                self.call("POST", "/api/v1/app/", "", json!({ "name": id, "uid": id })).await?;
                self.call("POST", &format!("/api/v1/app/{id}/endpoint/"), "", json!({ "url": url })).await?;
                format!("POST /api/v1/app/{id}/msg/ HTTP/1.1\r\n{bearer}")
            }
            Kind::Sqlite | Kind::Postgres => {
                self.call("POST", "/v1/merchants", "", json!({ "merchantId": id, "name": id })).await?;
                webhook = self.call("POST", "/v1/webhooks", &id, json!({ "url": url })).await?;
                format!("POST /v1/events HTTP/1.1\r\n{bearer}X-Infi-Merchant: {id}\r\n")
            }
        };
        Ok(Merchant { id, head, webhook })
    }

    pub async fn add_merchants(&self, count: usize, receiver: &str, path: &str) -> Result<Vec<Merchant>> {
        let mut merchants = Vec::new();
        for index in 0..count {
            merchants.push(self.add_merchant(receiver, &format!("{path}/{index}")).await?);
        }
        Ok(merchants)
    }

    pub async fn has_pending(&self, merchants: &[Merchant]) -> Result<bool> {
        for merchant in merchants {
            if self.get("/v1/deliveries?status=pending&limit=1", &merchant.id).await?["deliveries"] != json!([]) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
