//! The user's controls. The commands, the API and the page all commit theirs here.

use std::num::NonZeroU64;

use goal_core::{Budget, Command, Event, GoalRef, Grant, Meter, Refusal};
use goal_journal::Entry;

use super::context::{Context, Current};
use super::record::leaving::record_last_turn;
use super::say::{Delivery, Timing};
use super::worktree;
use crate::error::Result;

pub enum Control {
    Edit {
        objective: String,
    },
    Pause {
        reason: Option<String>,
    },
    /// Makes the Goal active. It starts no runner.
    Resume,
    Clear,
    /// Each grant is the new ceiling of its budget.
    Budget {
        ceilings: Vec<Grant>,
    },
    Say {
        text: String,
        timing: Timing,
    },
}

/// The revision of the objective that a control is meant for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Revision {
    /// An edit that slips in does not refuse the control.
    Any,
    Exactly(u64),
}

pub struct Outcome {
    pub effect: Effect,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Nothing,
    Edited,
    Paused,
    Resumed,
    Cleared,
    BudgetChanged,
    Said(Delivery),
}

/// Something that came with a control, and that the user may not have meant.
pub enum Warning {
    /// A queued message ended with its Goal.
    MessageDropped(String),
    /// The Goal's work stays in its worktree. The text says where that is.
    WorktreeAbandoned(String),
    /// The user's words held a secret, which the agent is not shown.
    SecretMasked,
    /// A ceiling that the user set is spent already.
    CeilingSpent(Budget, Meter),
    /// An edit or a resume granted a spent budget again. `None` is no ceiling.
    CeilingMoved(Budget, Option<NonZeroU64>),
}

impl Control {
    pub fn apply(
        &self,
        context: &Context,
        current: &mut Current,
        revision: Revision,
    ) -> Result<Outcome> {
        let is_expected =
            |number| current.goal.reference() == GoalRef::new(current.goal.id(), number);
        let is_stale = matches!(revision, Revision::Exactly(number) if !is_expected(number));
        if matches!(self, Self::Clear) && !is_stale {
            record_last_turn(context, &current.place, &mut current.store);
        }
        let entries = self.commit(current, revision)?;
        let mut warnings = dropped_messages(&entries);
        if let Self::Edit { objective: text } | Self::Say { text, .. } = self
            && context.secrets(&current.place).masked(text) != *text
        {
            warnings.push(Warning::SecretMasked);
        }
        match self {
            Self::Edit { .. } | Self::Resume => warnings.extend(moved_ceilings(&entries)),
            Self::Budget { ceilings } => warnings.extend(spent_ceilings(current, ceilings)),
            Self::Clear => {
                let abandoned = worktree::abandoned(context, &current.place, &current.goal);
                warnings.extend(abandoned.map(Warning::WorktreeAbandoned));
            }
            Self::Pause { .. } | Self::Say { .. } => {}
        }
        Ok(Outcome { effect: self.effect(&entries), warnings })
    }

    fn commit(&self, current: &mut Current, revision: Revision) -> Result<Vec<Entry>> {
        let mut expected = match revision {
            Revision::Any => current.goal.reference(),
            Revision::Exactly(number) => GoalRef::new(current.goal.id(), number),
        };
        loop {
            match current.store.dispatch_all(self.commands(expected)) {
                Err(goal_journal::Error::Refused(Refusal::Conflict {
                    current: Some(found),
                    ..
                })) if revision == Revision::Any && is_edit_of(found.reference(), expected) => {
                    expected = found.reference();
                }
                committed => return Ok(committed?),
            }
        }
    }

    fn commands(&self, goal: GoalRef) -> Vec<Command> {
        match self {
            Self::Edit { objective } => vec![Command::edit(goal, objective)],
            Self::Pause { reason } => vec![Command::pause(goal, reason.as_deref())],
            Self::Resume => vec![Command::resume(goal)],
            Self::Clear => vec![Command::clear(goal)],
            Self::Budget { ceilings } => {
                let set = |new: &Grant| Command::set_ceiling(goal, new.budget(), new.amount());
                ceilings.iter().map(set).collect()
            }
            Self::Say { text, timing } => vec![timing.command(goal, text)],
        }
    }

    fn effect(&self, entries: &[Entry]) -> Effect {
        match self {
            Self::Edit { .. } => Effect::Edited,
            Self::Pause { .. } => Effect::Paused,
            Self::Resume => Effect::Resumed,
            Self::Clear => Effect::Cleared,
            Self::Budget { ceilings } if ceilings.is_empty() => Effect::Nothing,
            Self::Budget { .. } => Effect::BudgetChanged,
            Self::Say { .. } => Effect::Said(Delivery::of(entries)),
        }
    }
}

impl Outcome {
    pub const fn without_warnings(effect: Effect) -> Self {
        Self { effect, warnings: Vec::new() }
    }
}

fn is_edit_of(found: GoalRef, expected: GoalRef) -> bool {
    found.id() == expected.id() && found != expected
}

pub fn dropped_messages(entries: &[Entry]) -> Vec<Warning> {
    let dropped = |entry: &Entry| match &entry.record().event {
        Event::MessageDropped { text } => Some(Warning::MessageDropped(text.clone())),
        _ => None,
    };
    entries.iter().filter_map(dropped).collect()
}

fn moved_ceilings(entries: &[Entry]) -> impl Iterator<Item = Warning> {
    entries.iter().filter_map(|entry| match entry.record().event {
        Event::CeilingMoved { budget, ceiling } => Some(Warning::CeilingMoved(budget, ceiling)),
        _ => None,
    })
}

fn spent_ceilings(current: &Current, ceilings: &[Grant]) -> impl Iterator<Item = Warning> {
    ceilings.iter().filter_map(|new| {
        let meter = current.store.state().goal()?.meter(new.budget());
        meter.is_spent().then_some(Warning::CeilingSpent(new.budget(), meter))
    })
}
