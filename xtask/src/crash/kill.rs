//! Two processes write numbered commits to a real journal, and are killed one after the other.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command as Process, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use goal_core::{Command, Event, Host, NewGoal};
use goal_journal::{Position, Store, new_goal_id, verify};

/// The first attaches, so that its lease has to die with it.
const WRITERS: [&str; 2] = ["host", "user"];
const KILLS_A_JOURNAL: u64 = 50;

#[derive(Default)]
pub struct Tally {
    pub kills: u64,
    pub commits: u64,
    pub torn_writes: usize,
    pub unacknowledged_kept: u64,
}

pub fn run(kills: u64) -> Result<Tally> {
    let mut tally = Tally::default();
    while tally.kills < kills {
        let folder = crate::release::scratch()?;
        let journal = folder.path().join("journal");
        Store::open(&journal)?
            .dispatch(Command::create(NewGoal::new(new_goal_id()?, "Survive")))?;
        let enough = kills.min(tally.kills + KILLS_A_JOURNAL);
        while tally.kills < enough {
            kill_writers(&journal, &mut tally)?;
        }
        check_history(&journal)?;
        let findings = verify(&journal)?;
        ensure!(findings.is_sound(), "the journal is not sound: {findings:?}");
        tally.torn_writes += findings.set_aside().len();
    }
    Ok(tally)
}

/// Commits each number under two keys at once, and prints it once that is acknowledged.
pub fn write_until_killed(journal: &Path, name: &str) -> Result<()> {
    let mut store = Store::open(journal)?;
    if name == WRITERS[0] {
        store.attach(Host::Resident)?;
    }
    let id = store.state().goal().context("no Goal")?.id();
    for number in count(&store, name)? + 1.. {
        // A write of many pages can be cut between two of them.
        let padding =
            " ".repeat(random_below(if number % 4 == 0 { 400_000 } else { 400 }) as usize);
        store.dispatch_all([
            Command::note(id, name, Some(format!("{number}{padding}"))),
            Command::note(id, twin(name), Some(number.to_string())),
        ])?;
        println!("{number}");
    }
    Ok(())
}

fn kill_writers(journal: &Path, tally: &mut Tally) -> Result<()> {
    let mut victims =
        WRITERS.iter().map(|name| Victim::start(journal, name)).collect::<Result<Vec<_>>>()?;
    if random_below(2) == 0 {
        victims.reverse();
    }
    for mut victim in victims {
        sleep(Duration::from_micros(random_below(15_000)));
        let acknowledged = victim.kill()?;
        let stored =
            count(&Store::open_existing(journal)?.context("the journal is gone")?, victim.name)?;
        let Some(extra @ 0..=1) = stored.checked_sub(acknowledged) else {
            anyhow::bail!("commit {acknowledged} was acknowledged, but the journal is at {stored}");
        };
        tally.kills += 1;
        tally.commits += acknowledged + 1 - victim.first;
        tally.unacknowledged_kept += extra;
    }
    ensure!(!Store::open(journal)?.is_attached(), "a lease outlived its process");
    Ok(())
}

struct Victim {
    name: &'static str,
    process: Child,
    output: BufReader<ChildStdout>,
    /// The number of its first commit.
    first: u64,
}

impl Victim {
    fn start(journal: &Path, name: &'static str) -> Result<Self> {
        let mut command = Process::new(std::env::current_exe()?);
        command.args(["crash", "--victim"]).arg(journal).arg(name).stdout(Stdio::piped());
        let mut process = command.spawn()?;
        let output = BufReader::new(process.stdout.take().context("no pipe")?);
        let mut victim = Self { name, process, output, first: 0 };
        victim.first = (&mut victim.output).lines().next().context("a writer failed")??.parse()?;
        Ok(victim)
    }

    /// Returns the last commit that it saw acknowledged.
    fn kill(&mut self) -> Result<u64> {
        ensure!(self.process.try_wait()?.is_none(), "a writer failed before it was killed");
        self.process.kill()?;
        self.process.wait()?;
        (&mut self.output).lines().last().map_or(Ok(self.first), |line| Ok(line?.parse()?))
    }
}

impl Drop for Victim {
    fn drop(&mut self) {
        _ = self.process.kill();
    }
}

/// The number that a writer has reached, which both of its keys must agree on.
fn count(store: &Store, name: &str) -> Result<u64> {
    let goal = store.state().goal().context("no Goal")?;
    let [first, second] = [name, &twin(name)].map(|key| goal.note(key).unwrap_or("0").trim_end());
    ensure!(first == second, "half a commit: {first} and {second}");
    Ok(first.parse()?)
}

fn check_history(journal: &Path) -> Result<()> {
    let mut counts = HashMap::<String, u64>::new();
    for entry in Store::open(journal)?.read_after(Position::START) {
        if let Event::Noted { key, value: Some(value) } = entry?.into_record().event {
            let count = counts.entry(key).or_default();
            *count += 1;
            ensure!(value.trim_end().parse() == Ok(*count), "commit {count} is lost or doubled");
        }
    }
    Ok(())
}

fn twin(name: &str) -> String {
    format!("{name}'s twin")
}

fn random_below(bound: u64) -> u64 {
    RandomState::new().hash_one(()) % bound
}
