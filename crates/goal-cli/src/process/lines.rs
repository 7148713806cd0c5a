//! Reads lines of any length in bounded memory.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use super::Clipped;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    /// A line without its ending.
    Whole(String),
    /// The two ends of a line of `bytes` bytes, which was over the limit.
    TooLong { head: String, tail: String, bytes: u64 },
}

/// The lines of a stream, each of at most `limit` bytes.
pub struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
}

impl<R: Read> Lines<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader: BufReader::with_capacity(64 * 1024, reader), limit }
    }

    fn read(&mut self) -> io::Result<Option<Line>> {
        let mut line = Clipped::new(self.limit);
        loop {
            let available = match self.reader.fill_buf() {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                other => other?,
            };
            if available.is_empty() {
                return Ok((line.total() > 0).then(|| Line::from(line)));
            }
            let end = memchr::memchr(b'\n', available);
            line.push(&available[..end.unwrap_or(available.len())]);
            let used = end.map_or(available.len(), |end| end + 1);
            self.reader.consume(used);
            if end.is_some() {
                return Ok(Some(Line::from(line)));
            }
        }
    }
}

impl<R: Read> Iterator for Lines<R> {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

impl From<Clipped> for Line {
    fn from(line: Clipped) -> Self {
        if line.left_out() > 0 {
            let bytes = line.total();
            let (head, tail) = line.into_ends();
            return Self::TooLong { head, tail, bytes };
        }
        let mut text = line.text();
        text.truncate(text.trim_end_matches('\r').len());
        Self::Whole(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_line_is_reported_and_its_neighbours_are_whole() {
        let flood = io::repeat(b'x').take(1_000_000);
        let stream = b"one\r\n\n<".chain(flood).chain(&b">\n12345678\nlast"[..]);
        let lines: Vec<Line> = Lines::new(stream, 8).map(Result::unwrap).collect();
        let whole = |text: &str| Line::Whole(text.into());
        let long = Line::TooLong { head: "<xxx".into(), tail: "xxx>".into(), bytes: 1_000_002 };
        assert_eq!(lines, [whole("one"), whole(""), long, whole("12345678"), whole("last")]);
    }
}
