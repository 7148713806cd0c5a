//! The names under which tools, installers and agents keep their own files.

use std::ffi::OsStr;
use std::path::Path;

/// A folder that holds this says of itself that it is a cache, as Cargo's `target` does.
pub const CACHE_TAG: &str = "CACHEDIR.TAG";
/// A folder that holds this is a Python environment, whatever its name.
pub const PYTHON_MARK: &str = "pyvenv.cfg";
/// A folder that holds this is a conda environment, whatever its name.
pub const CONDA_MARK: &str = "conda-meta";
/// What an undo writes a file as, before it gives it its name.
pub const HALF_RESTORED: &str = ".goal-restoring";
/// The extension of the note beside a file whose conflict no marker can show.
pub const CONFLICT_NOTE: &str = "goal-conflict";

/// What tools write as they run and make again when it is missing. Projects often forget to ignore it.
const CACHES: [&str; 8] = [
    "__pycache__",
    ".pytest_cache",
    ".hypothesis",
    ".coverage",
    ".nyc_output",
    ".eslintcache",
    ".gradle",
    ".DS_Store",
];

/// Where version control keeps a history.
const HISTORIES: [&str; 9] =
    [".git", ".hg", ".jj", ".sl", ".svn", ".bzr", ".pijul", "_darcs", ".fslckout"];

/// The folders that builds fill. Where there are marks, one of them must lead somewhere from it.
const BUILD_FOLDERS: [(&str, &[&str]); 22] = [
    (".angular", &[]),
    (".build", &["../Package.swift"]),
    (".next", &[]),
    (".nuxt", &[]),
    (".nx", &[]),
    (".parcel-cache", &[]),
    (".stack-work", &[]),
    (".svelte-kit", &[]),
    (".tox", &[]),
    (".turbo", &[]),
    (".zig-cache", &[]),
    ("DerivedData", &[]),
    ("_build", &[]),
    ("bin", &["../obj/project.assets.json"]),
    ("build", &[]),
    ("coverage", &["lcov.info", "index.html"]),
    ("dist", &[]),
    ("dist-newstyle", &[]),
    ("htmlcov", &[]),
    ("obj", &["project.assets.json"]),
    ("target", &["../Cargo.toml", "../pom.xml", "../build.sbt"]),
    ("zig-out", &[]),
];
const BUILD_EXTENSIONS: [&str; 10] =
    ["a", "class", "dll", "dylib", "lo", "o", "pyc", "rlib", "so", "tsbuildinfo"];

const AGENT_FOLDERS: [&str; 6] = [".claude", ".codex", ".qwen", ".gemini", ".opencode", ".crush"];

/// What in an agent's folder is written by people, and so may be the work itself.
const AUTHORED: [&str; 17] = [
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    "QWEN.md",
    "agent",
    "agents",
    "command",
    "commands",
    "config.toml",
    "hooks",
    "opencode.json",
    "plugins",
    "prompts",
    "rules",
    "settings.json",
    "skills",
    "worktrees",
];

/// Where installers put packages. Where there are marks, the name alone is too common to go by, and
/// one of those paths must lead somewhere from it.
const PACKAGES: [(&str, &[&str]); 12] = [
    ("node_modules", &[]),
    ("bower_components", &[]),
    (".bundle", &[]),
    (".dart_tool", &[]),
    (".pixi", &[]),
    (".pnp.cjs", &[]),
    (".pnp.loader.mjs", &[]),
    (".terraform", &[]),
    (".yarn", &[]),
    ("Pods", &["Manifest.lock"]),
    ("deps", &["../mix.exs"]),
    ("vendor", &["autoload.php", "modules.txt", "bundle"]),
];

/// What npm, pnpm and Yarn leave in a `node_modules` that they have filled.
const NODE_MARKS: [&str; 4] =
    [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];

/// What makes up a Python environment. Anything else in its folder is somebody's own.
const PYTHON_PARTS: [&str; 14] = [
    ".gitignore",
    ".lock",
    CACHE_TAG,
    "Include",
    "Lib",
    "Scripts",
    "bin",
    "etc",
    "include",
    "lib",
    "lib64",
    "man",
    PYTHON_MARK,
    "share",
];

