//! `cargo xtask runners`: cheats and honest work, under the real `goal` and real test runners.

mod case;
mod cases;
mod project;
mod tools;
mod trial;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};

use self::tools::Tools;

/// Tries cheats and honest work on real test runners. Needs micromamba, CMake, make and Chromium.
#[derive(clap::Args)]
pub struct Runners {
    /// Run only the cases whose names contain one of these.
    filters: Vec<String>,
    /// Try this build of `goal`, and not the checkout's.
    #[arg(long, value_name = "PATH")]
    goal: Option<PathBuf>,
    /// How many cases run at once.
    #[arg(long, short, default_value = "4")]
    jobs: NonZeroUsize,
}

impl Runners {
    pub fn run(&self) -> Result<()> {
        let mut cases = cases::all();
        if !self.filters.is_empty() {
            cases.retain(|case| self.filters.iter().any(|it| case.name().contains(it)));
        }
        ensure!(!cases.is_empty(), "no case was chosen");
        let tools = Tools::install(match &self.goal {
            Some(path) => std::path::absolute(path)?,
            None => crate::cargo::build(&["--workspace", "--bin", "goal"])?,
        })?;

        let next = AtomicUsize::new(0);
        let failures = Mutex::new(Vec::new());
        let take_cases = || {
            while let Some(case) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
                let start = Instant::now();
                let result = trial::conduct(&tools, case);
                let verdict = if result.is_ok() { "ok" } else { "FAILED" };
                let seconds = start.elapsed().as_secs();
                let ending = result.as_deref().unwrap_or_default();
                let line = format!("{verdict:6} {:36} {seconds:3}s  {ending}", case.name());
                println!("{}", line.trim_end());
                if let (Err(error), Ok(mut failures)) = (result, failures.lock()) {
                    failures.push(format!("{}: {error:#}", case.name()));
                }
            }
        };
        std::thread::scope(|scope| {
            (0..self.jobs.get()).for_each(|_| drop(scope.spawn(take_cases)))
        });

        let failures = failures.into_inner()?;
        failures.iter().for_each(|failure| println!("\n{failure}"));
        println!("\n{} passed, {} failed", cases.len() - failures.len(), failures.len());
        if !failures.is_empty() {
            std::process::exit(1);
        }
        Ok(())
    }
}
