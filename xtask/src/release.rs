//! Optimised builds, and a real disk for them to work on.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

/// In a debug build, runs this same task in a release build instead, and does not return.
pub fn rerun_optimised() -> Result<()> {
    if cfg!(debug_assertions) {
        let status = Command::new(build("xtask")?).args(std::env::args_os().skip(1)).status()?;
        std::process::exit(status.code().unwrap_or(1));
    }
    Ok(())
}

/// A folder in the target directory: `/tmp` is often in memory, where a sync costs nothing.
pub fn scratch() -> Result<TempDir> {
    let executable = std::env::current_exe()?;
    let folder = executable.parent().context("the executable has no folder")?;
    Ok(TempDir::with_prefix_in("scratch-", folder)?)
}

/// The release build of a package's binary.
pub fn build(package: &str) -> Result<PathBuf> {
    crate::cargo::build(&["--release", "--package", package])
}
