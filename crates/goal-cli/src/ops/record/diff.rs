//! What a Goal, or one of its turns, has changed.

use std::io::Write;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use globset::Glob;
use goal_core::delivery::Candidate;
use goal_core::{Changes, Goal, GoalId, Timeline, TreeId};
use goal_journal::Store;
use goal_settings::Settings;
use schemars::JsonSchema;
use serde::Serialize;
use tempfile::TempDir;

use super::view::{ChangedFile, LeftOutFile};
use crate::engine::limits;
use crate::error::{Error, Result};
pub use crate::workspace::record::Binaries;
use crate::workspace::record::{
    Archive, Comparison, Gap, Patch, ShownChange, Spared, display_path,
};
use crate::workspace::worktree::Repository;

/// The files that a Goal, or one of its turns, has changed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiffView {
    /// The sum over `files`.
    pub changes: Changes,
    /// In the order of their paths.
    pub files: Vec<ChangedFile>,
    /// What differs too, but cannot be shown.
    pub left_out: Vec<LeftOutFile>,
    /// It begins at a state from after the agent had worked.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub start_is_missing: bool,
}

pub struct Diff {
    archive: Archive,
    prefix: String,
    files: Vec<ShownChange>,
    gaps: Vec<Gap>,
    pub start_is_missing: bool,
    /// Holds the archive of a diff between commits.
    scratch: Option<TempDir>,
}

/// The part of a Goal's work that a diff is of.
#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Turn(u64),
    /// Of a turn; counted from 1.
    Attempt(u64, usize),
}

impl Diff {
    /// `goal` is one of the store's.
    pub fn of(store: &Store, goal: &Goal, part: Part) -> Result<Self> {
        let archive = super::archive(store, goal)?;
        let timeline = || super::timeline(store, goal.id());
        let Comparison { files, gaps, .. } = match part {
            Part::Whole => super::whole_change(&archive, goal)?,
            Part::Turn(turn) => {
                let (from, to) = ends_of_turn(&timeline()?, turn)?;
                archive.compare(&from, &to)?
            }
            Part::Attempt(turn, number) => {
                let attempt = timeline()?.attempt(turn, number).map_err(Error::usage)?.clone();
                archive.compare(&attempt.from, &attempt.to)?
            }
        };
        let is_from_start = matches!(part, Part::Whole) && goal.delivery().change.is_none();
        Ok(Self {
            prefix: archive.origin(goal.id())?.prefix,
            files: archive.with_renames(files)?,
            start_is_missing: is_from_start && goal.was_recorded_late(),
            archive,
            gaps,
            scratch: None,
        })
    }

    /// From the start of the store's Goal `first` to the latest state of `last`.
    pub(super) fn across(store: &Store, first: &Goal, last: &Goal) -> Result<Self> {
        let archive = super::archive(store, first)?;
        let ends = first.recorded().start().zip(last.recorded().latest());
        let (start, latest) = ends.ok_or_else(Archive::missing_state)?;
        let Comparison { files, gaps, .. } = archive.compare(start, latest)?;
        Ok(Self {
            prefix: archive.origin(first.id())?.prefix,
            files: archive.with_renames(files)?,
            start_is_missing: first.was_recorded_late(),
            archive,
            gaps,
            scratch: None,
        })
    }

    /// What `change` does to its base, by paths from the repository's top. It needs no record.
    pub fn of_commits(repository: &Repository, change: &Candidate) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let archive = Archive::open(scratch.path())?;
        let own = archive.import(
            GoalId::from_u128(0),
            repository,
            change,
            limits(&Settings::default()),
        )?;
        let Comparison { files, gaps, .. } = archive.compare(&own.from, &own.to)?;
        Ok(Self {
            prefix: String::new(),
            files: archive.with_renames(files)?,
            start_is_missing: false,
            archive,
            gaps,
            scratch: Some(scratch),
        })
    }

    /// Whether its paths run from the repository's top, and not from the workspace.
    pub const fn is_of_commits(&self) -> bool {
        self.scratch.is_some()
    }

    /// Keeps what is one of `paths`, lies beneath one, or matches one as a glob. They are as a user
    /// types them in `here`, a folder of `workspace`.
    pub fn narrow(&mut self, paths: &[PathBuf], here: &Path, workspace: &Path) -> Result {
        let wanted = paths.iter().map(|path| within(workspace, &here.join(path)));
        let wanted: Vec<PathBuf> = wanted.collect::<Result<_>>()?;
        let globs = wanted.iter().filter_map(|path| Glob::new(path.to_str()?).ok());
        let globs: Vec<_> = globs.map(|glob| glob.compile_matcher()).collect();
        let is_wanted = |path: &Path| {
            wanted.is_empty()
                || wanted.iter().any(|wanted| path.starts_with(wanted))
                || globs.iter().any(|glob| glob.is_match(path))
        };
        self.files.retain(|ShownChange { change, renamed_from }| {
            renamed_from.iter().chain([&change.path]).any(|path| is_wanted(&path.to_path_lossy()))
        });
        self.gaps.retain(|gap| is_wanted(&gap.path.to_path_lossy()));
        Ok(())
    }

    pub fn view(&self) -> Result<DiffView> {
        let files = self.files.iter().map(|it| ChangedFile::new(&self.archive, it));
        let files: Vec<ChangedFile> = files.collect::<Result<_>>()?;
        Ok(DiffView {
            changes: ChangedFile::total(&files),
            files,
            left_out: self.left_out(),
            start_is_missing: self.start_is_missing,
        })
    }

    /// The file at this `place` among [`paths`](Self::paths). No other is read for this.
    pub fn file(&self, place: usize) -> Result<Option<ChangedFile>> {
        self.files.get(place).map(|it| ChangedFile::new(&self.archive, it)).transpose()
    }

    /// The changed files, in the order of the view. Nothing is read for this.
    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.files.iter().map(|shown| display_path(&shown.change.path))
    }

    pub fn left_out(&self) -> Vec<LeftOutFile> {
        let gaps = self.gaps.iter();
        gaps.filter_map(|gap| Some(LeftOutFile::new(&gap.path, Spared::LeftOut(gap.omission()?))))
            .collect()
    }

    /// Writes the patch of the file at this `place` among [`paths`](Self::paths), if there is one.
    pub fn write_patch(&self, place: usize, binaries: Binaries, out: &mut dyn Write) -> Result {
        let patch = Patch { archive: &self.archive, prefix: &self.prefix, binaries };
        self.files.get(place).map_or(Ok(()), |change| patch.write(change, out))
    }
}

fn ends_of_turn(timeline: &Timeline, turn: u64) -> Result<(TreeId, TreeId)> {
    let runs = timeline.turns().get(&turn).and_then(|runs| runs.first().zip(runs.last()));
    runs.map(|(first, last)| (first.from.clone(), last.to.clone())).ok_or_else(|| {
        let mut turns = timeline.turns().keys();
        Error::usage(format!("turn {turn} is not recorded")).hint(match turns.next() {
            Some(first) => {
                format!("the record goes from turn {first} to {}", turns.last().unwrap_or(first))
            }
            None => "a turn is recorded when it ends".to_owned(),
        })
    })
}

/// `path` relative to `workspace`. It is resolved by its words, since it may no longer exist.
fn within(workspace: &Path, path: &Path) -> Result<PathBuf> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir { _ = plain.pop() } else { plain.push(part) }
    }
    let relative = plain.strip_prefix(workspace).map(Path::to_owned);
    relative.map_err(|_| {
        Error::usage(format!(
            "{} is outside the workspace, {}",
            plain.display(),
            workspace.display()
        ))
    })
}
