//! Which agent does a turn, and when another takes over.

use std::time::Duration;

use super::Draft;
use crate::limits::{
    LASTING_LIMIT, MAX_AGENTS, MAX_PAUSE_REASON_CHARS, OUTAGE_FAULTS, OUTAGE_REST, QUOTA_REST,
};
use crate::{
    Actor, AgentTerms, Event, Failure, Goal, InputError, LimitCause, Refusal, Streak, Timestamp,
    WaitKind, text,
};

const NAME_CHARS: usize = 60;

impl Draft {
    pub(super) fn declare_agents(&mut self, mut agents: Vec<AgentTerms>) -> Result<(), Refusal> {
        if agents.len() > MAX_AGENTS {
            return Err(InputError(format!("a host may declare up to {MAX_AGENTS} agents")).into());
        }
        agents.iter_mut().for_each(|it| it.name = text::one_line(&it.name, NAME_CHARS));
        if self.state.host.is_none() || *self.state.agents == *agents {
            return Ok(());
        }
        self.emit(Actor::Runtime, Event::AgentsDeclared { agents });
        self.assign_turn();
        let Some(goal) = self.goal().filter(|goal| goal.work().is_none()) else { return Ok(()) };
        let waits = goal.wait().is_some_and(|wait| wait.kind == WaitKind::Provider);
        let was_limited = goal.agents.latest.as_ref().and_then(|name| self.limit(&goal, name));
        if waits
            && was_limited.is_some()
            && self.soonest_agent(&goal).is_some_and(|(_, limit)| limit.is_none())
        {
            self.emit(Actor::Runtime, Event::WaitEnded);
        }
        Ok(())
    }

    /// A running turn keeps its agent for as long as that is declared.
    pub(super) fn assign_turn(&mut self) {
        let Some(goal) = self.goal() else { return };
        let Some(turn) = goal.turn() else { return };
        let current = turn.assignment.as_ref().map(|it| &it.terms);
        let same =
            current.and_then(|terms| self.state.agents.iter().find(|it| it.name == terms.name));
        let terms = same.cloned().or_else(|| Some(self.soonest_agent(&goal)?.0));
        if let Some(terms) = terms.filter(|terms| Some(terms) != current) {
            let changed = goal.agents.latest.as_ref() != Some(&terms.name);
            self.emit(Actor::Runtime, Event::TurnAssigned { number: turn.number, terms, changed });
        }
    }

    /// Notes a failure that will last. `goal` is as it was in the turn. Returns what is left to
    /// handle: nothing, if another agent goes on at once.
    pub(super) fn fall_back(&mut self, goal: &Goal, failure: Failure) -> Option<Failure> {
        let Some(assignment) = goal.assignment() else { return Some(failure) };
        let has_others = self.state.agents.len() > 1;
        let is_outage = (goal.streak(Streak::ProviderFaults) + 1).is_multiple_of(OUTAGE_FAULTS);
        let after = |rest: Duration| self.now.after(rest);
        let (cause, until, why) = match &failure {
            Failure::PassingUntil(why, reset) if reset.since(self.now) >= LASTING_LIMIT => {
                (LimitCause::PlanLimit, *reset, why)
            }
            Failure::OutOfQuota(why) if has_others => (LimitCause::NoQuota, after(QUOTA_REST), why),
            Failure::Passing(why) | Failure::PassingUntil(why, _) if has_others && is_outage => {
                (LimitCause::Outage, after(OUTAGE_REST), why)
            }
            _ => return Some(failure),
        };
        let agent = assignment.terms.name.clone();
        let reason = text::one_line(why, MAX_PAUSE_REASON_CHARS);
        self.emit(Actor::Runtime, Event::AgentLimited { agent, cause, until, reason });

        let why = why.clone();
        let goal = self.goal()?;
        Some(match (cause, self.soonest_agent(&goal).and_then(|(_, limit)| limit)) {
            // An outage still counts its retries, so that a dead network pauses the Goal in the end.
            (LimitCause::Outage, None) | (_, Some((LimitCause::Outage, _))) => {
                Failure::Passing(why)
            }
            (_, None) => return None,
            (_, Some((LimitCause::PlanLimit, reset))) => Failure::PassingUntil(why, reset),
            (_, Some((LimitCause::NoQuota, _))) => Failure::OutOfQuota(why),
        })
    }

    /// The first agent that has no limit, or else the one that is likely to be back first.
    fn soonest_agent(&self, goal: &Goal) -> Option<(AgentTerms, Option<(LimitCause, Timestamp)>)> {
        let limited = self.state.agents.iter().map(|terms| (terms, self.limit(goal, &terms.name)));
        limited.min_by_key(|(_, limit)| *limit).map(|(terms, limit)| (terms.clone(), limit))
    }

    fn limit(&self, goal: &Goal, agent: &str) -> Option<(LimitCause, Timestamp)> {
        goal.agents.limits.get(agent).copied().filter(|(_, until)| self.now < *until)
    }
}
