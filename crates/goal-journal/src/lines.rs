//! The lines of an export, read so that one with no end cannot use up the memory.

use std::io::{self, BufRead, Read, Seek, Write};
use std::path::Path;

use goal_core::text;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::frame::MAX_FRAME_LEN;

/// A line may be far longer than its frame, since JSON can escape one byte of a string as six.
const MAX_LINE_LEN: u64 = 8 * MAX_FRAME_LEN as u64;

/// The most of a line that is held in memory before its end has been seen.
const PIECE_LEN: usize = 1 << 20;

/// The parser's messages quote the input.
const MAX_PROBLEM_CHARS: usize = 2_000;

/// Stands for the file name in messages about a stream.
pub(crate) const STREAM: &str = "the export";

pub(crate) struct Lines<'a, R> {
    input: R,
    /// Where a long line waits for its end. The system's temporary folder may be in memory.
    folder: &'a Path,
    number: u64,
    bytes: Vec<u8>,
}

impl<'a, R: BufRead> Lines<'a, R> {
    pub(crate) const fn new(input: R, folder: &'a Path) -> Self {
        Self { input, folder, number: 0, bytes: Vec::new() }
    }

    /// The value on the next line that is not blank.
    pub(crate) fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        loop {
            self.number += 1;
            if self.read_piece()? {
                // Input that is not an export usually fails to parse within its first piece.
                match serde_json::from_slice::<T>(self.text()) {
                    Err(error) if !error.is_eof() => return Err(self.unparsable(&error)),
                    _ => self.read_rest()?,
                }
            }
            if self.bytes.is_empty() {
                return Ok(None);
            }
            if !self.text().is_empty() {
                let value = serde_json::from_slice(self.text());
                return value.map(Some).map_err(|error| self.unparsable(&error));
            }
        }
    }

    pub(crate) fn bad(&self, problem: impl Into<String>) -> Error {
        Error::BadExport { line: self.number, problem: problem.into() }
    }

    /// Replaces `bytes` with the next piece of the line, and says whether more may follow.
    fn read_piece(&mut self) -> Result<bool> {
        self.bytes.clear();
        let read = self.input.by_ref().take(PIECE_LEN as u64).read_until(b'\n', &mut self.bytes);
        let len = read.map_err(Error::io("read", Path::new(STREAM)))?;
        Ok(len == PIECE_LEN && !self.bytes.ends_with(b"\n"))
    }

    /// Completes the line whose first piece is in `bytes`, by way of a file with no name.
    fn read_rest(&mut self) -> Result<()> {
        let folder = self.folder;
        let failed = |error: io::Error| Error::io("hold a long line in", folder)(error);
        let mut file = tempfile::tempfile_in(folder).map_err(failed)?;
        let mut len = 0;
        let mut more = true;
        loop {
            len += self.bytes.len() as u64;
            if len > MAX_LINE_LEN {
                let limit = MAX_LINE_LEN >> 20;
                return Err(self.bad(format!("no line of an export is over {limit} MiB long")));
            }
            file.write_all(&self.bytes).map_err(failed)?;
            if !more {
                break;
            }
            more = self.read_piece()?;
        }
        self.bytes.clear();
        let read = file.rewind().and_then(|()| file.read_to_end(&mut self.bytes));
        read.map(drop).map_err(Error::io("read", Path::new(STREAM)))
    }

    fn text(&self) -> &[u8] {
        self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes).trim_ascii()
    }

    fn unparsable(&self, error: &serde_json::Error) -> Error {
        // The parser sees one line at a time, so its own line number would mislead.
        let problem = error.to_string().replace(" at line 1 ", " at ");
        self.bad(text::one_line(&problem, MAX_PROBLEM_CHARS))
    }
}

#[cfg(test)]
mod tests {
    use goal_core::Record;

    use super::*;
    use crate::testing::shapes::specimens;

    #[test]
    fn a_line_is_read_whole_wherever_a_piece_ends() {
        let folder = tempfile::tempdir().unwrap();
        for len in [PIECE_LEN, 2 * PIECE_LEN].into_iter().flat_map(|len| len - 4..len) {
            let long = "x".repeat(len);
            let input = format!("{long:?}\n\"next\"\n{long:?}");
            let mut lines = Lines::new(input.as_bytes(), folder.path());
            for expected in [Some(&*long), Some("next"), Some(&long), None] {
                assert!(lines.next::<String>().unwrap().as_deref() == expected, "{len}");
            }
        }
    }

    /// What lets the first piece be judged alone.
    #[test]
    fn the_start_of_a_good_line_is_only_ever_unfinished() {
        let mut records: Vec<Record> = specimens().take(20).collect();
        records[0].event = goal_core::Event::HandedOff { text: "目標 \u{1} \" \\ 🎯".into() };
        let line = serde_json::to_vec(&records).unwrap();
        for len in 0..line.len() {
            let error = serde_json::from_slice::<Vec<Record>>(&line[..len]).unwrap_err();
            assert!(error.is_eof(), "{error}");
        }
    }
}
