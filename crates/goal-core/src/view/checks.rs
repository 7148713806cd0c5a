//! Checks' runs and doubts as JSON.

use serde::{Deserialize, Serialize};

use super::{EventDetail, EventView};
use crate::{CheckOutcome, CheckResult, Doubt, DoubtKind, Event, Goal, Record};

/// A reason not to take the checks' passing as proof.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DoubtView {
    /// What is wrong.
    pub kind: DoubtKind,
    /// The same, for people.
    pub reason: String,
}

impl From<&Doubt> for DoubtView {
    fn from(doubt: &Doubt) -> Self {
        Self { kind: doubt.kind(), reason: doubt.reason() }
    }
}

impl DoubtView {
    /// Those about a hidden check are spelled out only once no turn can read them.
    pub(super) fn all_of(goal: &Goal) -> Vec<Self> {
        let view = |doubt: &Doubt| match doubt.revealed() {
            (kind, reason) if !goal.is_active() => Self { kind, reason },
            _ => doubt.into(),
        };
        goal.checks.doubts.iter().map(view).collect()
    }
}

impl EventView {
    /// As [`new`](Self::new), with a hidden check's command and output. Keep it from the agent.
    pub fn revealing(record: &Record) -> Option<Self> {
        let mut view = Self::new(record)?;
        if let (
            Event::CheckRan { result },
            EventDetail::HiddenCheck { command, output, tests, .. },
        ) = (&record.event, &mut view.detail)
        {
            *command = Some(result.check.command().to_owned());
            *output = Some(result.output.clone());
            *tests = result.tests;
        }
        Some(view)
    }
}

impl EventDetail {
    pub(super) fn check_result(result: CheckResult) -> Option<Self> {
        let CheckResult { check, turn, output, tests, .. } = result;
        let passed = result.outcome == CheckOutcome::Passed;
        let baseline = result.yardstick.is_some();
        let command = check.command().to_owned();
        Some(match (check.is_hidden(), baseline) {
            (true, _) => {
                Self::HiddenCheck { baseline, passed, command: None, output: None, tests: None }
            }
            (false, true) => Self::Baseline { command, passed, output, tests },
            // The rest was told as evidence.
            (false, false) => Self::Tests { turn, command, tests: tests? },
        })
    }
}
