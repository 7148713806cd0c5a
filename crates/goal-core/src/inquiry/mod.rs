//! The order of a verification: which question comes next, and what the answers add up to.

mod doubts;
mod landing;
mod proving;
mod standard;

use std::collections::VecDeque;

use self::proving::Compared;
pub use self::standard::{Judging, Scrutiny, Standard};
use crate::checks::{CheckMemory, Comparison, TestChanges};
use crate::scoring::Scoring;
use crate::{Assurance, Budget, Check, CheckRun, Doubt, Goal, Verdict, Verification};

/// What an [`Inquiry`] needs next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InquiryStep {
    /// Compare the protected files, and answer with [`Inquiry::compared`].
    CompareProtected,
    /// Run a check, [record](crate::Command::record_check) it, and answer with [`Inquiry::checked`].
    RunCheck {
        /// Which.
        check: Check,
        /// The workspace as it is now.
        workspace: Option<u64>,
    },
    /// Ask the judge, with the [doubts](Inquiry::doubts), and answer with [`Inquiry::judged`].
    AskJudge,
    /// Nothing more is needed: give this verdict.
    Conclude(Verdict),
    /// Take what the checks have changed in tracked files into the candidate, which is then final.
    /// Only an inquiry about work for a branch asks for this. It needs no answer.
    #[doc(hidden)]
    FixCandidate,
    /// Find what the work has done to the tests, and answer with `Inquiry::listed`.
    #[doc(hidden)]
    ListTestChanges,
    /// Run a check on a mixture of the start's files and the work's, put the work's back, and answer
    /// with `Inquiry::ran_comparison`.
    #[doc(hidden)]
    Compare(Comparison, Check),
}

/// What the answer of an inquiry decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Question {
    /// Whether the Goal is complete. A doubt that the agent has heard of goes to the judge.
    Completion,
    /// Whether the Goal is blocked, of which checks say nothing.
    Blocker,
    /// Whether a state may be kept as the new best. Any doubt rejects it.
    NewBest,
    /// Whether a verified candidate may land on its branch. Any doubt rejects it.
    Landing,
}

#[derive(Clone, Debug)]
enum Stage {
    Protected,
    Check(Check),
    /// Has a check run until it has passed so many times in a row.
    Repeat(Check, u32),
    TestChanges,
    Compare(Comparison, Check),
    /// Has the checks run again if a comparison has left its traces.
    Recheck,
    Doubts,
    Judge,
    /// Drops the runs so far if the workspace cannot be fingerprinted, since a later check or the
    /// judge may have changed it unseen.
    DistrustUnseen,
    FixCandidate,
}

/// Leads a host through the verification of a proposal, a new best score or a landing. The first
/// failure ends it.
///
/// Protected files come first, then the checks, then the doubts, then the judge. A later check, the
/// judge or a background job may have broken what passed before, so the files are compared again,
/// and each check that has not seen the workspace as it then is runs once more.
#[derive(Clone, Debug)]
pub struct Inquiry {
    standard: Standard,
    memory: CheckMemory,
    turn: u64,
    question: Question,
    /// That the score is at its target, which counts as a check that passed.
    reached: Option<String>,
    began_short_of_target: bool,
    stages: VecDeque<Stage>,
    /// Oldest first.
    runs: Vec<CheckRun>,
    has_run_checks: bool,
    /// So many of the first runs may no longer hold.
    outdated: usize,
    comparisons: Compared,
    doubts: Vec<Doubt>,
    /// The failures that put passes in doubt.
    relapses: Vec<CheckRun>,
    judged: Option<Verdict>,
    failure: Option<Verdict>,
}

impl Inquiry {
    /// `earlier` are runs since the turn ended, which need no repeat on an unchanged workspace.
    pub fn new(verification: &Verification, standard: Standard, earlier: Vec<CheckRun>) -> Self {
        let question =
            if verification.needs_checks() { Question::Completion } else { Question::Blocker };
        let inquiry = Self::asking(question, Some(verification.goal()), standard, earlier);
        Self { reached: verification.reached_target(), ..inquiry }
    }

    /// Whether the workspace may be kept as `goal`'s new best, whatever its score.
    #[doc(hidden)]
    pub fn of_new_best(goal: &Goal, standard: Standard) -> Self {
        Self::asking(Question::NewBest, Some(goal), standard, Vec::new())
    }

