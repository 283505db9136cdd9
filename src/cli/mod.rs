//! The command line.

mod accounts;
pub mod data_dir;
mod installation;
pub mod options;
mod progress;
pub mod serve;
mod transfer;
mod verify;

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use self::options::{LogFormat, Options};

#[derive(Parser)]
#[command(version, about, next_line_help = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Settings")]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Run the API, the dashboard and the deliveries
    Serve,
    /// Run on loopback with sample data and built-in receivers, in a temporary folder
    Demo,
    /// Manage merchants
    #[command(subcommand)]
    Merchant(accounts::MerchantCommand),
    /// Manage the people who sign in
    #[command(subcommand)]
    User(accounts::UserCommand),
    /// Copy a SQLite installation, running or not, with its generated keys
    Backup {
        /// A new or empty folder. To restore, use it as the data folder
        destination: PathBuf,
    },
    /// Copy a stopped SQLite installation into the empty database at INFI_DATABASE_URL
    MoveToPostgres,
    /// Check transactions, balances, lists and rollups against the stored events. Exits non-zero if any differ
    Verify,
    /// Rebuild all that can be derived, and apply the changes that were set aside
    Reindex,
}

pub fn run() -> Result<()> {
    // One core is left to the database and the indexer. On two, a second worker only adds cache misses.
    let workers = std::thread::available_parallelism()?.get().max(2) - 1;
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    // A finished commit wakes the writer through the global queue, and every publisher is waiting on it.
    runtime.worker_threads(workers).global_queue_interval(2).enable_all().build()?.block_on(run_command())
}

async fn run_command() -> Result<()> {
    let Arguments { command, options } = Arguments::parse();
    start_logging(&options)?;
    match command {
        Command::Serve => serve::serve(&options).await,
        Command::Demo => crate::demo::run(options).await,
        Command::Merchant(command) => command.run(&options).await,
        Command::User(command) => command.run(&options).await,
        Command::Backup { destination } => transfer::backup(&options, &destination),
        Command::MoveToPostgres => transfer::move_to_postgres(&options).await,
        Command::Verify => verify::verify(&options).await,
        Command::Reindex => verify::reindex(&options).await,
    }
}

fn start_logging(options: &Options) -> Result<()> {
    // Libraries stay at warnings whatever the level: their debug lines hold URLs and headers.
    let filter = format!("warn,infi={}", options.log_level);
    let logs = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_new(filter).context("INFI_LOG_LEVEL")?)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal());
    match options.log_format {
        LogFormat::Text => logs.init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
    Ok(())
}
