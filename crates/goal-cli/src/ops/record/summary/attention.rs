//! What in a Goal's work deserves a look.

use std::path::Path;

use goal_core::{Assurance, Goal, Status, TreeId, text};
use schemars::JsonSchema;
use serde::Serialize;

use super::lost_work::{self, Work};
use super::story::Story;
use crate::engine::folders::{aside_folder, scratch_folder};
use crate::engine::{Config, checks};
use crate::error::{Error, Result};
use crate::ops::record::view::ChangedFile;
use crate::workspace::record::display_path;

const CONFLICT_CHARS: usize = 200;

/// Something that deserves a look.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Attention {
    /// What it is, for programs.
    pub kind: AttentionKind,
    /// What it is, in a sentence or two.
    pub text: String,
    /// The files that it is about.
    pub files: Vec<String>,
}

/// What deserves a look, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttentionKind {
    LostWork,
    LostUnrecorded,
    SetAside,
    RestoredHooks,
    UnfinishedUndo,

    Unverified,
    Doubt,
    Configuration,
    UndoneSinceVerified,
    UnansweredMessages,
    NotRecorded,
    Commits,
    TooLarge,
    ResolvedConflict,
}

impl Attention {
    fn new(kind: AttentionKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), files: Vec::new() }
    }

    /// `None` if there are no `paths`.
    fn about(
        kind: AttentionKind,
        text: &str,
        paths: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Option<Self> {
        let files: Vec<String> = paths.into_iter().map(|it| display_path(it.as_ref())).collect();
        (!files.is_empty()).then(|| Self { files, ..Self::new(kind, text) })
    }

    pub(super) fn not_recorded(error: &Error) -> Self {
        Self::new(AttentionKind::NotRecorded, format!("The changes cannot be shown: {error}."))
    }
}

pub(super) fn of_outcome(goal: &Goal, story: &Story) -> Vec<Attention> {
    let assurance = goal.stop().and_then(|stop| stop.kind().assurance());
    let recorded = goal.recorded();
    let all = [
        (
            recorded.restoring().is_some(),
            AttentionKind::UnfinishedUndo,
            "An undo or a redo was cut short. Run it again to finish it.",
        ),
        (
            assurance == Some(Assurance::Unverified),
            AttentionKind::Unverified,
            "Nothing has verified that the work is done.",
        ),
        (
            goal.status() == Status::Complete
                && story.verified_state.as_ref().is_some_and(|it| Some(it) != recorded.latest()),
            AttentionKind::UndoneSinceVerified,
            "An undo has changed the files since the Goal completed.",
        ),
        (
            goal.status() == Status::Complete && goal.unanswered_messages().next().is_some(),
            AttentionKind::UnansweredMessages,
            "The Goal completed before the agent had read all of the user's messages.",
        ),
    ];
    let all = all.into_iter().filter(|(applies, ..)| *applies);
    let mut all: Vec<_> = all.map(|(_, kind, text)| Attention::new(kind, text)).collect();
    all.extend(Attention::about(
        AttentionKind::RestoredHooks,
        "Hooks or settings that would later run outside the sandbox were changed, and have been restored.",
        goal.restored_files(),
    ));
    if goal.status() == Status::Complete && !story.conflicts.is_empty() {
        let files = Vec::from_iter(story.conflicts.iter().cloned());
        let names = text::one_line(&files.join(", "), CONFLICT_CHARS);
        let text = format!("The agent resolved a conflict in {names} with work that had landed.");
        all.push(Attention { files, ..Attention::new(AttentionKind::ResolvedConflict, text) });
    }
    all
}

pub(super) fn of_comparisons(journal: &Path, goal: &Goal) -> Option<Attention> {
    let folder = aside_folder(&scratch_folder(journal), goal.id());
    let text = format!(
        "Files that were written during a comparison of the tests have been set aside in {}.",
        folder.display()
    );
    folder.exists().then(|| Attention::new(AttentionKind::SetAside, text))
}

/// A hidden check is not named, since a summary is written for others to read.
pub(super) fn of_checks(goal: &Goal, config: &Config, files: &[ChangedFile]) -> Vec<Attention> {
    let doubts = goal.doubts().iter().map(|it| Attention::new(AttentionKind::Doubt, it.reason()));
    let is_open = checks::is_open_configuration(config);
    let configuration = Attention::about(
        AttentionKind::Configuration,
        "Test or build configuration has changed, and nothing protected it.",
        files.iter().map(|file| &file.path).filter(|path| is_open(path)),
    );
    doubts.chain(configuration).collect()
}

pub(super) fn of_work(
    work: &Work,
    goal: &Goal,
    latest: &TreeId,
    story: &Story,
) -> Result<Vec<Attention>> {
    let origin = work.archive.origin(goal.id())?;
    let lost = Attention::about(
        AttentionKind::LostWork,
        "The agent removed uncommitted work of the user's. The record still has it: `goal diff` \
         shows it, and `goal undo`, once for each turn since, brings it back.",
        lost_work::find(work, goal.branch().is_none().then_some(&origin), latest, story)?,
    );
    let by_checks = Attention::about(
        AttentionKind::LostWork,
        "A check deleted files of the user's. The record still has them: `goal diff` shows them, \
         and `goal undo --to 0` brings them back.",
        lost_work::deleted_by_checks(work, story)?,
    );
    let gone = Attention::about(
        AttentionKind::LostUnrecorded,
        "Files that were ignored or too large to record have been deleted, and undo cannot bring \
         them back.",
        work.whole.gaps.iter().filter(|gap| gap.is_gone()).map(|gap| &gap.path),
    );
    let too_large = Attention::about(
        AttentionKind::TooLarge,
        "Some files are too large to record, so no change to them is shown.",
        work.archive.oversized(latest)?,
    );
    // A task's are other tasks' landings, and those of a verified worktree become one.
    let counts_commits = goal.plan().is_none() && goal.delivery().verified.is_none();
    let commits = counts_commits.then(|| origin.commits_since(work.folder));
    let commits = commits.filter(|count| *count > 0).map(|count| {
        Attention::new(
            AttentionKind::Commits,
            format!("Commits made since the Goal began: {count}."),
        )
    });
    let stalled = goal.recording_problem().map(|problem| {
        Attention::new(
            AttentionKind::NotRecorded,
            format!("The latest work is not recorded: {problem}."),
        )
    });
    let late = story.timeline.begins_after().filter(|turns| *turns > 0).map(|turns| {
        Attention::new(
            AttentionKind::NotRecorded,
            format!("The record begins only after turn {turns}."),
        )
    });
    Ok([lost, by_checks, gone, too_large, commits, stalled, late].into_iter().flatten().collect())
}
