//! `verify` and `reindex`.

use anyhow::{Result, ensure};
use infi_engine::{Database, Reindexed, Report, WhoIndexes};

use super::installation;
use super::options::Options;

pub async fn verify(options: &Options) -> Result<()> {
    let engine = installation::open(options).await?;
    let report = engine.verifier().verify().await?;
    engine.runtime().stop().await;

    print_differences(&report);
    print_extent(&report);
    ensure!(
        report.count() == 0,
        "found {}. `infi-webhooks reindex` repairs what can be derived. If rows of the `transactions` table were \
        deleted or edited, restore them from a backup first",
        differences(&report)
    );
    println!("Nothing differs.");
    Ok(())
}

pub async fn reindex(options: &Options) -> Result<()> {
    let is_sqlite = matches!(options.database()?, Database::Sqlite(_));
    let lock = installation::hold_if_free(options)?;
    let engine = installation::open(options).await?;
    let indexer = if is_sqlite && lock.is_none() { WhoIndexes::RunningServer } else { WhoIndexes::ThisProcess };
    let Reindexed { found, replayed, left } = engine.verifier().reindex(indexer).await?;
    engine.runtime().stop().await;

    print_differences(&found);
    print_extent(&found);
    if left.count() > 0 {
        println!("\nStill wrong after the repairs:");
        print_differences(&left);
    }
    ensure!(left.count() == 0, "could not repair {}: remove the cause, and run this again", differences(&left));
    println!("Repaired {}.", differences(&found));
    if replayed > 0 {
        println!("Applied {} that had been set aside.", counted(replayed, "change", "changes"));
    }
    if found.health_rebuilt > 0 {
        println!("Rebuilt the health of {}.", counted(found.health_rebuilt, "URL", "URLs"));
    }
    println!("Nothing differs now.");
    Ok(())
}

fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn differences(report: &Report) -> String {
    counted(report.count(), "difference", "differences")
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
    let transactions = counted(report.transactions, "transaction", "transactions");
    println!("Checked {transactions} and {}.", counted(report.deliveries, "delivery", "deliveries"));
    if report.unindexed_events > 0 {
        println!("Not checked: {} still waiting to be indexed.", counted(report.unindexed_events, "event", "events"));
    }
}
