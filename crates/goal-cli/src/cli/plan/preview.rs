//! What is said of a plan's file before its run, wherever that is.

use crate::cli::exit::Exit;
use crate::error::{Error, Result};
use crate::ops::plan::Request;
use crate::ui;
use crate::ui::plan::status::{as_typed, total_flag};

/// Says how the plan's file was read, and refuses a total that is spent. If the plan has nothing
/// to do and `may_skip` is set, returns the exit code to end with in place of a run.
pub fn before_run(request: &Request, may_skip: bool) -> Result<Option<Exit>> {
    if request.reading.is_worth_telling() {
        ui::print_aside(ui::plan::reading(request));
    }
    refuse_spent_totals(request)?;
    if may_skip && request.tasks.is_empty() && request.earlier.terms().is_none() {
        return ui::print("No task is left to do.").map(|()| Some(Exit::Success));
    }
    Ok(None)
}

/// A new total must leave room. The same one is taken again, since after a crash the same command
/// still lands what was verified.
fn refuse_spent_totals(request: &Request) -> Result {
    let Request { terms, earlier, .. } = request;
    for (&budget, &total) in &terms.totals {
        let used = earlier.used(budget);
        if total <= used && earlier.total(budget) != Some(total) {
            let flag = total_flag(budget);
            let [total_text, used_text] = [total, used].map(|amount| budget.describe(amount));
            let cause = format!(
                "a total of {total_text} is spent already, \
                 since it counts all runs and those have used {used_text}"
            );
            let raised = as_typed(budget, used.saturating_add(total));
            let way_out = format!("for that much more, give {flag} {raised}");
            return Err(Error::usage(cause).hint(way_out));
        }
    }
    Ok(())
}
