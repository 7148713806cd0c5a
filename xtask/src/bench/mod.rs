//! `cargo xtask bench`: each figure beside its baseline from the same run, and against its target.

mod fingerprint;
mod measure;
mod report;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, ensure};
use clap::builder::PossibleValuesParser;
use tempfile::TempDir;

use report::Row;

type Bench = fn(&Context) -> Result<Vec<Row>>;

const BENCHES: &[(&str, Bench)] = &[
    ("fingerprint", fingerprint::run),
    // One line for each benchmark, in the order of the report.
];

/// Measures release builds and prints a Markdown table. Fails if a target is missed.
#[derive(clap::Args)]
pub struct Args {
    /// The benchmarks to run; all by default.
    #[arg(value_parser = PossibleValuesParser::new(BENCHES.iter().map(|(name, _)| *name)))]
    names: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    // Some benchmarks call the libraries in this process, so it has to be optimised too.
    if cfg!(debug_assertions) {
        let status =
            Command::new(build_release("xtask")?).arg("bench").args(&args.names).status()?;
        std::process::exit(status.code().unwrap_or(1));
    }
    let context = Context::default();
    let mut rows = Vec::new();
    for (name, bench) in BENCHES {
        if args.names.is_empty() || args.names.iter().any(|wanted| wanted == name) {
            eprintln!("measuring {name}");
            rows.extend(bench(&context).with_context(|| format!("benchmark {name}"))?);
        }
    }
    print!("{}", report::table(&rows));
    let missed = rows.iter().filter(|row| row.is_missed()).count();
    ensure!(missed == 0, "{missed} of the targets do not hold");
    Ok(())
}

/// What benchmarks share.
#[derive(Default)]
struct Context {
    goal: OnceLock<PathBuf>,
}

impl Context {
    /// The release build of `goal`, made on first use.
    fn goal(&self) -> Result<&Path> {
        if let Some(path) = self.goal.get() {
            return Ok(path);
        }
        let built = build_release("goal-cli")?;
        Ok(self.goal.get_or_init(|| built))
    }

    /// A folder in the target directory: `/tmp` is often in memory, where a sync costs nothing.
    fn scratch(&self) -> Result<TempDir> {
        let executable = std::env::current_exe()?;
        let folder = executable.parent().context("the executable has no folder")?;
        Ok(TempDir::with_prefix_in("bench-", folder)?)
    }
}

fn build_release(package: &str) -> Result<PathBuf> {
    crate::cargo::build(&["--release", "--package", package])
}
