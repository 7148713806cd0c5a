//! Why a check that exits with 0 may still prove nothing.

use serde::{Deserialize, Serialize};

use super::counts::{TestCounts, TestReport};
use super::run::{BaselineDetails, Check, CheckOutcome, CheckResult, CheckRun, HIDDEN_FAILURE};
use crate::named::named_enum;
use crate::text;

const NAMES_CHARS: usize = 300;

named_enum! {
    /// What is wrong with a pass.
    pub enum DoubtKind {
        /// No test ran.
        NoTests = "no_tests",
        /// Tests that ran at the baseline no longer do.
        FewerTests = "fewer_tests",
        /// More tests were skipped than at the baseline.
        MoreSkipped = "more_skipped",
        /// Every check passed at the baseline too, and the agent has changed nothing.
        Unchanged = "unchanged",
        /// The check both passes and fails on one workspace.
        Flaky = "flaky",
        /// One of the others, about a hidden check, where the agent could read it.
                Hidden = "hidden",
        /// The tests as they were at the start fail on the new code.
        OldTestsFail = "old_tests_fail",
        /// Nothing that failed before the work is known to pass after it.
        Unproven = "unproven",
        /// The tests could not be compared with the start's.
        NotCompared = "not_compared",
    }
}

/// A reason not to take a pass as proof.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    pub(crate) kind: DoubtKind,
    check: Option<Check>,
    /// What follows "passed, but".
    flaw: String,
    /// Where a check was flaky. After a change, that is a new doubt.
    workspace: Option<u64>,
}

impl Doubt {
    /// What is wrong, as far as the agent may know.
    pub fn kind(&self) -> DoubtKind {
        if self.is_hidden() { DoubtKind::Hidden } else { self.kind }
    }

    /// What is wrong, in a sentence that the agent may read.
    pub fn reason(&self) -> String {
        if self.is_hidden() { HIDDEN_FAILURE.to_owned() } else { self.revealed().1 }
    }

    /// The kind and the reason, for the user alone.
    pub(crate) fn revealed(&self) -> (DoubtKind, String) {
        if self.kind == DoubtKind::Unproven {
            return (self.kind, format!("The checks show only that nothing broke: {}.", self.flaw));
        }
        let subject = match &self.check {
            // Another Goal's agent can read this, and may have the same hidden check.
            Some(check) if check.is_hidden() => "A hidden check".to_owned(),
            Some(check) => format!("The check {}", check.quoted()),
            None => "The checks".to_owned(),
        };
        (self.kind, format!("{subject} passed, but {}.", self.flaw))
    }

    /// The reason, and what the agent can do about it.
    pub(crate) fn advice(&self) -> String {
        let remedy = match self.kind() {
            DoubtKind::NoTests => " Make it run the tests.",
            DoubtKind::FewerTests => " Bring the missing tests back, and make them pass.",
            DoubtKind::MoreSkipped => " Let the skipped tests run, and make them pass.",
            DoubtKind::Unchanged => " Do the work that the objective asks for.",
            DoubtKind::Flaky => " Find out why it fails at times, and mend that.",
            DoubtKind::OldTestsFail => " Make the code pass the tests as they were.",
            DoubtKind::Hidden | DoubtKind::Unproven | DoubtKind::NotCompared => "",
        };
        format!("{}{remedy}", self.reason())
    }

    fn is_hidden(&self) -> bool {
        self.check.as_ref().is_some_and(Check::is_hidden)
    }

    pub(crate) fn unchanged() -> Self {
        let flaw = "they did at the start too, and no file has changed".to_owned();
        Self { kind: DoubtKind::Unchanged, check: None, flaw, workspace: None }
    }

    pub(crate) fn unproven() -> Self {
        let flaw = "neither a check nor a new test is known to fail without the work".to_owned();
        Self { kind: DoubtKind::Unproven, check: None, flaw, workspace: None }
    }

    pub(crate) fn score_altered() -> Self {
        Self { flaw: "what measures the score has changed".to_owned(), ..Self::unproven() }
    }

    pub(crate) fn not_compared(why: &str) -> Self {
        let why = text::one_line(why, NAMES_CHARS);
        let flaw = format!("their tests could not be compared with the start's: {why}");
        Self { kind: DoubtKind::NotCompared, check: None, flaw, workspace: None }
    }

