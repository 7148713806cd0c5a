//! A check, and one run of it.

use serde::{Deserialize, Serialize};

use super::counts::{TestCounts, TestReport};
use crate::limits::EVIDENCE_ITEM_BYTES;
use crate::named::named_enum;
use crate::{Evidence, Verdict, text};

const COMMAND_CHARS: usize = 200;
/// All that an agent learns of a hidden check.
pub(super) const HIDDEN_FAILURE: &str = "A hidden check failed.";

/// A command that must pass before a completion is accepted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    command: String,
    hidden: bool,
}

impl Check {
    /// One that the agent is told about.
    pub fn new(command: impl Into<String>) -> Self {
        Self { command: command.into(), hidden: false }
    }

    /// One whose command and output reach no prompt, reason or evidence.
    pub fn hidden(command: impl Into<String>) -> Self {
        Self { command: command.into(), hidden: true }
    }

    /// Its command line.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// Whether it is kept from the agent.
    pub const fn is_hidden(&self) -> bool {
        self.hidden
    }

    /// The command in backticks. The agent may be shown this only if the check is not hidden.
    pub(crate) fn quoted(&self) -> String {
        format!("`{}`", text::one_line(&self.command, COMMAND_CHARS))
    }

    /// In words that the agent may read.
    pub(crate) fn name(&self) -> String {
        if self.hidden { "a hidden check".to_owned() } else { self.quoted() }
    }

    /// Says that the check passes, in words that the agent may read.
    pub(crate) fn passes(&self) -> String {
        format!("{} passes", self.name())
    }
}

named_enum! {
    /// How a run of a check ended.
    pub enum CheckOutcome {
        /// It passed.
        Passed = "passed",
        /// It ran, and failed.
        Failed = "failed",
        /// Its program is missing or may not be run.
        CannotStart = "cannot_start",
    }
}

/// One run of a check.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct CheckRun {
    pub(crate) check: Check,
    pub(crate) outcome: CheckOutcome,
    pub(crate) output: String,
    pub(crate) before: Option<u64>,
    pub(crate) after: Option<u64>,
    pub(crate) tests: Option<TestReport>,
}

/// A run of a check, as the history keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckResult {
    pub(crate) check: Check,
    /// The turn whose work it met; for a baseline, the last that had finished.
    pub(crate) turn: u64,
    pub(crate) outcome: CheckOutcome,
    /// Empty where the evidence has it.
    pub(crate) output: String,
    pub(crate) workspace: Option<Workspace>,
    /// What the run added to the workspace's fingerprint.
    pub(crate) wrote: u64,
    pub(crate) tests: Option<TestCounts>,
    /// Only a baseline has this.
    pub(crate) yardstick: Option<BaselineDetails>,
}

/// What later runs are compared with, beside the counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BaselineDetails {
    /// How many summaries the counts are the sum of.
    pub(crate) parts: u64,
    pub(crate) unreached: Option<u64>,
    pub(crate) failed_tests: Vec<String>,
    /// Stored histories have a number here. Nothing reads it.
    pub(crate) setup: u64,
}

/// A workspace as a check met it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Workspace {
    pub(crate) whole: u64,
    /// Less what checks have written, so that a report makes no new workspace.
    pub(crate) authored: u64,
}

impl Workspace {
    pub(crate) const fn is_same(self, other: Self) -> bool {
        self.whole == other.whole || self.authored == other.authored
    }
}

impl CheckRun {
    /// A run that printed `output`.
    pub fn new(check: Check, outcome: CheckOutcome, output: &str) -> Self {
        let output = text::bounded(output, EVIDENCE_ITEM_BYTES);
        Self { check, outcome, output, before: None, after: None, tests: None }
    }

    /// With the workspace's [`Fingerprint::whole`](crate::Fingerprint::whole) as the run began and
    /// as it ended, where those could be taken.
    pub fn between(self, before: Option<u64>, after: Option<u64>) -> Self {
        Self { before, after, ..self }
    }

    /// With the tests in its output, if that was understood.
    pub fn with_tests(self, tests: Option<TestReport>) -> Self {
        Self { tests, ..self }
    }

    /// As a failure if it counted failed tests, whatever its exit status said.
    #[doc(hidden)]
    pub fn heeding_failed_tests(self) -> Self {
        let failed = self.tests.as_ref().map_or(0, |report| report.counts().failed);
        if failed == 0 || !self.passed() {
            return self;
        }
        let output =
            format!("{}\n(it exited with 0, but {failed} of its tests failed)", self.output);
        Self {
            outcome: CheckOutcome::Failed,
            output: text::bounded(&output, EVIDENCE_ITEM_BYTES),
            ..self
        }
    }

    /// The check that ran.
    #[doc(hidden)]
    pub const fn check(&self) -> &Check {
        &self.check
    }

    /// Whether it passed.
    pub fn passed(&self) -> bool {
        self.outcome == CheckOutcome::Passed
    }

    /// What a judge may see of it, which of a hidden check is nothing.
    pub(crate) fn evidence(&self) -> Option<Evidence> {
        let record = if self.passed() { Evidence::passed_check } else { Evidence::failed_check };
        (!self.check.hidden).then(|| record(&self.check.command, &self.output))
    }

    /// What the agent is told, unless it passed.
    pub fn rejection(&self) -> Option<Verdict> {
        (!self.passed()).then(|| match self.check.hidden {
            true => Verdict::reject(HIDDEN_FAILURE),
            false => Verdict::failed_check(&self.check.command, &self.output),
        })
    }
}
