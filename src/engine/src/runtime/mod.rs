//! Opening, starting and stopping the engine, and whether it is well.

pub mod housekeeping;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::alerts::mail::Mailer;
use crate::base::error::{Error, Result};
use crate::base::vault::Vault;
use crate::delivery::lanes::Lanes;
use crate::delivery::sender::Sender;
use crate::maintenance::upgrade;
use crate::{Engine, Opening, Parts, Settings};

const PULSE: Duration = Duration::from_millis(500);
/// A gap this long between pulses means that the process was frozen or starved.
const STALL: Duration = Duration::from_millis(1500);
/// How long a stop waits for the database to take the last records.
const LAST_WRITES: Duration = Duration::from_secs(10);

type Writer = Mutex<Option<JoinHandle<()>>>;

pub struct Life {
    pub stopping: CancellationToken,
    pub attempts: TaskTracker,
    /// The last pulse, and the end of the last stall.
    pulse: Mutex<(Instant, Option<Instant>)>,
    event_writer: Writer,
    attempt_writer: Writer,
    roles: Mutex<Vec<(&'static str, JoinHandle<()>)>>,
}

impl Life {
    /// A request that fails across a stall of ours is not the merchant's failure.
    pub fn stalled_since(&self, start: Instant) -> bool {
        let (pulse, stall) = *self.pulse.lock();
        pulse.elapsed() > STALL || stall > Some(start)
    }
}

impl Engine {
    /// Opens the database and migrates it. Nothing runs yet, which is all that a command needs.
    pub async fn open(settings: Settings, opening: Opening) -> Result<Self> {
        let (sender, mailer) = (Sender::new(&settings)?, Mailer::new(&settings)?);
        let store = upgrade::open(&settings.database, opening, settings.clock.clone(), &settings.progress).await?;
        let vault = Vault::new(&settings.encryption_key);
        if vault.open::<String>(0, &store.key_check(vault.seal(0, &"infi-webhooks")?).await?).is_err() {
            return Err(Error::Setup("INFI_ENCRYPTION_KEY is not the key that this database was created with".into()));
        }
        Ok(Self(Arc::new(Parts {
            lanes: Lanes::new(settings.most_in_flight),
            settings,
            store,
            vault,
            sender,
            directory: Default::default(),
            writer: Default::default(),
            indexer: Default::default(),
            keys: Default::default(),
            metrics: Default::default(),
            mailer,
            api_calls: Default::default(),
            life: Life {
                stopping: CancellationToken::new(),
                attempts: TaskTracker::new(),
                pulse: Mutex::new((Instant::now(), None)),
                event_writer: Writer::default(),
                attempt_writer: Writer::default(),
                roles: Mutex::default(),
            },
        })))
    }

    /// From here on events can be published and read, but none is sent.
    pub fn start_storing(&self) {
        *self.life.event_writer.lock() = Some(tokio::spawn(self.clone().write_events()));
        *self.life.attempt_writer.lock() = Some(tokio::spawn(self.clone().write_attempts()));
        self.spawn_role("indexer", self.clone().run_indexer());
        self.spawn_role("pulse", self.clone().run_pulse());
    }

    pub async fn start_delivering(&self) -> Result<()> {
        if !self.store.is_shared() {
            self.take_back_leases().await?;
        }
        self.lanes.set_open(true);
        let dispatcher = self.life.attempts.track_future(self.clone().run_dispatcher());
        self.spawn_role("dispatcher", dispatcher);
        self.spawn_chore("purge", 10, |engine| Box::pin(engine.purge_expired()));
        self.spawn_chore("housekeeping", 10, |engine| Box::pin(engine.tidy()));
        self.spawn_chore("alerts", 2, |engine| Box::pin(engine.raise_alerts()));
        self.spawn_chore("mail", 2, |engine| Box::pin(engine.send_mail()));
        self.spawn_chore("recoveries", 2, |engine| Box::pin(engine.adopt_recoveries()));
        Ok(())
    }

    fn spawn_role(&self, name: &'static str, role: impl Future<Output = ()> + Send + 'static) {
        self.life.roles.lock().push((name, tokio::spawn(role)));
    }

    /// Runs `round` again and again, `polls` apart.
    fn spawn_chore(&self, name: &'static str, polls: u32, round: fn(&Self) -> BoxFuture<'_, Result<()>>) {
        let engine = self.clone();
        self.spawn_role(name, async move {
            loop {
                if let Err(error) = round(&engine).await {
                    tracing::warn!(%error, chore = name, "it will be tried again");
                }
                sleep(crate::base::clock::duration(engine.settings.poll) * polls).await;
            }
        });
    }

    async fn run_pulse(self) {
        loop {
            let now = Instant::now();
            {
                let (pulse, stall) = &mut *self.life.pulse.lock();
                *stall = if now - *pulse > STALL { Some(now) } else { *stall };
                *pulse = now;
            }
            sleep(PULSE).await;
        }
    }

    /// Starts no more automatic attempts. Publishes are still stored, and wait in the queue.
    pub fn stop_delivering(&self) {
        self.lanes.set_open(false);
        self.life.stopping.cancel();
    }

    /// Lets the attempts in flight finish, and records them.
    pub async fn stop(&self) {
        self.stop_delivering();
        // In this order, because a last publish may start a last attempt.
        self.writer.refuse_events();
        finish(&self.life.event_writer).await;
        self.life.attempts.close();
        self.life.attempts.wait().await;
        self.writer.refuse_records();
        finish(&self.life.attempt_writer).await;
        self.life.roles.lock().iter().for_each(|(_, role)| role.abort());
        timeout(LAST_WRITES, self.store.close()).await.ok();
    }

    /// The part that is not working, if any.
    pub async fn unready(&self) -> Option<&'static str> {
        let stopped = self.life.roles.lock().iter().find(|(_, role)| role.is_finished()).map(|(name, _)| *name);
        if stopped.is_some() {
            return stopped;
        }
        let has_ended = |writer: &Writer| writer.lock().as_ref().is_none_or(JoinHandle::is_finished);
        if has_ended(&self.life.event_writer) || has_ended(&self.life.attempt_writer) {
            return Some("writer");
        }
        let writes = !self.writer.is_failing() || self.probe_writes().await.is_ok();
        (!writes || self.store.index_progress().await.is_err()).then_some("database")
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
