//! Lists and digests the files that `--protect` and `--freeze` name.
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
use std::path::Path;

use super::files::{WorkspaceError, if_accessible, open_regular, reading};
use super::ignores::Rulebook;
use super::pattern::{ByProducts, Pattern};

/// Every protected file takes room in the journal.
const MAX_PROTECTED_FILES: usize = 20_000;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Protected {
    /// The BLAKE3 digest in hex for each path, which is relative and has `/` between its parts.
    pub files: BTreeMap<String, String>,
    /// The globs that matched no file.
    pub unmatched: Vec<String>,
    /// Digests of the lines of the ignore files that were in force.
    pub ignore_lines: BTreeSet<u32>,
}

/// Digests the files under `root` that match any of `globs`.
///
/// A folder stands for all that it holds. A wildcard without a `/`, such as `*.snap`, matches at
/// any depth; `./*.snap` matches only at the top.
pub fn digest_matching(root: &Path, globs: &[String]) -> Result<Protected, WorkspaceError> {
    let real_root = root.canonicalize().map_err(reading(root))?;
    let rulebook = Rulebook::new();
    let mut paths = BTreeSet::new();
    let mut protected = Protected::default();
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
    Ok(Protected { ignore_lines: rulebook.line_digests(), ..protected })
}

/// The files that match any of `globs` now, less the by-products that `ignore_lines` name.
pub fn list_matching(
    root: &Path,
    globs: &[String],
    ignore_lines: &BTreeSet<u32>,
) -> Result<BTreeSet<String>, WorkspaceError> {
    let rulebook = Rulebook::new();
    let mut paths = BTreeSet::new();
    for pattern in globs.iter().filter_map(|glob| Pattern::parse(glob, root, root).ok()) {
        for path in pattern.find(root, &rulebook, ByProducts::SkipKnown(ignore_lines))? {
            paths.insert(Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/"));
        }
    }
    Ok(paths)
}

/// Tells whether a path within `root`, of a file that need not exist, matches any of `globs`.
pub fn covered_by(root: &Path, globs: &[String]) -> impl Fn(&str) -> bool + use<> {
    let patterns = globs.iter().filter_map(|glob| Pattern::parse(glob, root, root).ok());
    let patterns: Vec<Pattern> = patterns.collect();
    move |path| patterns.iter().any(|pattern| pattern.covers(Path::new(path)))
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
