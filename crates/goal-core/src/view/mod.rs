//! The state and the history as JSON for people's tools.
//!
//! Views are kept apart from the stored types, so that each can grow in its own way: a view only
//! ever gains fields and variants, and a reader should pass over those that it does not know.
//! With the `schema` feature they also describe themselves as a JSON Schema.

mod checks;
mod event;
mod from_record;
mod sandbox;
mod score;
mod status;

use serde::{Deserialize, Serialize};

pub use self::checks::DoubtView;
pub use self::event::{Decision, EventDetail, EventView};
pub use self::sandbox::SandboxView;
pub use self::score::ScoreView;
pub use self::status::{GoalView, RunningView, StatusView};
use crate::{BlockerKind, Proposal, Status, Timestamp, Tokens, Wait, WaitKind};

/// Millionths of a dollar as dollars.
fn dollars(micros: u64) -> f64 {
    micros as f64 / 1e6
}

/// A claim that the Goal is complete or blocked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProposalView {
    /// The status that is claimed.
    pub status: Status,
    /// The kind of blocker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocker_kind: Option<BlockerKind>,
    /// Why, in the proposer's words.
    pub reason: String,
}

impl From<&Proposal> for ProposalView {
    fn from(proposal: &Proposal) -> Self {
        let reason = proposal.reason().to_owned();
        Self { status: proposal.status(), blocker_kind: proposal.blocker_kind(), reason }
    }
}

/// A time during which no model is called.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct WaitView {
    /// Who it is for.
    pub kind: WaitKind,
    /// When it ends at the latest, in milliseconds since 1970.
    pub until: Timestamp,
    /// What the agent waits for, or what the provider said.
    pub reason: String,
}

impl From<&Wait> for WaitView {
    fn from(wait: &Wait) -> Self {
        Self { kind: wait.kind, until: wait.until, reason: wait.reason.clone() }
    }
}

/// Tokens by kind. Those that were reported only as a total are in none of the three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TokensByKind {
    /// Input that was not read from a cache.
    pub input: u64,
    /// Input that was read from a cache.
    pub cached_input: u64,
    /// Output.
    pub output: u64,
}

impl TokensByKind {
    fn of(tokens: Tokens) -> Option<Self> {
        let input = tokens.input();
        let cached_input = tokens.cached_input();
        let output = tokens.output();
        ([input, cached_input, output] != [0; 3]).then_some(Self { input, cached_input, output })
    }
}
