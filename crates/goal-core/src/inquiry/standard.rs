//! What a proposal must satisfy.

use crate::Check;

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
    /// All but tests that are gone or changed, for work that removes some.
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
    /// The checks that must pass more often than the others.
    pub(super) more_passes: Vec<(Check, u32)>,
    pub(super) has_candidate: bool,
    pub(super) compares_tests: bool,
    /// The checks whose tests have been compared with the start's already.
    pub(super) settled: Vec<Check>,
    pub(super) strict: bool,
}

impl Standard {
    /// Each check must pass once, under full scrutiny.
    pub const fn new(checks: Vec<Check>, judging: Judging) -> Self {
        Self {
            checks,
            judging,
            scrutiny: Scrutiny::Full,
            passes: 1,
            more_passes: Vec::new(),
            has_candidate: false,
            compares_tests: false,
            settled: Vec::new(),
            strict: false,
        }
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

    /// The work goes to a branch, so the host takes [`InquiryStep::FixCandidate`](crate::InquiryStep).
    #[doc(hidden)]
    pub fn for_branch(self) -> Self {
        Self { has_candidate: true, ..self }
    }

    /// The host takes the steps that compare the work's tests with the start's.
    #[doc(hidden)]
    pub fn comparing_tests(self) -> Self {
        Self { compares_tests: true, ..self }
    }

    pub(super) fn passes_of(&self, check: &Check) -> u32 {
        let own = self.more_passes.iter().find(|(other, _)| other == check);
        own.map_or(1, |(_, passes)| *passes).max(self.passes)
    }
}
