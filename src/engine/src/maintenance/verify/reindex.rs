//! Repairs in passes until one finds nothing, and applies what was set aside.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Mode, Pass, Report, Verifier};
use crate::base::error::{Error, Result};

/// One repair can uncover the next: a wrong link, then the event that it hid, then that event's notice.
const MOST_PASSES: usize = 6;
/// How long a server may go without indexing anything before it is taken to have stopped.
const SERVER_TIMEOUT: Duration = Duration::from_secs(60);

/// Who takes in the journal.
#[derive(Clone, Copy)]
pub enum WhoIndexes {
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

impl Verifier {
    pub async fn reindex(&self, indexer: WhoIndexes) -> Result<Reindexed> {
        let Some(_lock) = self.store.try_maintenance_lock().await? else {
            return Err(Error::Setup("another `reindex` is running on this installation".into()));
        };
        self.take_in_journal(indexer).await?;
        let set_aside = self.list_set_aside().await?;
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
        self.clear_set_aside(&set_aside, &left).await?;
        let mut last = Pass::new(self, Mode::Report).await?;
        last.report = left;
        last.report_set_aside().await?;
        Ok(Reindexed { found, replayed, left: last.report })
    }

    /// Waits until the index holds all that is in the journal now.
    async fn take_in_journal(&self, indexer: WhoIndexes) -> Result<()> {
        let Some((start, goal)) = self.store.unindexed().await? else { return Ok(()) };
        let (mut reached, mut moved_at) = (start, Instant::now());
        while let Some((next, _)) = self.store.unindexed().await?.filter(|(next, _)| *next <= goal) {
            self.progress.report("applying the journal", (next - start).max(0) as u64, (goal + 1 - start) as u64);
            if next != reached {
                (reached, moved_at) = (next, Instant::now());
            } else if moved_at.elapsed() > SERVER_TIMEOUT {
                return Err(Error::Setup("the journal is not being applied: see the server's log, or stop it".into()));
            }
            match indexer {
                WhoIndexes::RunningServer => sleep(Duration::from_millis(50)).await,
                WhoIndexes::ThisProcess => match self.indexer.index_round().await {
                    Ok(_) | Err(Error::Stale) => {}
                    Err(error) => return Err(error),
                },
            }
        }
        Ok(())
    }
}
