//! `cargo xtask fleet`: plans on a real Temporal server, a bare repository and real workers, all on loopback.

mod agent;
mod chaos;
mod failures;
mod reviews;
mod scale;
mod takeovers;
mod world;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};

use self::world::{Programs, World};

struct Case {
    name: &'static str,
    set: Set,
    run: fn(&mut World) -> Result<()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Set {
    Quick,
    Slow,
    /// It runs only when it is named, by itself and on a release build.
    Benchmark,
}

/// The slowest come first, so that the others run while they wait.
const CASES: &[Case] = &[
    Case { name: "chaos", set: Set::Quick, run: chaos::run },
    Case { name: "frozen", set: Set::Quick, run: takeovers::frozen },
    Case { name: "killed", set: Set::Quick, run: takeovers::killed },
    Case { name: "cut-off", set: Set::Quick, run: takeovers::cut_off },
    Case { name: "refused-push", set: Set::Quick, run: failures::refused_push },
    Case { name: "no-worker", set: Set::Quick, run: failures::no_worker },
    Case { name: "lost-server", set: Set::Quick, run: failures::lost_server },
    Case { name: "morning", set: Set::Quick, run: reviews::morning },
    Case { name: "steering", set: Set::Quick, run: reviews::steering },
    Case { name: "ways-out", set: Set::Quick, run: reviews::ways_out },
    Case { name: "handed-back", set: Set::Quick, run: takeovers::handed_back },
    Case { name: "score", set: Set::Quick, run: takeovers::score },
    Case { name: "totals", set: Set::Quick, run: reviews::totals },
    Case { name: "bounds", set: Set::Quick, run: failures::bounds },
    Case { name: "agent", set: Set::Slow, run: agent::run },
    Case { name: "speed", set: Set::Benchmark, run: scale::speed },
    Case { name: "size", set: Set::Benchmark, run: scale::size },
];

/// Runs plans on a real Temporal server, with workers that are killed and frozen. It needs micromamba.
#[derive(clap::Args)]
pub struct Fleet {
    /// The cases to run; by default, all but the benchmarks `speed` and `size`.
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(CASES.iter().map(|it| it.name)))]
    names: Vec<String>,
    /// Leave out the real agent.
    #[arg(long)]
    quick: bool,
    /// Try this build of `goal`, and not the checkout's.
    #[arg(long, value_name = "PATH")]
    goal: Option<PathBuf>,
    /// How many cases run at once.
    #[arg(short, long, default_value = "4")]
    jobs: usize,
}

impl Fleet {
    pub fn run(self) -> Result<()> {
        let is_wanted = |case: &&Case| match case.set {
            _ if !self.names.is_empty() => self.names.iter().any(|name| name == case.name),
            Set::Quick => true,
            Set::Slow => !self.quick,
            Set::Benchmark => false,
        };
        let cases: Vec<&Case> = CASES.iter().filter(is_wanted).collect();
        let is_timed = cases.iter().any(|case| case.set == Set::Benchmark);
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/fleet");
        let goal = self.goal.map_or_else(|| build(&folder, is_timed), Ok)?;
        let programs =
            Programs { goal: goal.canonicalize()?, temporal: install_temporal(&folder)? };

        let waiting = Mutex::new(cases.iter());
        let next = || waiting.lock().ok()?.next();
        let work = || std::iter::from_fn(next).filter(|case| !passes(case, &programs)).count();
        let failed: usize = thread::scope(|threads| {
            let jobs = if is_timed { 1 } else { self.jobs };
            let threads: Vec<_> = (0..jobs).map(|_| threads.spawn(work)).collect();
            threads.into_iter().map(|thread| thread.join().unwrap_or(1)).sum()
        });
        println!("{} passed, {failed} failed", cases.len() - failed);
        ensure!(failed == 0, "a case has failed");
        Ok(())
    }
}

fn passes(case: &Case, programs: &Programs) -> bool {
    let began = Instant::now();
    let outcome = World::conduct(programs, case.run);
    let seconds = began.elapsed().as_secs();
    match &outcome {
        Ok(figures) => println!("ok      {:14} {seconds:4}s  {figures}", case.name),
        Err(error) => println!("FAILED  {:14} {seconds:4}s  {error:#}", case.name),
    }
    outcome.is_ok()
}

/// A copy, since a build without the feature takes the same path.
fn build(folder: &Path, is_optimised: bool) -> Result<PathBuf> {
    let profile = if is_optimised { "release" } else { "dev" };
    let built = crate::cargo::build(&[
        "--package",
        "goal-cli",
        "--features",
        "fleet",
        "--profile",
        profile,
    ])?;
    let copy = folder.join(profile).join("goal");
    std::fs::create_dir_all(folder.join(profile))?;
    std::fs::copy(built, &copy)?;
    Ok(copy)
}

fn install_temporal(folder: &Path) -> Result<PathBuf> {
    let prefix = folder.join("temporal");
    let program = prefix.join("bin/temporal");
    if !program.exists() {
        let mut install = Command::new("micromamba");
        install.args(["create", "-qy", "-c", "conda-forge", "temporalio-cli", "-p"]).arg(&prefix);
        ensure!(install.status()?.success(), "micromamba could not install temporalio-cli");
    }
    Ok(program.canonicalize()?)
}
