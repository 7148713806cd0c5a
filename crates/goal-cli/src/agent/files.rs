//! The files in which agents record their conversations, a line of JSON at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use goal_settings::AgentName;
use serde_json::Value;

use super::json;
use crate::error::OrLog;
use crate::process::{Line, Lines};

/// A longer line is passed over.
const LINE_LIMIT: usize = 4 << 20;

/// Where an agent keeps the user's settings and conversations. opencode has no one such folder.
pub fn own_folder(agent: AgentName) -> Option<PathBuf> {
    let named =
        |variable| std::env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
    let at_home = |folder| Some(std::env::home_dir()?.join(folder));
    match agent {
        AgentName::Claude => named("CLAUDE_CONFIG_DIR").or_else(|| at_home(".claude")),
        AgentName::Codex => named("CODEX_HOME").or_else(|| at_home(".codex")),
        AgentName::Qwen => named("QWEN_HOME").or_else(|| at_home(".qwen")),
        AgentName::Gemini => {
            named("GEMINI_CLI_HOME").map(|home| home.join(".gemini")).or_else(|| at_home(".gemini"))
        }
        _ => None,
    }
}

/// The paths in `folder`. A folder that cannot be read has none.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Follows a file that another process appends to. It holds no file open, as a conversation may
/// have any number of them.
pub struct Tail {
    path: PathBuf,
    offset: u64,
}

impl Tail {
    pub fn from_offset(path: PathBuf, offset: u64) -> Self {
        Self { path, offset }
    }

    pub fn from_start(path: PathBuf) -> Self {
        Self::from_offset(path, 0)
    }

    pub fn from_end(path: PathBuf) -> Self {
        let offset = finished_length(&path).or_log("find the end of an agent's file").unwrap_or(0);
        Self { path, offset }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The lines that were finished since the last call.
    pub fn lines(&mut self) -> io::Result<impl Iterator<Item = String> + use<>> {
        let is_unchanged =
            self.path.metadata().map(|file| file.is_file() && file.len() == self.offset)?;
        let mut new = None;
        if !is_unchanged {
            let end = finished_length(&self.path)?;
            new = Some(lines(&self.path, self.offset..end)?);
            self.offset = end;
        }
        Ok(new.into_iter().flatten())
    }

    /// The lines finished since the last call, as JSON. A file that cannot be read has none.
    pub fn records(&mut self) -> impl Iterator<Item = Value> + use<> {
        self.lines().or_log("read an agent's file").into_iter().flatten().filter_map(record)
    }

    /// Empties the file if it has grown past `limit` and all of it was read.
    pub fn clear_beyond(&mut self, limit: u64) {
        if self.offset > limit
            && !self.path.is_symlink()
            && let Some(file) =
                File::options().write(true).open(&self.path).or_log("open an agent's file")
            && file.metadata().is_ok_and(|file| file.len() == self.offset)
            && file.set_len(0).or_log("empty an agent's file").is_some()
        {
            self.offset = 0;
        }
    }
}

/// The records that a file holds now.
pub fn records(path: &Path) -> impl Iterator<Item = Value> + use<> {
    Tail::from_start(path.to_owned()).records()
}

/// The record that `line` is, unless it is damaged or only the end of one.
pub fn record(line: String) -> Option<Value> {
    json::parse(&line).or_log("parse a line of an agent's file").filter(Value::is_object)
}

/// Whether any line of a file holds one of `words`.
pub fn mentions(path: &Path, words: &[&str]) -> bool {
    let lines = Tail::from_start(path.to_owned()).lines().or_log("read an agent's file");
    lines.into_iter().flatten().any(|line| words.iter().any(|word| line.contains(word)))
}

/// The length of a file's finished lines; the last may still be being written.
pub fn finished_length(path: &Path) -> io::Result<u64> {
    let mut file = open(path)?;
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

pub fn lines(path: &Path, bytes: Range<u64>) -> io::Result<impl Iterator<Item = String> + use<>> {
    let mut file = open(path)?;
    file.seek(SeekFrom::Start(bytes.start))?;
    let lines = Lines::new(file.take(bytes.end.saturating_sub(bytes.start)), LINE_LIMIT);
    let lines = lines.map_while(|line| line.or_log("read an agent's file"));
    Ok(lines.filter_map(|line| match line {
        Line::Whole(text) => Some(text),
        Line::TooLong { bytes, .. } => {
            tracing::debug!(bytes, "passed over a long line of an agent's file");
            None
        }
    }))
}

/// Opens only a regular file, since opening a pipe would wait for a writer.
fn open(path: &Path) -> io::Result<File> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn each_line_is_read_once_it_is_whole_also_after_the_file_was_cleared() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut tail = Tail::from_start(path.clone());
        assert!(tail.lines().is_err());
        let mut file = File::options().create(true).append(true).open(&path).unwrap();
        let mut append = |text: &str| {
            file.write_all(text.as_bytes()).unwrap();
            let lines: Vec<_> = tail.lines().unwrap().collect();
            tail.clear_beyond(3);
            (lines.join(" "), path.metadata().unwrap().len())
        };
        assert_eq!(append("one\ntw"), ("one".into(), 6));
        assert_eq!(append("o\n"), ("two".into(), 0));
        assert_eq!(append("3\n"), ("3".into(), 2));
        assert_eq!(append(""), (String::new(), 2));
        let overlong = "x".repeat(LINE_LIMIT + 1);
        assert_eq!(append(&format!("{overlong}\nlast\n")), ("last".into(), 0));
    }
}