/// Where an installer has pinned what it chose.
const LOCK_FILES: [&str; 6] = [
    "bun.lockb",
    "go.sum",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pnpm-lock.yaml",
];

/// Where a project says which packages it needs.
const MANIFESTS: [&str; 15] = [
    "Cargo.toml",
    "Gemfile",
    "Pipfile",
    "Podfile",
    "composer.json",
    "environment.yml",
    "go.mod",
    "mix.exs",
    "package.json",
    "pixi.toml",
    "pnpm-workspace.yaml",
    "pubspec.yaml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
];

fn is_among(names: &[&str], name: &OsStr) -> bool {
    names.iter().any(|known| name == *known)
}

fn holds_any(folder: &Path, marks: &[&str]) -> bool {
    marks.iter().any(|mark| folder.join(mark).exists())
}

pub fn is_cache(name: &OsStr) -> bool {
    is_among(&CACHES, name)
}

pub fn is_history(name: &OsStr) -> bool {
    // It is asked of every entry, so most are told by their first byte.
    matches!(name.as_encoded_bytes(), [b'.' | b'_', ..]) && is_among(&HISTORIES, name)
}

/// Whether an entry that git ignores is what a build has made.
pub fn is_build_output(path: &Path, is_dir: bool) -> bool {
    if !is_dir {
        return path.extension().is_some_and(|it| is_among(&BUILD_EXTENSIONS, it));
    }
    let is_known = |(known, marks): &(&str, &[&str])| {
        path.ends_with(known) && (marks.is_empty() || holds_any(path, marks))
    };
    BUILD_FOLDERS.iter().any(is_known) || holds_any(path, &["CMakeCache.txt"])
}

pub fn is_part_of_python(name: &OsStr) -> bool {
    is_among(&PYTHON_PARTS, name)
}

pub fn is_lock_file(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "lock")
        || path.file_name().is_some_and(|name| is_among(&LOCK_FILES, name))
}

/// Whether an installer reads the file to learn what to install.
pub fn names_packages(path: &Path) -> bool {
    let is_requirements = path.extension().is_some_and(|it| it == "txt")
        && path.to_string_lossy().contains("requirements");
    is_requirements
        || is_lock_file(path)
        || path.file_name().is_some_and(|name| is_among(&MANIFESTS, name))
}

pub fn is_agent_folder(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| is_among(&AGENT_FOLDERS, name))
}

/// Whether an entry of an agent's folder is that agent's own state.
pub fn is_agent_state(name: &OsStr) -> bool {
    !is_among(&AUTHORED, name)
}

/// Whether a tool keeps state under this name in any folder.
pub fn is_tool_state(name: &OsStr) -> bool {
    name == ".cache"
        || name == HALF_RESTORED
        || name.as_encoded_bytes().starts_with(b".aider.")
        || is_conflict_note(name.as_encoded_bytes())
}

pub fn is_conflict_note(path: &[u8]) -> bool {
    path.strip_suffix(CONFLICT_NOTE.as_bytes()).is_some_and(|rest| rest.ends_with(b"."))
}

/// Whether an entry that git ignores holds installed packages.
pub fn is_ignored_packages(path: &Path, name: &OsStr) -> bool {
    let is_known = |(known, marks): &(&str, &[&str])| {
        name == *known && (marks.is_empty() || holds_any(path, marks))
    };
    PACKAGES.iter().any(is_known)
        || path.parent().is_some_and(|folder| folder.ends_with(".yarn"))
        || name.as_encoded_bytes().ends_with(b".egg-info")
        || holds_any(path, &[PYTHON_MARK, CONDA_MARK])
}

/// Whether an entry holds installed packages although nothing ignores it. A `node_modules` that no
/// installer has filled may be a test's fixture.
pub fn is_unignored_packages(path: &Path, name: &OsStr) -> bool {
    name == "node_modules" && holds_any(path, &NODE_MARKS)
}

/// A log may be the work itself, so it is fingerprinted, and its share is kept apart.
pub fn is_log(name: &OsStr) -> bool {
    name.as_encoded_bytes().ends_with(b".log") || name == "nohup.out"
}
