//! `goal status`. It reads no settings and writes nothing, so that it can sit in a shell prompt.

use crate::engine::channel::Request;
use crate::error::{OrLog, Result};
use crate::ops::context::{Context, Found};
use crate::ops::in_turn;
use crate::ops::plan::{self, PlanView};
use crate::ui::Format;
use crate::ui::{self, summary};

#[derive(Debug, clap::Args)]
pub struct Status {
    #[command(flatten)]
    format: Format,
}

impl Status {
    pub fn run(self, context: &Context) -> Result {
        if context.is_shut_out() {
            let status = in_turn::ask(context, Request::Status)?;
            if self.format.json {
                return ui::print_json(&status);
            }
            return ui::print(summary::status(context, &status));
        }
        let found = context.find()?;
        let mut status = found.status();
        if self.format.json {
            return ui::print_json(&status);
        }
        if status.goal.is_none() && status.offer.is_none() && !status.attached {
            // Whoever left a plan running here is asking about that.
            let plan = if context.name().is_default() {
                plan::find(context, None).or_log("find a plan here")
            } else {
                None
            };
            let plan = plan.map_or(Ok(None), |place| PlanView::read(&context.home, &place))?;
            return ui::print(match plan {
                Some(plan) => ui::plan::status(context, &plan),
                None => format!("No Goal here; {}.", context.how_to_begin(&found.place)),
            });
        }
        if let Some((plan, goal)) = spent_plan(context, &found).zip(status.goal.as_mut()) {
            goal.last_reason = ui::plan::status::reason(&plan);
            let next = ui::plan::status::next_step(context, &plan);
            return ui::print(summary::status_leading_to(context, &status, next));
        }
        ui::print(summary::status(context, &status))
    }
}

/// The plan whose spent total has stopped this task, so that no resume of its own would help.
fn spent_plan(context: &Context, found: &Found) -> Option<PlanView> {
    let goal = found.store.as_ref()?.state().goal()?;
    if goal.stop().is_none() || goal.status() == goal_core::Status::Complete {
        return None;
    }
    let place = plan::plan_of(&context.home, &found.place, goal)?;
    let plan = PlanView::read(&context.home, &place).or_log("read the task's plan")?;
    plan.filter(|plan| plan.spent_total.is_some())
}
