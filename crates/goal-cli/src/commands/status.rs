//! `goal status`. It reads no settings and writes nothing, so that it can sit in a shell prompt.

use goal_core::State;
use goal_core::view::StatusView;

use crate::context::{Context, Found};
use crate::display::{self, summary};
use crate::error::Result;
use crate::options::Format;

#[derive(Debug, clap::Args)]
pub struct Status {
    #[command(flatten)]
    format: Format,
}

impl Status {
    pub fn run(self, context: &Context) -> Result {
        let found = context.find()?;
        let status = view(&found);
        if self.format.json {
            return display::print_json(&status);
        }
        if status.goal.is_none() && status.offer.is_none() {
            return display::print(format!(
                "No Goal here; {}.",
                context.how_to_begin(&found.place)
            ));
        }
        display::print(summary::status(context, &status))
    }
}

pub fn view(found: &Found) -> StatusView {
    let empty = || StatusView::new(&State::default(), display::now(), false);
    found.store.as_ref().map_or_else(empty, display::status_of)
}
