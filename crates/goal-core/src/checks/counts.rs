//! How many tests a check ran.

use std::collections::BTreeSet;
use std::fmt;
use std::iter::Sum;

use serde::{Deserialize, Serialize};

/// Tests by how they ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TestCounts {
    /// Tests that passed.
    pub passed: u64,
    /// Tests that failed or could not be set up.
    pub failed: u64,
    /// Tests that were skipped, ignored, left to do or expected to fail.
    pub skipped: u64,
}

impl TestCounts {
    /// So many of each.
    pub const fn new(passed: u64, failed: u64, skipped: u64) -> Self {
        Self { passed, failed, skipped }
    }

    /// Those that passed or failed.
    pub const fn ran(self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    /// All of them.
    pub const fn total(self) -> u64 {
        self.ran().saturating_add(self.skipped)
    }
}

impl Sum for TestCounts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, more| Self {
            passed: sum.passed.saturating_add(more.passed),
            failed: sum.failed.saturating_add(more.failed),
            skipped: sum.skipped.saturating_add(more.skipped),
        })
    }
}

impl fmt::Display for TestCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

/// What a host understood of the tests in a check's output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct TestReport {
    pub(crate) parts: Vec<TestCounts>,
    pub(crate) failed: BTreeSet<String>,
    pub(crate) passed: BTreeSet<String>,
    pub(crate) unreached: Option<u64>,
}

impl TestReport {
    /// `parts` are the summaries in the order in which they were printed, such as one for each
    /// test program. A check that fails may stop before its later parts.
    pub fn new(parts: Vec<TestCounts>) -> Self {
        Self { parts, ..Self::default() }
    }

    /// With the names of the tests that passed and of those that failed. Give the former only if
    /// the output names them all.
    pub fn naming(self, passed: BTreeSet<String>, failed: BTreeSet<String>) -> Self {
        Self { passed, failed, ..self }
    }

    /// The run gave up before it reached all tests, and left so many that it knew of.
    pub fn stopped_early(self, unreached: u64) -> Self {
        Self { unreached: Some(unreached), ..self }
    }

    /// The sum of the parts.
    pub fn counts(&self) -> TestCounts {
        self.parts.iter().copied().sum()
    }
}
