//! What lies in a worktree and is in no commit.

use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::workspace::by_products;

/// Whether a tool makes it again when it is missing.
pub fn is_replaceable(path: &Path) -> bool {
    path.file_name().is_some_and(|name| by_products::is_cache(name) || name == "node_modules")
        || [by_products::CACHE_TAG, "pyvenv.cfg"].iter().any(|sign| path.join(sign).exists())
}

/// A number that changes when anything at or below `path` is written.
pub fn stamp(path: &Path) -> u64 {
    let written = |entry: ignore::DirEntry| {
        let time = entry.path().symlink_metadata().ok()?.modified().ok()?;
        Some(time.duration_since(UNIX_EPOCH).ok()?.as_nanos() as u64)
    };
    if path.is_symlink() {
        // It may lead to the user's own files, and holds nothing itself.
        return 0;
    }
    let entries = ignore::WalkBuilder::new(path).standard_filters(false).build();
    entries.flatten().filter_map(written).fold(0, u64::wrapping_add)
}
