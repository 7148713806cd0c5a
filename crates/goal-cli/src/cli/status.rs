//! `goal status`. It reads no settings and writes nothing, so that it can sit in a shell prompt.

use crate::error::Result;
use crate::ops::context::Context;
use crate::ops::plan;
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
            if let Ok(plan) = plan::find(context, None) {
                let status = context.named(None).command("plan status");
                ui::print(format!("The plan {} has run here; see `{status}`.", plan.name))?;
            }
            return ui::print(format!("No Goal here; {}.", context.how_to_begin(&found.place)));
        }
        ui::print(summary::status(context, &status))
    }
}
