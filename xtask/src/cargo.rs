//! Builds the workspace's binaries.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Builds the binary that `selection` names, and returns the path that cargo gives for it.
pub fn build(selection: &[&str]) -> Result<PathBuf> {
    let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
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
