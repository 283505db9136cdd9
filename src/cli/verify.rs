//! `verify` and `reindex`.

use anyhow::{Result, ensure};
use infi_engine::{Database, Indexer, Reindexed, Report};

use super::installation;
use super::options::Options;

pub async fn verify(options: &Options) -> Result<()> {
    let engine = installation::open(options).await?;
    let report = engine.verify().await?;
    engine.stop().await;

    print_differences(&report);
    print_extent(&report);
    ensure!(report.count() == 0, "found {} differences: `infi-webhooks reindex` repairs them", report.count());
    println!("Nothing differs.");
    Ok(())
}

pub async fn reindex(options: &Options) -> Result<()> {
    let is_sqlite = matches!(options.database()?, Database::Sqlite(_));
    let (engine, lock) = installation::open_and_hold(options).await?;
    let indexer = if is_sqlite && lock.is_none() { Indexer::RunningServer } else { Indexer::ThisProcess };
    let Reindexed { found, replayed, left } = engine.reindex(indexer).await?;
    engine.stop().await;

    print_differences(&found);
    print_extent(&found);
    if left.count() > 0 {
        println!("\nStill wrong after the repairs:");
        print_differences(&left);
    }
    ensure!(left.count() == 0, "{} differences are left: remove their cause, and run this again", left.count());
    println!(
        "Repaired {} differences, applied {replayed} changes that were set aside, and rebuilt the health of {} URLs.",
        found.count(),
        found.health_rebuilt
    );
    println!("Nothing differs now.");
    Ok(())
}

fn print_differences(report: &Report) {
    for (kind, differences) in &report.differences {
        println!("{}: {}", kind.title(), differences.count);
        differences.examples.iter().for_each(|example| println!("  {example}"));
        match differences.count - differences.examples.len() as u64 {
            0 => {}
            more => println!("  and {more} more"),
        }
    }
}

fn print_extent(report: &Report) {
    println!("Checked {} transactions and {} deliveries.", report.transactions, report.deliveries);
    if report.unindexed_events > 0 {
        println!("Not checked: {} events that were still waiting to be indexed.", report.unindexed_events);
    }
}
