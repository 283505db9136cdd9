//! What `verify` and `reindex` do with the changes that the indexer set aside.

use infi_domain::id::time_of;

use super::{Kind, Pass, Report, Verifier};
use crate::base::error::Result;
use crate::base::ids::MerchantKey;
use crate::formats::journal::{self, Journal};
use crate::store::maintenance::snapshot::CHUNK;
use crate::store::set_aside::Subject;
use crate::store::{Destination, Writes};

/// A row of `set_aside` as `reindex` found it.
pub struct Listed {
    id: i64,
    merchant: MerchantKey,
    concerns_money: bool,
    /// It can't be read, and the events that it told of may have expired. Only a person can settle it.
    is_beyond_the_history: bool,
}

impl Pass<'_> {
    pub(super) async fn report_set_aside(&mut self) -> Result<()> {
        let mut rows = self.snapshot.set_aside_after(-1).await?;
        while let Some(last) = rows.last().map(|row| row.id) {
            for row in rows {
                let about = row.transaction_id.map_or(format!("row {}", row.id), |id| format!("transaction {id}"));
                self.found(Kind::SetAside, row.merchant_id, format_args!("{about}: {}", row.cause));
            }
            rows = self.snapshot.set_aside_after(last).await?;
        }
        Ok(())
    }
}

impl Verifier {
    pub(super) async fn list_set_aside(&self) -> Result<Vec<Listed>> {
        // Its events are a little older than the row, and must last until the passes have read them.
        let safe_from = time_of(self.retention.horizon()) + self.retention.span / 60;
        let mut listed: Vec<Listed> = Vec::new();
        loop {
            let rows = self.store.set_aside_after(listed.last().map_or(-1, |last| last.id)).await?;
            if rows.is_empty() {
                return Ok(listed);
            }
            listed.extend(rows.iter().map(|row| Listed {
                id: row.id,
                merchant: row.merchant_id,
                concerns_money: row.subject != Subject::Deliveries.name(),
                is_beyond_the_history: row.subject == Subject::Unknown.name() && time_of(row.id) < safe_from,
            }));
        }
    }

    /// Puts the changes to transactions back in the journal, as their events may have expired. Tells how many.
    pub(super) async fn replay(&self, listed: &[Listed]) -> Result<u64> {
        let (last, mut after, mut replayed) = (listed.last().map_or(-1, |last| last.id), -1, 0);
        while after < last {
            let rows = self.store.set_aside_after(after).await?;
            after = rows.last().map_or(last, |row| row.id);
            let (mut journal, mut writes) = (Journal::default(), Writes::of_a_command());
            for row in rows.iter().filter(|row| row.id <= last) {
                // Of a damaged row, as much as can be read.
                for change in journal::read(row.format, &row.changes).flatten() {
                    if change.merchant() == row.merchant_id && change.transaction_id().is_some() {
                        journal.note(&change.replayed())?;
                        replayed += 1;
                    }
                }
            }
            if journal.add_to(&mut writes) > 0 {
                self.store.commit(Destination::Ledger, writes).await?;
            }
        }
        Ok(replayed)
    }

    /// After the last pass, each listed change has been applied, or set aside again under a new id.
    pub(super) async fn clear_set_aside(&self, listed: &[Listed], left: &Report) -> Result<()> {
        // One row stays for a merchant whose money is still wrong, so that its balance is still withheld.
        let mut still_wrong = left.merchants_with_wrong_money.clone();
        for listed in listed.chunks(CHUNK) {
            let mut writes = Writes::of_a_command();
            for one in listed {
                let stays = one.is_beyond_the_history || (one.concerns_money && still_wrong.remove(&one.merchant));
                if !stays {
                    writes.remove_set_aside(one.id);
                }
            }
            if !writes.is_empty() {
                self.store.commit(Destination::Index, writes).await?;
            }
        }
        Ok(())
    }
}
