//! `cargo xtask bench`: each figure beside its baseline from the same run, and against its target.

mod commit;
mod fingerprint;
mod list;
mod long_journal;
mod measure;
mod plan;
mod queue;
mod record;
mod report;
mod runner;
mod sandbox;
mod status;
mod turn_gap;
mod worktree;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context as _, Result, ensure};
use clap::builder::PossibleValuesParser;
use tempfile::TempDir;

use crate::release;
use report::Row;

type Bench = fn(&Context) -> Result<Vec<Row>>;

/// This benchmark needs root and the real agents, so it runs only when it is named.
const WITH_AGENTS: &str = "turn-gap";

const BENCHES: &[(&str, Bench)] = &[
    ("commit", commit::run),
    ("long-journal", long_journal::run),
    ("status", status::run),
    ("runner", runner::run),
    ("list", list::run),
    ("fingerprint", fingerprint::run),
    ("record", record::run),
    (WITH_AGENTS, turn_gap::run),
    ("worktree", worktree::run),
    ("plan", plan::run),
    ("queue", queue::run),
    ("sandbox", sandbox::run),
    // One line for each benchmark, in the order of the report.
];

/// Measures release builds and prints a Markdown table. Fails if a target is missed.
#[derive(clap::Args)]
pub struct Args {
    /// The benchmarks to run; by default, all but turn-gap.
    #[arg(value_parser = PossibleValuesParser::new(BENCHES.iter().map(|(name, _)| *name)))]
    names: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    // Some benchmarks call the libraries in this process, so it has to be optimised too.
    release::rerun_optimised()?;
    let context = Context::default();
    let mut rows = Vec::new();
    for (name, bench) in BENCHES {
        let by_default = args.names.is_empty() && *name != WITH_AGENTS;
        if by_default || args.names.iter().any(|wanted| wanted == name) {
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
        let built = release::build("goal-cli")?;
        Ok(self.goal.get_or_init(|| built))
    }

    fn scratch(&self) -> Result<TempDir> {
        release::scratch()
    }
}
