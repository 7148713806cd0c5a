//! What the user can do to a Goal, and the offers that an agent can leave for the user.

use std::num::NonZeroU64;

use super::{Draft, reasons};
use crate::command::Control;
use crate::limits::{
    MAX_NO_PROGRESS_LIMIT, MAX_OBJECTIVE_BYTES, MAX_PAUSE_REASON_CHARS, MAX_PROTECTED_BYTES,
};
use crate::refusal::Limit;
use crate::{
    Actor, Budget, CancelCause, Event, Goal, GoalRef, InputError, LimitKind, NewGoal, Offer,
    PauseKind, Refusal, Rule, Status, StopKind,
};

fn admit_objective(objective: &str) -> Result<String, InputError> {
    Limit::Bytes(MAX_OBJECTIVE_BYTES).admit("the objective", objective)
}

/// The one table of which status allows which control.
fn check_status(control: &Control, status: Status) -> Result<(), Refusal> {
    let unfinished = status != Status::Complete;
    let (action, allowed) = match control {
        Control::Replace(_) | Control::Clear => return Ok(()),
        Control::Pause(_) | Control::Interrupt => ("pause", status == Status::Active),
        Control::Resume => ("resume", unfinished && status != Status::Active),
        Control::Edit(_) => ("edit", unfinished),
        Control::Say(..) => ("send a message to", unfinished),
        Control::SetCeiling(..) | Control::SetGrant(_) => ("change the budget of", unfinished),
        Control::SetRule(_) | Control::Protect(_) => ("change the options of", unfinished),
    };
    if allowed { Ok(()) } else { Err(Refusal::Invalid { action, status }) }
}

impl Draft {
    pub(super) fn create(&mut self, new: NewGoal) -> Result<(), Refusal> {
        if self.state.goal.is_some() {
            return Err(self.conflict());
        }
        self.start_goal(new)
    }

    pub(super) fn control(&mut self, expected: GoalRef, control: Control) -> Result<(), Refusal> {
        let goal = self.goal().filter(|goal| goal.reference == expected);
        let goal = goal.ok_or_else(|| self.conflict())?;
        check_status(&control, goal.status())?;
        match control {
            Control::Replace(new) => self.start_goal(new)?,
            Control::Edit(objective) => {
                let objective = admit_objective(&objective)?;
                let revision = goal.revision().saturating_add(1);
                self.cancel_work(Actor::User, CancelCause::Control);
                self.emit(Actor::User, Event::Edited { revision, objective });
                self.rearm(&goal);
            }
            Control::Pause(reason) => {
                let limit = Limit::Chars(MAX_PAUSE_REASON_CHARS);
                let reason = reason.map(|text| limit.admit("the reason", &text)).transpose()?;
                self.cancel_work(Actor::User, CancelCause::Control);
                let reason = reasons::paused_by_user(reason.as_deref());
                self.stop(Actor::User, StopKind::Paused(PauseKind::Command), reason);
            }
            Control::Interrupt => {
                self.cancel_work(Actor::User, CancelCause::HostGone);
                let reason = reasons::INTERRUPTED.to_owned();
                self.stop(Actor::User, StopKind::Paused(PauseKind::Interrupted), reason);
            }
            Control::Resume => self.resume(&goal),
            Control::Clear => {
                self.end_goal();
                self.emit(Actor::User, Event::Cleared);
            }
            Control::Say(message, urgency) => self.say(&goal, &message, urgency)?,
            Control::SetCeiling(budget, ceiling) => self.set_ceiling(budget, ceiling),
            Control::SetGrant(grant) => {
                let budget = grant.budget();
                let amount = grant.amount();
                if goal.meter(budget).grant != amount {
                    self.emit(Actor::User, Event::Granted { budget, amount });
                }
            }
            Control::SetRule(rule) => self.set_rule(rule)?,
            Control::Protect(files) => {
                Limit::Bytes(MAX_PROTECTED_BYTES)
                    .check("the list of protected files", files.bytes())?;
                self.emit(Actor::User, Event::FilesProtected { files });
            }
        }
        Ok(())
    }

    pub(super) fn suggest(&mut self, objective: &str) -> Result<(), Refusal> {
        let objective = admit_objective(objective)?;
        let offer = Offer { objective, replaces: self.state.goal().map(Goal::reference) };
        self.emit(Actor::Agent, Event::Offered { offer });
        Ok(())
    }

    pub(super) fn approve(&mut self, shown: &Offer, new: NewGoal) -> Result<(), Refusal> {
        let current = self.state.goal().map(Goal::reference);
        if self.state.offer() != Some(shown) || shown.replaces != current {
            return Err(Refusal::StaleOffer);
        }
        self.close_offer();
        self.start_goal(NewGoal { objective: shown.objective.clone(), ..new })
    }

    pub(super) fn close_offer(&mut self) {
        if self.state.offer.is_some() {
            self.emit(Actor::User, Event::OfferClosed);
        }
    }

    fn start_goal(&mut self, new: NewGoal) -> Result<(), Refusal> {
        let objective = admit_objective(&new.objective)?;
        if self.state.goal().is_some_and(|old| old.id() == new.id) {
            // Otherwise the old Goal's permits would be good for the new one.
            return Err(InputError("a new Goal needs a new id".to_owned()).into());
        }
        self.end_goal();
        self.emit(Actor::User, Event::Created { id: new.id, objective });
        if let Some(branch) = new.branch {
            self.emit(Actor::User, Event::Branched { branch });
        }
        for grant in new.grants.iter().filter(|grant| grant.amount().is_some()) {
            let budget = grant.budget();
            let amount = grant.amount();
            self.emit(Actor::User, Event::Granted { budget, amount });
            self.emit(Actor::User, Event::CeilingMoved { budget, ceiling: amount });
        }
        new.rules.into_iter().try_for_each(|rule| self.set_rule(rule))
    }

    fn end_goal(&mut self) {
        self.cancel_work(Actor::User, CancelCause::Control);
        self.drop_messages();
    }

    fn resume(&mut self, goal: &Goal) {
        self.emit(Actor::User, Event::Resumed);
        if goal.stop().and_then(|stop| stop.kind.limit_kind()) == Some(LimitKind::EvidenceCatalog) {
            self.emit(Actor::Runtime, Event::EvidenceDropped);
        }
        self.rearm(goal);
    }

    fn rearm(&mut self, goal: &Goal) {
        for budget in goal.meters.spent() {
            self.set_ceiling(budget, goal.meter(budget).rearmed_ceiling());
        }
    }

    fn set_ceiling(&mut self, budget: Budget, ceiling: Option<NonZeroU64>) {
        self.emit(Actor::User, Event::CeilingMoved { budget, ceiling });
        let new_window = |goal: &Goal| !goal.wind_down_owed && goal.spent_budget().is_none();
        if self.state.goal().is_some_and(new_window) {
            self.emit(Actor::Runtime, Event::WindDownOwed { owed: true });
        }
    }

    fn set_rule(&mut self, rule: Rule) -> Result<(), Refusal> {
        if let Rule::NoProgressLimit(limit) = rule
            && !(1..=MAX_NO_PROGRESS_LIMIT).contains(&limit)
        {
            let range = format!("the no-progress limit must be from 1 to {MAX_NO_PROGRESS_LIMIT}");
            return Err(InputError(range).into());
        }
        self.emit(Actor::User, Event::RuleSet { rule });
        Ok(())
    }
}
