//! A `goal` at work, and waiting for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// Gemini CLI alone retries for three and a half minutes, and a busy machine takes far longer.
const RUN_LIMIT: Duration = Duration::from_secs(840);

/// A `goal` that drives an agent. Dropping it kills it.
pub struct Runner {
    pub wrapper: Child,
    pub pid_file: PathBuf,
}

impl Runner {
    pub fn wait_for_file(&mut self, path: &Path) -> Result<()> {
        self.wait_until("the agent ran its command", || path.exists().then_some(()))
    }

    /// What `probe` finds while `goal` runs.
    pub fn wait_until<T>(&mut self, what: &str, probe: impl Fn() -> Option<T>) -> Result<T> {
        let mut found = None;
        wait_for(RUN_LIMIT, || {
            found = probe();
            found.is_some() || self.has_exited()
        })?;
        found.with_context(|| format!("goal exited before {what}"))
    }

    pub fn expect_exit(mut self, expected: i32) -> Result<()> {
        wait_for(RUN_LIMIT, || self.has_exited())?;
        let status = self.wrapper.wait()?;
        ensure!(status.code() == Some(expected), "goal ended with {status}, not {expected}");
        Ok(())
    }

    fn has_exited(&mut self) -> bool {
        !matches!(self.wrapper.try_wait(), Ok(None))
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        let has_exited = self.has_exited();
        if let Ok(pid) = fs::read_to_string(&self.pid_file)
            && !has_exited
        {
            let _ = Command::new("sh").args(["-c", r#"kill -9 "$0""#, pid.trim()]).status();
        }
        let _ = self.wrapper.wait();
        let _ = fs::remove_file(&self.pid_file);
    }
}

pub fn wait_for(limit: Duration, mut condition: impl FnMut() -> bool) -> Result<()> {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            bail!("timed out after {limit:?}");
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}
