//! Gathers the facts that a verification or a checkpoint asks for, and commits them.

use goal_core::limits::JUDGE_TIMEOUT;
use goal_core::{
    CheckRun, Checkpoint, CheckpointAnswer, Command, Evidence, Inquiry, InquiryStep, JudgeAnswer,
    ProtectedFiles, Verdict, Verification,
};
use goal_settings::{AgentChoice, Delegate, Settings};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::job::Job;
use super::protected;
use crate::error::{Error, Result};
use crate::verify::{self, NoAnswer, Question, Site};
use crate::workspace::{Fingerprinter, digest_paths};

/// Every command that must pass.
pub fn checks(settings: &Settings) -> Vec<String> {
    settings.checks().iter().cloned().chain(settings.until().map(str::to_owned)).collect()
}

pub struct Verifier<'a> {
    pub job: &'a Job<'a>,
    pub site: Site<'a>,
    pub fingerprinter: &'a mut Fingerprinter,
}

impl Verifier<'_> {
    /// Runs a check and records it as evidence. `workspace` is the fingerprint that it meets.
    pub fn check(&self, command: &str, workspace: Option<u64>) -> Result<CheckRun> {
        self.job.sink.doing(&format!("checking: {command}"));
        let checked = verify::run_check(&self.site, command);
        let record = if checked.passed { Evidence::passed_check } else { Evidence::failed_check };
        let evidence = record(command, &checked.output);
        self.job.conclude([Command::add_evidence(self.job.permit, evidence)])?;
        Ok(CheckRun::new(command, workspace, checked.passed, &checked.output))
    }

    /// Commits the verdict, or a wait for the judge's provider. Returns the checks' runs.
    pub fn verify(&mut self, task: &Verification, earlier: Vec<CheckRun>) -> Result<Vec<CheckRun>> {
        let (job, judge) = (self.job, self.judge(task));
        let state = job.journal.state();
        let recall = |goal| protected::recall(&job.journal.store(), goal);
        let protected = state.goal().map(recall).transpose()?.unwrap_or_default();
        let checks = checks(self.site.settings);
        let mut inquiry = Inquiry::new(task, &checks, judge != Delegate::None, earlier);
        let outcome = loop {
            match inquiry.step(|| self.fingerprinter.take().ok()) {
                InquiryStep::CompareProtected => inquiry.compared(self.violation(&protected)),
                InquiryStep::RunCheck { command, workspace } => {
                    inquiry.checked(self.check(&command, workspace)?);
                }
                InquiryStep::AskJudge => {
                    job.sink.doing("the judge is reading the evidence");
                    let request = task.judge_request(job.journal.read_back())?;
                    inquiry.judged(
                        match self.ask::<JudgeAnswer>(&judge, &request, request.prompt()) {
                            Ok(answer) => answer.into(),
                            Err(NoAnswer::Failed(why)) => {
                                Verdict::missing(&format!("the judge {why}"))
                            }
                            Err(NoAnswer::Later(why, reset)) => {
                                break Command::postpone(job.permit, why, reset);
                            }
                        },
                    );
                }
                InquiryStep::Conclude(verdict) => break Command::give_verdict(job.permit, verdict),
                step => return Err(Error::failure(format!("cannot take the step {step:?}"))),
            }
        };
        job.conclude([outcome])?;
        Ok(inquiry.into_runs())
    }

    /// What keeps the workspace from being the best, whatever its score. `--until` is the finish
    /// line, so it need not pass yet.
    pub fn guard_best(&mut self) -> Result<Option<Verdict>> {
        for command in self.site.settings.checks() {
            self.job.sink.doing(&format!("checking: {command}"));
            let checked = verify::run_check(&self.site, command);
            if !checked.passed {
                return Ok(Some(Verdict::failed_check(command, &checked.output)));
            }
        }
        let state = self.job.journal.state();
        let recall = |goal| protected::recall(&self.job.journal.store(), goal);
        Ok(self.violation(&state.goal().map(recall).transpose()?.unwrap_or_default()))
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

    fn judge(&self, task: &Verification) -> Delegate {
        let has_reached_target = task.reached_target().is_some();
        let is_measured = self.site.settings.until().is_some()
            || has_reached_target && self.site.settings.judge().is_none();
        if task.needs_checks() && is_measured {
            return Delegate::None;
        }
        self.site.settings.judge().unwrap_or(match self.site.agent {
            // A bare command cannot be told to change nothing, nor be relied on to read a prompt.
            Some((AgentChoice::Exec(_), _)) | None => Delegate::None,
            Some(_) => Delegate::Agent,
        })
    }

    fn violation(&self, protected: &ProtectedFiles) -> Option<Verdict> {
        match digest_paths(self.site.folder, protected.digests().keys()) {
            Ok(current) => protected.violation(&current),
            Err(error) => Some(Verdict::missing(&error.to_string())),
        }
    }

    fn ask<A: DeserializeOwned>(
        &self,
        delegate: &Delegate,
        request: &impl Serialize,
        prompt: String,
    ) -> Result<A, NoAnswer> {
        let Job { journal, permit, .. } = *self.job;
        let charge = |usage| journal.defer(journal.report([Command::spend(permit, usage)]));
        let question = Question { prompt, limit: Some(JUDGE_TIMEOUT), on_spend: &charge };
        verify::ask(&self.site, delegate, request, &question)
    }
}
