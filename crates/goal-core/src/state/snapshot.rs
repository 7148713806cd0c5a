//! The stored form of a [`State`].
//!
//! The fields that the first version stores never change. A later field is `#[serde(skip)]`, and is
//! stored beside them as an [`Extra`].

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::in_turn::{Agents, Assignment, Billing};
use super::{Goal, Offer, Phase, RunningTurn, State, Work};
use crate::memory::Memory;
use crate::scoring::Scoring;
use crate::{AgentTerms, Host, Timestamp};

/// The version of the stored format that this release writes. It reads every version from 1 up to
/// this one.
pub const FORMAT_VERSION: u8 = 3;

/// Declares an enum with one variant for each later field, and the code that stores and restores
/// them. A field that has its default value is not stored.
macro_rules! extras {
    (enum $extra:ident { $($variant:ident($type:ty) = $owner:ident$(.$field:ident)+,)* }) => {
        #[derive(Debug, PartialEq, Serialize, Deserialize)]
        pub(super) enum $extra {
            $($variant($type),)*
        }

        impl $extra {
            fn all_of(state: &State) -> Vec<Self> {
                let extras: [Option<Self>; _] = [$(
                    $owner::within(state)
                        .map(|owner| &owner$(.$field)+)
                        .filter(|&value| *value != <$type>::default())
                        .map(|value| Self::$variant(value.to_owned())),
                )*];
                extras.into_iter().flatten().collect()
            }

            fn restore(self, state: &mut State) {
                match self {
                    $(Self::$variant(value) => {
                        if let Some(owner) = $owner::within_mut(state) {
                            owner$(.$field)+ = value;
                        }
                    })*
                }
            }
        }
    };
}

extras! {
    // Each line reads `Variant(Type) = Owner.field,`. New lines go at the end.
    enum Extra {
        DeclaredAgents(Vec<AgentTerms>) = State.agents,
        Agents(Agents) = Goal.agents,
        Billing(Billing) = Goal.billing,
        Memory(Option<Arc<Memory>>) = Goal.memory,
        Assignment(Option<Assignment>) = RunningTurn.assignment,
        Recorded(crate::Recorded) = Goal.recorded,
        Scoring(Option<crate::scoring::Scoring>) = Goal.scoring,
        Checks(Arc<crate::checks::CheckMemory>) = Goal.checks,
        Branch(Option<String>) = Goal.branch,
        Facts(Arc<Vec<crate::facts::Fact>>) = Goal.facts,
        Delivery(crate::delivery::Delivery) = Goal.delivery,
        Noise(crate::scoring::Noise) = Scoring.noise,
                Proof(Arc<crate::Proof>) = Goal.proof,
        IgnoredInTurn(Option<crate::scoring::IgnoredInTurn>) = Scoring.ignored_in_turn,

    }
}

/// Only the last variant is written. In the others, `goal`'s own facts are among the notes.
#[derive(Serialize, Deserialize)]
pub(super) enum Snapshot {
    V1 {
        goal: Option<Arc<Goal>>,
        host: Option<Host>,
        last_recorded: Timestamp,
        offer: Option<Offer>,
    },
    V2(Stored),
    V3(Stored),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    goal: Option<Arc<Goal>>,
    host: Option<Host>,
    last_recorded: Timestamp,
    offer: Option<Offer>,
    extras: Vec<Extra>,
}

impl From<State> for Snapshot {
    fn from(state: State) -> Self {
        let extras = Extra::all_of(&state);
        let State { goal, host, last_recorded, offer, .. } = state;
        Self::V3(Stored { goal, host, last_recorded, offer, extras })
    }
}

impl From<Snapshot> for State {
    fn from(snapshot: Snapshot) -> Self {
        match snapshot {
            Snapshot::V1 { goal, host, last_recorded, offer } => {
                Snapshot::V2(Stored { goal, host, last_recorded, offer, extras: Vec::new() }).into()
            }
            Snapshot::V2(stored) => {
                let mut state = Self::from(Snapshot::V3(stored));
                if let Some(goal) = Goal::within_mut(&mut state) {
                    for (key, value) in goal.notes.clone() {
                        goal.upgrade_note(&key, Some(&value));
                    }
                }
                state
            }
            Snapshot::V3(Stored { goal, host, last_recorded, offer, extras }) => {
                let mut state = Self { goal, host, last_recorded, offer, ..Self::default() };
                extras.into_iter().for_each(|extra| extra.restore(&mut state));
                state
            }
        }
    }
}

