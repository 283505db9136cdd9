//! One round: the journal's next rows, folded into one commit.

use std::sync::Arc;

use infi_domain::delivery::outcome::Outcome;
use tokio::task::spawn_blocking;

use super::deliveries::Moves;
use super::health::Attempts;
use super::rollups::Rollups;
use super::transactions::TransactionChanges;
use super::{Indexer, Route};
use crate::base::error::{Error, Result};
use crate::formats::journal::{self, Change};
use crate::formats::transaction_row::Notice;
use crate::store::Writes;
use crate::store::index::{IndexProgress, JournalRow};

/// Bounds a round's memory.
pub const JOURNAL_BYTES_PER_ROUND: i64 = 1 << 20;

pub struct Round {
    pub progress: IndexProgress,
    /// The ids of the journal rows that it takes in.
    pub taken: Vec<i64>,
    pub rows: Arc<Vec<JournalRow>>,
}

impl Indexer {
    /// Tells how many bytes of journal it took in.
    pub(crate) async fn index_round(&self) -> Result<i64> {
        if self.store.unindexed().await?.is_none() {
            return Ok(0);
        }
        let progress = self.store.index_progress().await?.for_commit_at(self.clock.now());
        let rows = self.store.journal(progress, JOURNAL_BYTES_PER_ROUND).await?;
        let bytes = rows.iter().map(|row| row.changes.len() as i64).sum();
        let round = Round { progress, taken: rows.iter().map(|row| row.id).collect(), rows: Arc::new(rows) };

        let committed = async {
            let (writes, progress) = self.plan(&round, |_| true).await?;
            self.store.commit_index(writes, progress, &round.taken).await
        };
        match committed.await {
            Err(error) if self.would_fail_again(&round, &error).await? => self.commit_what_applies(round).await?,
            committed => committed?,
        }
        Ok(bytes)
    }

    /// What to write for those of the round's changes that it `takes`.
    pub(super) async fn plan(
        &self,
        round: &Round,
        takes: impl Fn(&Change<'_>) -> bool + Send + 'static,
    ) -> Result<(Writes, IndexProgress)> {
        let (rows, mut progress) = (round.rows.clone(), round.progress);
        let (mut writes, transactions, attempts) = spawn_blocking(move || digest(&rows, takes)).await??;
        let (hashes, targets) = (transactions.hashes(), attempts.targets());
        let (known, health) =
            tokio::try_join!(self.store.transactions_hashed(&hashes), self.store.health_of(&targets))?;
        let incident_delay = self.incident_delay;
        let fold = move || {
            attempts.write(health, incident_delay, &mut writes);
            transactions.write(known, &mut progress, &mut writes).map(|()| (writes, progress))
        };
        spawn_blocking(fold).await?
    }
}

fn digest(rows: &[JournalRow], takes: impl Fn(&Change<'_>) -> bool) -> Result<(Writes, TransactionChanges, Attempts)> {
    let (mut moves, mut transactions) = (Moves::default(), TransactionChanges::default());
    let (mut rollups, mut attempts) = (Rollups::default(), Attempts::default());
    for change in rows.iter().flat_map(|row| journal::read(row.format, &row.changes)) {
        match change? {
            change if !takes(&change) => {}
            Change::Moved { delivery, merchant, webhook, event, from, to } => {
                rollups.moved(merchant, delivery, from, to);
                moves.note(delivery, Route { merchant, webhook, event }, from, to);
            }
            Change::Published { merchant, transaction_id, is_paid_notice, is_replay, statement } => {
                let changes = transactions.of(merchant, transaction_id);
                changes.add_statement(statement.unpack()?, is_replay);
                changes.add_notice(if is_paid_notice { Notice::Awaited } else { Notice::None });
            }
            Change::Notified { merchant, transaction_id } => {
                transactions.of(merchant, transaction_id).add_notice(Notice::Accepted);
            }
            Change::NoticeExpired { merchant, transaction_id } => {
                transactions.of(merchant, transaction_id).add_notice(Notice::Expired);
            }
            Change::Attempted { merchant, target, delivery, at, duration, outcome } => {
                let outcome = Outcome::from_code(outcome).ok_or(Error::Corrupt("an attempt's outcome"))?;
                rollups.attempted(merchant, at, duration, outcome, 1);
                attempts.note(merchant, target, delivery, at, outcome);
            }
        }
    }
    let mut writes = Writes::default();
    moves.write(&mut writes)?;
    rollups.write(&mut writes);
    Ok((writes, transactions, attempts))
}
