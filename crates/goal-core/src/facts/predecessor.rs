//! What a follow-up knows of the Goal before it.

use serde::{Deserialize, Serialize};

use crate::text::bounded;
use crate::{Goal, GoalId};

/// How much is kept of each of the earlier Goal's texts.
const KEPT_BYTES: usize = 4_000;

/// The Goal that another follows up, as it ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Predecessor {
    pub(crate) id: GoalId,
    pub(crate) objective: String,
    pub(crate) outcome: Option<String>,
    pub(crate) last_words: Option<String>,
}

impl From<&Goal> for Predecessor {
    fn from(goal: &Goal) -> Self {
        let kept = |words: &str| bounded(words, KEPT_BYTES);
        Self {
            id: goal.id(),
            objective: kept(goal.objective()),
            outcome: goal.stop().map(|stop| kept(stop.reason())),
            last_words: goal.briefing.last_words.as_deref().map(kept),
        }
    }
}
