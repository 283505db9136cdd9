//! One SQLite file's writer and checkpointer, each on a thread of its own.
//!
//! Bulk writes go through rusqlite: a whole commit is one hop to this thread, where sqlx would make one
//! for every statement.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::{Mutex, OwnedMutexGuard, oneshot};

use super::key_buffer::{self, KeyBuffer, KeyTable};
use crate::base::error::{Error, Result};

/// 16 MiB. A longer log copies busy pages less often, but its checkpoint holds up the disk for longer.
const WAL_FRAMES: i64 = 4 * 1024;
/// Few enough to copy while the writer waits.
const LAST_FRAMES: i64 = 256;
/// Old frames still hold purged payloads, so even a short log is emptied this often.
const LOG_LIFE: Duration = Duration::from_secs(600);
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// How long the writer waits for readers to leave the log. If they stay, the next check tries again.
const READER_WAIT_TIMEOUT: Duration = Duration::from_millis(20);

type Work = Box<dyn FnOnce(&mut Connection) + Send>;

pub struct File {
    pub keys: Arc<KeyBuffer>,
    work: mpsc::Sender<Work>,
    /// Queues this process's writers fairly. SQLite's own lock would have them sleep and retry.
    turn: Arc<Mutex<()>>,
    written: mpsc::SyncSender<()>,
}

impl File {
    pub fn open(path: &Path, cache_mib: usize, hashed: KeyTable) -> Result<Self> {
        let mut writer = connect(path, super::BUSY_TIMEOUT)?;
        writer.execute_batch(&format!("PRAGMA cache_size = -{}; PRAGMA secure_delete = FAST", cache_mib * 1024))?;
        writer.set_prepared_statement_cache_capacity(64);
        let keys = Arc::new(KeyBuffer::load(&writer, hashed, key_buffer::CAPACITY)?);
        let (work, jobs) = mpsc::channel::<Work>();
        thread::Builder::new().name("sqlite-writer".into()).spawn(move || {
            jobs.into_iter().for_each(|job| job(&mut writer));
        })?;

        let checkpointer = connect(path, READER_WAIT_TIMEOUT)?;
        let turn = Arc::new(Mutex::new(()));
        let (written, writes) = mpsc::sync_channel(1);
        let writers_turn = turn.clone();
        thread::Builder::new().name("sqlite-checkpoint".into()).spawn(move || {
            let mut emptied = Instant::now();
            while writes.recv_timeout(LOG_LIFE) != Err(mpsc::RecvTimeoutError::Disconnected) {
                thread::sleep(CHECK_EVERY);
                let is_old = emptied.elapsed() >= LOG_LIFE;
                emptied = if is_old { Instant::now() } else { emptied };
                if let Err(error) = restart_log(&checkpointer, &writers_turn, is_old) {
                    tracing::warn!(%error, "checkpoint failed");
                }
            }
        })?;
        Ok(Self { keys, work, turn, written })
    }

    pub async fn turn(&self) -> OwnedMutexGuard<()> {
        self.written.try_send(()).ok();
        self.turn.clone().lock_owned().await
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turn().await;
        let (reply, answer) = oneshot::channel();
        let job = move |connection: &mut Connection| {
            let result = work(connection);
            drop(turn);
            reply.send(result).ok();
        };
        self.work.send(Box::new(job)).map_err(|_| Error::Stopped)?;
        answer.await.map_err(|_| Error::Stopped)?
    }
}

fn connect(path: &Path, busy_timeout: Duration) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 0;
         PRAGMA journal_size_limit = 67108864",
    )?;
    connection.busy_timeout(busy_timeout)?;
    Ok(connection)
}

/// Under steady writes a passive checkpoint never reaches the end of the log, which would grow for ever.
/// So copy nearly all of it in the background, and the rest with the writer held.
fn restart_log(connection: &Connection, turn: &Mutex<()>, is_old: bool) -> rusqlite::Result<()> {
    // The frames in the log, and how many of them have been copied.
    let checkpoint = |mode: &str| -> rusqlite::Result<(i64, i64)> {
        connection.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| Ok((row.get(1)?, row.get(2)?)))
    };
    if !is_old && checkpoint("NOOP")?.0 < WAL_FRAMES {
        return Ok(());
    }
    for _ in 0..3 {
        checkpoint("PASSIVE")?;
        let (frames, copied) = checkpoint("NOOP")?;
        if frames - copied <= LAST_FRAMES {
            break;
        }
    }
    let _turn = turn.blocking_lock();
    checkpoint(if is_old { "TRUNCATE" } else { "RESTART" }).map(drop)
}
