//! Says which of a Goal's ceilings an agent gives too little to enforce.

use goal_core::{Budget, Goal};

use super::worker::Worker;
use crate::agent::driver::Support;

pub fn warnings(goal: &Goal, worker: &Worker) -> Vec<String> {
    let (abilities, mut warnings) = (worker.abilities(), Vec::new());
    for (budget, support, seen) in [
        (Budget::Tokens, abilities.tokens, goal.usage().tokens().is_some()),
        (Budget::Cost, abilities.cost, goal.usage().cost_micros().is_some()),
    ] {
        let ceiling = goal.meter(budget).ceiling();
        // Nobody asked for the default ceiling, so nobody relies on it where it may not work.
        let is_default = ceiling == budget.default_grant().amount().map(u64::from);
        if ceiling.is_none() || seen || (support == Support::Maybe && is_default) {
            continue;
        }
        let doubt = match support {
            Support::Yes => continue,
            Support::No => format!("this agent does not report {budget}"),
            Support::Maybe if worker.is_command() => format!(
                "a command's {budget} cannot be counted unless it calls `goal report --{budget}`"
            ),
            Support::Maybe => format!("this agent may not report {budget}"),
        };
        warnings.push(format!(
            "{doubt}, so that ceiling may never stop it; --max-turns and --max-minutes always work"
        ));
    }
    warnings
}
