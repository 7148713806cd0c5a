//! The listing of stored types at the end of the journal's format page.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use goal_journal::testing::StoredTypes;

pub const PATH: &str = "crates/goal-journal/FORMAT.md";
const MARKER: &str = "<!-- `cargo xtask codegen` writes the rest of this page from goal-core. -->";

/// The page as it is up to the marker, and the types after that.
pub fn render(root: &Path) -> Result<String> {
    let page = fs::read_to_string(root.join(PATH)).with_context(|| format!("reading {PATH}"))?;
    let (prose, _) = page.split_once(MARKER).with_context(|| format!("{PATH} lacks {MARKER}"))?;
    let types = StoredTypes::trace().map_err(|problem| anyhow!(problem))?;
    Ok(format!("{prose}{MARKER}\n\n```text\n{types}```\n"))
}
