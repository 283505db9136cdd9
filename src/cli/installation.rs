//! Opens an installation for a command. A server may be running on it, and nothing is ever created.

use std::fs::File;

use anyhow::{Context, Result};
use infi_engine::{Database, Engine, Error, Opening};

use super::data_dir;
use super::options::Options;

/// Only `serve` upgrades, as there is no way back from it, and a command may well be pointed at a backup.
pub async fn open(options: &Options) -> Result<Engine> {
    if let Database::Sqlite(folder) = options.database()? {
        data_dir::require_installation(&folder)?;
    }
    match Engine::open(options.settings(data_dir::keys(options, false)?)?, Opening::MustBeUpToDate).await {
        Err(error @ Error::NeedsUpgrade) => Err(error).context(
            "this data is from an older version. Stop that version, back up, and run `infi-webhooks serve` until it listens",
        ),
        opened => Ok(opened?),
    }
}

/// Holds a SQLite folder, unless a server does. Call it before `open`, which reads what a server would change.
pub fn hold_if_free(options: &Options) -> Result<Option<File>> {
    let Database::Sqlite(folder) = options.database()? else { return Ok(None) };
    data_dir::require_installation(&folder)?;
    data_dir::try_lock(&folder)
}
