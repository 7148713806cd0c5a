//! How the lines of a file have changed.

use gix_imara_diff::{Algorithm, Diff, InternedInput};
use goal_core::Changes;

use super::archive::Archive;
use super::compare::FileChange;
use super::tree::Blob;
use crate::error::Result;
use crate::workspace::mode::Mode;
use crate::workspace::object_id::ObjectKind;

/// Text is compared in memory, so a larger file counts as binary.
pub const MAX_TEXT_BYTES: u64 = 4 << 20;

/// The lines of two texts, each with its line end, and which of them differ.
pub(super) struct LineDiff<'a> {
    pub input: InternedInput<&'a [u8]>,
    pub diff: Diff,
}

impl<'a> LineDiff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let lines = |text: &'a [u8]| text.split_inclusive(|byte| *byte == b'\n');
        let mut input = InternedInput::default();
        input.update_before(lines(old));
        input.update_after(lines(new));
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        Self { input, diff }
    }
}

impl FileChange {
    /// Its two sides; or, where a file and a link swap, a deletion and an addition.
    pub(super) fn steps(&self) -> Vec<[Option<Blob>; 2]> {
        let is_link = |blob: Blob| blob.mode == Mode::LINK;
        match self.old.zip(self.new) {
            Some((old, new)) if is_link(old) != is_link(new) => {
                vec![[self.old, None], [None, self.new]]
            }
            _ => vec![[self.old, self.new]],
        }
    }
}

impl Archive {
    /// A file's content, unless it is binary or damaged. A file that is not there is empty.
    pub fn text(&self, blob: Option<Blob>) -> Result<Option<Vec<u8>>> {
        let Some(Blob { id, .. }) = blob else { return Ok(Some(Vec::new())) };
        if self.size_of(id)? > Some(MAX_TEXT_BYTES) {
            return Ok(None);
        }
        let mut content = Vec::new();
        let is_whole = self.copy_if_whole(ObjectKind::Blob, id, &mut content)?;
        Ok((is_whole && !content.contains(&0)).then_some(content))
    }

    /// One file with the lines that it gained and lost; `None` if it is binary.
    pub fn count_lines(&self, change: &FileChange) -> Result<Option<Changes>> {
        let mut insertions = 0;
        let mut deletions = 0;
        for [old, new] in change.steps() {
            let Some((old, new)) = self.text(old)?.zip(self.text(new)?) else { return Ok(None) };
            let LineDiff { diff, .. } = LineDiff::new(&old, &new);
            insertions += u64::from(diff.count_additions());
            deletions += u64::from(diff.count_removals());
        }
        Ok(Some(Changes::new(1, insertions, deletions)))
    }
}
