//! The checks of tasks that run side by side on one machine.
//!
//! They may share a port or a database. So a check that fails while others run is run again by
//! itself, and a command that then passes always runs by itself from there on.

use std::collections::BTreeSet;
use std::panic::RefUnwindSafe;
use std::time::{Duration, Instant};

use goal_core::{Check, CheckRun};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::process::Cancel;
use crate::sandbox::Ports;

const POLL: Duration = Duration::from_millis(50);
/// Of runs that begin within this time of each other, any may be the first to take what they share.
const NECK_AND_NECK: Duration = Duration::from_millis(250);

/// What a run of a check is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// An agent is blamed if it fails.
    Verdict,
    /// It is the run before any work, which most often fails, and for all tasks at once. So it is
    /// run again only if the same command has passed as another task's baseline.
    Baseline,
    /// It runs new tests on the old code, and is meant to fail.
    Counterproof,
}

#[derive(Debug, Default)]
pub struct Company {
    pub ports: Ports,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    running: Vec<Run>,
    /// How many runs have begun.
    begun: u64,
    /// How many runs wait to be alone, or are.
    exclusive: usize,
    /// The commands that have failed among others and passed alone.
    clashing: BTreeSet<String>,
    passed_baselines: BTreeSet<String>,
}

#[derive(Clone, Debug)]
struct Run {
    number: u64,
    began: Instant,
    /// Its command, if it is a baseline.
    baseline: Option<String>,
}

// A panic cannot leave it half changed, and a host's `Config` must stay safe to unwind with.
impl RefUnwindSafe for Company {}

impl Company {
    /// Has `run` run `check` once or twice, and returns the run that counts.
    pub fn run(
        &self,
        (check, purpose): (&Check, Purpose),
        cancel: &Cancel,
        run: impl Fn() -> CheckRun,
    ) -> CheckRun {
        let command = check.command();
        let mut state = self.state.lock();
        if state.clashing.contains(command) {
            return self.run_alone(state, cancel, run);
        }
        self.wait(&mut state, cancel, |state| state.exclusive == 0);
        let had_company = !state.running.is_empty();
        let own = state.begin((purpose == Purpose::Baseline).then(|| command.to_owned()));
        let first = MutexGuard::unlocked(&mut state, &run);
        if first.passed() {
            state.passed_baselines.extend(own.baseline.clone());
        }
        self.end(&mut state, &own);

        let had_company = had_company || state.begun != own.number;
        if first.passed() || !had_company || cancel.is_cancelled() {
            return first;
        }
        let is_rival =
            |other: &Run| other.baseline == own.baseline && other.began < own.began + NECK_AND_NECK;
        let may_have_clashed = match purpose {
            Purpose::Verdict => true,
            Purpose::Baseline => {
                self.wait(&mut state, cancel, |state| !state.running.iter().any(is_rival));
                state.passed_baselines.contains(command)
            }
            Purpose::Counterproof => state.clashing.contains(command),
        };
        if !may_have_clashed {
            return first;
        }
        let second = self.run_alone(state, cancel, run);
        if second.passed() {
            self.state.lock().clashing.insert(command.to_owned());
        }
        second
    }

    fn run_alone(
        &self,
        mut state: MutexGuard<State>,
        cancel: &Cancel,
        run: impl Fn() -> CheckRun,
    ) -> CheckRun {
        state.exclusive += 1;
        self.wait(&mut state, cancel, |state| state.running.is_empty());
        let own = state.begin(None);
        let outcome = MutexGuard::unlocked(&mut state, run);
        state.exclusive -= 1;
        self.end(&mut state, &own);
        outcome
    }

    fn wait(&self, state: &mut MutexGuard<State>, cancel: &Cancel, is_so: impl Fn(&State) -> bool) {
        while !is_so(state) && !cancel.is_cancelled() {
            self.changed.wait_for(state, POLL);
        }
    }

    fn end(&self, state: &mut State, own: &Run) {
        state.running.retain(|run| run.number != own.number);
        self.changed.notify_all();
    }
}

impl State {
    fn begin(&mut self, baseline: Option<String>) -> Run {
        self.begun += 1;
        let run = Run { number: self.begun, began: Instant::now(), baseline };
        self.running.push(run.clone());
        run
    }
}
