//! Runs each check once before the first turn that has it.

use goal_core::facts::Fact;
use goal_core::{Budget, Check, Command, Goal, GoalId, Turn, TurnKind, text};

use super::checks;
use super::company::Purpose;
use super::config::Config;
use super::job::Job;
use super::lifecycle::Lifecycle;
use super::monitor::Monitor;
use crate::error::{OrLog, Result};

/// For a Goal that may go to a Stop hook, whose agent is at work before the first turn.
pub fn fingerprint_when_set(config: &Config, goal: GoalId) -> Option<Command> {
    if !config.settings.baseline() || checks::all(&config.settings).is_empty() {
        return None;
    }
    let taken = config.fingerprinter().and_then(|mut it| Ok(it.take()?));
    let fingerprint = taken.or_log("fingerprint the workspace")?;
    Some(Command::set_fact(goal, Fact::FingerprintWhenSet(fingerprint)))
}

impl Lifecycle {
    /// Runs each check that has no baseline yet, and returns whether there was one. If so, the
    /// state has changed, and the caller must ask it for the next task again.
    pub fn take_baselines(&mut self, monitor: &Monitor, turn: &Turn) -> Result<bool> {
        let state = monitor.journal.state();
        let is_wanted = self.config.settings.baseline() && turn.kind() != TurnKind::WindDown;
        if !is_wanted {
            return Ok(false);
        }
        let Some(goal) = state.goal() else { return Ok(false) };
        let mut due = checks::all(&self.config.settings);
        due.retain(|check| !goal.has_baseline(check));
        if due.is_empty() {
            return Ok(false);
        }
        let job = monitor.job(turn.permit());
        // A check may alter the user's files, and must not meet a turn that is yet to be undone.
        let recorded = self.record_workspace(&job, None)?;
        let has_discard =
            monitor.journal.state().goal().is_some_and(|it| it.due_discard().is_some());
        self.discard(&job)?;
        let unchanged = if has_discard { None } else { recorded };
        let mut workspace = unchanged.or_else(|| self.fingerprint()).map(|now| now.whole);
        let origin =
            if state.needs_lease() { workspace } else { goal.fingerprint_when_set().or(workspace) };
        job.conclude(origin.map(|origin| Command::mark_origin(job.permit, origin)))?;

        let until = self.config.settings.until().map(Check::new);
        let output = self.config.watch_check_output();
        let mut verifier = self.verifier(&job);
        let was_intact = verifier.violation()?.is_none();
        for check in &due {
            let (run, after) = verifier.checker.run_for(Purpose::Baseline, check, workspace);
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
        drop(output);
        let touched = verifier
            .protection()?
            .touched(&verifier.config.folder)
            .or_log("compare the protected files");
        if let Some(touched) = touched.filter(|touched| was_intact && !touched.is_empty()) {
            job.sink.notice(format!(
                "the checks themselves touch protected files, so they may never be accepted ({}); \
                 narrow the globs, or list what the checks write in .gitignore and start again",
                text::one_line(&touched.join(" "), 200)
            ));
        }
        self.inspect_sandbox(job.journal, job.sink)?;
        let recorded = self.record_workspace(&job, None)?;
        self.after_baseline = recorded.map(|recorded| (job.permit, recorded));
        if recorded.is_none() && state.needs_lease() {
            self.note_tests_at_start(&job, goal)?;
        }
        Ok(true)
    }

    /// For a workspace that is not recorded. It is taken after the baseline, whose output is no change.
    fn note_tests_at_start(&mut self, job: &Job, goal: &Goal) -> Result {
        let has_begun = goal.meter(Budget::Turns).used() > 0 || goal.tests_at_start().is_some();
        if has_begun {
            return Ok(());
        }
        let checks = checks::all(&self.config.settings);
        let digest = self.verifier(job).comparer().digest_tests(&checks);
        job.conclude(digest.map(|digest| Command::set_fact(goal.id(), Fact::TestsAtStart(digest))))
    }
}
