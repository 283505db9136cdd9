//! The benchmark and the fault drill. Both drive the real binary over HTTP, on loopback only.

mod drill;
mod load;
mod pages;
mod peer;
mod process;
mod recovery;
mod relay;
mod sender;
mod usage;
mod wire;
mod workloads;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(about = "The benchmark and the fault drill")]
enum Command {
    /// Measure throughput, latency and pages
    Bench(workloads::Options),
    /// Publish while nodes and the database fail, then check the receivers' own log
    Drill(drill::Options),
    /// The ceiling: forwards each request, and signs and stores nothing
    #[command(hide = true)]
    Relay { to: String },
}

fn main() -> anyhow::Result<()> {
    rlimit::increase_nofile_limit(65_536)?;
    // The driver and the receiver share one thread, to leave the sender as much as they can.
    let light = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    match Command::parse() {
        Command::Bench(options) => light()?.block_on(workloads::run(options)),
        Command::Drill(options) => light()?.block_on(drill::run(options)),
        Command::Relay { to } => tokio::runtime::Runtime::new()?.block_on(relay::run(to)),
    }
}
