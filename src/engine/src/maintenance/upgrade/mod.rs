//! Converts what stored format 1 left packed, after the migrations have made room for it.
//!
//! Each step commits in batches and can be run again, so an upgrade that is killed goes on at the next start.

mod format_1;

use std::time::Duration;

use infi_domain::wire::event::stored_statement;
use rustc_hash::FxHashMap;

use super::rebuild::{Rebuild, read_history};
use crate::base::clock::Clock;
use crate::base::error::{Error, Result};
use crate::base::progress_reporter::ProgressReporter;
use crate::base::settings::Database;
use crate::formats::journal::{self, Change, Journal};
use crate::formats::packed::PackedStatement;
use crate::formats::transaction_row::Identity;
use crate::index::{GroupTotals, TransactionWrites};
use crate::store::index::JournalRow;
use crate::store::maintenance::format_1::{OldTransactionRow, TRANSACTIONS};
use crate::store::maintenance::snapshot::CHUNK;
use crate::store::transactions::{Existing, TransactionRow};
use crate::store::{EVENTS_PER_READ, Opening, Snapshot, Store, Writes};

/// Opens the store, with its data in today's format.
pub async fn open(database: &Database, opening: Opening, clock: Clock, progress: &ProgressReporter) -> Result<Store> {
    let store = Store::open(database, opening).await?;
    while store.has_format_1().await? {
        if opening == Opening::MustBeUpToDate {
            store.close().await;
            return Err(Error::NeedsUpgrade);
        }
        match store.try_maintenance_lock().await? {
            Some(_lock) => match (Upgrade { store: &store, clock: &clock, progress }).run().await {
                // Another process got further first. One that was killed may even have had a statement under way.
                Err(Error::Stale) => {}
                Err(_) if !store.has_format_1().await? => {}
                finished => finished?,
            },
            None => {
                progress.report("waiting for another node to finish the upgrade", 0, 0);
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    Ok(store)
}

struct Upgrade<'a> {
    store: &'a Store,
    clock: &'a Clock,
    progress: &'a ProgressReporter,
}

impl Upgrade<'_> {
    async fn run(&self) -> Result<()> {
        let transactions = self.convert_transactions().await?;
        self.convert_journal().await?;
        self.store.drop_format_1().await?;
        if transactions > 0 {
            tracing::info!(transactions, "the upgrade is complete");
        }
        Ok(())
    }

    /// Tells how many there are.
    async fn convert_transactions(&self) -> Result<u64> {
        let mut snapshot = self.store.snapshot().await?;
        let total = snapshot.count(TRANSACTIONS).await?;
        let (mut totals, mut done) = (GroupTotals::default(), 0);

        let mut rows = snapshot.transactions_after(-1).await?;
        while let Some(last) = rows.last().map(|row| row.id) {
            rows.iter().for_each(|row| totals.add(row));
            done += rows.len() as u64;
            self.progress.report("reading what was already upgraded", done, total);
            rows = snapshot.transactions_after(last).await?;
        }

        loop {
            // A new one each time, as SQLite's log can't be emptied past an open snapshot.
            snapshot.renew().await?;
            let old_rows = snapshot.next_old_transactions().await?;
            if old_rows.is_empty() {
                break;
            }
            done += old_rows.len() as u64;
            let converted = convert(&mut snapshot, old_rows, &mut totals).await?;
            let mut writes = Writes::of_a_command();
            let mut progress = self.store.index_progress().await?.for_commit_at(self.clock.now());
            converted.write(&mut progress, &mut writes);
            self.store.commit_index(writes, progress, &[]).await?;
            self.progress.report("upgrading transactions", done, total);
        }

        for groups in Vec::from_iter(totals.0).chunks(CHUNK) {
            let mut writes = Writes::of_a_command();
            let progress = self.store.index_progress().await?.for_commit_at(self.clock.now());
            for (position, (id, (group, sums))) in groups.iter().enumerate() {
                sums.replace_stored(*id, group, progress.key(position), &mut writes);
            }
            self.store.commit_index(writes, progress, &[]).await?;
        }
        Ok(total)
    }

    /// Rewrites the rows that the index had not taken in. The indexer applies them as it does any others.
    async fn convert_journal(&self) -> Result<()> {
        let mut snapshot = self.store.snapshot().await?;
        let (total, mut done, mut after) = (snapshot.count("journal").await?, 0, -1);
        loop {
            snapshot.renew().await?;
            let rows = snapshot.journal_after(after).await?;
            let Some(last) = rows.last() else { return Ok(()) };
            (after, done) = (last.id, done + rows.len() as u64);
            let mut converted = Vec::new();
            for row in rows.into_iter().filter(|row| row.format == format_1::FORMAT) {
                let id = row.id;
                converted.push(convert_journal_row(&mut snapshot, row).await?.with_id(id));
            }
            self.store.replace_journal_rows(converted).await?;
            self.progress.report("upgrading the journal", done, total);
        }
    }
}

async fn convert(
    snapshot: &mut Snapshot,
    old_rows: Vec<OldTransactionRow>,
    totals: &mut GroupTotals,
) -> Result<TransactionWrites> {
    let (mut rebuilds, mut before) = (Vec::new(), Vec::new());
    for OldTransactionRow { id: key, merchant_id: merchant, changed_at, transaction_id, packed } in old_rows {
        // A row that is damaged may still have its events.
        let old = postcard::from_bytes::<format_1::PackedTransaction>(&packed).ok();
        let remembered = old.as_ref().map(format_1::PackedTransaction::converted_statements).unwrap_or_default();
        let findable: Vec<String> = old.iter().flat_map(format_1::PackedTransaction::references).collect();
        rebuilds.push(Rebuild::new(Identity { key, merchant, transaction_id }, remembered));
        before.push((old, findable, changed_at));
    }
    read_history(snapshot, &mut rebuilds).await?;

    let mut converted = TransactionWrites::default();
    for (mut rebuild, (old, findable, changed_at)) in rebuilds.into_iter().zip(before) {
        let Identity { key, merchant, .. } = rebuild.identity;
        let transaction = rebuild.take_transaction().ok_or_else(|| {
            Error::Setup(format!(
                "row {key} of {TRANSACTIONS} is damaged, and its events have expired: restore it from a backup"
            ))
        })?;
        let notice = old.as_ref().map_or(rebuild.notice, format_1::PackedTransaction::notice);
        let row = TransactionRow { changed_at, ..TransactionRow::new(rebuild.identity, &transaction, notice)? };
        for reference in rebuild.references.iter().filter(|reference| !findable.contains(reference)) {
            converted.make_findable_by_reference(key, merchant, reference, Existing::Maybe);
        }
        converted.keep_references(&row, rebuild.references);
        totals.add(&row);
        if old.as_ref().and_then(format_1::PackedTransaction::status_and_money) == Some(row.status_and_money()) {
            converted.save_quietly(row, Existing::No);
        } else {
            converted.save_as_changed_now(row, Existing::No);
        }
    }
    Ok(converted)
}

async fn convert_journal_row(snapshot: &mut Snapshot, row: JournalRow) -> Result<JournalRow> {
    let Ok(changes) = journal::read_each::<format_1::Change<'_>>(&row.changes).collect::<Result<Vec<_>>>() else {
        // The indexer will set it aside, and nothing tells whose it was.
        let everyone = snapshot.merchants().await?.into_iter().map(|(key, _)| key).collect();
        return Ok(JournalRow::new(format_1::FORMAT, everyone, row.changes));
    };
    let published = changes.iter().filter_map(|change| match change {
        format_1::Change::Published { statement, .. } => Some(statement.event),
        _ => None,
    });
    let mut reread = FxHashMap::default();
    for ids in published.collect::<Vec<_>>().chunks(EVENTS_PER_READ) {
        for event in snapshot.stored_events(ids).await? {
            reread
                .extend(stored_statement(event.id, &event.name, &event.payload).map(|statement| (event.id, statement)));
        }
    }

    let mut converted = Journal::default();
    for change in changes {
        match change {
            format_1::Change::Published { merchant, transaction_id, is_paid_notice, statement: old } => {
                let statement = reread.remove(&old.event).unwrap_or_else(|| old.converted());
                let statement = PackedStatement::alone(&statement, old.event)?;
                converted.note(&Change::Published {
                    merchant,
                    transaction_id,
                    is_paid_notice,
                    is_replay: false,
                    statement,
                })
            }
            format_1::Change::Moved { delivery, merchant, webhook, event, from, to } => {
                converted.note(&Change::Moved { delivery, merchant, webhook, event, from, to })
            }
            format_1::Change::Notified { merchant, transaction_id } => {
                converted.note(&Change::Notified { merchant, transaction_id })
            }
            format_1::Change::Attempted { merchant, target, delivery, at, duration, outcome } => {
                converted.note(&Change::Attempted { merchant, target, delivery, at, duration, outcome })
            }
        }?;
    }
    Ok(converted.into_row())
}
