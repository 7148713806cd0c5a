//! Sending the agent a message, and saying how it will get there.

use goal_core::{Actor, Command, Event, GoalRef};
use goal_journal::Entry;
use serde::{Deserialize, Serialize};

/// When the user wants a message read.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    /// In the running turn if the agent can take it there, and otherwise in the next.
    #[default]
    Now,
    /// In a turn of its own.
    NextTurn,
    /// In a turn of its own, for which the running turn is ended.
    Interrupt,
}

/// A message as a fleet's plan keeps it. Later releases read this.
#[derive(Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    pub timing: Timing,
}

/// How a message is getting to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// It goes into the running turn. Should that end first, it gets the next.
    RunningTurn,
    /// It gets a turn of its own.
    NextTurn,
    /// It gets a turn of its own, and the running turn is being ended.
    Interrupt,
}

impl Timing {
    pub fn command(self, goal: GoalRef, message: &str) -> Command {
        match self {
            Self::Now => Command::say_now(goal, message),
            Self::NextTurn => Command::say(goal, message),
            Self::Interrupt => Command::interrupt_to_say(goal, message),
        }
    }
}

impl Delivery {
    /// From what the command committed.
    pub fn of(entries: &[Entry]) -> Self {
        let events = entries.iter().map(Entry::record).filter(|it| it.actor == Actor::User);
        let mut told = events.filter_map(|record| match record.event {
            Event::MessageSent { .. } => Some(Self::RunningTurn),
            Event::TurnCut { .. } | Event::Cancelled { .. } => Some(Self::Interrupt),
            _ => None,
        });
        told.next().unwrap_or(Self::NextTurn)
    }
}
