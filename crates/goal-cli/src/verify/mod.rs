//! What the host does to find out whether a proposal is true.

mod checks;
mod consult;

use goal_core::limits::JUDGE_TIMEOUT;
use goal_core::{
    Assurance, Checkpoint, CheckpointAnswer, Command, Goal, JudgeAnswer, Permit, ProtectedFiles,
    Verdict, Verification,
};
use goal_settings::{AgentChoice, Delegate, Settings};

use self::checks::CheckRun;
pub use self::consult::Consultation;
use crate::context::Context;
use crate::display::live::Live;
use crate::error::Result;
use crate::home::Place;
use crate::process::{Cancel, Supervisor};
use crate::runner::Journal;
use crate::turn_env::Surroundings;
use crate::workspace::{Fingerprinter, digest_paths};

/// A workspace with the means to examine it.
pub struct Bench {
    pub place: Place,
    pub settings: Settings,
    pub supervisor: Supervisor,
    pub surroundings: Surroundings,
    pub fingerprinter: Fingerprinter,
    /// Whom `--judge agent` means.
    agent: Option<AgentChoice>,
    /// The run of `--until` at the end of the last turn.
    last_until: Option<CheckRun>,
    explained_unmeasured: bool,
}

/// One piece of work under one permit.
pub struct Job<'a> {
    pub journal: &'a Journal,
    pub live: &'a Live,
    pub permit: Permit,
    pub cancel: Cancel,
}

impl Job<'_> {
    /// What cancelled work has found is not to be trusted, so it is dropped.
    fn conclude(&self, command: Command) -> Result {
        if self.cancel.is_cancelled() { Ok(()) } else { self.journal.report([command]) }
    }
}

impl Bench {
    pub fn new(
        context: &Context,
        place: &Place,
        settings: Settings,
        agent: Option<AgentChoice>,
    ) -> Result<Self> {
        let mut fingerprinter = Fingerprinter::new(&place.workspace);
        for path in context.home.own_paths(&place.workspace) {
            fingerprinter.exclude(path);
        }
        Ok(Self {
            place: place.clone(),
            settings,
            supervisor: Supervisor::start()?,
            surroundings: Surroundings::new(&context.home, place),
            fingerprinter,
            agent,
            last_until: None,
            explained_unmeasured: false,
        })
    }

    pub fn fingerprint(&mut self) -> Option<u64> {
        self.fingerprinter.take().ok()
    }

    /// Says, once, why progress cannot be measured.
    pub fn fingerprint_or_explain(&mut self, job: &Job) -> Option<u64> {
        let taken = self.fingerprinter.take();
        if let Err(error) = &taken
            && !std::mem::replace(&mut self.explained_unmeasured, true)
        {
            job.live.notice(format!(
                "progress is not measured, so only a budget stops a loop: {error}"
            ));
        }
        taken.ok()
    }

    /// Verifies a proposal and commits the verdict.
    pub fn verify(&mut self, job: &Job, verification: &Verification) -> Result {
        let verdict = if verification.needs_checks() {
            self.verify_completion(job, verification)?
        } else {
            let unverified = || Verdict::accept(Assurance::Unverified, "");
            self.judge(job, verification)?.unwrap_or_else(unverified)
        };
        job.conclude(Command::give_verdict(job.permit, verdict))
    }

    fn verify_completion(&mut self, job: &Job, verification: &Verification) -> Result<Verdict> {
        let state = job.journal.state();
        let recall = |goal: &Goal| ProtectedFiles::recall(goal, job.journal.read_back());
        let protected = state.goal().map(recall).transpose()?.unwrap_or_default();
        let mut runs: Vec<CheckRun> = self.last_until.take().into_iter().collect();
        if let Some(rejection) = self.inspect(job, &protected, &mut runs)? {
            return Ok(rejection);
        }
        let judged =
            if self.settings.until().is_some() { None } else { self.judge(job, verification)? };
        if let Some(verdict) = judged.clone().filter(|verdict| !verdict.is_accepted()) {
            return Ok(verdict);
        }
        // A later check, the judge or a background job may have broken what passed before.
        if (judged.is_some() || runs.len() > 1) && self.fingerprint().is_none() {
            runs.clear();
        }
        let late = self.inspect(job, &protected, &mut runs)?.or_else(|| self.tampering(&protected));
        Ok(late.or(judged).unwrap_or_else(|| checks::acceptance(&runs)))
    }

    /// Compares the protected files, then runs every check that has not seen the workspace as it is.
    fn inspect(
        &mut self,
        job: &Job,
        protected: &ProtectedFiles,
        runs: &mut Vec<CheckRun>,
    ) -> Result<Option<Verdict>> {
        match self.tampering(protected) {
            Some(rejection) => Ok(Some(rejection)),
            None => self.run_stale_checks(job, runs),
        }
    }

    fn tampering(&self, protected: &ProtectedFiles) -> Option<Verdict> {
        match digest_paths(&self.place.workspace, protected.digests().keys()) {
            Ok(current) => protected.violation(&current),
            Err(error) => Some(Verdict::missing(&error.to_string())),
        }
    }

    /// `None` if the Goal has no judge.
    fn judge(&self, job: &Job, verification: &Verification) -> Result<Option<Verdict>> {
        let judge = self.settings.judge().unwrap_or(match self.agent {
            // A bare command cannot be told to change nothing, nor be relied on to read a prompt.
            Some(AgentChoice::Exec(_)) | None => Delegate::None,
            Some(_) => Delegate::Agent,
        });
        if judge == Delegate::None {
            return Ok(None);
        }
        job.live.doing("the judge is reading the evidence");
        let request = verification.judge_request(job.journal.read_back())?;
        let answer =
            self.delegate::<JudgeAnswer>(job, &judge, &request, request.prompt(), JUDGE_TIMEOUT);
        Ok(Some(
            answer.map_or_else(|why| Verdict::missing(&format!("the judge {why}")), Verdict::from),
        ))
    }

    /// Has the evidence summarised and commits the outcome.
    pub fn checkpoint(&self, job: &Job, checkpoint: &Checkpoint) -> Result {
        job.live.doing("summarising the evidence");
        let request = checkpoint.request(job.journal.read_back())?;
        let summariser = self.settings.checkpoints();
        let answer = self.delegate::<CheckpointAnswer>(
            job,
            &summariser,
            &request,
            request.prompt(),
            JUDGE_TIMEOUT,
        );
        let claims = answer.and_then(|answer| {
            request.read_answer(answer).map_err(|error| format!("broke the rules: {error}"))
        });
        job.conclude(match claims {
            Ok(claims) => Command::finish_checkpoint(job.permit, claims),
            Err(why) => Command::fail_checkpoint(job.permit, format!("the summariser {why}")),
        })
    }
}
