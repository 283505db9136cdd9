//! Repairs in passes until one finds nothing, and applies what was set aside.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Mode, Pass, Report};
use crate::Engine;
use crate::error::{Error, Result};
use crate::journal::{self, Journal};
use crate::store::snapshot::CHUNK;
use crate::store::{Part, Writes};

/// One repair can uncover the next: a wrong link, then the event that it hid, then that event's notice.
const MOST_PASSES: usize = 6;
/// How long a server may go without indexing anything before it is taken to have stopped.
const SERVER_TIMEOUT: Duration = Duration::from_secs(60);

/// Who takes in the journal.
#[derive(Clone, Copy)]
pub enum Indexer {
    ThisProcess,
    /// On SQLite, where only the process that holds the folder may.
    RunningServer,
}

pub struct Reindexed {
    /// What the first pass found.
    pub found: Report,
    pub replayed: u64,
    /// What is still wrong.
    pub left: Report,
}

impl Engine {
    pub async fn reindex(&self, indexer: Indexer) -> Result<Reindexed> {
        let Some(_lock) = self.store.try_maintenance_lock().await? else {
            return Err(Error::Setup("another `reindex` is running on this installation".into()));
        };
        self.take_in_journal(indexer).await?;
        let set_aside = self.set_aside_ids().await?;
        let found = Pass::new(self, Mode::Repair).await?.run().await?;
        // After the first pass, which may have removed what stopped them.
        let replayed = self.replay(&set_aside).await?;

        let mut left = Report::default();
        if found.count() + replayed > 0 {
            for _ in 1..MOST_PASSES {
                self.take_in_journal(indexer).await?;
                let before = std::mem::replace(&mut left, Pass::new(self, Mode::Repair).await?.run().await?);
                if left.count() == 0 || left.differences == before.differences {
                    break;
                }
            }
        }
        if left.count() == 0 {
            // Only now is the balance known to be right. What failed again has been set aside under a new id.
            for ids in set_aside.chunks(CHUNK) {
                let mut writes = Writes::of_a_command();
                ids.iter().for_each(|id| writes.remove_set_aside(*id));
                self.store.commit(Part::Index, writes).await?;
            }
        }
        let mut last = Pass::new(self, Mode::Report).await?;
        last.report = left;
        last.report_set_aside().await?;
        Ok(Reindexed { found, replayed, left: last.report })
    }

    async fn set_aside_ids(&self) -> Result<Vec<i64>> {
        let mut ids = Vec::new();
        loop {
            let rows = self.store.set_aside_after(ids.last().copied().unwrap_or(-1)).await?;
            if rows.is_empty() {
                return Ok(ids);
            }
            ids.extend(rows.iter().map(|row| row.id));
        }
    }

    /// Puts the changes to transactions back in the journal: their events may have expired. Tells how many.
    async fn replay(&self, set_aside: &[i64]) -> Result<u64> {
        let (mut after, mut replayed) = (-1, 0);
        while let Some(last) = set_aside.last().filter(|last| **last > after) {
            let rows = self.store.set_aside_after(after).await?;
            after = rows.last().map_or(*last, |row| row.id);
            let (mut journal, mut writes) = (Journal::default(), Writes::of_a_command());
            for row in rows.iter().filter(|row| row.id <= *last && row.transaction_id.is_some()) {
                for change in journal::read(row.format, &row.changes) {
                    journal.note(&change?.replayed())?;
                    replayed += 1;
                }
            }
            if journal.add_to(&mut writes) > 0 {
                self.store.commit(Part::Ledger, writes).await?;
            }
        }
        Ok(replayed)
    }

    /// Waits until the index holds all that is in the journal now.
    async fn take_in_journal(&self, indexer: Indexer) -> Result<()> {
        let Some((start, goal)) = self.store.unindexed().await? else { return Ok(()) };
        let (mut reached, mut moved_at) = (start, Instant::now());
        while let Some((next, _)) = self.store.unindexed().await?.filter(|(next, _)| *next <= goal) {
            self.settings.progress.report(
                "applying the journal",
                (next - start).max(0) as u64,
                (goal + 1 - start) as u64,
            );
            if next != reached {
                (reached, moved_at) = (next, Instant::now());
            } else if moved_at.elapsed() > SERVER_TIMEOUT {
                return Err(Error::Setup("the journal is not being applied: see the server's log, or stop it".into()));
            }
            match indexer {
                Indexer::RunningServer => sleep(Duration::from_millis(50)).await,
                Indexer::ThisProcess => match self.index_round().await {
                    Ok(_) | Err(Error::Stale) => {}
                    Err(error) => return Err(error),
                },
            }
        }
        Ok(())
    }
}
