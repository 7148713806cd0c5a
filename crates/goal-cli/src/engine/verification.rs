//! Gathers the facts that a verification, a new best or a checkpoint asks for, and commits them.

use goal_core::delivery::Candidate;
use goal_core::facts::Fact;
use goal_core::limits::JUDGE_TIMEOUT;
use goal_core::{
    Check, CheckRun, Checkpoint, CheckpointAnswer, Command, Comparison, Goal, Inquiry, InquiryStep,
    JudgeAnswer, Proof, Timestamp, Verdict, Verification, text,
};
use goal_settings::{AgentChoice, Delegate};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checker::Checker;
use super::checks;
use super::comparing::Comparer;
use super::config::Config;
use super::job::Job;
use super::protection::Protection;
use super::record::RecordKeeper;
use crate::error::{Error, OrLog, Result};
use crate::verify::{self, NoAnswer, Question, Spend};
use crate::workspace::worktree::{Showing, Worktree};

/// How much of the Goal's diff is read, for the rules to choose a judge's share from.
const PATCH_BYTES: usize = 4 << 20;

pub struct Verifier<'a> {
    pub job: &'a Job<'a>,
    pub config: &'a Config,
    pub checker: Checker<'a>,
    pub record: &'a mut RecordKeeper,
}

/// How an inquiry ended.
enum Answer {
    Verdict(Verdict),
    /// The judge's provider is limiting, perhaps until a stated time.
    Later(String, Option<Timestamp>),
}

impl<'a> Verifier<'a> {
    /// Runs a check and records it.
    pub fn check(&mut self, check: &Check, workspace: Option<u64>) -> Result<CheckRun> {
        let (run, _) = self.checker.run(check, workspace);
        self.job.conclude([Command::record_check(self.job.permit, run.clone())])?;
        Ok(run)
    }

    pub fn protection(&self) -> Result<Protection> {
        Protection::of(&self.job.journal.store())
    }

    /// What is wrong with the protected files, if anything.
    pub fn violation(&self) -> Result<Option<Verdict>> {
        Ok(self.protection()?.violation(&self.config.folder))
    }

    /// Commits the verdict, or a wait for the judge's provider. `earlier` are the runs since the
    /// turn ended. Returns them with the new ones.
    pub fn verify(&mut self, task: &Verification, earlier: Vec<CheckRun>) -> Result<Vec<CheckRun>> {
        let job = self.job;
        let settings = &self.config.settings;
        let standard = checks::standard(settings, checks::judging(settings, &self.judge(), task));
        let worktree = if task.needs_checks() { self.config.worktree.as_ref() } else { None };

        let standard = if worktree.is_some() { standard.for_branch() } else { standard };
        let mut inquiry = Inquiry::new(task, standard, earlier);
        let (answer, verified) = match worktree {
            Some(worktree) => self.verify_candidate(&mut inquiry, task, worktree)?,
            None => (self.inquire(&mut inquiry, (task.goal(), Some(task)), None)?, None),
        };
        if inquiry.has_run_checks() {
            // Record now, so that what the checks wrote is not taken for the user's edits.
            self.record.record(job, (self.config, self.checker.fingerprinter), None)?;
        }

        let mut commands = Vec::new();
        if let Some(candidate) = verified {
            let goal = job.permit.goal().id();
            let change = self.record.own_change(self.config, goal, &candidate);
            let earlier = task.goal().merged_in();
            let merged = worktree
                .and_then(|it| it.merged_commits(&candidate, earlier).or_log("look for a merge"));
            let merged = merged.filter(|merged| merged != earlier);
            commands.extend(merged.map(|merged| Command::set_fact(goal, Fact::MergedIn(merged))));
            commands.push(Command::verify_candidate(job.permit, candidate));
            commands.extend(change.map(|change| Command::record_change(goal, change)));
        }
        match answer {
            Answer::Verdict(verdict) => {
                commands.push(Command::set_doubts(job.permit, inquiry.doubts()));
                // Something beside the inquiry may have rejected the work.
                let proof = inquiry.proof(&self.name_of_judge());
                let proof = if verdict.is_rejection() { Proof::default() } else { proof };
                commands.push(Command::set_proof(job.permit, proof));
                commands.push(Command::give_verdict(job.permit, verdict));
            }
            Answer::Later(why, reset) => commands.push(Command::postpone(job.permit, why, reset)),
        }
        job.conclude(commands)?;
        Ok(inquiry.into_runs())
    }

