//! Builds the workspace's binaries.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The cargo that runs this task, in `folder`.
pub fn command(folder: &Path) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(folder);
    cargo
}

/// Builds the binary that `selection` names, and returns the path that cargo gives for it.
pub fn build(selection: &[&str]) -> Result<PathBuf> {
    build_in(env!("CARGO_MANIFEST_DIR").as_ref(), selection)
}

/// As [`build`], in the workspace that holds `folder`.
pub fn build_in(folder: &Path, selection: &[&str]) -> Result<PathBuf> {
    let output = command(folder)
        .args(["build", "--message-format=json-render-diagnostics"])
        .args(selection)
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "cargo build {} failed", selection.join(" "));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter().flatten();
    let executables = messages
        .filter_map(|message: serde_json::Value| Some(message["executable"].as_str()?.into()));
    executables.last().context("cargo built no binary")
}
