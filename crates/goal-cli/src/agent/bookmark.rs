//! What is kept of a conversation, to pick it up in a new process.

use goal_core::Tokens;
use serde::{Deserialize, Serialize};

use super::driver::Conversation;
use super::role::Widening;

/// What a [`Conversation`] holds. Journals keep it, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    pub id: String,
    /// What it last ran with.
    pub widening: Widening,
    /// Charged so far, for agents that report running totals.
    pub tokens: Tokens,
    pub cost_micros: u64,
}

impl From<&Bookmark> for Conversation {
    fn from(bookmark: &Bookmark) -> Self {
        Self(serde_json::json!(bookmark).to_string())
    }
}
