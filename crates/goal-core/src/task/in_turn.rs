//! What a host is asked to do while a turn runs. All of it needs
//! [`Command::declare_agents`](crate::Command::declare_agents).

use crate::prompt::in_turn;
use crate::state::Assignment;
use crate::{Budget, Turn};

/// A [`Turn`] is as the state was when it was taken, so take it again after every commit.
impl Turn {
    /// Whether another agent has worked on the Goal since this one last did, so that a
    /// conversation of this one's is out of date.
    pub fn follows_other_agent(&self) -> bool {
        self.goal.agents.worked_last.as_deref().is_some_and(|last| Some(last) != self.goal.agent())
    }

    /// Whether it is to end now. Interrupt the agent, keep its conversation, and send
    /// [`Command::finish_turn`](crate::Command::finish_turn) with whatever it last said.
    pub fn is_cut(&self) -> bool {
        self.assignment().is_some_and(|it| it.cut.is_some())
    }

    /// Words to put into the turn, once, because a ceiling is near.
    pub fn wrap_up(&self) -> Option<String> {
        self.assignment()?.wrap_up.map(in_turn::wrap_up)
    }

    /// The user's messages for this turn whose number is above `after`, each with that number and
    /// in the words to put to the agent. Once its conversation holds one, send
    /// [`Command::confirm_delivery`](crate::Command::confirm_delivery). The others get turns of
    /// their own.
    pub fn messages_after(&self, after: u64) -> impl Iterator<Item = (u64, String)> {
        let later = after.saturating_add(1)..;
        let messages = self.assignment().map(|it| it.undelivered.range(later));
        messages.into_iter().flatten().map(|(number, words)| (*number, in_turn::message(words)))
    }

    /// How much more of `budget` it may use before it is cut, for an agent that can stop itself.
    pub fn allowance(&self, budget: Budget) -> Option<u64> {
        Some(self.goal.thresholds(budget)?.cut.saturating_sub(self.goal.meter(budget).used()))
    }

    fn assignment(&self) -> Option<&Assignment> {
        self.goal.assignment()
    }
}
