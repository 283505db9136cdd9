//! Opens an installation for a command. A server may be running on it, and nothing is ever created.

use std::fs::File;

use anyhow::{Context, Result};
use infi_engine::{Database, Engine, Error, Opening};

use super::data_dir;
use super::options::Options;

pub async fn open(options: &Options) -> Result<Engine> {
    match open_as(options, Opening::MustBeUpToDate).await {
        Err(error) if matches!(error.downcast_ref(), Some(Error::NeedsUpgrade)) => Ok(open_and_hold(options).await?.0),
        opened => opened,
    }
}

/// Also holds a SQLite folder, unless a server does. Only its holder may upgrade it.
pub async fn open_and_hold(options: &Options) -> Result<(Engine, Option<File>)> {
    let lock = match options.database()? {
        Database::Sqlite(folder) => {
            data_dir::require_installation(&folder).and_then(|()| data_dir::try_lock(&folder))?
        }
        Database::Postgres(_) => None,
    };
    let opening = if lock.is_some() { Opening::MustExist } else { Opening::MustBeUpToDate };
    match open_as(options, opening).await {
        Err(error) if matches!(error.downcast_ref(), Some(Error::NeedsUpgrade)) => Err(error).context(
            "another infi-webhooks is running on the data folder. Stop it if it is an older version, or else wait",
        ),
        opened => Ok((opened?, lock)),
    }
}

async fn open_as(options: &Options, opening: Opening) -> Result<Engine> {
    if let Database::Sqlite(folder) = options.database()? {
        data_dir::require_installation(&folder)?;
    }
    Ok(Engine::open(options.settings(data_dir::keys(options, false)?)?, opening).await?)
}
