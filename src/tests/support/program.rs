use std::path::Path;
use std::process::{Command, Stdio};

use super::*;

/// The built binary, with settings as variables.
#[derive(Clone)]
pub struct Program {
    pub db: Db,
    settings: Vec<(String, String)>,
}

impl Program {
    /// No setting but the port and the zone.
    pub fn bare(db: Db) -> Self {
        Self { db, settings: Vec::new() }.set("INFI_LISTEN", "127.0.0.1:0").set("TZ", "Asia/Tokyo")
    }

    pub fn on(db: Db) -> Self {
        let url = db.url.clone().unwrap_or_default();
        Self::bare(db)
            .set("INFI_DATA_DIR", ".")
            .set("INFI_DATABASE_URL", &url)
            .set("INFI_PLATFORM_KEY", PLATFORM_KEY)
            .set("INFI_ENCRYPTION_KEY", &"07".repeat(32))
            .set("INFI_ALLOW_NETWORKS", "127.0.0.0/8")
    }

    pub fn set(mut self, variable: &str, value: &str) -> Self {
        self.settings.push((variable.into(), value.into()));
        self
    }

    pub fn folder(&self) -> &Path {
        self.db.folder.path()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        // With the signal ignored, a file past the size limit fails to grow, as on a full disk.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "trap '' XFSZ; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_infi-webhooks")]).args(arguments);
        command.env_clear().envs(self.settings.clone()).current_dir(self.folder()).stdin(Stdio::null());
        command
    }

    pub async fn serve(&self) -> Process {
        Process::start(self.command(&["serve"])).await.unwrap()
    }

    /// What it printed when it succeeded, or else that and its error.
    pub async fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let output = tokio::process::Command::from(self.command(arguments)).kill_on_drop(true).output();
        let output = tokio::time::timeout(Duration::from_secs(60), output).await.expect("it kept running").unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() {
            Ok(text(output.stdout))
        } else {
            Err(text([output.stdout, output.stderr].concat()))
        }
    }

    pub async fn fails(&self, arguments: &[&str], naming: &str) {
        let error = self.run(arguments).await.unwrap_err();
        assert!(error.contains(naming), "{naming} is not in {error}");
    }
}