    /// Holds the inquiry on what a commit of `worktree` would hold, and returns that if it passes.
    fn verify_candidate(
        &mut self,
        inquiry: &mut Inquiry,
        task: &Verification,
        worktree: &Worktree,
    ) -> Result<(Answer, Option<Candidate>)> {
        let refuse = |verdict| Ok((Answer::Verdict(verdict), None));
        let cannot_commit = |error| Verdict::missing(&format!("no commit can be made: {error}"));
        let offer = match worktree.offer(&*self.config.secrets) {
            Ok(offer) => offer,
            Err(error) => return refuse(cannot_commit(error)),
        };
        if let Some(objection) = Verdict::obstructed(&offer.obstacles).or(self.violation()?) {
            return refuse(objection);
        }

        let mut showing = match self.config.show(worktree, offer, &self.job.cancel) {
            Ok(Ok(showing)) => showing,
            Ok(Err(rejection)) => return refuse(rejection),
            Err(error) => return refuse(cannot_commit(error)),
        };
        match self.inquire(inquiry, (task.goal(), Some(task)), Some(&mut showing))? {
            Answer::Verdict(verdict) => {
                let candidate = showing.candidate().clone();
                let verdict = self.end_showing(showing, verdict, inquiry)?;
                let verified = verdict.is_accepted().then_some(candidate);
                Ok((Answer::Verdict(verdict), verified))
            }
            later => showing.end().map(|()| (later, None)),
        }
    }

    /// Whether the workspace may be kept as `goal`'s new best, with the runs that showed it.
    pub fn verify_best(
        &mut self,
        goal: &Goal,
        mut showing: Option<Showing>,
    ) -> Result<(Verdict, Vec<CheckRun>)> {
        let mut inquiry =
            Inquiry::of_new_best(goal, checks::standard_for_best(&self.config.settings));
        let Answer::Verdict(mut verdict) =
            self.inquire(&mut inquiry, (goal, None), showing.as_mut())?
        else {
            return Err(Error::failure("a judge was asked about a new best"));
        };
        if let Some(showing) = showing {
            verdict = self.end_showing(showing, verdict, &inquiry)?;
        }
        Ok((verdict, inquiry.into_runs()))
    }

    /// Gives the worktree its own files back, and with them what `verdict` has not seen.
    fn end_showing(
        &self,
        showing: Showing,
        verdict: Verdict,
        inquiry: &Inquiry,
    ) -> Result<Verdict> {
        let left_out = showing.left_out();
        // A check may have changed the candidate since it was offered.
        let leaks = Verdict::obstructed(showing.obstacles());
        showing.end()?;
        Ok(match inquiry.failed_run() {
            Some(_) => verdict.lacking(&left_out),
            None if verdict.is_accepted() => leaks.or(self.violation()?).unwrap_or(verdict),
            None => verdict,
        })
    }

    /// Takes each step. Only the inquiry of a `proposal` has a judge.
    fn inquire(
        &mut self,
        inquiry: &mut Inquiry,
        (goal, proposal): (&Goal, Option<&Verification>),
        mut showing: Option<&mut Showing>,
    ) -> Result<Answer> {
        let protection = self.protection()?;
        self.checker.is_undisturbed = showing.is_some();
        self.checker.known = None;
        let mut work = None;
        loop {
            match (inquiry.step(|| self.checker.workspace()), proposal, &mut showing) {
                // A showing may hide a protected file, so they are compared before and after it.
                (InquiryStep::CompareProtected, _, Some(_)) => inquiry.compared(None),
                (InquiryStep::CompareProtected, ..) => {
                    inquiry.compared(protection.violation(&self.config.folder));
                }
                (InquiryStep::RunCheck { check, workspace }, ..) => {
                    inquiry.checked(self.check(&check, workspace)?);
                }
                (InquiryStep::ListTestChanges, _, showing) => {
                    let candidate = showing.as_ref().map(|showing| showing.candidate());
                    work = self.comparer().list_for(inquiry, goal, candidate);
                }
                (InquiryStep::Compare(comparison, check), ..) if let Some(work) = &work => {
                    let run = self.comparer().run(work, comparison, &check)?;
                    if let Ok(run) = &run
                        && comparison != Comparison::NewTests
                    {
                        self.job
                            .conclude([Command::record_old_tests(self.job.permit, run.clone())])?;
                    }
                    inquiry.ran_comparison(comparison, run);
                }
                (InquiryStep::AskJudge, Some(task), showing) => {
                    let candidate = showing.as_ref().map(|showing| showing.candidate());
                    self.checker.known = None;
                    match self.ask_judge(task, inquiry, candidate)? {
                        Answer::Verdict(verdict) => inquiry.judged(verdict),
                        later => return Ok(later),
                    }
                }
                (InquiryStep::FixCandidate, _, Some(showing)) => {
                    showing.take_in_changes(&*self.config.secrets)?
                }
                (InquiryStep::Conclude(verdict), ..) => {
                    self.checker.is_undisturbed = false;
                    return Ok(Answer::Verdict(verdict));
                }
                (step, ..) => return Err(Error::failure(format!("cannot take the step {step:?}"))),
            }
        }
    }

