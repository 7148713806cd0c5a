//! A journal as JSON Lines, and back.

use std::io::{self, BufRead, BufWriter, Write};
use std::path::{Path, PathBuf};

use goal_core::{FORMAT_VERSION, Record, State};
use serde::{Deserialize, Serialize};

use crate::draft::{self, Draft};
use crate::error::{Error, Result};
use crate::file::{self, FileStorage};
use crate::frame::{self, FILE_HEADER_LEN, Kind};
use crate::lines::{Lines, STREAM};
use crate::log::Log;
use crate::reader::{Boundary, Content};
use crate::storage::{Lock, Locked};
use crate::window::Window;

/// One line of an export.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line {
    GoalJournal {
        version: u32,
    },
    Commit(Vec<Record>),
    Anchor(Box<State>),
    /// Without this, an export that was cut between two lines would pass for a shorter history.
    End {
        records: u64,
    },
}

pub(crate) fn export(log: &Log, output: impl Write) -> Result<()> {
    let mut output = BufWriter::new(output);
    let failed = |error| Error::io("write", Path::new(STREAM))(error);
    let mut write = |line: Line| {
        serde_json::to_writer(&mut output, &line).map_err(io::Error::from)?;
        output.write_all(b"\n")
    };
    write(Line::GoalJournal { version: FORMAT_VERSION.into() }).map_err(failed)?;
    let mut reader = log.reader(Window::FAR);
    let mut at = Boundary::FIRST;
    while at.offset < log.end().offset {
        let head = reader.frame_after(at)?;
        at = Boundary::after(&head);
        if head.kind() == Some(Kind::Snapshot) {
            continue;
        }
        let line = match reader.content(&head)? {
            Content::Commit(records) => Line::Commit(records),
            Content::Anchor(state) | Content::Snapshot(state) => Line::Anchor(state.into()),
        };
        write(line).map_err(failed)?;
    }
    write(Line::End { records: at.sequence }).map_err(failed)?;
    output.flush().map_err(failed)
}

/// What [`import`] does when the journal already has a history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IfNotEmpty {
    /// Fail with [`Error::NotEmpty`].
    #[default]
    Refuse,
    /// Keep the old file under another name, and take its place.
    Replace,
}

/// What an import did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Imported {
    records: u64,
    original: Option<PathBuf>,
}

impl Imported {
    /// How many records the journal now has.
    pub const fn records(&self) -> u64 {
        self.records
    }

    /// Where the journal that was replaced is kept.
    pub fn original(&self) -> Option<&Path> {
        self.original.as_deref()
    }
}

/// Makes the journal at `path` from what [`Store::export`](crate::Store::export) wrote: the same
/// state, records, positions and commits. It happens whole or not at all, and is refused while a
/// host is attached.
pub fn import(
    path: impl AsRef<Path>,
    export: impl BufRead,
    if_not_empty: IfNotEmpty,
) -> Result<Imported, Error> {
    let path = path.as_ref();
    let claim = |storage| {
        let locked = Locked::acquire(&storage, Lock::Exclusive)?;
        draft::require_no_host(&locked)?;
        if locked.len > FILE_HEADER_LEN && if_not_empty == IfNotEmpty::Refuse {
            return Err(Error::NotEmpty { path: path.to_owned() });
        }
        Ok(locked)
    };
    // Refuse early, but read without the lock: the export may be piped from this very journal.
    FileStorage::open(path)?.map(claim).transpose()?;
    let mut draft = Draft::beside(path)?;
    read_into(&mut draft, Lines::new(export, file::folder_of(path)))?;

    let old = claim(FileStorage::create(path)?)?;
    let original = (old.len > FILE_HEADER_LEN).then(|| draft::keep_original(&old)).transpose()?;
    let records = draft.records();
    draft.replace(&old)?;
    Ok(Imported { records, original })
}

fn read_into(draft: &mut Draft, mut lines: Lines<'_, impl BufRead>) -> Result<()> {
    let version = match lines.next() {
        Ok(Some(Line::GoalJournal { version: version @ 1.. })) => version,
        Err(error @ Error::Io { .. }) => return Err(error),
        _ => return Err(lines.bad(r#"an export is UTF-8 text that begins with {"goalJournal":…}"#)),
    };
    if !u8::try_from(version).is_ok_and(frame::is_readable) {
        return Err(Error::newer_version(Path::new(STREAM)));
    }
    let expected = loop {
        match lines.next()? {
            Some(Line::Commit(records)) if records.is_empty() => {}
            Some(Line::Commit(records)) => draft.commit(&records)?,
            Some(Line::Anchor(state)) => draft.anchor(*state)?,
            Some(Line::End { records }) => break records,
            Some(Line::GoalJournal { .. }) => return Err(lines.bad("a second export begins")),
            None => return Err(lines.bad("it was cut short before its end line; export again")),
        }
    };
    if expected != draft.records() {
        let found = draft.records();
        return Err(lines.bad(format!("it should have {expected} records but has {found}")));
    }
    if lines.next::<Line>()?.is_some() {
        return Err(lines.bad("there is more after its end line"));
    }
    Ok(())
}
