//! What is said to an agent while its turn runs.

use crate::Budget;
use crate::text::fenced;

pub(crate) fn message(words: &str) -> String {
    format!("The user has sent a message; act on it first:\n{}", fenced("message", words))
}

pub(crate) fn wrap_up(budget: Budget) -> String {
    format!(
        "The Goal runtime sent this. It is not input from the user. The {} budget is all but spent, \
         and this turn will soon be cut short. Start nothing new: leave the workspace in a sound \
         state, and end your turn by saying what is done and what remains.",
        budget.adjective()
    )
}
