//! Gathers the facts that a verification or a checkpoint asks for, and commits them.

use goal_core::limits::JUDGE_TIMEOUT;
use goal_core::{
    Check, CheckRun, Checkpoint, CheckpointAnswer, Command, Inquiry, InquiryStep, JudgeAnswer,
    Judging, Verdict, Verification,
};
use goal_settings::Delegate;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checks;
use super::config::Config;
use super::environment::scratch_folder;
use super::further_checks::FurtherChecks;
use super::job::Job;
use super::protection::Protection;
use super::record::RecordKeeper;
use crate::error::{Error, Result};
use crate::verify::{self, NoAnswer, Question, Site, Spend};
use crate::workspace::Fingerprinter;

/// How much of the Goal's diff is read, for the rules to choose a judge's share from.
const PATCH_BYTES: usize = 4 << 20;

pub struct Verifier<'a> {
    pub job: &'a Job<'a>,
    pub config: &'a Config,
    pub site: Site<'a>,
    pub fingerprinter: &'a mut Fingerprinter,
    pub record: &'a mut RecordKeeper,
}

impl Verifier<'_> {
    /// Runs a check on the workspace whose fingerprint is `before`. Returns the new one too.
    pub fn run(&mut self, check: &Check, before: Option<u64>) -> (CheckRun, Option<u64>) {
        self.job.sink.doing(&format!("checking: {}", check.command()));
        let place = checks::all(self.site.settings).iter().take_while(|it| *it != check).count();
        let scratch = scratch_folder(self.job.journal.store().path());
        let whole_output = scratch.join(format!("check-{}.log", place + 1));
        let run = verify::run_check(&self.site, check, &whole_output);
        let after = before.and_then(|_| self.fingerprinter.take().ok());
        (run.between(before, after), after)
    }

    /// Runs a check and records it.
    pub fn check(&mut self, check: &Check, workspace: Option<u64>) -> Result<CheckRun> {
        let (run, _) = self.run(check, workspace);
        self.job.conclude([Command::record_check(self.job.permit, run.clone())])?;
        Ok(run)
    }

    /// What is wrong with the protected files, if anything.
    pub fn violation(&self) -> Result<Option<Verdict>> {
        Ok(self.protection()?.violation(self.site.folder))
    }

    fn protection(&self) -> Result<Protection> {
        let store = self.job.journal.store();
        let recalled = store.state().goal().map(|goal| Protection::recall(&store, goal));
        Ok(recalled.transpose()?.unwrap_or_default())
    }

    /// Commits the verdict, or a wait for the judge's provider. Returns the checks' runs.
    pub fn verify(&mut self, task: &Verification, earlier: Vec<CheckRun>) -> Result<Vec<CheckRun>> {
        let (job, settings, protection) = (self.job, self.site.settings, self.protection()?);
        let judge = checks::judge(settings, self.site.agent.as_ref().map(|(choice, _)| choice));
        let standard = checks::standard(settings, checks::judging(settings, &judge, task));
        let mut inquiry = Inquiry::new(task, standard, earlier);
        let mut has_checked = false;
        let outcome = loop {
            match inquiry.step(|| self.fingerprinter.take().ok()) {
                InquiryStep::CompareProtected => {
                    inquiry.compared(protection.violation(self.site.folder));
                }
                InquiryStep::RunCheck { check, workspace } => {
                    inquiry.checked(self.check(&check, workspace)?);
                    has_checked = true;
                }
                InquiryStep::AskJudge => {
                    job.sink.doing("the judge is reading the evidence");
                    let request = task.judge_request(job.journal.read_back())?;
                    let mut request = request.with_doubts(inquiry.doubts());
                    let state = job.journal.state();
                    let goal = state.goal().filter(|_| settings.record());
                    if let Some(patch) = goal.and_then(|it| self.record.patch(it, PATCH_BYTES)) {
                        request = request.with_diff(&patch);
                    }
                    inquiry.judged(
                        match self.ask::<JudgeAnswer>(&judge, &request, request.prompt()) {
                            Ok(answer) => answer.into(),
                            Err(NoAnswer::Failed(why)) => {
                                Verdict::missing(&format!("the judge {why}"))
                            }
                            Err(NoAnswer::Later(why, reset)) => {
                                break vec![Command::postpone(job.permit, why, reset)];
                            }
                        },
                    );
                }
                InquiryStep::Conclude(verdict) => {
                    if has_checked {
                        // What they wrote is not the user's. What a plan merges in next is not theirs.
                        self.record.record(job, (self.config, self.fingerprinter), None)?;
                    }
                    let further = FurtherChecks { job, config: self.config, site: &self.site };
                    let verdict = further.confirm(task, verdict)?;
                    let doubts = Command::set_doubts(job.permit, inquiry.doubts());
                    break vec![doubts, Command::give_verdict(job.permit, verdict)];
                }
                step => return Err(Error::failure(format!("cannot take the step {step:?}"))),
            }
        };
        job.conclude(outcome)?;
        Ok(inquiry.into_runs())
    }

    /// What keeps the workspace from being the best, whatever its score. `--until` is the finish
    /// line, so it need not pass yet.
    pub fn guard_best(&mut self) -> Result<Option<Verdict>> {
        let (settings, state) = (self.site.settings, self.job.journal.state());
        let standard = checks::standard(settings, Judging::Never);
        let shown = settings.checks().iter().map(Check::new);
        for check in shown.chain(settings.hidden_checks().iter().map(Check::hidden)) {
            for _ in 0..settings.passes() {
                let (run, _) = self.run(&check, None);
                if let Some(objection) = state.goal().and_then(|it| standard.objection(it, &run)) {
                    return Ok(Some(objection));
                }
            }
        }
        self.violation()
    }

    /// Has the evidence summarised and commits the outcome.
    pub fn checkpoint(&self, task: &Checkpoint) -> Result {
        let job = self.job;
        job.sink.doing("summarising the evidence");
        let request = task.request(job.journal.read_back())?;
        let summariser = self.site.settings.checkpoints();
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
        verify::ask(&self.site, delegate, request, &question)
    }
}
