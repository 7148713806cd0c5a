//! The order of a verification: which question comes next, and what the answers add up to.

use std::collections::VecDeque;

use crate::{Assurance, Verdict, Verification, text};

/// One run of a check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckRun {
    command: String,
    workspace: Option<u64>,
    rejection: Option<Verdict>,
}

impl CheckRun {
    /// `workspace` is any digest of its content as the run began, if one could be taken.
    pub fn new(command: &str, workspace: Option<u64>, passed: bool, output: &str) -> Self {
        let rejection = (!passed).then(|| Verdict::failed_check(command, output));
        Self { command: command.to_owned(), workspace, rejection }
    }

    /// That it passes, in words; or why it does not.
    pub(crate) fn outcome(&self) -> Result<String, &Verdict> {
        match &self.rejection {
            None => Ok(format!("`{}` passes", text::one_line(&self.command, 200))),
            Some(rejection) => Err(rejection),
        }
    }
}

/// What an [`Inquiry`] needs next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InquiryStep {
    /// Compare the protected files, and answer with [`Inquiry::compared`].
    CompareProtected,
    /// Run a check, and answer with [`Inquiry::checked`].
    RunCheck {
        /// Its command line.
        command: String,
        /// The workspace as it is now.
        workspace: Option<u64>,
    },
    /// Ask the judge, and answer with [`Inquiry::judged`].
    AskJudge,
    /// Nothing more is needed: give this verdict.
    Conclude(Verdict),
}

#[derive(Clone, Debug)]
enum Stage {
    Protected,
    Check(String),
    Judge,
    /// Drops the runs that a change which cannot be seen may have outdated.
    DistrustUnseen,
}

/// Leads a host through a verification. The first failure ends it.
///
/// Protected files come first, then the checks, then the judge. A later check, the judge or a
/// background job may have broken what passed before, so the files are compared again, and each
/// check that has not seen the workspace as it then is runs once more.
#[derive(Clone, Debug)]
pub struct Inquiry {
    stages: VecDeque<Stage>,
    runs: Vec<CheckRun>,
    /// That the score is at its target, which counts as a check that passed.
    reached: Option<String>,
    judged: Option<Verdict>,
    failure: Option<Verdict>,
}

impl Inquiry {
    /// `earlier` are runs since the turn ended, which need no repeat on an unchanged workspace.
    pub fn new(
        verification: &Verification,
        checks: &[String],
        has_judge: bool,
        earlier: Vec<CheckRun>,
    ) -> Self {
        let judge = has_judge.then_some(Stage::Judge);
        let mut inquiry = Self {
            stages: VecDeque::new(),
            runs: Vec::new(),
            reached: None,
            judged: None,
            failure: None,
        };
        if !verification.needs_checks() {
            inquiry.stages.extend(judge);
            return inquiry;
        }
        inquiry.reached = verification.reached_target();
        let pass =
            || [Stage::Protected].into_iter().chain(checks.iter().cloned().map(Stage::Check));
        inquiry.stages.extend(pass().chain(judge).chain([Stage::DistrustUnseen]));
        inquiry.stages.extend(pass().chain([Stage::Protected]));
        inquiry.runs.extend(earlier.into_iter().filter(|run| checks.contains(&run.command)));
        inquiry
    }

    /// The next step. `workspace` takes a digest of the workspace as it is now, if it can.
    pub fn step(&mut self, mut workspace: impl FnMut() -> Option<u64>) -> InquiryStep {
        while self.failure.is_none()
            && let Some(stage) = self.stages.pop_front()
        {
            match stage {
                Stage::Protected => return InquiryStep::CompareProtected,
                Stage::Judge => return InquiryStep::AskJudge,
                Stage::Check(command) => {
                    let workspace = workspace();
                    let fits =
                        |run: &&CheckRun| run.command == command && run.workspace == workspace;
                    match self.runs.iter().find(fits).cloned() {
                        Some(run) => self.checked(run),
                        None => return InquiryStep::RunCheck { command, workspace },
                    }
                }
                Stage::DistrustUnseen => {
                    if (self.judged.is_some() || self.runs.len() > 1) && workspace().is_none() {
                        self.runs.clear();
                    }
                }
            }
        }
        let decided = self.failure.clone().or_else(|| self.judged.clone());
        InquiryStep::Conclude(decided.unwrap_or_else(|| self.acceptance()))
    }

    /// Takes what [`ProtectedFiles::violation`](crate::ProtectedFiles::violation) found.
    pub fn compared(&mut self, violation: Option<Verdict>) {
        self.failure = violation;
    }

    /// Takes a check's run.
    pub fn checked(&mut self, run: CheckRun) {
        self.failure = run.rejection.clone();
        self.runs.retain(|other| other.command != run.command);
        self.runs.push(run);
    }

    /// Takes the judge's verdict.
    pub fn judged(&mut self, verdict: Verdict) {
        let place = if verdict.is_accepted() { &mut self.judged } else { &mut self.failure };
        *place = Some(verdict);
    }

    /// The runs so far, for the inquiry that takes over after a wait.
    pub fn into_runs(self) -> Vec<CheckRun> {
        self.runs
    }

    fn acceptance(&self) -> Verdict {
        let passes = self.runs.iter().filter_map(|run| run.outcome().ok());
        let passes: Vec<String> = self.reached.clone().into_iter().chain(passes).collect();
        let assurance = if passes.is_empty() { Assurance::Unverified } else { Assurance::Checks };
        Verdict::accept(assurance, &passes.join(", "))
    }
}
