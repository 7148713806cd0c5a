//! Follows a file that another process appends lines to.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

/// A longer line is passed over.
const LINE_LIMIT: u64 = 16 << 20;

pub struct Tail {
    path: PathBuf,
    offset: u64,
}

impl Tail {
    pub fn from_start(path: PathBuf) -> Self {
        Self { path, offset: 0 }
    }

    pub fn from_end(path: PathBuf) -> Self {
        Self { offset: path.metadata().map_or(0, |file| file.len()), path }
    }

    /// Hands over each line that was finished since the last call. A missing file has none.
    pub fn read(&mut self, mut each: impl FnMut(&str)) {
        while let Ok(Some(lines)) = self.next_lines() {
            String::from_utf8_lossy(&lines).lines().for_each(&mut each);
        }
    }

    /// Empties the file if it has grown past `limit` and all of it was read.
    pub fn clear_beyond(&mut self, limit: u64) {
        if self.offset > limit
            && let Ok(file) = File::options().write(true).open(&self.path)
            && file.metadata().is_ok_and(|file| file.len() == self.offset)
            && file.set_len(0).is_ok()
        {
            self.offset = 0;
        }
    }

    fn next_lines(&mut self) -> io::Result<Option<Vec<u8>>> {
        let metadata = self.path.metadata()?;
        if !metadata.is_file() || metadata.len() <= self.offset {
            return Ok(None);
        }
        let (mut file, mut bytes) = (File::open(&self.path)?, Vec::new());
        file.seek(SeekFrom::Start(self.offset))?;
        let read = file.take(LINE_LIMIT).read_to_end(&mut bytes)? as u64;
        bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1));
        let used = if bytes.is_empty() && read == LINE_LIMIT { read } else { bytes.len() as u64 };
        self.offset += used;
        Ok((used > 0).then_some(bytes))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn each_line_is_read_once_it_is_whole_also_after_the_file_was_cleared() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut file = File::options().create(true).append(true).open(&path).unwrap();
        let mut tail = Tail::from_start(path.clone());
        let mut append = |text: &str| {
            file.write_all(text.as_bytes()).unwrap();
            let mut lines = Vec::new();
            tail.read(|line| lines.push(line.to_owned()));
            tail.clear_beyond(3);
            (lines.join(" "), path.metadata().unwrap().len())
        };
        assert_eq!(append("one\ntw"), ("one".into(), 6));
        assert_eq!(append("o\n"), ("two".into(), 0));
        assert_eq!(append("3\n"), ("3".into(), 2));
        let overlong = "x".repeat(LINE_LIMIT as usize);
        assert_eq!(append(&format!("{overlong}\nlast\n")), (" last".into(), 0));
    }
}
