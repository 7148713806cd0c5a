//! A glob of `--protect` or `--freeze`, and the files that it matches.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::files::{WorkspaceError, list, within_limit};
use super::ignores::{GIT, Rulebook, Rules, line_digest};
use super::names;

/// Rewritten by their tools without being asked, and often not ignored.
const ALWAYS_BY_PRODUCTS: [&str; 3] = ["__pycache__", ".pytest_cache", ".DS_Store"];

#[derive(Clone, Copy)]
pub enum ByProducts<'a> {
    Take,
    Skip,
    /// Skips caches, and what these lines of ignore files name. A newer line hides nothing.
    SkipKnown(&'a BTreeSet<u32>),
}

/// A folder that is yet to be searched.
struct Pending {
    /// Relative to the pattern's start.
    path: PathBuf,
    rules: Rules,
    /// The real folders that hold the links which led here.
    left: Vec<PathBuf>,
}

pub struct Pattern {
    /// The leading parts that hold no wildcard. Only what lies under them is searched.
    start: PathBuf,
    /// Matches paths relative to `start`.
    rest: GlobSet,
    /// Whether the last part says what kind of file is meant, as `*.log` does and `**` does not.
    names_a_kind: bool,
}

impl Pattern {
    pub fn parse(glob: &str, root: &Path, real_root: &Path) -> Result<Self, String> {
        let given = Path::new(glob);
        let relative = given.strip_prefix(real_root).or(given.strip_prefix(root)).unwrap_or(given);
        if glob.trim().is_empty() {
            return Err("it is empty; name a file, a folder or a glob such as tests/**".into());
        }
        let mut start = PathBuf::new();
        let mut rest = Vec::new();
        for component in relative.components() {
            let part = match component {
                Component::CurDir => continue,
                Component::Normal(part) => part.to_string_lossy(),
                _ => return Err("it must lie inside the workspace, and hold no `..`".into()),
            };
            // A name such as `[id]` means itself where there is such a file.
            let is_literal = !part.contains(['*', '?', '[', '{', '\\'])
                || !part.contains('*') && real_root.join(&start).join(&*part).exists();
            if rest.is_empty() && is_literal { start.push(&*part) } else { rest.push(part) }
        }
        let names_a_kind = rest.last().is_some_and(|last| last.contains(|letter| letter != '*'));
        if rest.is_empty() || !glob.trim_end_matches('/').contains(std::path::is_separator) {
            rest.insert(0, "**".into());
        }
        let rest = rest.join("/");
        let compile = |text: String| GlobBuilder::new(&text).literal_separator(true).build();
        let globs: Result<Vec<_>, _> =
            [format!("{rest}/**"), rest].map(compile).into_iter().collect();
        let rest = globs.and_then(GlobSet::new).map_err(|error| error.kind().to_string())?;
        Ok(Self { start, rest, names_a_kind })
    }

    /// Whether a file at `path`, relative to the workspace, would match.
    pub fn covers(&self, path: &Path) -> bool {
        path.strip_prefix(&self.start).is_ok_and(|rest| self.rest.is_match(rest))
    }

    /// The matching files and links, relative to `root`, and what lies behind linked folders.
    pub fn find(
        &self,
        root: &Path,
        rulebook: &Rulebook,
        by_products: ByProducts,
    ) -> Result<Vec<PathBuf>, WorkspaceError> {
        let start = root.join(&self.start);
        if !start.is_dir() {
            let named = self.rest.is_match("") && (start.is_file() || start.is_symlink());
            return Ok(Vec::from_iter(named.then(|| self.start.clone())));
        }
        let mut found = Vec::new();
        let mut entries_seen = 0;
        let rules = rulebook.above(&start, root);
        let left = vec![root.to_owned()];
        let mut folders = vec![Pending { path: PathBuf::new(), rules, left }];
        while let Some(pending) = folders.pop() {
            let folder = start.join(&pending.path);
            let entries = list(&folder)?;
            entries_seen += entries.len();
            within_limit(entries_seen)?;
            let rules = rulebook.within(&folder, pending.rules, &entries);
            for (name, entry) in entries.iter().filter(|(name, _)| name != GIT) {
                let Ok(kind) = entry.file_type() else { continue };
                let full = entry.path();
                let is_dir = kind.is_dir() || kind.is_symlink() && full.is_dir();
                let is_by_product = self.is_by_product(&full, is_dir, &rules, by_products);
                let path = pending.path.join(name);
                if (kind.is_file() || kind.is_symlink()) && self.rest.is_match(&path) {
                    // A link counts as a file, whatever lies behind it.
                    let is_skipped =
                        is_by_product && self.is_by_product(&full, false, &rules, by_products);
                    if !is_skipped {
                        found.push(self.start.join(&path));
                    }
                }
                if is_dir && !is_by_product {
                    let left = if kind.is_dir() {
                        Some(pending.left.clone())
                    } else {
                        leave_by(&full, &folder, &pending.left)
                    };
                    folders.extend(left.map(|left| Pending { path, rules: rules.clone(), left }));
                }
            }
        }
        Ok(found)
    }

    fn is_by_product(&self, path: &Path, is_dir: bool, rules: &Rules, skip: ByProducts) -> bool {
        let is_a_kind = |line: &str| line.trim_start_matches("**/").starts_with("*.");
        let line = || rules.ignoring(path, is_dir).map(|line| line.original());
        match skip {
            ByProducts::Take => false,
            ByProducts::Skip => {
                ALWAYS_BY_PRODUCTS.iter().any(|name| path.ends_with(name))
                    || line().is_some_and(|line| is_dir || !self.names_a_kind && is_a_kind(line))
            }
            ByProducts::SkipKnown(lines) => {
                path.file_name().is_some_and(|it| names::is_cache(it) || names::is_tool_state(it))
                    || line().is_some_and(|line| lines.contains(&line_digest(line)))
            }
        }
    }
}

/// The folders that are left once `link` in `folder` is followed. `None` if it leads back to one
/// of them or above, which would never end or would take in the whole workspace.
fn leave_by(link: &Path, folder: &Path, left: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let target = link.canonicalize().ok()?;
    let left = [left, &[folder.canonicalize().ok()?]].concat();
    (!left.iter().any(|folder| folder.starts_with(&target))).then_some(left)
}
