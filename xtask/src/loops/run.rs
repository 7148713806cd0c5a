//! A recorded run, which `goal` would see as one turn.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Run {
    pub outcome: String,
    pub steps: Vec<Step>,
}

/// A recording may also say whether the call changed a file. No driver can, so that is not read.
#[derive(Deserialize, PartialEq, Eq)]
pub struct Step {
    pub tool: String,
    pub input: String,
    pub output: String,
    failed: Option<bool>,
}

impl Step {
    pub fn failed(&self) -> bool {
        self.failed == Some(true)
    }

    pub fn is_same_call(&self, other: &Self) -> bool {
        self.tool == other.tool && self.input == other.input
    }
}
