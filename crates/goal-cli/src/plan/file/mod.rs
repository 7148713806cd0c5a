//! Reads a plan's file, in any of the shapes that people and their tools write.

mod checklist;
mod document;
mod entry;
mod headings;
mod lines;
mod markdown;
mod options;
mod remark;
mod sections;
mod titles;
mod trackers;
mod validation;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use goal_core::text;

pub use self::entry::{Entry, OWN_HEADING, PlanFile};
pub use self::remark::{Remark, Shape};
use crate::error::{Error, Result};

const MAX_MARKDOWN_BYTES: usize = 1 << 20;
/// A tracker's file also holds all its closed issues.
const MAX_JSON_BYTES: usize = 32 << 20;

pub fn read(file: &Path) -> Result<String> {
    let name = file.display();
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|opened| opened.take(MAX_JSON_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::usage(format!("cannot read {name}: {cause}")))?;
    let is_json = trackers::is_json(&String::from_utf8_lossy(&bytes));
    let limit = if is_json { MAX_JSON_BYTES } else { MAX_MARKDOWN_BYTES };
    if bytes.len() > limit {
        return Err(Error::usage(format!("{name} is too long: the limit is {limit} bytes"))
            .hint("shorten it, and name a file in the workspace for the details"));
    }
    String::from_utf8(bytes).map_err(|_| {
        Error::usage(format!("{name} is not UTF-8 text (it may be UTF-16 or a Windows code page)"))
            .hint("save it as UTF-8")
    })
}

pub fn parse(text: &str) -> Result<PlanFile, Remark> {
    let text = text::plain(text);
    if trackers::is_json(&text) {
        return trackers::read(&text)?.finish();
    }
    markdown::read(&document::Document::parse(&text)?)?.finish()
}

/// Takes each `##` section for a task, whatever the file looks like.
pub fn parse_as_sections(text: &str) -> Result<PlanFile, Remark> {
    let text = text::plain(text);
    sections::read_all(&document::Document::parse(&text)?)?.finish()
}

#[cfg(test)]
mod tests;