/// A part of the state whose fields can be extras.
trait Owner {
    fn within(state: &State) -> Option<&Self>;
    fn within_mut(state: &mut State) -> Option<&mut Self>;
}

impl Owner for State {
    fn within(state: &State) -> Option<&Self> {
        Some(state)
    }

    fn within_mut(state: &mut State) -> Option<&mut Self> {
        Some(state)
    }
}

impl Owner for Goal {
    fn within(state: &State) -> Option<&Self> {
        state.goal()
    }

    fn within_mut(state: &mut State) -> Option<&mut Self> {
        state.goal.as_mut().map(Arc::make_mut)
    }
}

impl Owner for Scoring {
    fn within(state: &State) -> Option<&Self> {
        state.goal()?.scoring.as_ref()
    }

    fn within_mut(state: &mut State) -> Option<&mut Self> {
        Goal::within_mut(state)?.scoring.as_mut()
    }
}

impl Owner for RunningTurn {
    fn within(state: &State) -> Option<&Self> {
        state.goal()?.turn()
    }

    fn within_mut(state: &mut State) -> Option<&mut Self> {
        match &mut Goal::within_mut(state)?.phase {
            Phase::Active { work: Some(Work::Turn(turn)), .. } => Some(turn),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Actor, Command, Event, GoalId, NewGoal, Record, Rule, decide};

    extras! {
        enum Sample {
            Grace(Option<Duration>) = Goal.rules.grace,
            Progress(Option<u64>) = RunningTurn.reported_progress,
        }
    }

    fn in_a_turn(then: impl IntoIterator<Item = Event>) -> State {
        let (mut state, at) = (State::default(), Timestamp::default());
        let goal = NewGoal::new(GoalId::from_u128(1), "Fix the build");
        for command in [Command::create(goal), Command::attach(Host::Resident)] {
            decide(&state, command, at).unwrap().iter().for_each(|record| state.apply(record));
        }
        then.into_iter().for_each(|event| state.apply(&Record { at, actor: Actor::User, event }));
        state
    }

    #[test]
    fn a_field_is_stored_only_while_it_differs_from_its_default() {
        assert_eq!(Sample::all_of(&State::default()), []);
        assert_eq!(Sample::all_of(&in_a_turn([])), []);
        let state = in_a_turn([Event::ProgressReported { count: 2 }]);
        assert_eq!(Sample::all_of(&state), [Sample::Progress(Some(2))]);
    }

    #[test]
    fn extras_restore_the_fields_of_the_goal_and_of_its_turn() {
        let rule = Rule::Grace(Some(Duration::from_secs(9)));
        let full = in_a_turn([Event::RuleSet { rule }, Event::ProgressReported { count: 2 }]);
        let mut restored = in_a_turn([]);
        assert_ne!(restored, full);
        Sample::all_of(&full).into_iter().for_each(|extra| extra.restore(&mut restored));
        assert_eq!(restored, full);
    }

    #[test]
    fn an_extra_whose_owner_is_absent_does_no_harm() {
        let mut state = State::default();
        Sample::Progress(Some(2)).restore(&mut state);
        assert_eq!(state, State::default());
    }

    #[test]
    fn a_state_with_no_extra_is_read_in_either_form() {
        let state = in_a_turn([]);
        let second = serde_json::to_value(&state).unwrap();
        let mut fields = second["V3"].as_object().unwrap().clone();
        assert_eq!(fields.remove("extras"), Some(serde_json::json!([])));
        let first = serde_json::json!({"V1": fields});
        assert_eq!(serde_json::from_value::<State>(first).unwrap(), state);
        assert_eq!(serde_json::from_value::<State>(second).unwrap(), state);
    }
}
