//! Runs the checks of the page, which live in `xtask/browser`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo;

/// Type-checks the page of `goal serve`, and tests it against real runs. Needs npm and Chromium.
#[derive(clap::Args)]
pub struct Browser {
    /// Run only the tests whose names match this pattern.
    filter: Option<String>,
    /// Take screenshots of scripted Goals into this folder, in place of testing.
    #[arg(long, value_name = "DIR", conflicts_with = "filter")]
    screenshots: Option<PathBuf>,
}

impl Browser {
    pub fn run(self) -> Result<()> {
        let goal = cargo::build(&["--workspace", "--bin", "goal"])?;
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        let quietly = ["--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error"];
        succeed(Command::new(npm).args(["ci", "--ignore-scripts"]).args(quietly))?;
        let mut node = Command::new("node");
        match self.screenshots {
            Some(folder) => node.arg("screenshots.js").arg(std::path::absolute(folder)?),
            None => node.arg("run.js").args(self.filter),
        };
        succeed(node.env("GOAL_BINARY", goal))
    }
}

fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("browser"))
        .status()
        .with_context(|| format!("cannot start {program}; install Node.js 20 or later"))?;
    ensure!(status.success(), "{program} failed");
    Ok(())
}
