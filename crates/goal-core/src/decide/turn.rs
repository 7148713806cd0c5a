//! What happens while a turn runs.

use std::time::Duration;

use super::Draft;
use crate::evidence::Item;
use crate::limits::{MAX_PAUSE_REASON_CHARS, MAX_WAIT};
use crate::refusal::Limit;
use crate::state::RunningTurn;
use crate::{Actor, Event, Evidence, Goal, InputError, Proposal, Refusal, ToolResult};

/// Keeps the state small when a tool prints proposal lines without end.
const MAX_QUOTED_PROPOSALS: usize = 64;

impl Draft {
    pub(super) fn add_evidence(&mut self, evidence: Evidence) {
        let actor = match &evidence.0 {
            Item::UserInput(_) => Actor::User,
            Item::AgentText(_) => Actor::Agent,
            Item::Check(_) => Actor::Runtime,
            Item::Tool(result) => {
                self.remember_quoted_proposals(result);
                Actor::Agent
            }
        };
        self.record_evidence(actor, evidence);
    }

    fn remember_quoted_proposals(&mut self, result: &ToolResult) {
        // A line that the agent itself told the tool to print is its own, not a quotation.
        let quoted = Proposal::shown_in(&result.output);
        for proposal in quoted.filter(|proposal| !result.input.contains(proposal.reason())) {
            let has_room = |turn: &RunningTurn| {
                turn.quoted.len() < MAX_QUOTED_PROPOSALS && !turn.quoted.contains(&proposal)
            };
            if self.state.goal().and_then(Goal::turn).is_some_and(has_room) {
                self.emit(Actor::Runtime, Event::ProposalQuoted { proposal });
            }
        }
    }

    pub(super) fn propose(
        &mut self,
        turn: &RunningTurn,
        proposal: Proposal,
    ) -> Result<(), Refusal> {
        match &turn.proposal {
            None => self.emit(Actor::Agent, Event::Proposed { proposal }),
            Some(first) if *first == proposal => {}
            Some(_) => return Err(Refusal::AlreadyProposed),
        }
        Ok(())
    }

    pub(super) fn request_wait(
        &mut self,
        duration: Duration,
        reason: Option<&str>,
    ) -> Result<(), Refusal> {
        if duration.is_zero() || duration > MAX_WAIT {
            let minutes = MAX_WAIT.as_secs() / 60;
            let range = format!("a wait must be longer than zero and at most {minutes} minutes");
            return Err(InputError(range).into());
        }
        let reason = reason.unwrap_or("a long job");
        let reason = Limit::Chars(MAX_PAUSE_REASON_CHARS).admit("the reason", reason)?;
        self.emit(Actor::Agent, Event::WaitRequested { duration, reason });
        Ok(())
    }
}
