//! `serve`.

use anyhow::{Context, Result};
use axum::Router;
use infi_domain::wire::curl::shell_word;
use infi_engine::{Database, Engine, Opening};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};

use super::data_dir::{self, PLATFORM_KEY_FILE};
use super::options::{Options, given};
use crate::web;

/// A server that has its port and its database, and is storing but not yet delivering.
pub struct Node {
    pub engine: Engine,
    listener: TcpListener,
    _lock: Option<std::fs::File>,
}

impl Node {
    pub async fn open(options: &Options) -> Result<Self> {
        let mut options = options.clone();
        options.public_url()?;
        let is_sqlite = matches!(options.database()?, Database::Sqlite(_));
        let lock = is_sqlite.then(|| data_dir::lock(&options.data_dir)).transpose()?;
        let listener = listen(options.listen).with_context(|| format!("INFI_LISTEN ({})", options.listen))?;
        options.listen = listener.local_addr()?;
        let settings = options.settings(data_dir::keys(&options, true)?)?;
        let opened = Engine::open(settings, Opening::CreateIfMissing).await;
        let engine = opened
            .with_context(|| if is_sqlite { "can't open INFI_DATA_DIR" } else { "can't open INFI_DATABASE_URL" })?;
        engine.runtime().start_storing();
        Ok(Self { engine, listener, _lock: lock })
    }

    /// Prints `welcome` once it is ready, and runs until SIGTERM or Ctrl-C.
    pub async fn run(self, extra: Router, welcome: &str) -> Result<()> {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let router = web::router(&self.engine, extra);
        self.engine.runtime().start_delivering().await?;
        println!("{welcome}");
        let stop = async {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            tracing::info!("stopping: the attempts in flight will finish first");
            self.engine.runtime().stop_delivering();
        };
        web::serve(self.listener, router, stop).await;
        self.engine.runtime().stop().await;
        Ok(())
    }
}

fn listen(address: std::net::SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

pub async fn serve(options: &Options) -> Result<()> {
    let node = Node::open(options).await?;
    let url = node.engine.settings().public_url.clone();
    let folder = std::path::absolute(&options.data_dir)?;
    let key_file = shell_word(&folder.join(PLATFORM_KEY_FILE).display().to_string());
    let (key_place, key) = match given(&options.platform_key) {
        Some(_) => ("INFI_PLATFORM_KEY", "$INFI_PLATFORM_KEY".to_owned()),
        None => (key_file.as_str(), format!("$(cat {key_file})")),
    };
    let mut welcome = format!(
        "infi-webhooks is listening on {}\nDashboard: {url}\nPlatform key: {key_place}",
        node.listener.local_addr()?
    );
    if node.engine.merchants().find_merchants(&node.engine.access().local_operator().into(), "").await?.is_empty() {
        let mut program = shell_word(&std::env::current_exe()?.display().to_string());
        if matches!(options.database()?, Database::Sqlite(_)) {
            program += &format!(" --data-dir {}", shell_word(&folder.display().to_string()));
        }
        welcome += &format!(
            "\n\nThere is no merchant yet. In another terminal, add one and its first user:\n\n  \
            {program} merchant add loja --name 'Minha Loja'\n  \
            {program} user add voce@example.com --merchant loja --role admin\n\n\
            Sign in, add a webhook in Webhooks → Configuração, and publish an event:\n\n  {}\n",
            publish_command(&url, &key, "loja")
        );
    }
    node.run(Router::new(), &welcome).await
}

pub fn publish_command(url: &str, key: &str, merchant: &str) -> String {
    let event = r#"{"event":"transaction.paid","transactionId":"tx_exemplo_1","status":"paid","amountCents":15000,"netCents":14901,"paidAt":"2027-01-02T12:00:00-03:00"}"#;
    format!(
        "curl {url}/v1/events -H \"Authorization: Bearer {key}\" -H 'X-Infi-Merchant: {merchant}' -H 'Content-Type: application/json' -d '{event}'"
    )
}
