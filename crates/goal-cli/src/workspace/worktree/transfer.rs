//! Carries a worktree's unfinished work to a new one, which may be on another machine.

use bstr::BString;
use goal_core::delivery::Candidate;

use super::checkout::{Pin, Worktree};
use super::state::{Conflict, Ready};
use crate::error::Result;
use crate::workspace::git::nul_ended;

impl Worktree {
    /// The conflicts that a commit of its files does not show by itself.
    pub fn open_conflict(&self) -> Result<Option<Conflict>> {
        let (files, messages) = self.standing_conflicts()?;
        Ok((!files.is_empty()).then(|| Conflict { files, messages, ..Conflict::default() }))
    }

    /// Makes `work` the files of a worktree that has just been made at its base.
    pub fn take_up(&self, work: &Candidate, conflict: Option<&Conflict>) -> Result {
        self.pin(Pin::Work, work)?;
        let before = self.repository.files_of(&work.base)?;
        let after = self.repository.files_in(&work.tree)?;
        let changed = before.differences(&after).map(|it| it.path);
        let (written, deleted): (Vec<&BString>, Vec<_>) =
            changed.partition(|path| after.get(path).is_some());
        self.reset_index(work.tree.as_str())?;
        deleted.into_iter().try_for_each(|path| self.delete_merged_away(path))?;
        let check_out = self.git(&["checkout-index", "--force", "--index", "-z", "--stdin"]);
        check_out.input(&nul_ended(written)).run()?;

        let Some(Conflict { files, messages, .. }) = conflict else { return Ok(()) };
        let noted = self.note_conflicts(files, &work.base, &after)?;
        let conflict = Some(Conflict { messages: messages.clone(), ..noted });
        Ready { conflict, ..self.ready()? }.write(&self.root)
    }
}
