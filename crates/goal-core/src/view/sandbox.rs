//! A Goal's sandbox as JSON.

use serde::{Deserialize, Serialize};

use crate::{Denial, Goal, SandboxGap, SandboxKind};

/// The sandbox of a Goal's latest run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SandboxView {
    /// What confines the agent and the checks.
    pub kind: SandboxKind,
    /// What it cannot stop on this system.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<SandboxGap>,
    /// What it has lately refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<Denial>,
    /// The hooks and settings that were changed during the Goal, and were put back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restored: Vec<String>,
}

impl SandboxView {
    pub(super) fn of(goal: &Goal) -> Option<Self> {
        let (kind, gaps) = goal.sandbox()?;
        Some(Self {
            kind,
            gaps: gaps.to_vec(),
            denied: goal.denials().to_vec(),
            restored: goal.restored_files().to_vec(),
        })
    }
}
