//! What the user has changed while the Goal was stopped. That is part of its start, and not of its work.

use std::collections::{BTreeMap, HashSet};

use bstr::BString;
use goal_core::{Event, Host, TreeId};

use super::journal::Journal;
use crate::error::Result;
use crate::workspace::record::{Archive, FileChange};

/// Each file as the start had it, and as the user has left it.
pub struct UsersEdits(BTreeMap<BString, FileChange>);

impl UsersEdits {
    /// An edit to a file that the agent had changed is left out, since it would vouch for that change.
    pub fn find(journal: &Journal, archive: &Archive, start: &TreeId) -> Result<Self> {
        let mut edits: BTreeMap<BString, FileChange> = BTreeMap::new();
        for (from, to) in states_around_edits(journal)? {
            let changed = archive.compare(start, &from)?.files.into_iter();
            let changed: HashSet<BString> = changed.map(|change| change.path).collect();
            for edit in archive.compare(&from, &to)?.files {
                match edits.get_mut(&edit.path) {
                    Some(earlier) if earlier.new == edit.old => earlier.new = edit.new,
                    None if !changed.contains(&edit.path) => {
                        _ = edits.insert(edit.path.clone(), edit)
                    }
                    _ => {}
                }
            }
        }
        Ok(Self(edits))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Turns the changes since the start into those since the user's edits.
    pub fn subtract_from(mut self, mut changes: Vec<FileChange>) -> Vec<FileChange> {
        for change in &mut changes {
            if let Some(edit) = self.0.remove(&change.path) {
                change.old = edit.new;
            }
        }
        // The other files are as at the start, so the agent has taken those edits back.
        let reverse = |FileChange { path, old, new }| FileChange { path, old: new, new: old };
        changes.extend(self.0.into_values().map(reverse));
        changes.retain(|change| change.old != change.new);
        changes
    }
}

/// The states before and after each edit, oldest first.
fn states_around_edits(journal: &Journal) -> Result<Vec<(TreeId, TreeId)>> {
    let mut events = Vec::new();
    for entry in journal.read_back() {
        match &entry?.record().event {
            Event::Created { .. } => break,
            // A hooked agent works while the Goal is stopped, too.
            Event::Attached { host: Host::Intermittent } => return Ok(Vec::new()),
            event @ (Event::WorkspaceRecorded { .. }
            | Event::RestoreFinished { .. }
            | Event::Stopped { .. }
            | Event::Resumed) => events.push(event.clone()),
            _ => {}
        }
    }
    let mut found = Vec::new();
    let mut latest = None;
    let mut is_stopped = false;
    let mut has_stopped_since_latest = false;
    for event in events.into_iter().rev() {
        match event {
            Event::Stopped { .. } => {
                is_stopped = true;
                has_stopped_since_latest = true;
            }
            Event::Resumed => is_stopped = false,
            Event::RestoreFinished { recording, .. } => latest = Some(recording.tree().clone()),
            Event::WorkspaceRecorded { recording, turn } => {
                let after = recording.tree();
                let before = latest.replace(after.clone());
                let is_users_edit = has_stopped_since_latest && turn.is_none();
                if is_users_edit && let Some(before) = before {
                    found.push((before, after.clone()));
                }
                has_stopped_since_latest = is_stopped;
            }
            _ => {}
        }
    }
    Ok(found)
}
