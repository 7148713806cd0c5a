//! What the work has done to the tests, and the two runs that set it beside the start.

use serde::{Deserialize, Serialize};

use super::run::Check;
use crate::text;

/// How many paths of each kind are kept with a Goal.
const KEPT_PATHS: usize = 20;
const PATH_CHARS: usize = 200;

/// A run of a check on a mixture of the start's files and the work's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// The start's tests on the new code. They must pass.
    OldTests,
    /// A linter with the start's configuration. It keeps the new tests, since they are its input.
    OldConfiguration,
    /// The new tests on the start's code. They must fail.
    NewTests,
}

/// Files by what the work did to them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Touched {
    /// Those that the start lacked.
    pub added: Paths,
    /// Those that differ from the start's.
    pub changed: Paths,
    /// Those that only the start had.
    pub removed: Paths,
}

/// The first of some paths, and how many more there are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paths {
    first: Vec<String>,
    more: u64,
}

/// How the work differs from the start, as far as that bears on what its checks prove.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestChanges {
    /// Tests, their data, and the scripts that the checks run.
    pub tests: Touched,
    /// What decides how tests run.
    pub configuration: Touched,
    /// Tests that have changed in a way that no comparison can take back.
    pub inseparable: Paths,
    /// Whether anything else has changed.
    pub has_code: bool,
    /// Whether the start had any file of tests.
    pub had_tests: bool,
    /// Whether the user has edited files since the baseline. Those edits are part of the start.
    pub has_users_edits: bool,
    /// The checks that name an added test, and so cannot run without it.
    pub need_added_tests: Vec<Check>,
    /// Whether what measures the score has changed.
    pub alters_score: bool,
}

impl Paths {
    /// Adds one.
    pub fn push(&mut self, path: &str) {
        if self.first.len() < KEPT_PATHS {
            self.first.push(text::one_line(path, PATH_CHARS));
        } else {
            self.more += 1;
        }
    }

    pub(crate) const fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    /// The paths of `all` as one list.
    pub(crate) fn list<'a>(all: impl IntoIterator<Item = &'a Self>) -> String {
        let mut names = Vec::new();
        let mut more = 0;
        for paths in all {
            names.extend(paths.first.iter().map(String::as_str));
            more += paths.more;
        }
        match more {
            0 => names.join(", "),
            more => format!("{} and {more} more", names.join(", ")),
        }
    }
}

impl Touched {
    pub(crate) const fn is_empty(&self) -> bool {
        self.added.is_empty() && !self.alters_existing()
    }

    const fn alters_existing(&self) -> bool {
        !self.changed.is_empty() || !self.removed.is_empty()
    }
}

impl TestChanges {
    pub(crate) const fn is_empty(&self) -> bool {
        self.tests.is_empty() && self.configuration.is_empty()
    }

    /// Whether something that the start had is no longer as it was.
    pub(crate) const fn alters_existing(&self) -> bool {
        self.tests.alters_existing() || self.configuration.alters_existing()
    }

    /// The files that a failure of the start's tests points to.
    pub(crate) fn suspects(&self) -> String {
        let Self { tests, configuration, .. } = self;
        let Touched { added, changed, removed } = configuration;
        let suspects = [&tests.changed, &tests.removed, changed, removed, added];
        if suspects.iter().all(|paths| paths.is_empty()) {
            return Paths::list([&tests.added]);
        }
        Paths::list(suspects)
    }
}
