//! Changed files as JSON.

use goal_core::Changes;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::workspace::record::{Archive, FileChange, Omission, ShownChange, Spared, display_path};

/// A file or link that differs between two states of the workspace.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ChangedFile {
    /// Relative to the workspace. One with a control character, or that is not UTF-8, is quoted as
    /// git quotes it.
    pub path: String,
    /// What became of it.
    pub kind: ChangeKind,
    /// If it was renamed, the path that it had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Lines added.
    pub insertions: u64,
    /// Lines removed.
    pub deletions: u64,
    /// It has a NUL or is very large, so its lines are not compared.
    pub binary: bool,
}

/// What became of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Changed,
    Deleted,
    Renamed,
}

/// A path that differs between two states, one of which has only its name.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LeftOutFile {
    /// As the path of a changed file.
    pub path: String,
    /// Why the record lacks its content.
    pub reason: LeftOutReason,
}

/// Why the record lacks a file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutReason {
    Ignored,
    Unreadable,
    TooLarge,
    Edited,
    OnlyCopy,
    Damaged,
}

impl ChangedFile {
    pub(super) fn new(archive: &Archive, shown: &ShownChange) -> Result<Self> {
        let ShownChange { change, renamed_from } = shown;
        let lines = archive.count_lines(change)?;
        let Changes { insertions, deletions, .. } = lines.unwrap_or_default();
        let kind = match (change.old, change.new) {
            _ if renamed_from.is_some() => ChangeKind::Renamed,
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Changed,
        };
        let path = display_path(&change.path);
        let from = renamed_from.as_ref().map(|from| display_path(from));
        Ok(Self { path, kind, from, insertions, deletions, binary: lines.is_none() })
    }

    pub(super) fn all(archive: &Archive, changes: &[FileChange]) -> Result<Vec<Self>> {
        archive.with_renames(changes.to_vec())?.iter().map(|it| Self::new(archive, it)).collect()
    }

    /// A file that was moved, and whose content the record lacks.
    pub(super) fn moved(from: &[u8], to: &[u8]) -> Self {
        let path = display_path(to);
        let from = Some(display_path(from));
        Self { path, kind: ChangeKind::Renamed, from, insertions: 0, deletions: 0, binary: true }
    }

    pub(super) fn total(files: &[Self]) -> Changes {
        files.iter().map(|file| Changes::new(1, file.insertions, file.deletions)).sum()
    }

    /// As in `+10 -3`.
    pub fn amount(&self) -> String {
        if self.binary {
            "binary".into()
        } else {
            format!("+{} -{}", self.insertions, self.deletions)
        }
    }
}

impl ChangeKind {
    pub const fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Deleted => "deleted",
            Self::Renamed => "renamed",
        }
    }
}

impl LeftOutFile {
    pub(super) fn new(path: &[u8], why: Spared) -> Self {
        let reason = match why {
            Spared::LeftOut(Omission::Ignored) => LeftOutReason::Ignored,
            Spared::LeftOut(Omission::Unreadable) => LeftOutReason::Unreadable,
            Spared::LeftOut(Omission::TooLarge { .. } | Omission::Unkept(_)) => {
                LeftOutReason::TooLarge
            }
            Spared::Edited => LeftOutReason::Edited,
            Spared::OnlyCopy => LeftOutReason::OnlyCopy,
            Spared::Damaged => LeftOutReason::Damaged,
        };
        Self { path: display_path(path), reason }
    }
}

impl LeftOutReason {
    pub const fn words(self) -> &'static str {
        match self {
            Self::Ignored => "ignored in one of the states",
            Self::Unreadable => "unreadable",
            Self::TooLarge => "too large to record",
            Self::Edited => "edited since",
            Self::OnlyCopy => "it may be the only copy of a file that is not recorded",
            Self::Damaged => "damaged in the record",
        }
    }
}
