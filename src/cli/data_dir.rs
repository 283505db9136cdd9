//! The data folder: its lock and its generated keys.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use infi_engine::{Database, random_token};

use super::options::{Options, given};

pub const PLATFORM_KEY_FILE: &str = "platform.key";
pub const ENCRYPTION_KEY_FILE: &str = "encryption.key";
/// Left by `move-to-postgres`, so that the old copy is not served by mistake.
pub const MOVED_FILE: &str = "moved-to-postgres";

pub struct Keys {
    pub platform: String,
    pub encryption: [u8; 32],
}

pub fn create_private_folder(folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    // A folder with other things in it is not ours to close, nor is one that another user owns. Our files are 0600.
    if fs::read_dir(folder)?.next().is_none() {
        fs::set_permissions(folder, Permissions::from_mode(0o700)).ok();
    }
    Ok(())
}

pub fn write_private(path: &Path, text: &str) -> std::io::Result<()> {
    // Written aside and renamed, so that a crash leaves a whole key or none.
    let draft = path.with_extension("new");
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    writeln!(file, "{text}")?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(path.parent().unwrap_or(path))?.sync_all()
}

/// Holds the folder until the file is dropped or the process dies.
pub fn lock(folder: &Path) -> Result<File> {
    try_lock(folder)?.with_context(|| {
        format!(
            "another infi-webhooks (`serve` or `reindex`) is already running on the data folder {}. \
            Stop it first, or use PostgreSQL to run several",
            folder.display()
        )
    })
}

/// `None` while another process holds it.
pub fn try_lock(folder: &Path) -> Result<Option<File>> {
    let named = || format!("INFI_DATA_DIR ({})", folder.display());
    if !Database::sqlite_file(folder).exists() {
        create_private_folder(folder).with_context(named)?;
    }
    let file =
        File::options().append(true).create(true).mode(0o600).open(folder.join("serve.lock")).with_context(named)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).with_context(named),
    }
}

pub fn require_installation(folder: &Path) -> Result<()> {
    ensure!(
        Database::sqlite_file(folder).exists(),
        "there is no installation in {}: check INFI_DATA_DIR, or run `infi-webhooks serve` first",
        folder.display()
    );
    Ok(())
}

/// Each key comes from its setting, else from the data folder. Only `serve` may `generate` one.
pub fn keys(options: &Options, generate: bool) -> Result<Keys> {
    let (folder, database) = (&options.data_dir, options.database()?);
    let is_sqlite = matches!(database, Database::Sqlite(_));
    ensure!(
        !(is_sqlite && folder.join(MOVED_FILE).exists()),
        "this installation was moved to PostgreSQL: set INFI_DATABASE_URL, or delete {} to go back to the old copy",
        folder.join(MOVED_FILE).display()
    );
    let key = |variable: &str, setting, file: &str, generate: bool| -> Result<Option<String>> {
        if let Some(key) = given(setting) {
            return Ok(Some(key.to_owned()));
        }
        ensure!(is_sqlite, "{variable} is required with PostgreSQL, and must be the same on every node");
        let path = folder.join(file);
        if generate && !path.exists() {
            write_private(&path, &random_token()).with_context(|| path.display().to_string())?;
        }
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => Ok(Some(read.with_context(|| path.display().to_string())?.trim().to_owned())),
        }
    };

    let is_new = generate && !Database::sqlite_file(folder).exists();
    let mut encryption = [0; 32];
    let Some(text) = key("INFI_ENCRYPTION_KEY", &options.encryption_key, ENCRYPTION_KEY_FILE, is_new)? else {
        bail!("INFI_ENCRYPTION_KEY is not set, and {} has no {ENCRYPTION_KEY_FILE}", folder.display())
    };
    ensure!(hex::decode_to_slice(text, &mut encryption).is_ok(), "INFI_ENCRYPTION_KEY must be 64 hex digits");

    // A command that serves nothing needs no platform key.
    let platform =
        key("INFI_PLATFORM_KEY", &options.platform_key, PLATFORM_KEY_FILE, generate)?.unwrap_or_else(random_token);
    ensure!(platform.chars().count() >= 32, "INFI_PLATFORM_KEY must have 32 or more characters");
    Ok(Keys { platform, encryption })
}
