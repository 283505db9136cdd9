//! A running server under test. The test suite uses this file too.

use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use tempfile::NamedTempFile;

/// Killed when dropped.
pub struct Process {
    pub child: Child,
    pub url: String,
    output: NamedTempFile,
}

impl Process {
    /// Waits until it says where it listens.
    pub async fn start(mut command: Command) -> Result<Self> {
        let output = NamedTempFile::new()?;
        let log = || std::fs::File::options().append(true).open(output.path());
        let child = command.stdout(log()?).stderr(log()?).spawn()?;
        let (mut process, started) = (Self { child, url: String::new(), output }, Instant::now());
        while started.elapsed() < Duration::from_secs(60) && process.child.try_wait()?.is_none() {
            if let Some((address, _)) =
                process.output().split_once("listening on ").and_then(|(_, rest)| rest.split_once('\n'))
            {
                process.url = format!("http://{address}");
                return Ok(process);
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        bail!("the server did not start: {}", process.output())
    }

    /// All that it has printed and logged.
    pub fn output(&self) -> String {
        std::fs::read_to_string(self.output.path()).unwrap_or_default()
    }

    pub fn signal(&self, name: &str) -> Result<()> {
        let sent =
            Command::new("/bin/sh").args(["-c", "kill -s $0 $1", name, &self.child.id().to_string()]).status()?;
        ensure!(sent.success(), "could not send {name}");
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the server printed:\n{}", self.output());
        }
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
