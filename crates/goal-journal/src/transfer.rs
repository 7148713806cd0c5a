//! A journal as JSON Lines, and back.

use std::io::{self, BufRead, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use goal_core::{Record, State};
use serde::{Deserialize, Serialize};

use crate::draft::{self, Draft};
use crate::error::{Error, Result};
use crate::file::FileStorage;
use crate::frame::{FILE_HEADER_LEN, Kind, MAX_FRAME_LEN, VERSION};
use crate::log::Log;
use crate::reader::{Boundary, Content};
use crate::storage::{Lock, Locked};
use crate::window::Window;

/// JSON may spend six bytes on one of a string.
const MAX_LINE_LEN: u64 = 8 * MAX_FRAME_LEN as u64;

/// Stands for the file name in messages about a stream.
const STREAM: &str = "the export";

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
    write(Line::GoalJournal { version: VERSION.into() }).map_err(failed)?;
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
    Lines { input: export, number: 0, bytes: Vec::new() }.read_into(&mut draft)?;

    let old = claim(FileStorage::create(path)?)?;
    let original = (old.len > FILE_HEADER_LEN).then(|| draft::keep_original(&old)).transpose()?;
    let records = draft.records();
    draft.replace(&old)?;
    Ok(Imported { records, original })
}

struct Lines<R> {
    input: R,
    number: u64,
    bytes: Vec<u8>,
}

impl<R: BufRead> Lines<R> {
    fn read_into(mut self, draft: &mut Draft) -> Result<()> {
        match self.next() {
            Ok(Some(Line::GoalJournal { version })) if version == u32::from(VERSION) => {}
            Ok(Some(Line::GoalJournal { .. })) => {
                return Err(Error::newer_version(Path::new(STREAM)));
            }
            Err(error @ Error::Io { .. }) => return Err(error),
            _ => {
                return Err(
                    self.bad(r#"an export is UTF-8 text that begins with {"goalJournal":…}"#)
                );
            }
        }
        let expected = loop {
            match self.next()? {
                Some(Line::Commit(records)) if records.is_empty() => {}
                Some(Line::Commit(records)) => draft.commit(&records)?,
                Some(Line::Anchor(state)) => draft.anchor(*state)?,
                Some(Line::End { records }) => break records,
                Some(Line::GoalJournal { .. }) => return Err(self.bad("a second export begins")),
                None => return Err(self.bad("it was cut short before its end line; export again")),
            }
        };
        if expected != draft.records() {
            let found = draft.records();
            return Err(self.bad(format!("it should have {expected} records but has {found}")));
        }
        self.next()?.map_or(Ok(()), |_| Err(self.bad("there is more after its end line")))
    }

    /// The next line that is not blank.
    fn next(&mut self) -> Result<Option<Line>> {
        loop {
            self.bytes.clear();
            self.number += 1;
            let read = self.input.by_ref().take(MAX_LINE_LEN).read_until(b'\n', &mut self.bytes);
            if read.map_err(Error::io("read", Path::new(STREAM)))? == 0 {
                return Ok(None);
            }
            let text =
                self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes).trim_ascii();
            if !text.is_empty() {
                // The parser sees one line at a time, so its own line number would mislead.
                let problem =
                    |error: serde_json::Error| error.to_string().replace(" at line 1 ", " at ");
                return serde_json::from_slice(text)
                    .map(Some)
                    .map_err(|error| self.bad(problem(error)));
            }
        }
    }

    fn bad(&self, problem: impl Into<String>) -> Error {
        Error::BadExport { line: self.number, problem: problem.into() }
    }
}
