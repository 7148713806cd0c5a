//! What the state holds for the rules that act inside a turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{AgentTerms, Budget, CutCause, LimitCause, Price, Timestamp};

/// The part of a running turn that exists once an agent is assigned to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub(crate) terms: AgentTerms,
    /// The meters when the turn was first assigned.
    pub(crate) began_at: BTreeMap<Budget, u64>,
    /// Messages on their way to the agent, by number. They stay in the inbox until they arrive.
    pub(crate) undelivered: BTreeMap<u64, Arc<str>>,
    pub(crate) delivered: u64,
    pub(crate) wrap_up: Option<Budget>,
    pub(crate) cut: Option<(CutCause, String)>,
    pub(crate) question: Option<String>,
}

impl Assignment {
    pub(crate) fn next_message_number(&self) -> u64 {
        self.delivered.saturating_add(self.undelivered.len() as u64).saturating_add(1)
    }

    pub(crate) fn is_cut_for(&self, cause: CutCause) -> bool {
        self.cut.as_ref().is_some_and(|(cut, _)| *cut == cause)
    }
}

/// Which agents have worked on a Goal, and which cannot now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Agents {
    /// The agent of the running or latest turn.
    pub(crate) latest: Option<String>,
    /// The latest that spent or finished anything.
    pub(crate) worked_last: Option<String>,
    pub(crate) limits: BTreeMap<String, (LimitCause, Timestamp)>,
}

/// Where the meters are not the whole truth.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Billing {
    /// The latest agent's.
    pub(crate) price: Option<Price>,
    /// Once a cost was estimated: how much of it the agent has not itself stated since.
    pub(crate) estimated_micros: Option<u64>,
    pub(crate) uncounted: Vec<String>,
}
