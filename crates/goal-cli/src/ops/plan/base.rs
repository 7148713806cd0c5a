//! Which commit of the branch a task's files rest on.
//!
//! An undo, or a turn that lost on its score, may take the files back to before a merge. That must
//! not pass for work which takes landed changes off the branch. So each merge is noted in the task's
//! journal, among its recorded states.

use goal_core::{Command, Event, Goal, TreeId};
use goal_journal::Store;

use crate::error::Result;
use crate::workspace::worktree::Merged;

const MERGE_NOTE: &str = "merge";

/// The note is removed at once, so that the same merge can be noted again.
pub fn note(goal: &Goal, merged: &Merged) -> [Command; 2] {
    [Some(format!("{} {}", merged.from, merged.onto)), None]
        .map(|value| Command::note(goal.id(), MERGE_NOTE, value))
}

/// `None` unless the files have gone back to before their last merge.
pub fn after_restores(store: &Store) -> Result<Option<String>> {
    // What lies between a restore and the state that it led to is no part of the files.
    let (mut sought, mut base): (Option<TreeId>, _) = (None, None);
    for entry in store.read_back() {
        match &entry?.record().event {
            Event::RestoreStarted { restore } => {
                _ = sought.get_or_insert_with(|| restore.to().clone())
            }
            Event::WorkspaceRecorded { recording, .. }
            | Event::RestoreFinished { recording, .. } => {
                sought.take_if(|tree| tree == recording.tree());
            }
            Event::Noted { key, value: Some(value) } if key == MERGE_NOTE => {
                let (from, onto) = value.split_once(' ').unwrap_or_default();
                if sought.is_none() {
                    return Ok(base.map(|_| onto.to_owned()));
                }
                base = Some(from.to_owned());
            }
            Event::Created { .. } => break,
            _ => {}
        }
    }
    Ok(base)
}