    pub fn comparer(&mut self) -> Comparer<'_, 'a> {
        Comparer {
            config: self.config,
            checker: &mut self.checker,
            record: self.record,
            journal: Some(self.job.journal),
        }
    }

    fn name_of_judge(&self) -> String {
        match (self.judge(), &self.checker.site.agent) {
            (Delegate::Command(command), _) => format!("`{}`", text::one_line(&command, 200)),
            (_, Some((AgentChoice::Known(name), _))) => format!("{name}, in a new conversation"),
            _ => "the agent, in a new conversation".to_owned(),
        }
    }

    fn judge(&self) -> Delegate {
        let agent = self.checker.site.agent.as_ref().map(|(choice, _)| choice);
        checks::judge(&self.config.settings, agent)
    }

    fn ask_judge(
        &mut self,
        task: &Verification,
        inquiry: &Inquiry,
        candidate: Option<&Candidate>,
    ) -> Result<Answer> {
        let _posted = self.checker.announce("the judge is reading the evidence");
        let request = task.judge_request(self.job.journal.read_back())?;
        let mut request = request.with_doubts(inquiry.doubts());
        let state = self.job.journal.state();
        let patch = state
            .goal()
            .and_then(|goal| self.record.patch(self.config, goal, candidate, PATCH_BYTES));
        if let Some(patch) = patch {
            request = request.with_diff(&self.config.secrets.masked(&patch));
        }
        Ok(match self.ask::<JudgeAnswer>(&self.judge(), &request, request.prompt()) {
            Ok(answer) => Answer::Verdict(answer.into()),
            Err(NoAnswer::Failed(why)) => {
                Answer::Verdict(Verdict::missing(&format!("the judge {why}")))
            }
            Err(NoAnswer::Later(why, reset)) => Answer::Later(why, reset),
        })
    }

    /// Has the evidence summarised and commits the outcome.
    pub fn checkpoint(&self, task: &Checkpoint) -> Result {
        let job = self.job;
        let _posted = self.checker.announce("summarising the evidence");
        let request = task.request(job.journal.read_back())?;
        let summariser = self.checker.site.settings.checkpoints();
        let failed = |why| Command::fail_checkpoint(job.permit, format!("the summariser {why}"));
        job.conclude([
            match self.ask::<CheckpointAnswer>(&summariser, &request, request.prompt()) {
                Ok(answer) => match request.read_answer(answer) {
                    Ok(claims) => Command::finish_checkpoint(job.permit, claims),
                    Err(error) => failed(format!("broke the rules: {error}")),
                },
                Err(NoAnswer::Failed(why)) => failed(why),
                Err(NoAnswer::Later(why, reset)) => Command::postpone(job.permit, why, reset),
            },
        ])
    }

    fn ask<A: DeserializeOwned>(
        &self,
        delegate: &Delegate,
        request: &impl Serialize,
        prompt: String,
    ) -> Result<A, NoAnswer> {
        let Job { journal, permit, .. } = *self.job;
        let charge = |spend| {
            journal.defer(journal.report([match spend {
                Spend::Counted(usage) => Command::spend(permit, usage),
                Spend::Uncounted(what) => Command::note_uncounted(permit, what),
            }]));
        };
        let question = Question { prompt, limit: Some(JUDGE_TIMEOUT), on_spend: &charge };
        verify::ask(&self.checker.site, delegate, request, &question)
    }
}
