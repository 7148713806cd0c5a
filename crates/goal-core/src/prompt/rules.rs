//! The parts of a turn's prompt that stay the same from turn to turn.

use crate::Goal;
use crate::proposal::{BLOCKED_MARKER, COMPLETE_MARKER, REASON_PLACEHOLDER};

const HOW_TO_WORK: &str = "\
How to work:
- Look at the workspace afresh in each turn, since it may have changed.
- Aim at the whole objective. Do not swap it for a smaller or easier one.
- If a turn gets nowhere, change your approach instead of repeating it.
- Nobody is watching, so questions get no answer. Decide what you can, and do real work this turn.";

const PROVE_IT: &str = "- Before you propose completion, prove every requirement with a tool result. Your word is no proof.";

const KINDS_OF_BLOCKER: &str = "The kind is authority (a person must decide), external (something \
    outside is unavailable), infeasible (evidence shows that it cannot be done as written) or \
    repeated (the same obstacle keeps coming back).";

/// All the rules, with the host's own last.
pub(super) fn in_full(goal: &Goal, of_host: &[String]) -> Vec<String> {
    let mut rules = match &goal.scoring {
        Some(scoring) => vec![scoring.rules(), HOW_TO_WORK.to_owned()],
        None => vec![format!("{HOW_TO_WORK}\n{PROVE_IT}")],
    };
    rules.push(how_to_propose(goal));
    rules.extend(of_host.iter().map(|rule| crate::text::plain(rule)));
    rules
}

pub(super) fn how_to_propose(goal: &Goal) -> String {
    let endings = endings(goal);
    match goal.scoring {
        Some(_) => format!(
            "If you cannot go on at all, make the last line of your reply {endings}, without the \
             backticks. {KINDS_OF_BLOCKER}"
        ),
        None => format!(
            "You cannot end the Goal yourself. You can propose an end, which is then verified. To \
             propose, make the last line of your reply {endings}, without the backticks. \
             {KINDS_OF_BLOCKER} If work remains, write neither line."
        ),
    }
}

/// A short reminder, for a conversation that has had the rules in full.
pub(super) fn reminder(goal: &Goal) -> String {
    let occasion = if goal.scoring.is_some() { "If you cannot go on" } else { "To propose an end" };
    format!(
        "The rules of your earlier prompt still hold. {occasion}, make your last line {}.",
        endings(goal)
    )
}

/// A score ends its Goal by itself, so that agent is not told how to claim completion.
fn endings(goal: &Goal) -> String {
    let blocked = format!("`{BLOCKED_MARKER} (<kind>): {REASON_PLACEHOLDER}`");
    match goal.scoring {
        Some(_) => blocked,
        None => format!("`{COMPLETE_MARKER}: {REASON_PLACEHOLDER}` or {blocked}"),
    }
}
