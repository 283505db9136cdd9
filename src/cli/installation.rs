//! Opens an installation for a command. A server may be running on it, and nothing is ever created.

use anyhow::{Context, Result};
use infi_engine::{Database, Engine, Error, Opening};

use super::data_dir;
use super::options::Options;

pub async fn open(options: &Options) -> Result<Engine> {
    if let Database::Sqlite(folder) = options.database()? {
        data_dir::require_installation(&folder)?;
    }
    let settings = options.settings(data_dir::keys(options, false)?)?;
    match Engine::open(settings.clone(), Opening::MustBeUpToDate).await {
        Err(Error::NeedsUpgrade) => {
            let _lock = data_dir::try_lock(&options.data_dir)?.context(
                "the data folder must be upgraded, and another infi-webhooks is running on it. \
                Stop an older version first, or wait for this one to finish its upgrade",
            )?;
            Ok(Engine::open(settings, Opening::MustExist).await?)
        }
        opened => Ok(opened?),
    }
}
