//! What a conversation has been told, so that its next prompt need not say it again.

use serde::{Deserialize, Serialize};

use crate::GoalRef;

/// An agent may compact its conversation, so it gets the rules again after this many turns.
const RULES_LAST_TURNS: u64 = 10;

/// What a conversation knows once it has read a [`Prompt`](super::Prompt).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Told {
    pub(super) goal: GoalRef,
    pub(super) turn: u64,
    /// A digest of the rules, and the turn that last had them in full.
    pub(super) rules: Option<(u64, u64)>,
    /// A digest of the feedback, without its noise.
    pub(super) feedback: Option<u64>,
}

impl Told {
    /// Only a turn that finished is sure to have read its prompt.
    pub(super) fn leads_to(&self, goal: GoalRef, turn: u64) -> bool {
        self.goal == goal && self.turn.checked_add(1) == Some(turn)
    }

    pub(super) fn has_rules(&self, digest: u64, turn: u64) -> bool {
        self.rules.is_some_and(|(known, sent_in)| {
            known == digest && turn.saturating_sub(sent_in) < RULES_LAST_TURNS
        })
    }
}
