//! Lets one process at a time upgrade or reindex. The lock ends when it is dropped or its process dies.

use std::fs::{File, TryLockError};

use sqlx::PgConnection;

use crate::base::error::Result;
use crate::store::Store;

/// Any number that no other user of the database takes for an advisory lock.
const ADVISORY_KEY: i64 = i64::from_be_bytes(*b"infi-mnt");

pub struct Lock {
    _file: Option<File>,
    _session: Option<PgConnection>,
}

impl Store {
    /// `None` while another process has it.
    pub async fn try_maintenance_lock(&self) -> Result<Option<Lock>> {
        match self {
            Self::Sqlite(sqlite) => {
                let file = File::open(&sqlite.folder)?;
                match file.try_lock() {
                    Ok(()) => Ok(Some(Lock { _file: Some(file), _session: None })),
                    Err(TryLockError::WouldBlock) => Ok(None),
                    Err(TryLockError::Error(error)) => Err(error.into()),
                }
            }
            Self::Postgres(postgres) => {
                let mut session = postgres.pool.acquire().await?.detach();
                let take = sqlx::query_scalar("SELECT pg_try_advisory_lock($1)").bind(ADVISORY_KEY);
                let is_ours: bool = take.fetch_one(&mut session).await?;
                Ok(is_ours.then_some(Lock { _file: None, _session: Some(session) }))
            }
        }
    }
}
