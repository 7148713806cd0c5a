//! What a control did, in the same words at the terminal, in the API and on the page.

use super::meters;
use crate::ops::control::{Effect, Warning};
use crate::ops::say::Delivery;

pub const fn effect(effect: Effect) -> &'static str {
    match effect {
        Effect::Nothing => "Nothing was changed.",
        Effect::Edited => "The objective is changed.",
        Effect::Paused => "Paused.",
        Effect::Resumed => "Resumed.",
        Effect::Cleared => "Cleared.",
        Effect::BudgetChanged => "The budget is changed.",
        Effect::Said(Delivery::RunningTurn) => {
            "The message goes to the running turn, by its next model call."
        }
        Effect::Said(Delivery::NextTurn) => "The message is queued for the next turn.",
        Effect::Said(Delivery::Interrupt) => {
            "The running turn is being ended, and the message gets the next."
        }
    }
}

pub fn warning(warning: &Warning) -> String {
    match warning {
        Warning::MessageDropped(text) => format!("this message never ran: {text}"),
        Warning::WorktreeAbandoned(words) => words.clone(),
                Warning::SecretMasked => {
            "that holds a secret, which the agent will not be shown; name a variable that has it instead".to_owned()
        }
        Warning::CeilingSpent(budget, meter) => meters::spent_ceiling(*budget, *meter),
        Warning::CeilingMoved(budget, Some(ceiling)) => {
            let ceiling = meters::amount(*budget, ceiling.get());
            format!("the spent ceiling on {budget} has moved to {ceiling}")
        }
        Warning::CeilingMoved(budget, None) => format!("the spent ceiling on {budget} is removed"),
    }
}