    pub(crate) fn old_tests_fail(check: &Check, suspects: &str) -> Self {
        let suspects = text::one_line(suspects, NAMES_CHARS);
        let flaw = format!("fails with the tests as they were at the start (see {suspects})");
        Self { kind: DoubtKind::OldTestsFail, check: Some(check.clone()), flaw, workspace: None }
    }

    pub(crate) fn is_of_old_tests(&self) -> bool {
        self.kind == DoubtKind::OldTestsFail
    }

    pub(crate) const fn is_for_want_of_evidence(&self) -> bool {
        matches!(self.kind, DoubtKind::Unproven | DoubtKind::Unchanged)
    }

    pub(crate) fn flaky(check: &Check, workspace: Option<u64>) -> Self {
        let flaw = "failed when it ran again on the same files".to_owned();
        Self { kind: DoubtKind::Flaky, check: Some(check.clone()), flaw, workspace }
    }

    /// What the tests of a passing `run` raise, alone or beside those of its `baseline`.
    pub(crate) fn of_tests(run: &CheckRun, baseline: Option<&CheckResult>) -> Vec<Self> {
        let earlier = baseline.and_then(|it| {
            let passed = it.outcome == CheckOutcome::Passed;
            Some(Earlier { counts: it.tests?, yardstick: it.yardstick.as_ref()?, passed })
        });
        let flaws = match (&run.tests, earlier) {
            (Some(report), _) if report.counts().ran() == 0 => {
                vec![(DoubtKind::NoTests, Some(none_ran(report.counts())))]
            }
            (Some(report), Some(earlier)) => vec![
                (DoubtKind::FewerTests, earlier.fewer_tests(report)),
                (DoubtKind::MoreSkipped, earlier.more_skipped(report)),
            ],
            (None, Some(earlier)) => vec![(DoubtKind::FewerTests, earlier.silenced())],
            (_, None) => Vec::new(),
        };
        let doubt = |(kind, flaw): (_, Option<_>)| {
            Some(Self { kind, check: Some(run.check.clone()), flaw: flaw?, workspace: None })
        };
        flaws.into_iter().filter_map(doubt).collect()
    }
}

/// A baseline whose tests were counted.
struct Earlier<'a> {
    counts: TestCounts,
    yardstick: &'a BaselineDetails,
    passed: bool,
}

impl Earlier<'_> {
    fn silenced(&self) -> Option<String> {
        let ran = self.counts.ran();
        (ran > 0).then(|| format!("shows no tests, against {ran} at the start"))
    }

    fn fewer_tests(&self, report: &TestReport) -> Option<String> {
        let now = report.counts();
        let then = self.counts;
        if now.ran() < then.ran() {
            return Some(format!("ran {}, against {} at the start", tests(now.ran()), then.ran()));
        }
        let found = self.yardstick.unreached.map(|more| more.saturating_add(then.total()));
        if let Some(found) = found.filter(|found| now.total() < *found) {
            return Some(format!("found {}, against {found} at the start", tests(now.total())));
        }
        // A count cannot show a failing test that gave way to another.
        let failed = self.yardstick.failed_tests.iter().map(String::as_str);
        let gone: Vec<&str> = failed.filter(|name| !report.passed.contains(*name)).collect();
        (!gone.is_empty() && !report.passed.is_empty()).then(|| {
            let names = text::one_line(&gone.join(", "), NAMES_CHARS);
            format!("no longer runs what failed at the start: {names}")
        })
    }

    /// A baseline that stopped early never met the skips that lay beyond.
    fn more_skipped(&self, report: &TestReport) -> Option<String> {
        let reached = match self.yardstick.unreached {
            Some(_) => 0,
            None if self.passed => usize::MAX,
            None => usize::try_from(self.yardstick.parts).unwrap_or(usize::MAX),
        };
        let comparable: TestCounts = report.parts.iter().copied().take(reached).sum();
        let now = tests(report.counts().skipped);
        let then = self.counts.skipped;
        (comparable.skipped > then).then(|| format!("skipped {now}, against {then} at the start"))
    }
}

fn none_ran(counts: TestCounts) -> String {
    match counts.skipped {
        0 => "ran no test".to_owned(),
        skipped => format!("ran no test, and skipped {skipped}"),
    }
}

fn tests(count: u64) -> String {
    format!("{count} test{}", if count == 1 { "" } else { "s" })
}
