//! A buffer that slides over a file in either direction.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::storage::Storage;

/// Which bytes the caller will want next.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Toward {
    End,
    Start,
}

#[derive(Debug)]
pub(crate) struct Window {
    storage: Arc<dyn Storage>,
    /// Nothing outside these offsets is read.
    bounds: Range<u64>,
    /// The least that one read asks for.
    reach: u64,
    /// The offsets that the front of `buffer` holds.
    held: Range<u64>,
    buffer: Vec<u8>,
}

impl Window {
    /// For looking at a few frames.
    pub(crate) const NEAR: u64 = 16 << 10;
    /// For going through a whole file.
    pub(crate) const FAR: u64 = 128 << 10;

    pub(crate) fn new(storage: &Arc<dyn Storage>, bounds: Range<u64>, reach: u64) -> Self {
        Self { storage: Arc::clone(storage), bounds, reach, held: 0..0, buffer: Vec::new() }
    }

    pub(crate) fn path(&self) -> &Path {
        self.storage.path()
    }

    pub(crate) fn bounds(&self) -> Range<u64> {
        self.bounds.clone()
    }

    /// Reads nothing past `end` from now on.
    pub(crate) fn end_at(&mut self, end: u64) {
        self.bounds.end = end;
    }

    /// The bytes at `range`; `None` if it leaves the bounds.
    #[inline]
    pub(crate) fn get(&mut self, range: Range<u64>, toward: Toward) -> Result<Option<&[u8]>> {
        if range.start < self.bounds.start || range.end > self.bounds.end {
            return Ok(None);
        }
        if range.start < self.held.start || range.end > self.held.end {
            self.slide(&range, toward)?;
        }
        let index = |offset| (offset - self.held.start) as usize;
        Ok(self.buffer.get(index(range.start)..index(range.end)))
    }

    /// The bytes at `range`, which the caller knows to have been there.
    pub(crate) fn require(&mut self, range: Range<u64>, toward: Toward) -> Result<&[u8]> {
        if self.get(range.clone(), toward)?.is_none() {
            return Err(Error::damaged(self.path(), range.start.min(self.bounds.end)));
        }
        Ok(self.get(range, toward)?.unwrap_or_default())
    }

    /// As much from `offset` on as one read brings.
    pub(crate) fn ahead(&mut self, offset: u64) -> Result<&[u8]> {
        self.require(offset..self.bounds.end.min(offset + self.reach), Toward::End)
    }

    /// The offset after the last byte that is not zero, looking no further back than `floor`.
    pub(crate) fn end_of_nonzero(&mut self, floor: u64) -> Result<u64> {
        const ZEROS: [u8; 256] = [0; 256];
        let mut end = self.bounds.end;
        while end > floor {
            let start = end.saturating_sub(self.reach).max(floor);
            for chunk in self.require(start..end, Toward::Start)?.rchunks(ZEROS.len()) {
                if chunk != &ZEROS[..chunk.len()] {
                    return Ok(
                        end - chunk.iter().rev().take_while(|&&byte| byte == 0).count() as u64
                    );
                }
                end -= chunk.len() as u64;
            }
        }
        Ok(floor)
    }

    fn slide(&mut self, range: &Range<u64>, toward: Toward) -> Result<()> {
        let (start, end) = match toward {
            Toward::End => (range.start, range.end.max(range.start + self.reach)),
            Toward::Start => (range.start.min(range.end.saturating_sub(self.reach)), range.end),
        };
        let wanted = start.max(self.bounds.start)..end.min(self.bounds.end);
        let len = (wanted.end - wanted.start) as usize;
        if self.buffer.len() < len {
            self.buffer = vec![0; len];
        }
        self.held = 0..0;
        self.storage.read(wanted.start, &mut self.buffer[..len])?;
        self.held = wanted;
        Ok(())
    }
}
