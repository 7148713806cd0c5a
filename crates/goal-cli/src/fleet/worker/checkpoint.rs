//! A task's checkpoint: a commit on the remote from which any worker can go on with it.
//!
//! Its one file is the Goal's journal, its message is a [`Label`], and its parent holds the work.
//! Later releases read all of this.

use goal_core::delivery::Candidate;
use goal_core::{CommitId, GoalId};
use goal_journal::{IfNotEmpty, Store};
use serde::{Deserialize, Serialize};

use super::project::Project;
use crate::error::Result;
use crate::fleet::record::{self, JOURNAL};
use crate::home::Place;
use crate::process::clock::now;
use crate::workspace::worktree::{Conflict, Repository};

#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub goal: GoalId,
    /// The attempt that has written or taken it over.
    pub attempt: u64,
    /// How many of the user's messages the journal has.
    pub messages: usize,
    pub conflict: Option<Conflict>,
}

pub struct Checkpoint<'a> {
    project: &'a Project,
    commit: CommitId,
    /// The commit of the work.
    work: CommitId,
    pub label: Label,
}

pub fn write(
    project: &Project,
    (store, work): (&Store, &Candidate),
    label: &Label,
) -> Result<CommitId> {
    let mut journal = Vec::new();
    store.export(&mut journal)?;
    let tree = record::write_tree(&project.records, &[(JOURNAL, &journal)])?;
    let work = Repository::of(&project.code.folder).commit(work, "Unfinished work\n")?;
    record::write_commit(&project.records, (&tree, Some(&work)), &serde_json::to_vec(label)?, now())
}

impl<'a> Checkpoint<'a> {
    pub fn fetch(project: &'a Project, commit: &CommitId) -> Result<Self> {
        project.records.obtain(commit)?;
        let show = [
            "rev-list",
            "--no-walk",
            "--no-commit-header",
            "--format=%P %B",
            commit.as_str(),
            "--",
        ];
        let shown = project.records.git(&show).text()?;
        let (work, label) = shown.split_once(' ').unwrap_or_default();
        Ok(Self {
            project,
            commit: commit.clone(),
            work: work.into(),
            label: serde_json::from_str(label)?,
        })
    }

    /// The same checkpoint as another commit, from which no earlier attempt can move the reference.
    pub fn taken_over(&self, attempt: u64) -> Result<CommitId> {
        let label = serde_json::to_vec(&Label { attempt, ..self.label.clone() })?;
        let tree = format!("{}^{{tree}}", self.commit);
        record::write_commit(&self.project.records, (&tree, Some(&self.work)), &label, now())
    }

    /// Writes its journal to `place`, and returns its work.
    pub fn unpack(&self, place: &Place) -> Result<Candidate> {
        let journal = record::file_of(&self.project.records, &self.commit, JOURNAL)?;
        goal_journal::import(&place.journal, journal.as_slice(), IfNotEmpty::Refuse)?;
        self.project.make_readable(&self.work)?;
        Repository::of(&self.project.code.folder).change_of(&self.work)
    }
}
