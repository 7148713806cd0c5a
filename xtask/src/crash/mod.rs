//! `cargo xtask crash`: the journal under simulated disk faults, and under real `kill -9`.

mod kill;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, anyhow};
use goal_journal::testing::{Tally, run_schedule};

/// Crashes the journal in many ways, and fails if a commit is lost, split or made up.
#[derive(clap::Args)]
pub struct Crash {
    /// How many fault schedules to run on the simulated disk.
    #[arg(long, default_value_t = 100_000)]
    schedules: u64,
    /// The first schedule's seed. A failure names the seed that repeats it.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many writing processes to kill.
    #[arg(long, default_value_t = 500)]
    kills: u64,
    /// Be one of those processes: the journal, then the writer's name.
    #[arg(long, hide = true, num_args = 2)]
    victim: Vec<PathBuf>,
}

impl Crash {
    pub fn run(self) -> Result<()> {
        if let [journal, name] = &self.victim[..] {
            return kill::write_until_killed(journal, &name.to_string_lossy());
        }
        crate::release::rerun_optimised()?;

        let start = Instant::now();
        let mut tally = Tally::default();
        for seed in (0..self.schedules).map(|number| self.seed.wrapping_add(number)) {
            run_schedule(seed, &mut tally).map_err(|broken| anyhow!(broken))?;
        }
        let Tally { commits, failures, full_disks, power_cuts, torn_writes, unacknowledged_kept } =
            tally;
        println!(
            "{} schedules in {:.0?}: {commits} acknowledged commits, none lost, through {failures} \
             failures ({full_disks} of them a full disk) and {power_cuts} power cuts; \
             {torn_writes} torn writes set aside, {unacknowledged_kept} unacknowledged commits \
             found whole",
            self.schedules,
            start.elapsed()
        );

        let start = Instant::now();
        let kill::Tally { kills, commits, torn_writes, unacknowledged_kept } =
            kill::run(self.kills)?;
        println!(
            "{kills} kills in {:.0?}: {commits} acknowledged commits, none lost; {torn_writes} torn \
             writes set aside, {unacknowledged_kept} unacknowledged commits found whole",
            start.elapsed()
        );
        Ok(())
    }
}
