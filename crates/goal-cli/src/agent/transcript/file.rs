//! The records of a JSON Lines file that is still being written.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use crate::agent::json;
use crate::process::{Line, Lines};

/// A longer record is passed over.
const RECORD_LIMIT: usize = 4 << 20;

/// The length of a transcript's finished records; the last may still be being written.
pub fn finished_length(path: &Path) -> io::Result<u64> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = File::open(path)?;
    let mut end = file.metadata()?.len();
    let mut buffer = [0; 8192];
    while end > 0 {
        let start = end.saturating_sub(buffer.len() as u64);
        let chunk = &mut buffer[..(end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(chunk)?;
        match memchr::memrchr(b'\n', chunk) {
            Some(at) => return Ok(start + at as u64 + 1),
            None => end = start,
        }
    }
    Ok(0)
}

/// Whether any record of the transcript at `path` holds one of `words`.
pub fn mentions(path: &Path, words: &[&str]) -> bool {
    let lines = finished_length(path).and_then(|end| lines(path, 0..end));
    lines.is_ok_and(|mut lines| lines.any(|line| words.iter().any(|word| line.contains(word))))
}

fn lines(path: &Path, bytes: Range<u64>) -> io::Result<impl Iterator<Item = String> + use<>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(bytes.start))?;
    let lines = Lines::new(file.take(bytes.end.saturating_sub(bytes.start)), RECORD_LIMIT);
    Ok(lines.map_while(Result::ok).filter_map(|line| match line {
        Line::Whole(text) => Some(text),
        Line::TooLong { .. } => None,
    }))
}

pub fn records(path: &Path, bytes: Range<u64>) -> io::Result<impl Iterator<Item = Value> + use<>> {
    Ok(lines(path, bytes)?.filter_map(|line| json::parse(&line).ok()))
}
