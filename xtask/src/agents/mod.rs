//! `cargo xtask agents`: the real `goal` drives the real agents, against a scripted model.

mod calls;
mod cases;
mod expect;
pub mod families;
pub mod gaps;
pub mod programs;
mod runner;
pub mod script;
mod trial;

pub use self::trial::WITH_AGENTS;

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;

use self::cases::CASES;
use self::programs::PROGRAMS;
use self::trial::Trial;
pub use self::trial::install_agents;

/// Runs real agents against a scripted model. Needs root, for a network namespace.
#[derive(clap::Args)]
pub struct Agents {
    /// The agents to try; all by default.
    #[arg(value_parser = PossibleValuesParser::new(PROGRAMS.iter().map(|program| program.name)))]
    agents: Vec<String>,
    /// Only a few cases for each agent.
    #[arg(long)]
    quick: bool,
    /// Only this case (repeats).
    #[arg(long, value_parser = PossibleValuesParser::new(CASES.iter().map(|case| case.name)))]
    case: Vec<String>,
    /// Try this build of `goal`, and not the checkout's.
    #[arg(long, value_name = "PATH")]
    goal: Option<PathBuf>,
    /// For the case `upgrade`, take this build of the last release, and make none from git history.
    #[arg(long, value_name = "PATH")]
    released: Option<PathBuf>,
    /// How many cases run at once.
    #[arg(long, short, default_value = "3")]
    jobs: std::num::NonZeroUsize,
}

impl Agents {
    pub fn run(&self) -> Result<()> {
        let goal = match &self.goal {
            Some(path) => std::path::absolute(path)?,
            None => crate::cargo::build(&["--workspace", "--bin", "goal"])?,
        };
        install_agents()?;
        let chosen = |names: &[String], name| names.is_empty() || names.iter().any(|n| n == name);
        let cases = CASES.iter().filter(|c| chosen(&self.case, c.name) && (c.quick || !self.quick));
        let programs = PROGRAMS.iter().filter(|program| chosen(&self.agents, program.name));
        let work: Vec<_> = cases
            .flat_map(|case| {
                programs.clone().filter(|p| (case.applies_to)(p)).map(move |p| (p, case))
            })
            .collect();

        let released = match &self.released {
            Some(path) => Some(std::path::absolute(path)?),
            None if work.iter().any(|(_, case)| case.name == "upgrade") => {
                Some(crate::compat::release()?)
            }
            None => None,
        };

        let next = AtomicUsize::new(0);
        let failures = Mutex::new(Vec::new());
        let take_cases = || {
            while let Some(&(program, case)) = work.get(next.fetch_add(1, Ordering::Relaxed)) {
                let start = Instant::now();
                let result = Trial::conduct(&goal, released.as_deref(), program, |trial| {
                    (case.run)(trial).map(|()| trial.figures())
                });
                let verdict = if result.is_ok() { "ok" } else { "FAILED" };
                let seconds = start.elapsed().as_secs();
                let figures = result.as_deref().unwrap_or_default();
                let line = format!(
                    "{verdict:6} {:16} {:19} {seconds:3}s  {figures}",
                    program.name, case.name
                );
                println!("{}", line.trim_end());
                if let (Err(error), Ok(mut failures)) = (result, failures.lock()) {
                    failures.push(format!("{} {}: {error:#}", program.name, case.name));
                }
            }
        };
        std::thread::scope(|scope| {
            (0..self.jobs.get()).for_each(|_| drop(scope.spawn(take_cases)))
        });

        let failures = failures.into_inner()?;
        failures.iter().for_each(|failure| println!("\n{failure}"));
        println!("\n{} passed, {} failed", work.len() - failures.len(), failures.len());
        ensure!(!work.is_empty(), "no case was chosen");
        if !failures.is_empty() {
            std::process::exit(1);
        }
        Ok(())
    }
}
