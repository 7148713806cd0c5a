//! What in a Goal's work deserves a look.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::BString;
use goal_core::{Assurance, Author, Goal, RestoreKind, Status, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lost_work::{Loss, Losses, Work};
use super::story::Story;
use crate::engine::folders::{aside_folder, scratch_folder};
use crate::engine::{Config, checks};
use crate::error::{Error, Result};
use crate::ops::record::START_IS_MISSING;
use crate::ops::record::view::ChangedFile;
use crate::workspace::record::{Archive, display_path};

const CONFLICT_CHARS: usize = 200;

/// Something that deserves a look.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attention {
    /// What it is, for programs.
    pub kind: AttentionKind,
    /// What it is, in a sentence or two.
    pub text: String,
    /// The files that it is about.
    pub files: Vec<String>,
}

/// What deserves a look, the most pressing first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum AttentionKind {
    LostWork,
    ChangedIgnored,
    LostUnrecorded,
    TakenBack,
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
            story.undoing.has_changed(goal),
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

/// Which of a workspace's Goals a summary is of. Each has its own commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Which {
    Present,
    Previous,
}

pub(super) fn of_losses(losses: &Losses, which: Which) -> Vec<Attention> {
    let mut groups: BTreeMap<(AttentionKind, String), BTreeSet<&BString>> = BTreeMap::new();
    for loss in &losses.recorded {
        if let Some(words) = words_for(loss, which) {
            groups.entry(words).or_default().insert(&loss.path);
        }
    }
    let unrecorded = Attention::about(
        AttentionKind::LostUnrecorded,
        "Files that are too large to record, or that tools make, have been changed or deleted. \
         Undo cannot bring them back, unless they were only moved.",
        &losses.unrecorded,
    );
    let recorded =
        groups.into_iter().map(|((kind, text), paths)| Attention::about(kind, &text, paths));
    recorded.chain([unrecorded]).flatten().collect()
}

fn words_for(loss: &Loss, which: Which) -> Option<(AttentionKind, String)> {
    use AttentionKind::{ChangedIgnored, LostWork, TakenBack};

    let (kind, what, way_back) = match (loss.by, loss.is_ignored) {
        (Author::Agent(_), false) => (
            LostWork,
            "The agent removed uncommitted work of the user's. The record still has it",
            "`goal diff` shows it, and `goal undo`, once for each turn since, brings it back",
        ),
        (Author::Agent(_), true) => (
            ChangedIgnored,
            "A turn changed or removed files that git ignores. The record still has them",
            "`goal undo`, once for each turn since, brings them back",
        ),
        (Author::Check, false) => (
            LostWork,
            "A check deleted files of the user's. The record still has them",
            "`goal diff` shows them, and `goal undo --to 0` brings them back",
        ),
        (Author::Check, true) => (
            ChangedIgnored,
            "A check changed or removed files that git ignores. The record still has them",
            "`goal undo --to 0` brings them back",
        ),
        (Author::Restore(RestoreKind::Redo), _) => {
            (TakenBack, "A redo replaced an edit of the user's", "`goal undo` returns it")
        }
        (Author::Restore(_), _) => {
            (TakenBack, "An undo took back an edit of the user's", "`goal redo` returns it")
        }
        _ => return None,
    };
    let text = match which {
        Which::Present => format!("{what}: {way_back}."),
        Which::Previous if kind == TakenBack => format!("{what}."),
        Which::Previous => format!("{what}: see `goal undo --previous --dry-run`."),
    };
    Some((kind, text))
}

pub(super) fn of_earlier_losses(losses: &[Loss]) -> Option<Attention> {
    Attention::about(
        AttentionKind::LostWork,
        "The Goal before this one removed or overwrote files of the user's. `goal summary --previous` \
         tells of it, and `goal undo --previous` takes it back.",
        BTreeSet::from_iter(losses.iter().map(|loss| &loss.path)),
    )
}

pub(super) fn of_work(work: &Work, goal: &Goal) -> Result<Vec<Attention>> {
    let origin = work.archive.origin(goal.id())?;
    let latest = goal.recorded().latest().ok_or_else(Archive::missing_state)?;
    let too_large = Attention::about(
        AttentionKind::TooLarge,
        "Some files are too large to record, so no change to them is shown.",
        work.archive.oversized(latest)?,
    );
    // The commits in a task's worktree are other tasks' landings, and those in a verified worktree
    // become one commit, so neither are counted.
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
    let late = goal.was_recorded_late().then(|| {
        Attention::new(AttentionKind::NotRecorded, format!("Not all is here: {START_IS_MISSING}."))
    });
    Ok([too_large, commits, stalled, late].into_iter().flatten().collect())
}
