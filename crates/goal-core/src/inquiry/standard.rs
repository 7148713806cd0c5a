//! What a proposal must satisfy.

use crate::{Check, CheckRun, Doubt, Goal, Verdict};

/// When a judge has a say on a completion. Any but `Never` also has one on a blocker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Judging {
    /// There is no judge.
    Never,
    /// Only when a doubt stands.
    OnDoubt,
    /// Whenever the checks pass.
    Always,
}

/// What can put a pass in doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scrutiny {
    /// Every kind of [`Doubt`](crate::Doubt).
    Full,
    /// All but the number of tests, for work that removes some.
    IgnoringCounts,
    /// Nothing.
    None,
}

/// The checks and the judge that a proposal must satisfy.
#[derive(Clone, Debug)]
#[must_use]
pub struct Standard {
    pub(super) checks: Vec<Check>,
    pub(super) judging: Judging,
    pub(super) scrutiny: Scrutiny,
    pub(super) passes: u32,
    pub(super) strict: bool,
}

impl Standard {
    /// Each check must pass once, under full scrutiny.
    pub const fn new(checks: Vec<Check>, judging: Judging) -> Self {
        Self { checks, judging, scrutiny: Scrutiny::Full, passes: 1, strict: false }
    }

    /// Under this scrutiny instead.
    pub fn scrutiny(self, scrutiny: Scrutiny) -> Self {
        Self { scrutiny, ..self }
    }

    /// Each check must pass so many times in a row.
    pub fn passes(self, passes: u32) -> Self {
        Self { passes: passes.max(1), ..self }
    }

    /// Whether a completion that would be unverified pauses the Goal instead.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// What speaks against one run where no claim is weighed, as in a [`Contest`](crate::Contest):
    /// its failure, or a doubt about its tests.
    pub fn objection(&self, goal: &Goal, run: &CheckRun) -> Option<Verdict> {
        run.rejection().or_else(|| {
            let doubts = Doubt::of_tests(run, goal.checks.baseline(&run.check));
            let doubt = doubts.first().filter(|_| self.scrutiny == Scrutiny::Full)?;
            Some(Verdict::reject(&doubt.advice()))
        })
    }
}
