//! What a verification has shown, in a few lines for the user.

use serde::{Deserialize, Serialize};

use super::comparison::{Paths, Touched};
use super::counts::TestCounts;
use super::run::Check;

/// What the last verification that rejected nothing has shown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof(pub(crate) Vec<Finding>);

/// One thing that was shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Finding {
    /// It failed before the work, and passes now.
    Mended(Check),
    /// The score was short of its target, and has reached it.
    TargetReached,
    /// With the new tests, it fails on the start's code.
    NewTestsFailed(Check),
    /// Nothing that failed before is known to pass now.
    NothingBroke,
    /// Only exit statuses were heeded.
    Trusted,
    Tests(Touched),
    Configuration(Touched),
    OldTestsPassed,
    OldTestsFailed,
    OldTestsWaived,
    /// The tests of its last run, if they were counted.
    Counted(Check, Option<TestCounts>),
    /// Who accepted the work, if anyone was asked.
    Judged(Option<String>),
}

impl Proof {
    /// Each finding in a sentence. No hidden check is named.
    pub fn lines(&self) -> Vec<String> {
        self.0.iter().map(Finding::line).collect()
    }
}

impl Finding {
    fn line(&self) -> String {
        match self {
            Self::Mended(check) => {
                format!("Failed before the work, and passes now: {}.", check.name())
            }
            Self::TargetReached => "The score was short of its target, and reaches it now.".into(),
            Self::NewTestsFailed(check) => {
                format!("With today's tests, {} fails on the start's code.", check.name())
            }
            Self::NothingBroke => "The checks show only that nothing broke.".into(),
            Self::Trusted => "Exit statuses were trusted, and nothing was compared.".into(),
            Self::Tests(tests) if tests.is_empty() => {
                "No test was added, changed or removed.".into()
            }
            Self::Tests(tests) => format!("Tests {}.", listed(tests)),
            Self::Configuration(files) => format!("Test configuration {}.", listed(files)),
            Self::OldTestsPassed => "The start's tests pass on the new code.".into(),
            Self::OldTestsFailed => "The start's tests fail on the new code.".into(),
            Self::OldTestsWaived => {
                "The start's tests were not run on the new code, as fewer tests are allowed.".into()
            }
            Self::Counted(check, Some(tests)) if !check.is_hidden() => {
                format!("Counted under {}: {tests}.", check.name())
            }
            Self::Counted(check, Some(_)) => format!("Tests were counted under {}.", check.name()),
            Self::Counted(check, None) => format!("No tests were counted under {}.", check.name()),
            Self::Judged(Some(judge)) => format!("Judged by {judge}."),
            Self::Judged(None) => "No judge was asked.".into(),
        }
    }
}

fn listed(Touched { added, changed, removed }: &Touched) -> String {
    let kinds = [("added", added), ("changed", changed), ("removed", removed)];
    let kinds = kinds.into_iter().filter(|(_, paths)| !paths.is_empty());
    let kinds = kinds.map(|(verb, paths)| format!("{verb}: {}", Paths::list([paths])));
    kinds.collect::<Vec<_>>().join("; ")
}
