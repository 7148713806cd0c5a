//! What a conversation may do.

use goal_settings::Permissions;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Works on the Goal, and has its tools.
    Worker(Permissions),
    /// May read but change nothing, whatever the agent's own configuration allows.
    ReadOnly,
}

/// How far a role goes beyond what the agent is configured to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Widening {
    #[default]
    None,
    Edits,
    All,
}

/// What a call that the agent asks about would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    GoalTool,
    ReadWorkspace,
    EditWorkspace,
    /// Whatever it does, a rule of the user's has told the agent to ask about it.
    UsersWord,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Allow,
    Refuse,
    AskUser,
}

impl Role {
    pub fn answer(self, need: Need) -> Answer {
        match (self, need) {
            (Self::ReadOnly, Need::ReadWorkspace) => Answer::Allow,
            (Self::ReadOnly, _) => Answer::Refuse,
            (Self::Worker(_), Need::UsersWord) => Answer::AskUser,
            (Self::Worker(Permissions::All), _)
            | (Self::Worker(_), Need::GoalTool)
            | (Self::Worker(Permissions::Edits), Need::ReadWorkspace | Need::EditWorkspace) => {
                Answer::Allow
            }
            (Self::Worker(_), _) => Answer::AskUser,
        }
    }

    pub fn widening(self) -> Widening {
        match self {
            Self::Worker(Permissions::Edits) => Widening::Edits,
            Self::Worker(Permissions::All) => Widening::All,
            Self::Worker(_) | Self::ReadOnly => Widening::None,
        }
    }
}
