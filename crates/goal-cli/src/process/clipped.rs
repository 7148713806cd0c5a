//! A buffer that keeps the two ends of a stream.

use std::collections::VecDeque;

/// Holds at most `limit` bytes of what it is given: the first half and the last.
#[derive(Debug)]
pub struct Clipped {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Clipped {
    pub fn new(limit: usize) -> Self {
        Self { half: limit.div_ceil(2), head: Vec::new(), tail: VecDeque::new(), total: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(head);
        let rest = &rest[rest.len().saturating_sub(self.half)..];
        self.tail.drain(..(self.tail.len() + rest.len()).saturating_sub(self.half));
        self.tail.extend(rest);
    }

    /// The text, with a note where its middle was left out.
    pub fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.left_out() > 0 {
            // No line break follows the note, so the remnant of a line cannot pass for a whole one.
            bytes.extend(format!("\n[… {} bytes left out …] ", self.left_out()).bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub(super) fn total(&self) -> u64 {
        self.total
    }

    pub fn left_out(&self) -> u64 {
        self.total - (self.head.len() + self.tail.len()) as u64
    }

    pub(super) fn into_ends(self) -> (String, String) {
        let tail = Vec::from(self.tail);
        (String::from_utf8_lossy(&self.head).into(), String::from_utf8_lossy(&tail).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_however_the_bytes_arrive() {
        for chunk in 1..=26 {
            let mut clipped = Clipped::new(8);
            b"abcdefghijklmnopqrstuvwxyz".chunks(chunk).for_each(|bytes| clipped.push(bytes));
            assert_eq!(clipped.text(), "abcd\n[… 18 bytes left out …] wxyz");
        }
    }

    #[test]
    fn a_character_across_the_middle_is_whole_when_nothing_is_cut() {
        let mut clipped = Clipped::new(8);
        clipped.push("abcédef".as_bytes());
        assert_eq!(clipped.text(), "abcédef");
    }
}
