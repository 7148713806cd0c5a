//! Scores the workspace around each turn, and takes back the turns that the rules name.

use goal_core::{Command, Contest, ContestStep, Fingerprint, Goal, Timeline, Turn, Verdict};

use super::job::Job;
use super::lifecycle::Lifecycle;
use super::monitor::Monitor;
use super::record::names;
use super::restore::Restorer;
use crate::error::{Error, Result};
use crate::verify;
use crate::workspace::record::Restoration;
use crate::workspace::worktree::Showing;

impl Lifecycle {
    /// Makes `turn` start from the best state, with that state's score known. Returns whether there
    /// was anything to do. If so, the caller must ask the state for the next task again.
    pub fn prepare_score(&mut self, monitor: &Monitor, turn: &Turn) -> Result<bool> {
        let aim = self.config.settings.aim();
        let state = monitor.journal.state();
        let has_no_score = aim == Ok(None) && state.goal().and_then(Goal::aim).is_none();
        if has_no_score || self.prepared.replace(turn.permit()) == Some(turn.permit()) {
            return Ok(false);
        }
        let job = &monitor.job(turn.permit());
        match aim {
            Ok(aim) => job.journal.report([Command::set_aim(job.permit, aim)])?,
            Err(why) => job.fail(why.to_owned())?,
        }
        self.record_workspace(job, None)?;
        self.discard(job)?;
        if let Some(contest) = job.journal.state().goal().and_then(Contest::before_turn) {
            let timeline = Timeline::recall(job.journal.read_back())?;
            self.run_contest(job, contest.credited_by(&timeline))?;
        }
        self.runs = None;
        Ok(true)
    }

    /// Scores what the turn has left, which must be recorded, and keeps or undoes it. Returns the
    /// fingerprint after that; `None` if the Goal has no score.
    pub(super) fn score_turn(&mut self, job: &Job, closing: &str) -> Result<Option<Fingerprint>> {
        let state = job.journal.state();
        let Some(goal) = state.goal().filter(|goal| goal.aim().is_some()) else { return Ok(None) };
        if let Some(contest) = Contest::after_turn(goal, closing) {
            self.run_contest(job, contest)?;
        }
        self.discard(job)?;
        Ok(self.fingerprint())
    }

    /// Takes back the last turn if that is due. No agent may be at work.
    pub(super) fn discard(&mut self, job: &Job) -> Result {
        let state = job.journal.state();
        let Some((goal, discard)) = state.goal().and_then(|it| Some((it, it.due_discard()?)))
        else {
            return Ok(());
        };
        let journal = job.journal;
        let settings = &self.config.settings;
        let restored = self.record.recorder().and_then(|recorder| {
            let fingerprinter = &mut self.fingerprinter;
            let mut restorer = Restorer { journal, recorder, fingerprinter, settings };
            let present = restorer.present(goal)?;
            let mut plan = restorer.plan(&present, discard)?;
            restorer.carry_out(present, discard.clone(), &mut plan)?;
            tell_of_discard(job, goal, &plan);
            Ok(())
        });
        restored.or_else(|error| {
            let why = format!("the workspace could not return to its best state: {error}");
            job.sink.notice(why.clone());
            job.fail(why)
        })
    }

    fn run_contest(&mut self, job: &Job, mut contest: Contest) -> Result {
        let _output = self.config.watch_check_output();
        let mut showing = None;
        while let state = job.journal.state()
            && state.holds(job.permit)
            && let Some(goal) = state.goal()
        {
            match contest.step() {
                ContestStep::Measure(command) => {
                    // The runs that count see what a commit would hold. One showing serves them all.
                    if let Some(worktree) = &self.config.worktree
                        && showing.is_none()
                        && contest.is_last_measurement()
                    {
                        let offer = worktree.offer(&*self.config.secrets)?;
                        // A commit would lack something of what was scored.
                        if let Some(objection) = Verdict::obstructed(&offer.obstacles) {
                            contest.measured(Err(objection.reason().to_owned()));
                            continue;
                        }
                        match self.config.show(worktree, offer, &job.cancel)? {
                            Ok(shown) => showing = Some(shown),
                            Err(rejection) => {
                                contest.measured(Err(rejection.reason().to_owned()));
                                continue;
                            }
                        }
                    }
                    let checker = self.verifier(job).checker;
                    let _posted = checker.announce(&format!("scoring: {command}"));
                    let score = verify::measure(&checker.site, &command);
                    let left_out = showing.as_ref().map(Showing::left_out).unwrap_or_default();
                    contest.measured(score.map_err(|why| {
                        Verdict::reject(&why).lacking(&left_out).reason().to_owned()
                    }));
                }
                ContestStep::Check => {
                    let (verdict, runs) = self.verifier(job).verify_best(goal, showing.take())?;
                    self.runs = verdict.is_accepted().then_some((job.permit, runs));
                    contest.checked((!verdict.is_accepted()).then_some(verdict));
                }
                ContestStep::Conclude(result) => {
                    showing.map(Showing::end).transpose()?;
                    return job.conclude([Command::score(job.permit, result)]);
                }
                step => return Err(Error::failure(format!("cannot take the step {step:?}"))),
            }
        }
        Ok(())
    }
}

/// Tells the user what they might not expect when a turn is taken back.
fn tell_of_discard(job: &Job, goal: &Goal, done: &Restoration) {
    if goal.stop().is_some() && !done.files.is_empty() {
        job.sink.notice(format!(
            "the turn was cut short, so its changes are undone; `goal redo` brings them back: {}",
            names(done.files.iter().map(|change| &change.path))
        ));
    }
    if !done.left_alone.is_empty() {
        job.sink.notice(format!(
            "the turn is undone, but for what has been edited since or is not recorded: {}",
            names(done.left_alone.iter().map(|(path, _)| path))
        ));
    }
}
