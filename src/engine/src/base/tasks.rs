//! The tasks that send requests. A stop waits for them, so that what was sent is recorded.

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

#[derive(Clone, Default)]
pub struct Tasks {
    stopping: CancellationToken,
    tracker: TaskTracker,
}

impl Tasks {
    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.tracker.spawn(task)
    }

    /// Asks the tasks that loop to end.
    pub fn begin_stopping(&self) {
        self.stopping.cancel();
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub async fn wait_until_stopping(&self) {
        self.stopping.cancelled().await;
    }

    pub async fn wait_until_all_end(&self) {
        self.tracker.close();
        self.tracker.wait().await;
    }
}
