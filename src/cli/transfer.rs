//! `backup` and `move-to-postgres`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use infi_engine::Database;

use super::data_dir::{self, ENCRYPTION_KEY_FILE, MOVED_FILE, PLATFORM_KEY_FILE};
use super::options::{Options, given};

const KEYS: [(&str, &str); 2] =
    [(PLATFORM_KEY_FILE, "INFI_PLATFORM_KEY"), (ENCRYPTION_KEY_FILE, "INFI_ENCRYPTION_KEY")];

pub fn backup(options: &Options, destination: &Path) -> Result<()> {
    let Database::Sqlite(folder) = options.database()? else {
        bail!("`backup` copies SQLite. With PostgreSQL, use pg_dump and keep both keys")
    };
    data_dir::require_installation(&folder)?;
    let is_free = !destination.exists() || fs::read_dir(destination).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} is not an empty folder", destination.display());

    // The copy is made aside, so that an interrupted one is never taken for a backup.
    let draft = destination.join("incomplete");
    for new in [destination, &draft] {
        data_dir::create_private_folder(new).with_context(|| new.display().to_string())?;
    }
    infi_engine::backup(&folder, &draft)?;
    for ((file, variable), setting) in KEYS.into_iter().zip([&options.platform_key, &options.encryption_key]) {
        if given(setting).is_none() && folder.join(file).exists() {
            data_dir::write_private(&draft.join(file), fs::read_to_string(folder.join(file))?.trim())?;
            println!("Included the generated key {file}: guard the backup as you would the key.");
        } else {
            println!("Not included: the key in {variable}. Keep it, as a restore needs it.");
        }
    }
    for entry in fs::read_dir(&draft)? {
        let entry = entry?;
        fs::rename(entry.path(), destination.join(entry.file_name()))?;
    }
    fs::remove_dir(draft)?;
    fs::File::open(destination)?.sync_all()?;
    println!(
        "Backed up to {}. To restore, run `serve` with that folder, or a copy, as INFI_DATA_DIR.",
        destination.display()
    );
    Ok(())
}

pub async fn move_to_postgres(options: &Options) -> Result<()> {
    let Database::Postgres(url) = options.database()? else {
        bail!("set INFI_DATABASE_URL to the PostgreSQL database to move into")
    };
    let folder = &options.data_dir;
    data_dir::require_installation(folder)?;
    let _lock = data_dir::lock(folder)?;

    let counts = infi_engine::move_to_postgres(folder, &url, &super::progress::reporter()).await?;
    data_dir::write_private(&folder.join(MOVED_FILE), "This copy is out of date: the data is in PostgreSQL.")?;

    println!("Moved. These counts are the same on both sides:");
    counts.iter().for_each(|(table, rows)| println!("{rows:>12}  {table}"));
    println!("Now run `serve` with INFI_DATABASE_URL and the same two keys:");
    for (file, variable) in KEYS {
        match folder.join(file) {
            path if path.exists() => println!("  {variable} is in {}", path.display()),
            _ => println!("  {variable} as before"),
        }
    }
    Ok(())
}
