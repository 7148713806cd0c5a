//! The files of a project that are its user's alone, since git does not track them.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::git::{ask, git, nul_ended, paths};
use super::ignores::top_of_repository;
use crate::error::Result;

/// Lists, as a `.gitignore` does, the ignored files that a new worktree is to have.
const INCLUDE_FILE: &str = ".worktreeinclude";
/// What agents read in a project's folder. Where git does not track one, it is the user's own.
const AGENT_FILES: [&str; 10] = [
    ".claude/CLAUDE.local.md",
    ".claude/settings.local.json",
    ".qwen/QWEN.local.md",
    "AGENTS.local.md",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.local.md",
    "CLAUDE.md",
    "GEMINI.md",
    "QWEN.md",
];
const TEMPLATE_ENDINGS: [&str; 4] = [".dist", ".example", ".sample", ".template"];

/// The `.env` files that git ignores, or outside a repository those in `project` itself.
pub fn env_files(project: &Path) -> Vec<PathBuf> {
    let within =
        |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    let is_env_file = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_named = name.starts_with(".env") || name.ends_with(".env");
        is_named && !TEMPLATE_ENDINGS.iter().any(|it| name.ends_with(it)) && path.is_file()
    };
    let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let Some((top, ignored)) =
        top_of_repository(project).and_then(|top| Some((top, ask(top, &listing)?)))
    else {
        return within(project).filter(is_env_file).collect();
    };
    // A folder with nothing but ignored files is listed in their place.
    let entries = paths(&ignored).into_iter().map(|path| top.join(path.to_path_lossy()));
    entries.flat_map(|entry| within(&entry).chain([entry])).filter(is_env_file).collect()
}

/// The files that a worktree gets from the user's checkout, from its `top`. `below_top` is the
/// project's folder.
pub(super) fn to_bring_along(top: &Path, below_top: &Path) -> Result<Vec<BString>> {
    let mut files = Vec::new();
    if top.join(INCLUDE_FILE).is_file() {
        let named = git(top, &["ls-files", "-z", "--others", "--ignored", "--exclude-from"]);
        let named = paths(&named.setting("core.fsmonitor=false").arg(INCLUDE_FILE).bytes()?);
        let input = nul_ended(&named);
        // It exits with 1 if none is ignored.
        let ignored = git(top, &["check-ignore", "-z", "--stdin"]).setting("core.fsmonitor=false");
        files = paths(&ignored.input(&input).output()?.stdout);
    }
    for folder in below_top.ancestors() {
        let candidates = AGENT_FILES.iter().map(|name| folder.join(name));
        let present = candidates.filter(|path| top.join(path).is_file());
        files.extend(present.map(|path| super::files::relative(Path::new(""), &path)));
    }
    Ok(files)
}
