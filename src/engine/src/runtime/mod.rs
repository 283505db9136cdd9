//! Starting and stopping the background work, and whether it is well.

pub mod housekeeping;
pub mod metrics_page;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use self::housekeeping::Housekeeper;
use crate::alerts::incidents::IncidentReporter;
use crate::alerts::mail::Outbox;
use crate::base::error::Result;
use crate::base::metrics::Metrics;
use crate::base::settings::Timing;
use crate::base::tasks::Tasks;
use crate::delivery::dispatcher::Dispatcher;
use crate::delivery::lanes::Lanes;
use crate::delivery::recorder::Recorder;
use crate::delivery::sender::stalls::StallDetector;
use crate::index::Indexer;
use crate::ingest::event_writer::EventWriter;
use crate::ingest::inbox::Inbox;
use crate::recovery::run::RecoveryRunner;
use crate::store::Store;
use crate::writer::Committer;

/// How long a stop waits for the database to take the last records.
const LAST_WRITES: Duration = Duration::from_secs(10);

type Writer = Mutex<Option<JoinHandle<()>>>;

/// The parts that have work of their own, and what stopping them takes.
pub struct Workers {
    pub store: Arc<Store>,
    pub lanes: Arc<Lanes>,
    pub stalls: Arc<StallDetector>,
    pub metrics: Arc<Metrics>,
    pub tasks: Tasks,
    pub timing: Timing,
    pub inbox: Arc<Inbox>,
    pub event_writer: Arc<EventWriter>,
    pub recorder: Arc<Recorder>,
    pub committer: Arc<Committer>,
    pub indexer: Arc<Indexer>,
    pub dispatcher: Arc<Dispatcher>,
    pub housekeeper: Arc<Housekeeper>,
    pub incident_reporter: Arc<IncidentReporter>,
    pub outbox: Arc<Outbox>,
    pub recovery_runner: Arc<RecoveryRunner>,
}

pub struct Runtime {
    workers: Workers,
    event_writer_task: Writer,
    recorder_task: Writer,
    jobs: Mutex<Vec<(&'static str, JoinHandle<()>)>>,
}

impl Runtime {
    pub(crate) fn new(workers: Workers) -> Self {
        Self { workers, event_writer_task: Writer::default(), recorder_task: Writer::default(), jobs: Mutex::default() }
    }

    /// From here on events can be published and read, but none is sent.
    pub fn start_storing(&self) {
        let workers = &self.workers;
        *self.event_writer_task.lock() = Some(tokio::spawn(workers.event_writer.clone().run()));
        *self.recorder_task.lock() = Some(tokio::spawn(workers.recorder.clone().run()));
        self.watch("indexer", tokio::spawn(workers.indexer.clone().run()));
        self.watch("pulse", tokio::spawn(workers.stalls.clone().run()));
    }

    pub async fn start_delivering(&self) -> Result<()> {
        let workers = &self.workers;
        if !workers.store.is_shared() {
            workers.dispatcher.take_back_leases().await?;
        }
        workers.lanes.set_open(true);
        self.watch("dispatcher", workers.tasks.spawn(workers.dispatcher.clone().run()));
        self.repeat("purge", 10, &workers.housekeeper, |part| Box::pin(part.purge_expired()));
        self.repeat("housekeeping", 10, &workers.housekeeper, |part| Box::pin(part.tidy()));
        self.repeat("alerts", 2, &workers.incident_reporter, |part| Box::pin(part.raise_alerts()));
        self.repeat("mail", 2, &workers.outbox, |part| Box::pin(part.send_mail()));
        self.repeat("recoveries", 2, &workers.recovery_runner, |part| Box::pin(part.adopt_recoveries()));
        Ok(())
    }

    /// The node is unready if `job` ever ends.
    fn watch(&self, name: &'static str, job: JoinHandle<()>) {
        self.jobs.lock().push((name, job));
    }

    /// Runs `round` again and again, `polls` apart.
    fn repeat<P: Send + Sync + 'static>(
        &self,
        name: &'static str,
        polls: u32,
        part: &Arc<P>,
        round: fn(&Arc<P>) -> BoxFuture<'_, Result<()>>,
    ) {
        let part = part.clone();
        let rounds = self.workers.metrics.rounds_of(name);
        let interval = self.workers.timing.poll * polls;
        let job = async move {
            loop {
                match round(&part).await {
                    Ok(()) => _ = rounds.inc(),
                    Err(error) => tracing::warn!(%error, chore = name, "it will be tried again"),
                }
                sleep(interval).await;
            }
        };
        self.watch(name, tokio::spawn(job));
    }

    /// Starts no more automatic attempts. Publishes are still stored, and wait in the queue.
    pub fn stop_delivering(&self) {
        self.workers.lanes.set_open(false);
        self.workers.tasks.begin_stopping();
    }

    /// Lets the attempts in flight finish, and records them.
    pub async fn stop(&self) {
        self.stop_delivering();
        // In this order, because a last publish may start a last attempt.
        self.workers.inbox.close();
        finish(&self.event_writer_task).await;
        let attempts = self.workers.lanes.in_flight();
        if attempts > 0 {
            tracing::info!(attempts, "waiting for the attempts in flight");
        }
        self.workers.tasks.wait_until_all_end().await;
        self.workers.recorder.close();
        finish(&self.recorder_task).await;
        self.jobs.lock().iter().for_each(|(_, job)| job.abort());
        timeout(LAST_WRITES, self.workers.store.close()).await.ok();
    }

    /// The part that is not working, if any.
    pub async fn unready(&self) -> Option<&'static str> {
        let stopped = self.jobs.lock().iter().find(|(_, job)| job.is_finished()).map(|(name, _)| *name);
        if stopped.is_some() {
            return stopped;
        }
        let has_ended = |writer: &Writer| writer.lock().as_ref().is_none_or(JoinHandle::is_finished);
        if has_ended(&self.event_writer_task) || has_ended(&self.recorder_task) {
            return Some("writer");
        }
        let Workers { committer, store, .. } = &self.workers;
        let writes = !committer.is_failing() || committer.probe_writes().await.is_ok();
        (!writes || store.index_progress().await.is_err()).then_some("database")
    }
}

async fn finish(writer: &Writer) {
    let writer = writer.lock().take();
    if let Some(mut writer) = writer
        && timeout(LAST_WRITES, &mut writer).await.is_err()
    {
        tracing::error!("the last writes did not end in time: attempts left unrecorded will be made again");
        writer.abort();
    }
}
