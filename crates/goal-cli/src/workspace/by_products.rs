//! What tools and agents write as they run, and projects often forget to ignore.

use std::ffi::OsStr;
use std::path::Path;

/// A folder that holds this says of itself that it is a cache, as Cargo's `target` does.
pub const CACHE_TAG: &str = "CACHEDIR.TAG";

/// What an undo writes a file as, before it gives it its name.
pub const HALF_RESTORED: &str = ".goal-restoring";

const CACHES: [&str; 9] = [
    "__pycache__",
    ".pytest_cache",
    ".hypothesis",
    ".coverage",
    ".nyc_output",
    ".eslintcache",
    ".gradle",
    ".cache",
    ".DS_Store",
];
const AGENT_FOLDERS: [&str; 6] = [".claude", ".codex", ".qwen", ".gemini", ".opencode", ".crush"];
/// What in such a folder may be the work itself.
const AUTHORED: [&str; 10] = [
    "agent",
    "agents",
    "command",
    "commands",
    "hooks",
    "plugins",
    "prompts",
    "rules",
    "skills",
    "worktrees",
];

/// Tells which entries of `folder`, a path within the workspace, are by-products.
pub fn in_folder(folder: &Path) -> impl Fn(&OsStr) -> bool + use<> {
    let is_among = |names: &[&str], name: &OsStr| names.iter().any(|known| name == *known);
    let is_an_agents = folder.file_name().is_some_and(|name| is_among(&AGENT_FOLDERS, name));
    move |name| {
        is_among(&CACHES, name)
            || name == HALF_RESTORED
            || name.as_encoded_bytes().starts_with(b".aider.")
            || (is_an_agents && !is_among(&AUTHORED, name))
    }
}

pub fn is_cache(name: &OsStr) -> bool {
    CACHES.iter().any(|known| name == *known)
}

/// A log may be the work itself, so it is fingerprinted, and its share is kept apart.
pub fn is_log(name: &OsStr) -> bool {
    name.as_encoded_bytes().ends_with(b".log") || name == "nohup.out"
}
