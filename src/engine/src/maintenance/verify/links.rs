//! Each event belongs to one row, and each transaction has one.

use infi_domain::money::Transaction;
use infi_domain::wire::event::stored_statement;

use super::{Kind, Pass};
use crate::base::error::Result;
use crate::formats::journal::{Change, Journal};
use crate::formats::packed;
use crate::index::{GroupTotals, TransactionWrites};
use crate::store::transactions::{Existing, TransactionRow};
use crate::store::{Destination, EVENTS_PER_READ, Writes};

impl Pass<'_> {
    /// An event that no transaction has goes through the journal again, and the indexer files it.
    pub(super) async fn check_that_events_have_transactions(&mut self) -> Result<()> {
        self.report_progress("checking that each event has its transaction", 0, 0);
        self.snapshot.sort_later_events().await?;
        let mut unlinked = self.snapshot.unlinked_events_after(-1).await?;
        while let Some(last) = unlinked.last().copied() {
            unlinked.retain(|event| !self.pending.events.contains(event));
            for ids in unlinked.chunks(EVENTS_PER_READ) {
                let (mut journal, mut writes) = (Journal::default(), Writes::of_a_command());
                for event in self.snapshot.stored_events(ids).await? {
                    let head = event.head();
                    self.found(
                        Kind::Transaction,
                        head.merchant,
                        format_args!("transaction {}: it lacks {}", head.transaction_id, head.id),
                    );
                    if let Ok(statement) = stored_statement(event.id, &event.name, &event.payload) {
                        journal.note(&Change::published(&head, &statement)?.replayed())?;
                    }
                }
                journal.add_to(&mut writes);
                self.repair(Destination::Ledger, writes).await?;
            }
            unlinked = self.snapshot.unlinked_events_after(last).await?;
        }
        Ok(())
    }

    /// A transaction whose search key was lost gets a second row with its next event, and counts twice.
    /// The last row is merged into the first. The next pass then finds its events, and files them there.
    pub(super) async fn check_that_transactions_have_one_row(&mut self) -> Result<()> {
        self.report_progress("checking that each transaction has one row", 0, 0);
        let store = &self.verifier.store;
        for repeated in self.snapshot.repeated_transactions().await? {
            let difference = format_args!("transaction {}: it has more than one row", repeated.transaction_id);
            self.found(Kind::Transaction, repeated.merchant_id, difference);
            let references = self.snapshot.other_references(&(repeated.last..=repeated.last)).await?;
            self.repair_between_rounds(async |progress, writes| {
                let mut rows = store.transactions(&[repeated.first, repeated.last]).await?;
                rows.sort_unstable_by_key(|row| row.id);
                let [first, last] = &rows[..] else { return Ok(()) };
                let Some(merged) = merged(first, last) else { return Ok(()) };

                let (mut repairs, mut totals) = (TransactionWrites::default(), GroupTotals::default());
                rows.iter().for_each(|row| totals.subtract(row));
                totals.add(&merged);
                repairs.keep_references(&merged, rows.iter().flat_map(TransactionRow::references).map(str::to_owned));
                repairs.keep_references(&merged, references.iter().map(|(_, reference)| reference.clone()));
                repairs.save_as_changed_now(merged, Existing::Maybe);
                repairs.write(progress, writes);
                writes.remove_transaction(last.id);
                totals.add_to_stored(writes)
            })
            .await?;
        }
        Ok(())
    }
}

/// `None` while either is damaged.
fn merged(first: &TransactionRow, last: &TransactionRow) -> Option<TransactionRow> {
    let transaction = Transaction::new([packed::unpack(first).ok()?, packed::unpack(last).ok()?].concat())?;
    TransactionRow::new(first.identity(), &transaction, first.notice().further(last.notice())).ok()
}
