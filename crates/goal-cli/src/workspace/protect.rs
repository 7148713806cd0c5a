//! Lists and digests the files that `--protect` names.
//!
//! The list is made once, and later only those paths are digested again, so no change to an ignore
//! file can hide one of them.
//!
//! A file is protected whether or not it is ignored. But running the tests must not break the
//! protection, so a wildcard passes over by-products: ignored folders, `__pycache__`, and under a
//! bare `*` or `**` the ignored kinds of file, such as `*.o`. A glob that would match nothing else
//! takes those too.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::files::{WorkspaceError, if_accessible, list, open_regular, reading, within_limit};
use super::ignores::{GIT, Rulebook, Rules};

/// Every protected file takes room in the journal.
const MAX_PROTECTED_FILES: usize = 20_000;
/// Rewritten by their tools without being asked, and often not ignored.
const ALWAYS_BY_PRODUCTS: [&str; 3] = ["__pycache__", ".pytest_cache", ".DS_Store"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Protected {
    /// The BLAKE3 digest in hex for each path, which is relative and has `/` between its parts.
    pub files: BTreeMap<String, String>,
    /// The globs that matched no file.
    pub unmatched: Vec<String>,
}

/// Digests the files under `root` that match any of `globs`.
///
/// A folder stands for all that it holds. A wildcard without a `/`, such as `*.snap`, matches at
/// any depth; `./*.snap` matches only at the top.
pub fn digest_matching(root: &Path, globs: &[String]) -> Result<Protected, WorkspaceError> {
    let real_root = root.canonicalize().map_err(reading(root))?;
    let rulebook = Rulebook::new();
    let (mut paths, mut protected) = (BTreeSet::new(), Protected::default());
    for glob in globs {
        let refuse = |problem| WorkspaceError::BadGlob { glob: glob.clone(), problem };
        let pattern = Pattern::parse(glob, root, &real_root).map_err(refuse)?;
        let mut found = pattern.find(&real_root, &rulebook, ByProducts::Skip)?;
        if found.is_empty() {
            found = pattern.find(&real_root, &rulebook, ByProducts::Take)?;
        }
        if found.is_empty() {
            protected.unmatched.push(glob.clone());
        }
        for path in found {
            let not_unicode =
                || refuse(format!("the name {path:?} is not Unicode; rename that file"));
            let parts: Option<Vec<&str>> = path.iter().map(|part| part.to_str()).collect();
            paths.insert(parts.ok_or_else(not_unicode)?.join("/"));
        }
        if paths.len() > MAX_PROTECTED_FILES {
            return Err(refuse(format!("that makes over {MAX_PROTECTED_FILES} files; narrow it")));
        }
    }
    for path in paths {
        let file = real_root.join(&path);
        protected.files.insert(path, digest(&file).map_err(reading(&file))?);
    }
    Ok(protected)
}

/// Refuses the globs that [`digest_matching`] could not read. `root` must be canonical.
pub fn check_globs(root: &Path, globs: &[String]) -> Result<(), WorkspaceError> {
    globs.iter().try_for_each(|glob| {
        let refuse = |problem| WorkspaceError::BadGlob { glob: glob.clone(), problem };
        Pattern::parse(glob, root, root).map(drop).map_err(refuse)
    })
}

/// Digests `paths` as they are now. One that is gone, unreadable or no longer a file is left out.
pub fn digest_paths(
    root: &Path,
    paths: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<BTreeMap<String, String>, WorkspaceError> {
    let mut digests = BTreeMap::new();
    for path in paths {
        let file = root.join(path.as_ref());
        let digest = if_accessible(digest(&file)).map_err(reading(&file))?;
        digests.extend(digest.map(|digest| (path.as_ref().to_owned(), digest)));
    }
    Ok(digests)
}

/// A link counts by its target's name and content, and never equals a plain file.
fn digest(path: &Path) -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    if path.is_symlink() {
        hasher = blake3::Hasher::new_derive_key("goal protected link");
        hasher.update(path.read_link()?.as_os_str().as_encoded_bytes()).update(&[0]);
    } else if !path.metadata()?.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    if path.is_file() {
        hasher.update_reader(open_regular(path)?)?;
    }
    Ok(hasher.finalize().to_string())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ByProducts {
    Skip,
    Take,
}

struct Pattern {
    /// The leading parts that hold no wildcard. Only what lies under them is searched.
    start: PathBuf,
    /// Matches paths relative to `start`.
    rest: GlobSet,
    /// Whether the last part says what kind of file is meant, as `*.log` does and `**` does not.
    names_a_kind: bool,
}

impl Pattern {
    fn parse(glob: &str, root: &Path, real_root: &Path) -> Result<Self, String> {
        let given = Path::new(glob);
        let relative = given.strip_prefix(real_root).or(given.strip_prefix(root)).unwrap_or(given);
        if glob.trim().is_empty() {
            return Err("it is empty; name a file, a folder or a glob such as tests/**".into());
        }
        let (mut start, mut rest) = (PathBuf::new(), Vec::new());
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

    /// The matching files and links, relative to `root`.
    fn find(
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
        let (mut found, mut entries_seen) = (Vec::new(), 0);
        let mut folders = vec![(PathBuf::new(), rulebook.above(&start, root))];
        while let Some((relative_folder, inherited)) = folders.pop() {
            let folder = start.join(&relative_folder);
            let entries = list(&folder)?;
            entries_seen += entries.len();
            within_limit(entries_seen)?;
            let rules = rulebook.within(&folder, inherited, &entries);
            for (name, entry) in entries.iter().filter(|(name, _)| name != GIT) {
                let Ok(kind) = entry.file_type() else { continue };
                if by_products == ByProducts::Skip
                    && self.is_by_product(&entry.path(), kind.is_dir(), &rules)
                {
                    continue;
                }
                let relative = relative_folder.join(name);
                if kind.is_dir() {
                    folders.push((relative, rules.clone()));
                } else if (kind.is_file() || kind.is_symlink()) && self.rest.is_match(&relative) {
                    found.push(self.start.join(relative));
                }
            }
        }
        Ok(found)
    }

    fn is_by_product(&self, path: &Path, is_dir: bool, rules: &Rules) -> bool {
        let is_a_kind = |line: &str| line.trim_start_matches("**/").starts_with("*.");
        ALWAYS_BY_PRODUCTS.iter().any(|name| path.ends_with(name))
            || rules
                .ignoring(path, is_dir)
                .is_some_and(|line| is_dir || !self.names_a_kind && is_a_kind(line.original()))
    }
}
