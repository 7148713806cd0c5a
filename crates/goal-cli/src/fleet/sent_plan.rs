//! A plan as a sender has sent it, under the settings of whoever reads it.

use std::path::Path;

use goal_core::plan::{Plan, Terms};
use goal_settings::Settings;
use goal_settings::plan::{Objection, with_sent};

use crate::error::{Error, Result};
use crate::home::PlanPlace;
use crate::ops::context::Context;
use crate::ops::plan::Request;

/// The tasks of `text`. Neither that nor the options in `terms` can loosen the `worker`'s settings.
pub fn request(
    context: &Context,
    (place, text): (PlanPlace, &str),
    (terms, worker): (Terms, &Settings),
    plan: Plan,
) -> Result<Request> {
    let (settings, objections) = with_sent(worker, &terms.options)?;
    for objection in objections {
        match objection {
            Objection::Overruled(why) => (context.warn)(why),
            refusal => return Err(Error::usage(refusal)),
        }
    }
    let file = terms.file.clone();
    let request =
        Request::of_text(context, (place, Path::new(&file), text), (terms, settings), plan)?;
    let leaves_sandbox =
        |own: &Settings| own.on_stop() != worker.on_stop() || own.notify() != worker.notify();
    match request.tasks.iter().find(|task| leaves_sandbox(&task.settings)) {
        Some(task) => Err(Error::usage(format!(
            "{} has `on-stop` or `notify`, which would run outside a worker's sandbox",
            task.name
        ))
        .hint("take it out of the plan")),
        None => Ok(request),
    }
}
