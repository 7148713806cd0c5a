//! Which commit of the branch a Goal's files rest on.

use crate::facts::upgrade::event_in_note;
use crate::{CommitId, Event, Record, TreeId};

/// The commit that the files rest on, given the history from the newest record back. `None` if
/// nothing was ever merged into them.
///
/// An undo may have taken the files back to before a merge. They then rest on the older commit
/// again, or the undo would pass for work that takes landed changes off the branch.
pub fn base_after_merges<R: AsRef<Record>, E>(
    newest_first: impl IntoIterator<Item = Result<R, E>>,
) -> Result<Option<CommitId>, E> {
    // What lies between a restore and the state that it led to is no part of the files.
    let mut restored: Option<TreeId> = None;
    let mut base = None;
    for record in newest_first {
        let record = record?;
        let event = &record.as_ref().event;
        let upgraded = match event {
            Event::Noted { key, value } => event_in_note(key, value.as_deref()),
            _ => None,
        };
        match upgraded.as_ref().unwrap_or(event) {
            Event::RestoreStarted { restore } if restored.is_none() => {
                restored = Some(restore.to().clone());
            }
            Event::WorkspaceRecorded { recording, .. }
            | Event::RestoreFinished { recording, .. } => {
                restored.take_if(|tree| tree == recording.tree());
            }
            Event::Merged { onto, .. } if restored.is_none() => return Ok(Some(onto.clone())),
            Event::Merged { from, .. } => base = Some(from.clone()),
            Event::Created { .. } => break,
            _ => {}
        }
    }
    Ok(base)
}