    fn asking(
        question: Question,
        goal: Option<&Goal>,
        standard: Standard,
        mut runs: Vec<CheckRun>,
    ) -> Self {
        let mut stages = VecDeque::new();
        if question == Question::Blocker {
            stages.push_back(Stage::Judge);
            runs.clear();
        } else {
            let checks = standard.checks.iter().cloned().map(Stage::Check);
            let round = [Stage::Protected].into_iter().chain(checks);
            stages.extend(round.clone());
            stages.push_back(Stage::TestChanges);
            for comparison in
                [Comparison::OldTests, Comparison::OldConfiguration, Comparison::NewTests]
            {
                let checks = standard.checks.iter().cloned();
                stages.extend(checks.map(|check| Stage::Compare(comparison, check)));
            }
            stages.extend([Stage::Recheck, Stage::Doubts, Stage::Judge, Stage::DistrustUnseen]);
            if standard.has_candidate {
                stages.push_back(Stage::FixCandidate);
            }
            stages.extend(round);
            stages.push_back(Stage::Protected);
            runs.retain(|run| standard.checks.contains(&run.check));
        }
        Self {
            runs,
            memory: goal.map(|goal| CheckMemory::clone(&goal.checks)).unwrap_or_default(),
            turn: goal.map_or(0, |goal| goal.meter(Budget::Turns).used()),
            standard,
            question,
            reached: None,
            began_short_of_target: goal
                .and_then(|goal| goal.scoring.as_ref())
                .is_some_and(Scoring::began_short),
            stages,
            has_run_checks: false,
            outdated: 0,
            comparisons: Compared::default(),
            doubts: Vec::new(),
            relapses: Vec::new(),
            judged: None,
            failure: None,
        }
    }

