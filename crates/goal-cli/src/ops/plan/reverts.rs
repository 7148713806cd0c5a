//! Finds the landed tasks that the user has taken off the branch by hand, or has put back.

use goal_core::CommitId;
use goal_core::delivery::Candidate;
use goal_core::plan::{Plan, Stage, Task, TaskName};

use crate::error::{OrLog, Result};
use crate::workspace::worktree::{Repository, Tip};

/// What the user's own commits have done to tasks.
#[derive(Default)]
pub struct Findings {
    pub reverted: Vec<TaskName>,
    pub reinstated: Vec<TaskName>,
}

/// `plan` must have been read after `tip`. A task whose commits cannot be read stays as it is.
pub fn find(repository: &Repository, plan: &Plan, tip: &Tip) -> Findings {
    let Some(last) = plan.last_commit() else { return Findings::default() };
    // The plan is only a moment behind its own landing.
    if tip.commit != *last && plan.author_of(&tip.commit).is_some() {
        return Findings::default();
    }
    let tasks = plan.tasks().iter().filter(|task| task.chore.is_none());
    let rejected = tasks.clone().filter(|task| task.stage == Stage::Rejected);
    let is_back = |task: &&Task| {
        is_present(repository, task, tip).or_log("look for a task's work") == Some(true)
    };
    let landed: Vec<&Task> = tasks.filter(|task| task.stage.has_landed()).collect();
    Findings {
        reverted: reverted(repository, &landed, (last, tip))
            .or_log("look for reverted tasks")
            .unwrap_or_default(),
        reinstated: rejected.filter(is_back).map(|task| task.outline.name.clone()).collect(),
    }
}

fn reverted(
    repository: &Repository,
    landed: &[&Task],
    (last, tip): (&CommitId, &Tip),
) -> Result<Vec<TaskName>> {
    if tip.commit == *last {
        return Ok(Vec::new());
    }
    let changed =
        repository.changed_by(&Candidate { base: last.clone(), tree: tip.tree.clone() })?;
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let commits: Vec<&CommitId> = landed.iter().flat_map(|task| &task.commits).collect();
    let touched = repository.touching_among(&commits, &changed)?;
    let messages = repository.messages_since(last, &tip.commit)?;
    let as_landed = repository.as_tip(last)?;
    let mut reverted = Vec::new();
    for task in landed.iter().filter(|task| task.commits.iter().any(|it| touched.contains(it))) {
        let is_gone =
            is_absent(repository, task, tip)? && !is_absent(repository, task, &as_landed)?;
        // After a conflict, only the message shows a revert for what it is.
        let is_said_gone = task.commits.iter().all(|commit| is_said_reverted(commit, &messages));
        if is_gone || is_said_gone && !is_present(repository, task, tip)? {
            reverted.push(task.outline.name.clone());
        }
    }
    Ok(reverted)
}

/// Whether taking the task's work back would change nothing.
fn is_absent(repository: &Repository, task: &Task, tip: &Tip) -> Result<bool> {
    changes_nothing(repository, &repository.reversal_of(&task.commits)?, tip)
}

/// Whether the task has changed files, and doing its work again would not.
fn is_present(repository: &Repository, task: &Task, tip: &Tip) -> Result<bool> {
    let changes = task.commits.iter().map(|commit| repository.change_of(commit));
    let changes = changes.collect::<Result<Vec<_>>>()?;
    // A revision may have changed the lines of the commits before it.
    let is_there = changes_nothing(repository, &changes[changes.len().saturating_sub(1)..], tip)?;
    Ok(is_there && !is_absent(repository, task, tip)?)
}

fn changes_nothing(repository: &Repository, changes: &[Candidate], tip: &Tip) -> Result<bool> {
    let merged = repository.replay(tip, changes)?;
    Ok(merged.conflict.is_none() && merged.tree == tip.tree)
}

/// Whether `git revert` has taken `commit` back, and that was not taken back in turn. `messages`
/// are those of later commits, the newest first.
fn is_said_reverted(commit: &CommitId, messages: &[(CommitId, String)]) -> bool {
    let mut is_reverted = false;
    let mut latest = commit;
    for (later, message) in messages.iter().rev() {
        if message.contains(&format!("This reverts commit {latest}")) {
            is_reverted = !is_reverted;
            latest = later;
        }
    }
    is_reverted
}
