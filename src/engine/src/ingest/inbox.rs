//! Published events that wait for a commit.

use std::sync::Arc;

use infi_domain::problem::Problem;
use infi_domain::view::Receipt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::submission::Submission;
use crate::base::error::Result;
use crate::index::signals::IndexSignals;
use crate::writer::Queue;

/// Bytes of events that may wait for a commit. Past it, publishers get a 503.
const ROOM: usize = 64 << 20;
const OVERHEAD_PER_EVENT: usize = 1024;

pub struct Publishing {
    pub submissions: Vec<Submission>,
    pub reply: oneshot::Sender<Result<Vec<Receipt>, Problem>>,
    pub _room: OwnedSemaphorePermit,
}

pub struct Inbox {
    signals: Arc<IndexSignals>,
    queue: Queue<Publishing>,
    room: Arc<Semaphore>,
}

impl Inbox {
    pub(crate) fn new(signals: Arc<IndexSignals>) -> Self {
        Self { signals, queue: Default::default(), room: Arc::new(Semaphore::new(ROOM)) }
    }

    pub async fn publish(&self, submissions: Vec<Submission>) -> Result<Vec<Receipt>> {
        let bytes: usize = submissions.iter().map(|one| one.payload.len() + OVERHEAD_PER_EVENT).sum();
        let room =
            self.room.clone().try_acquire_many_owned(bytes.min(ROOM) as u32).map_err(|_| Problem::unavailable())?;
        let _waiting = self.signals.publish_is_waiting();
        let (reply, answer) = oneshot::channel();
        self.queue.push([Publishing { submissions, reply, _room: room }]);
        Ok(answer.await.map_err(|_| Problem::unavailable())??)
    }

    /// Waits for work, and tells how many calls wait. `None` once it is closed and empty.
    pub(super) async fn filled(&self) -> Option<usize> {
        self.queue.filled().await
    }

    pub(super) fn take_all(&self) -> Vec<Publishing> {
        self.queue.take(usize::MAX)
    }

    /// The writer stops once it has stored what is here.
    pub fn close(&self) {
        self.room.close();
        self.queue.close();
    }
}
