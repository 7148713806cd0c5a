//! The user's controls as the API takes and answers them.

use axum::http::StatusCode;
use goal_core::{Budget, GoalId, Grant};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::detail::DetailView;
use super::goals;
use super::launch;
use super::reply::{Failure, Reply};
use crate::home::Home;
use crate::ops::control::{Control, Effect, Outcome, Revision};
use crate::ops::say::{Delivery, Timing};
use crate::ui;
use crate::ui::meters::micros;

/// The body of `POST /api/goals/{id}`. `expectedRevision` is the revision that the sender has seen.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Control")]
pub enum ControlRequest {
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
    /// Sends the agent a message. Without `timing`, it goes into the running turn if it can.
    Say {
        expected_revision: u64,
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        timing: Option<Timing>,
    },
}

/// The answer to a control: the Goal as it is now, and what came of the control.
#[derive(Serialize, JsonSchema)]
pub struct ControlledView {
    #[serde(flatten)]
    detail: DetailView,
    /// For `say`, how the message is getting to the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    delivery: Option<Delivery>,
    /// What came with the control and may not have been meant, as the command would warn of it.
    warnings: Vec<String>,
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
    fn grant(&self, field: &str, budget: Budget) -> Reply<Grant> {
        let (amount, form) = match (&self.0, budget) {
            (Value::Null, _) => return Ok(Grant::unlimited(budget)),
            (given, Budget::Cost) => (given.as_f64().map(micros), "a number"),
            (given, _) => (given.as_u64(), "a whole number"),
        };
        let grant = amount.and_then(|amount| Grant::new(budget, amount).ok());
        grant.ok_or_else(|| {
            let most = budget.describe(budget.largest_grant());
            Failure::bad_request(format!("{field} must be {form} above zero, up to {most}"))
                .hint("null removes the ceiling")
        })
    }
}

impl ControlRequest {
    pub fn apply(self, home: &Home, id: GoalId) -> Reply<ControlledView> {
        let outcome = match self.carry_out(home, id) {
            Err(failure) if failure.status == StatusCode::CONFLICT => {
                return Err(failure.with_current(goals::detail(home, id)?));
            }
            outcome => outcome?,
        };
        let delivery = match outcome.effect {
            Effect::Said(delivery) => Some(delivery),
            _ => None,
        };
        let warnings = outcome.warnings.iter().map(ui::control::warning).collect();
        Ok(ControlledView { detail: goals::detail(home, id)?, delivery, warnings })
    }

    fn carry_out(self, home: &Home, id: GoalId) -> Reply<Outcome> {
        let mut current = goals::controlled_by_request(home, id)?;
        let context = goals::context(&current.place)?;
        match self.read()? {
            (Control::Resume, revision) => launch::resume(&context, &mut current, revision),
            (control, revision) => {
                Ok(control.apply(&context, &mut current, Revision::Exactly(revision))?)
            }
        }
    }

    /// The control, and the revision that it expects.
    fn read(self) -> Reply<(Control, u64)> {
        Ok(match self {
            Self::Edit { expected_revision, objective } => {
                (Control::Edit { objective }, expected_revision)
            }
            Self::Pause { expected_revision, reason } => {
                (Control::Pause { reason }, expected_revision)
            }
            Self::Resume { expected_revision } => (Control::Resume, expected_revision),
            Self::Clear { expected_revision } => (Control::Clear, expected_revision),
            Self::Budget {
                expected_revision,
                token_budget,
                turn_budget,
                active_time_budget_ms,
                cost_budget_usd,
            } => {
                let ceilings = named_ceilings([
                    ("tokenBudget", Budget::Tokens, token_budget),
                    ("turnBudget", Budget::Turns, turn_budget),
                    ("activeTimeBudgetMs", Budget::Time, active_time_budget_ms),
                    ("costBudgetUsd", Budget::Cost, cost_budget_usd),
                ])?;
                (Control::Budget { ceilings }, expected_revision)
            }
            Self::Say { expected_revision, text, timing } => {
                (Control::Say { text, timing: timing.unwrap_or_default() }, expected_revision)
            }
        })
    }
}

fn named_ceilings(fields: [(&str, Budget, Option<Ceiling>); 4]) -> Reply<Vec<Grant>> {
    let mut ceilings = Vec::new();
    for (field, budget, ceiling) in &fields {
        if let Some(ceiling) = ceiling {
            ceilings.push(ceiling.grant(field, *budget)?);
        }
    }
    if ceilings.is_empty() {
        let names = fields.map(|(field, ..)| field).join(", ");
        return Err(
            Failure::bad_request("no ceiling was given").hint(format!("set any of {names}"))
        );
    }
    Ok(ceilings)
}
