//! What a task's agent is told of the rest of its plan.

use super::event::Chore;
use super::guards::Guards;
use super::ids::TaskName;
use crate::text::{bounded, fenced};

const LISTED_CHECKS: usize = 30;
const LISTED_TASKS: usize = 5;
const PURPOSE_BYTES: usize = 1_200;
/// The rest of a longer diff is in the agent's own repository.
const DIFF_BYTES: usize = 48 << 10;

impl Guards {
    /// Names the checks that work must pass to land, beside its `own`. Hidden ones are left out.
    pub fn briefing(&self, own: &[crate::Check]) -> Option<String> {
        let mut checks = self.checks();
        checks.retain(|check| !check.hidden && own.iter().all(|it| it.command() != check.command));
        let (older, newest) = checks.split_at(checks.len().saturating_sub(LISTED_CHECKS));
        let commands: Vec<&str> = newest.iter().map(|check| check.command.as_str()).collect();
        let more = match older.len() {
            0 => String::new(),
            count => format!(", as must {count} older ones"),
        };
        (!commands.is_empty()).then(|| {
            format!(
                "Other tasks of this plan have landed. These checks of theirs must still pass with your work{more}:\n{}",
                fenced("checks", &commands.join("\n"))
            )
        })
    }
}

/// Says whose work is on the other side of a conflict. Each task comes with its own text.
pub fn conflict_briefing(others: &[(&TaskName, &str)]) -> impl Iterator<Item = String> {
    others.iter().take(LISTED_TASKS).map(|(name, purpose)| {
        format!(
            "The other side of the conflict is the task {name}, which has landed and must keep working. It was for:\n{}",
            fenced("task", &bounded(purpose, PURPOSE_BYTES))
        )
    })
}

/// What follows a task's own objective when the user has asked for changes to its `diff`.
pub fn revision_objective(comments: &str, diff: &str, is_on_branch: bool) -> String {
    let standing = if is_on_branch {
        "That task has been done, and the work is in your files. \
         The user has reviewed it and asks for the changes below. Make them, and keep the rest as it is."
    } else {
        "That task was done once, and the user took the work out again, so it is not in your files. \
         Do it anew as the user now asks, with as much of the earlier work as serves."
    };
    format!(
        "## Review\n{standing}\n{}\n\nThe work that was reviewed:\n{}",
        fenced("comments", comments),
        fenced("diff", &bounded(diff, DIFF_BYTES))
    )
}

/// The objective of an agent that finishes a chore, whose `branch` is the plan's.
pub fn chore_objective(chore: &Chore, branch: &str) -> String {
    let work = match chore {
        Chore::Update { branch: other, .. } => format!(
            "The newest commits of {other} have been merged into your files, which held the work \
             on {branch}. Resolve any conflict so that both sides keep working, and mend what the \
             merge has broken. Drop neither side's changes, and weaken no test."
        ),
        Chore::Reject { .. } => format!(
            "The user has rejected work on {branch}. It has been taken out of your files, and that \
             conflicts with later changes. Resolve each conflict so that the rejected work is gone \
             and the later changes stay. Do not write the rejected work again: if the checks \
             cannot pass without it, report that you are blocked."
        ),
    };
    format!("{}\n\n{work}", chore.title())
}
