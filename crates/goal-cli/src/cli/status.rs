//! `goal status`. It reads no settings and writes nothing, so that it can sit in a shell prompt.

use crate::error::Result;
use crate::ops::context::Context;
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
        let found = context.find()?;
        let status = found.status();
        if self.format.json {
            return ui::print_json(&status);
        }
        if status.goal.is_none() && status.offer.is_none() {
            // Whoever left a plan running here is asking about that.
            let plan = plan::find(context, None).ok().filter(|_| context.name().is_default());
            let plan = plan.map_or(Ok(None), |place| PlanView::read(&context.home, &place))?;
            return ui::print(match plan {
                Some(plan) => ui::plan::status(context, &plan),
                None => format!("No Goal here; {}.", context.how_to_begin(&found.place)),
            });
        }
        ui::print(summary::status(context, &status))
    }
}