    /// The next step. `workspace` takes a digest of the workspace as it is now, if it can.
    pub fn step(&mut self, mut workspace: impl FnMut() -> Option<u64>) -> InquiryStep {
        while self.failure.is_none()
            && let Some(stage) = self.stages.pop_front()
        {
            match stage {
                Stage::Protected => return InquiryStep::CompareProtected,
                Stage::FixCandidate => return InquiryStep::FixCandidate,
                Stage::Check(check) if self.relapses.iter().any(|run| run.check == check) => {}
                Stage::Check(check) => {
                    let workspace = workspace();
                    let passes = self.passes_needed(&check, workspace);
                    self.stages.push_front(Stage::Repeat(check.clone(), passes));
                    let last = self.runs[self.outdated..].iter().rfind(|run| run.check == check);
                    if last.is_none_or(|run| run.before != workspace) {
                        return InquiryStep::RunCheck { check, workspace };
                    }
                }
                Stage::Repeat(check, passes) if self.needs_another_run(&check, passes) => {
                    self.stages.push_front(Stage::Repeat(check.clone(), passes));
                    return InquiryStep::RunCheck { check, workspace: workspace() };
                }
                Stage::TestChanges if self.needs_test_changes() => {
                    return InquiryStep::ListTestChanges;
                }
                Stage::Compare(comparison, check) if self.is_due(comparison, &check) => {
                    return InquiryStep::Compare(comparison, check);
                }
                Stage::Recheck if !self.comparisons.runs.is_empty() => {
                    for check in self.standard.checks.iter().rev() {
                        self.stages.push_front(Stage::Check(check.clone()));
                    }
                }
                Stage::Doubts => self.raise_doubts(),
                Stage::Judge if self.needs_judge() => return InquiryStep::AskJudge,
                Stage::DistrustUnseen => {
                    let has_others = self.judged.is_some() || self.standard.checks.len() > 1;
                    if has_others && workspace().is_none() {
                        self.outdated = self.runs.len();
                    }
                }
                Stage::Repeat(..)
                | Stage::TestChanges
                | Stage::Compare(..)
                | Stage::Recheck
                | Stage::Judge => {}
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
        self.memory.remember(&self.memory.result_of(&run, self.turn));
        self.runs.push(run);
        self.has_run_checks = true;
    }

    /// Takes what the work has done to the tests, or why that cannot be told.
    #[doc(hidden)]
    pub fn listed(&mut self, changes: Result<TestChanges, String>) {
        self.comparisons.changes = Some(changes);
    }

    /// Takes the run of a comparison, or why it could not be made.
    #[doc(hidden)]
    pub fn ran_comparison(&mut self, comparison: Comparison, run: Result<CheckRun, String>) {
        match run {
            Ok(run) => {
                self.has_run_checks = true;
                // What the checks build is now built from the start's code.
                if comparison == Comparison::NewTests {
                    self.outdated = self.runs.len();
                }
                self.comparisons.runs.push((comparison, run));
            }
            Err(why) => self.comparisons.obstacle = Some(why),
        }
    }

    /// Takes the judge's verdict.
    pub fn judged(&mut self, verdict: Verdict) {
        if verdict.is_accepted() {
            self.judged = Some(verdict);
        } else {
            self.failure = Some(verdict);
        }
    }

    /// Why the checks' passing may prove nothing.
    pub fn doubts(&self) -> &[Doubt] {
        &self.doubts
    }

    /// The checks that must pass.
    #[doc(hidden)]
    pub fn checks(&self) -> &[Check] {
        &self.standard.checks
    }

    /// Whether it has asked for a run of any check.
    #[doc(hidden)]
    pub const fn has_run_checks(&self) -> bool {
        self.has_run_checks
    }

    /// The run whose failure has ended it, if one has.
    #[doc(hidden)]
    pub fn failed_run(&self) -> Option<&CheckRun> {
        self.runs.last().filter(|run| self.failure.is_some() && !run.passed())
    }

    /// The runs so far, for the inquiry that takes over after a wait.
    pub fn into_runs(self) -> Vec<CheckRun> {
        self.runs
    }

    fn has_weighed_doubts(&self) -> bool {
        !self.stages.iter().any(|stage| matches!(stage, Stage::Doubts))
    }

    fn passes_needed(&self, check: &Check, workspace: Option<u64>) -> u32 {
        let is_wary = self.standard.scrutiny != Scrutiny::None && !self.has_weighed_doubts();
        let against_luck = match workspace {
            Some(workspace) if is_wary => self.memory.passes_against_luck(check, workspace),
            _ => 1,
        };
        against_luck.max(self.standard.passes_of(check))
    }

    /// Takes in the check's last run. A failure in the runs that were asked for rejects; one in
    /// those that only rule out luck is a doubt.
    fn needs_another_run(&mut self, check: &Check, passes: u32) -> bool {
        let mut runs = self.runs.iter().rev().filter(|run| run.check == *check);
        let Some(last) = runs.next() else { return true };
        let passes_before = runs.take_while(|run| run.passed()).count();
        let Some(rejection) = last.rejection() else { return passes_before + 1 < passes as usize };
        let asked_for = self.standard.passes_of(check) as usize;
        if self.has_weighed_doubts() || passes == 1 || passes_before == 0 {
            self.failure = Some(rejection);
        } else if passes_before >= asked_for {
            self.relapses.push(last.clone());
        } else if check.is_hidden() {
            self.failure = Some(rejection);
        } else {
            let run = passes_before + 1;
            let why = rejection.reason();
            let lead = format!("Run {run} of the {asked_for} in a row that must pass:");
            self.failure = Some(Verdict::reject(&format!("{lead} {why}")));
        }
        false
    }

    fn needs_judge(&self) -> bool {
        match self.standard.judging {
            Judging::Never => false,
            Judging::OnDoubt => self.question == Question::Blocker || !self.doubts.is_empty(),
            Judging::Always => true,
        }
    }

    /// The verdict on a proposal that nothing has rejected, and that no judge has seen.
    fn acceptance(&self) -> Verdict {
        let Standard { checks, strict, .. } = &self.standard;
        let passes = Vec::from_iter(
            self.reached.clone().into_iter().chain(checks.iter().map(Check::passes)),
        );
        let is_blocker = self.question == Question::Blocker;
        if !is_blocker && !passes.is_empty() && self.doubts.is_empty() {
            return Verdict::accept(Assurance::Checks, &passes.join(", "));
        }
        let mut doubts: Vec<String> = self.doubts.iter().map(Doubt::reason).collect();
        if !is_blocker && let Some(reached) = &self.reached {
            doubts.push(format!("Still, {reached}."));
        }
        match (*strict && !is_blocker, doubts.join(" ")) {
            (false, doubts) => Verdict::accept(Assurance::Unverified, &doubts),
            (true, doubts) if !doubts.is_empty() => Verdict::withheld(&doubts),
            (true, _) => Verdict::withheld("There is neither a check nor a judge."),
        }
    }
}
