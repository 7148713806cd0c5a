//! Checks: what a run showed, what is remembered of earlier runs, and when a pass is in doubt.

mod comparison;
mod counts;
mod doubt;
mod memory;
mod proof;
mod purpose;
mod run;

pub use self::comparison::{Comparison, Paths, TestChanges, Touched};
pub use self::counts::{TestCounts, TestReport};
pub use self::doubt::{Doubt, DoubtKind};
pub(crate) use self::memory::CheckMemory;
pub(crate) use self::proof::Finding;
pub use self::proof::Proof;
pub use self::run::{Check, CheckOutcome, CheckResult, CheckRun};
use crate::command::{CheckStep, Request, Step};
use crate::{Command, Goal, Permit};

/// For a host that lets the rules weigh its checks.
impl Command {
    /// Names the workspace, by its [`Fingerprint::whole`](crate::Fingerprint::whole), as it was
    /// before the agent could touch it. It counts once, and only before any turn has finished.
    pub fn mark_origin(permit: Permit, workspace: u64) -> Self {
        Self::check_step(permit, CheckStep::MarkOrigin(workspace))
    }

    /// Records a check's baseline: a run from before the agent got the turn's prompt. A failure goes
    /// into that prompt, so ask for the [task](crate::State::task) again.
    pub fn record_baseline(permit: Permit, run: CheckRun) -> Self {
        Self::check_step(permit, CheckStep::Baseline(run))
    }

    /// Records any later run. Unless the check is hidden, that is evidence too.
    pub fn record_check(permit: Permit, run: CheckRun) -> Self {
        Self::check_step(permit, CheckStep::Run(run))
    }

    /// Records the [doubts](crate::Inquiry::doubts) of a verification. Commit it with the verdict.
    pub fn set_doubts(permit: Permit, doubts: &[Doubt]) -> Self {
        Self::check_step(permit, CheckStep::Doubts(doubts.to_vec()))
    }

    /// Records the failure of the start's tests on the new code, as evidence for a judge.
    #[doc(hidden)]
    pub fn record_old_tests(permit: Permit, run: CheckRun) -> Self {
        Self::check_step(permit, CheckStep::OldTests(run))
    }

    /// Records what a verification has shown. Commit it with the verdict.
    #[doc(hidden)]
    pub fn set_proof(permit: Permit, proof: Proof) -> Self {
        Self::check_step(permit, CheckStep::Proof(proof))
    }

    const fn check_step(permit: Permit, step: CheckStep) -> Self {
        Self(Request::Work(permit, Step::Check(step)))
    }
}

impl Goal {
    /// Why the checks' passing, at the last claim of completion, may prove nothing.
    pub fn doubts(&self) -> &[Doubt] {
        &self.checks.doubts
    }

    /// The tests of the last run of `check`, if they were counted.
    #[doc(hidden)]
    pub fn tests_of(&self, check: &Check) -> Option<TestCounts> {
        self.checks.tests_of(check)
    }

    /// Whether `check` has a [baseline](Command::record_baseline).
    pub fn has_baseline(&self, check: &Check) -> bool {
        self.checks.baseline(check).is_some()
    }
}
