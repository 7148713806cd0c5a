//! Before a Goal is cleared or replaced, what its turn has left is recorded, and a score's attempt
//! is taken back. Afterwards the journal takes nothing more about that Goal.

use std::thread;
use std::time::{Duration, Instant};

use goal_core::{Command, Goal, Host, State};
use goal_journal::Store;

use super::config::Config;
use super::environment::fingerprinter;
use super::journal::Journal;
use super::merging::recover_files;
use super::record::RecordKeeper;
use super::restore::Restorer;
use crate::error::Result;

/// The reason of the pause that ends the turn. It tells the runner to wait for what comes next.
const PAUSE_REASON: &str = "It is being cleared or replaced.";
/// How long a runner may take to end its agent and to record.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long a runner waits for a command that may have been killed.
const LINGER: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

pub fn has_loose_ends(goal: &Goal) -> bool {
    goal.recorded().open_turn().is_some() || goal.due_discard().is_some()
}

/// Has the store's runner end its turn, and waits until that is recorded or the runner has gone.
pub fn stop_runner(store: &mut Store) -> Result {
    if let Some(goal) = store.state().goal().filter(|goal| goal.stop().is_none()) {
        match store.dispatch(Command::pause(goal.reference(), Some(PAUSE_REASON))) {
            // It has just stopped by itself.
            Ok(_) | Err(goal_journal::Error::Refused(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let began = Instant::now();
    let is_awaited = |goal: &Goal| has_loose_ends(goal) && goal.recording_problem().is_none();
    while store.state().goal().is_some_and(is_awaited)
        && store.is_attached()
        && began.elapsed() < PATIENCE
    {
        thread::sleep(POLL);
        store.refresh()?;
    }
    Ok(())
}

/// For a runner whose Goal has stopped: says whether it has since been cleared or replaced.
pub(super) fn await_successor(journal: &Journal) -> Result<bool> {
    let is_leaving = |state: &State| {
        state.goal().and_then(Goal::stop).is_some_and(|stop| stop.reason().contains(PAUSE_REASON))
    };
    if !is_leaving(&journal.state()) {
        return Ok(false);
    }
    let began = Instant::now();
    while is_leaving(&journal.state()) && began.elapsed() < LINGER {
        thread::sleep(POLL);
        journal.store().refresh()?;
    }
    Ok(!is_leaving(&journal.state()))
}

/// Does what a runner would have. The store must hold the lease.
pub fn tie_up(config: &Config, mut store: Store) -> Result {
    recover_files(config, &mut store)?;
    let journal = &Journal::new(store);
    let Some(goal) = journal.state().goal().cloned() else { return Ok(()) };
    let mut keeper = RecordKeeper::new(&config.journal);
    let fingerprinter = &mut fingerprinter(config, &config.journal)?;
    let recorder = keeper.recorder()?;
    let settings = &config.settings;
    let mut restorer = Restorer { journal, recorder, fingerprinter, settings };
    let present = restorer.present(&goal)?;
    // The agent of a Stop hook is still at work, so its files stay.
    if journal.state().host() == Some(Host::Intermittent) {
        return journal.report(present.record);
    }
    let Some(discard) = goal.due_discard() else {
        return journal.report(present.record);
    };
    let mut plan = restorer.plan_after_loss(&present, discard)?;
    restorer.carry_out(present, discard.clone(), &mut plan)
}
