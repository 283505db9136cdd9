//! Work that waits for a commit.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

pub struct Queue<T> {
    waiting: Mutex<Vec<T>>,
    changed: Notify,
    closed: AtomicBool,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { waiting: Mutex::default(), changed: Notify::new(), closed: AtomicBool::new(false) }
    }
}

impl<T> Queue<T> {
    pub fn push(&self, work: impl IntoIterator<Item = T>) {
        self.waiting.lock().extend(work);
        self.changed.notify_one();
    }

    pub fn put_back(&self, work: impl IntoIterator<Item = T>) {
        self.waiting.lock().splice(..0, work);
    }

    pub fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
        self.changed.notify_one();
    }

    /// Waits for work, and tells how much there is. `None` once the queue is closed and empty.
    pub async fn filled(&self) -> Option<usize> {
        loop {
            let (closed, length) = (self.closed.load(Ordering::SeqCst), self.waiting.lock().len());
            match length {
                0 if closed => return None,
                0 => self.changed.notified().await,
                _ => return Some(length),
            }
        }
    }

    pub fn take(&self, most: usize) -> Vec<T> {
        let mut waiting = self.waiting.lock();
        let taken = waiting.len().min(most);
        waiting.drain(..taken).collect()
    }
}
