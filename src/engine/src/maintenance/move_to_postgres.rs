//! Moves a stopped SQLite installation into PostgreSQL.

use std::path::Path;
use std::time::Duration;

use super::upgrade;
use crate::base::clock::Clock;
use crate::base::error::Result;
use crate::base::progress_reporter::ProgressReporter;
use crate::base::settings::Database;
use crate::store::{Opening, copy_to_postgres};

/// Gives each table's count of rows.
pub async fn move_to_postgres(folder: &Path, url: &str, progress: &ProgressReporter) -> Result<Vec<(String, u64)>> {
    let open = async |database, opening| upgrade::open(&database, opening, Clock::System, progress).await;
    let sqlite = open(Database::Sqlite(folder.to_owned()), Opening::MustExist).await?;
    sqlite.drain_keys(Duration::ZERO).await?;
    sqlite.close().await;
    open(Database::Postgres(url.to_owned()), Opening::CreateIfMissing).await?.close().await;
    copy_to_postgres(folder, url, progress).await
}
