//! The user's controls, from a request to the commands that the rules decide.

use std::num::NonZeroU64;

use axum::http::StatusCode;
use goal_core::{Budget, Command, GoalId, GoalRef, Grant};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::detail::DetailView;
use super::goals;
use super::launch;
use super::reply::{Failure, Reply};
use crate::home::Home;
use crate::ops::context::Current;
use crate::ui::meters::micros;

/// The body of `POST /api/goals/{id}`. `expectedRevision` is the revision that the sender has seen.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[serde(deny_unknown_fields)]
pub enum Control {
    /// Changes the objective.
    Edit { expected_revision: u64, objective: String },
    /// Pauses the Goal and cancels its turn.
    Pause {
        expected_revision: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// Starts a runner for a stopped Goal, or for an active one that has none.
    Resume { expected_revision: u64 },
    /// Removes the Goal; its history stays.
    Clear { expected_revision: u64 },
    /// Sets the ceilings that it names.
    Budget {
        expected_revision: u64,
        #[serde(default, deserialize_with = "named", skip_serializing_if = "Option::is_none")]
        token_budget: Option<Ceiling>,
        #[serde(default, deserialize_with = "named", skip_serializing_if = "Option::is_none")]
        turn_budget: Option<Ceiling>,
        #[serde(default, deserialize_with = "named", skip_serializing_if = "Option::is_none")]
        active_time_budget_ms: Option<Ceiling>,
        #[serde(default, deserialize_with = "named", skip_serializing_if = "Option::is_none")]
        cost_budget_usd: Option<Ceiling>,
    },
    /// Sends the agent a message, which gets a turn of its own.
    Say { expected_revision: u64, text: String },
}

/// A new ceiling, or null to remove it.
#[derive(JsonSchema)]
pub struct Ceiling(#[schemars(with = "Option<f64>")] Value);

/// Tells a field that is null from one that is absent.
fn named<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Ceiling>, D::Error> {
    Ok(Some(Ceiling(Value::deserialize(field)?)))
}

impl Ceiling {
    /// In the budget's own unit, and within the range of a grant, as for `goal budget`.
    fn amount(&self, field: &str, budget: Budget) -> Reply<Option<NonZeroU64>> {
        let (amount, form) = match (&self.0, budget) {
            (Value::Null, _) => return Ok(None),
            (given, Budget::Cost) => (given.as_f64().map(micros), "a number"),
            (given, _) => (given.as_u64(), "a whole number"),
        };
        let grant = amount.and_then(|amount| Grant::new(budget, amount).ok());
        grant.map(Grant::amount).ok_or_else(|| {
            let most = budget.describe(budget.largest_grant());
            Failure::bad_request(format!("{field} must be {form} above zero, up to {most}"))
                .hint("null removes the ceiling")
        })
    }
}

impl Control {
    pub fn apply(self, home: &Home, id: GoalId) -> Reply<DetailView> {
        match self.carry_out(home, id) {
            Ok(()) => goals::detail(home, id),
            Err(failure) if failure.status == StatusCode::CONFLICT => {
                Err(failure.with_current(goals::detail(home, id)?))
            }
            Err(failure) => Err(failure),
        }
    }

    fn carry_out(self, home: &Home, id: GoalId) -> Reply<()> {
        let Current { place, mut store, .. } = goals::controlled_by_request(home, id)?;
        let at = |revision| GoalRef::new(id, revision);
        let commands = match self {
            Self::Edit { expected_revision, objective } => {
                vec![Command::edit(at(expected_revision), objective)]
            }
            Self::Pause { expected_revision, reason } => {
                vec![Command::pause(at(expected_revision), reason.as_deref())]
            }
            Self::Resume { expected_revision } => {
                let context = goals::context(&place)?;
                return launch::resume(&context, &place, &mut store, at(expected_revision));
            }
            Self::Clear { expected_revision } => vec![Command::clear(at(expected_revision))],
            Self::Budget {
                expected_revision,
                token_budget,
                turn_budget,
                active_time_budget_ms,
                cost_budget_usd,
            } => set_ceilings(
                at(expected_revision),
                [
                    ("tokenBudget", Budget::Tokens, token_budget),
                    ("turnBudget", Budget::Turns, turn_budget),
                    ("activeTimeBudgetMs", Budget::Time, active_time_budget_ms),
                    ("costBudgetUsd", Budget::Cost, cost_budget_usd),
                ],
            )?,
            Self::Say { expected_revision, text } => {
                vec![Command::say(at(expected_revision), text)]
            }
        };
        store.dispatch_all(commands)?;
        Ok(())
    }
}

fn set_ceilings(
    expected: GoalRef,
    fields: [(&str, Budget, Option<Ceiling>); 4],
) -> Reply<Vec<Command>> {
    let mut commands = Vec::new();
    for (field, budget, ceiling) in &fields {
        if let Some(ceiling) = ceiling {
            commands.push(Command::set_ceiling(expected, *budget, ceiling.amount(field, *budget)?));
        }
    }
    if commands.is_empty() {
        let names = fields.map(|(field, ..)| field).join(", ");
        return Err(
            Failure::bad_request("no ceiling was given").hint(format!("set any of {names}"))
        );
    }
    Ok(commands)
}
