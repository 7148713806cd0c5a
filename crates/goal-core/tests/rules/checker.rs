//! A host that runs scripted checks as the engine does.

use std::collections::VecDeque;

use goal_core::view::GoalView;
use goal_core::{
    Assurance, Check, CheckOutcome, CheckRun, Command, Comparison, Inquiry, InquiryStep, Judging,
    Progress, Standard, TestChanges, TestCounts, TestReport, TurnEnd, Verdict,
};

use crate::rig::{COMPLETE, Rig};

pub fn pass() -> CheckRun {
    ending(CheckOutcome::Passed)
}

pub fn fail() -> CheckRun {
    ending(CheckOutcome::Failed)
}

pub fn ending(outcome: CheckOutcome) -> CheckRun {
    CheckRun::new(Check::new("t"), outcome, "its output")
}

/// A run with a summary for each `[passed, failed, skipped]`.
pub fn counted(parts: &[[u64; 3]]) -> CheckRun {
    reporting(report(parts))
}

pub fn report(parts: &[[u64; 3]]) -> TestReport {
    TestReport::new(parts.iter().map(|&[a, b, c]| TestCounts::new(a, b, c)).collect())
}

pub fn reporting(report: TestReport) -> CheckRun {
    if report.counts().failed == 0 { pass() } else { fail() }.with_tests(Some(report))
}

pub struct Checker {
    pub rig: Rig,
    pub standard: Standard,
    pub workspace: u64,
    /// What each run adds to it.
    pub by_product: u64,
    /// What the judge was given, if it was asked. It accepts.
    pub judged: Option<serde_json::Value>,
    /// What the work has done to the tests, for a standard that compares them.
    pub changes: Result<TestChanges, String>,
    /// The comparisons that were made.
    pub compared: Vec<Comparison>,
}

impl Checker {
    /// In the first turn of a Goal whose check `t` had this baseline.
    pub fn after(baseline: CheckRun) -> Self {
        let mut checker = Self::without_baseline();
        checker.take_baseline(baseline);
        checker
    }

    pub fn without_baseline() -> Self {
        let standard = Standard::new(vec![Check::new("t")], Judging::Never);
        Self {
            rig: Rig::running(),
            standard,
            workspace: 100,
            by_product: 0,
            judged: None,
            changes: Ok(TestChanges::default()),
            compared: Vec::new(),
        }
    }

    pub fn with(self, change: impl FnOnce(Standard) -> Standard) -> Self {
        Self { standard: change(self.standard), ..self }
    }

    pub fn take_baseline(&mut self, run: CheckRun) {
        self.rig.act(|permit| Command::mark_origin(permit, self.workspace));
        let run = self.here(run);
        self.rig.act(|permit| Command::record_baseline(permit, run));
    }

    pub fn edit(&mut self) -> &mut Self {
        self.workspace += 1000;
        self
    }

    fn here(&mut self, run: CheckRun) -> CheckRun {
        let before = self.workspace;
        self.workspace += self.by_product;
        run.between(Some(before), Some(self.workspace))
    }

    fn record(&mut self, run: CheckRun) -> CheckRun {
        let run = self.here(run);
        self.rig.act(|permit| Command::record_check(permit, run.clone()));
        run
    }

    /// Ends the turn with a run of the check that tests the objective, and says what comes next.
    pub fn until(&mut self, run: CheckRun, closing: &str, progress: u64) -> &'static str {
        let run = self.record(run);
        self.rig.end(TurnEnd::new(closing, Progress::counted(progress)).objective_checked(&run));
        self.rig.next()
    }

    /// Claims completion, which must take exactly these runs. Returns the outcome and the kinds of
    /// doubt, in words.
    #[track_caller]
    pub fn claim(&mut self, runs: impl IntoIterator<Item = CheckRun>) -> String {
        self.rig.finish(COMPLETE, 1);
        let (task, mut runs) = (self.rig.verification(), VecDeque::from_iter(runs));
        let mut inquiry = Inquiry::new(&task, self.standard.clone(), Vec::new());
        let verdict = loop {
            match inquiry.step(|| Some(self.workspace)) {
                InquiryStep::CompareProtected => inquiry.compared(None),
                InquiryStep::RunCheck { .. } => {
                    inquiry.checked(self.record(runs.pop_front().unwrap()));
                }
                InquiryStep::ListTestChanges => inquiry.listed(self.changes.clone()),
                InquiryStep::Compare(comparison, _) => {
                    self.compared.push(comparison);
                    inquiry.ran_comparison(comparison, Ok(runs.pop_front().unwrap()));
                }
                InquiryStep::AskJudge => {
                    let request = task.judge_request(self.rig.newest_first()).unwrap();
                    self.judged = serde_json::to_value(request.with_doubts(inquiry.doubts())).ok();
                    inquiry.judged(Verdict::accept(Assurance::Judge, "so it is"));
                }
                InquiryStep::Conclude(verdict) => break verdict,
                step => panic!("{step:?}"),
            }
        };
        assert_eq!(runs.len(), 0, "runs were left");
        self.rig.act(|permit| Command::set_doubts(permit, inquiry.doubts()));
        self.rig.act(|permit| Command::set_proof(permit, inquiry.proof("a script")));
        self.rig.verdict(verdict);
        let goal = self.view();
        let outcome = goal.assurance.map_or(goal.status.as_str(), Assurance::as_str);
        let kinds = goal.doubts.iter().map(|doubt| doubt.kind.as_str());
        Vec::from_iter([outcome].into_iter().chain(kinds)).join(" ")
    }

    pub fn view(&self) -> GoalView {
        self.rig.view().goal.unwrap()
    }
}
