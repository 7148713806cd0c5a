//! Runs each check once before the first turn that has it.

use goal_core::{Check, Command, Goal, GoalId, Turn, TurnKind, text};

use super::checks;
use super::config::Config;
use super::lifecycle::Lifecycle;
use super::monitor::Monitor;
use crate::error::Result;

/// The workspace's fingerprint when the Goal was set.
const ORIGIN_NOTE: &str = "origin";

/// For a Goal that may go to a Stop hook, whose agent is at work before the first turn.
pub fn note_origin(config: &Config, goal: GoalId) -> Option<Command> {
    let is_needed = config.settings.baseline() && !checks::all(&config.settings).is_empty();
    let workspace = is_needed.then(|| config.fingerprinter().take().ok())??;
    Some(Command::note(goal, ORIGIN_NOTE, Some(workspace.to_string())))
}

impl Lifecycle {
    /// Returns whether there was any to take. The task is then out of date.
    pub fn take_baselines(&mut self, monitor: &Monitor, turn: &Turn) -> Result<bool> {
        let state = monitor.journal.state();
        let is_wanted = self.config.settings.baseline() && turn.kind() != TurnKind::WindDown;
        let Some(goal) = state.goal().filter(|_| is_wanted) else { return Ok(false) };
        let mut due = checks::all(&self.config.settings);
        due.retain(|check| !goal.has_baseline(check));
        if due.is_empty() {
            return Ok(false);
        }
        let job = monitor.job(turn.permit());
        // A check may alter the user's files, and must not meet a turn that is yet to be undone.
        self.record_workspace(&job, None)?;
        self.discard(&job)?;
        let mut workspace = self.fingerprinter.take().ok();
        let origin = noted_origin(goal).filter(|_| !state.needs_lease()).or(workspace);
        job.conclude(origin.map(|origin| Command::mark_origin(job.permit, origin)))?;

        let until = self.config.settings.until().map(Check::new);
        let mut verifier = self.verifier(&job);
        let was_intact = verifier.violation()?.is_none();
        for check in &due {
            let (run, after) = verifier.run(check, workspace);
            if run.passed() && until.as_ref() == Some(check) && turn.number() == 1 {
                job.sink.notice(format!(
                    "`{}` passes already, so it cannot tell when the work is done: it proposes \
                     nothing while the agent is still working",
                    text::one_line(check.command(), 200)
                ));
            }
            job.conclude([Command::record_baseline(job.permit, run)])?;
            workspace = after;
        }
        if let Some(violation) = verifier.violation()?.filter(|_| was_intact) {
            let files = violation.reason().split_once('\n').unwrap_or_default().1;
            job.sink.notice(format!(
                "the checks themselves touch protected files, so they may never be accepted ({}); \
                 narrow the globs, or list what the checks write in .gitignore and start again",
                text::one_line(files, 200)
            ));
        }
        self.record_workspace(&job, None)?;
        Ok(true)
    }
}

fn noted_origin(goal: &Goal) -> Option<u64> {
    goal.note(ORIGIN_NOTE)?.parse().ok()
}
