//! Ignore files, read as git reads them but also outside a repository.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob, gitconfig_excludes_path};

use super::files::open_regular;
use crate::error::OrLog;

pub const GIT: &str = ".git";
/// Later files override earlier ones. Git reads only the first.
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];
const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;

/// The ignore files in force in one folder, the weakest first.
#[derive(Clone, Default)]
pub struct Rules(Vec<Arc<Gitignore>>);

impl Rules {
    /// The line that has the last word on `path`.
    pub fn verdict(&self, path: &Path, is_dir: bool) -> Match<&Glob> {
        let mut verdicts = self.0.iter().rev().map(|file| file.matched(path, is_dir));
        verdicts.find(|verdict| !verdict.is_none()).unwrap_or(Match::None)
    }

    /// The line that ignores `path`, if one does.
    pub fn ignoring(&self, path: &Path, is_dir: bool) -> Option<&Glob> {
        match self.verdict(path, is_dir) {
            Match::Ignore(line) => Some(line),
            _ => None,
        }
    }
}

/// Finds ignore files, and compiles each again only when its text changes.
pub struct Rulebook {
    global: Option<PathBuf>,
    /// A worktree's top, and the files that stand in for its repository's own excludes.
    worktree: Option<(PathBuf, Vec<PathBuf>)>,
    compiled: Mutex<HashMap<Source, (String, Arc<Gitignore>)>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Source {
    file: PathBuf,
    /// The folder that its patterns are relative to.
    base: PathBuf,
}

impl Rulebook {
    pub fn new() -> Self {
        Self { global: gitconfig_excludes_path(), worktree: None, compiled: Mutex::default() }
    }

    /// For a commit of the worktree at `top`: only what git itself would read in the user's
    /// repository, whose `excludes` lie outside the tree.
    pub fn of_git(top: PathBuf, excludes: Vec<PathBuf>) -> Self {
        Self { worktree: Some((top, excludes)), ..Self::new() }
    }

    /// What `folder` inherits from the repository around it, or else from the workspace.
    ///
    /// Rules that would hide the whole folder are dropped: whoever works there wants it seen.
    pub fn above(&self, folder: &Path, workspace: &Path) -> Rules {
        let global = |base| self.extend(Rules::default(), base, self.global.clone());
        let top = match &self.worktree {
            Some((top, _)) => top,
            None => top_of_repository(folder).unwrap_or(workspace),
        };
        let way_up: Vec<&Path> =
            folder.ancestors().take_while(|dir| dir.starts_with(top)).collect();
        let mut rules = global(top);
        for step in way_up.windows(2).rev() {
            rules = self.adding(step[1], rules, |name| step[1].join(name).exists());
            if rules.ignoring(step[0], true).is_some() {
                return global(folder);
            }
        }
        let hides_everything = rules.ignoring(&folder.join("any name at all"), false).is_some();
        if hides_everything { global(folder) } else { rules }
    }

    /// A digest for each line of the ignore files that have been read.
    pub fn line_digests(&self) -> BTreeSet<u32> {
        let compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let lines = compiled.values().flat_map(|(text, _)| text.lines());
        lines.filter(|line| !line.starts_with('#')).map(line_digest).collect()
    }

    /// The rules for the entries of `folder`.
    pub fn within<T>(&self, folder: &Path, inherited: Rules, entries: &[(OsString, T)]) -> Rules {
        self.adding(folder, inherited, |wanted| entries.iter().any(|(name, _)| name == wanted))
    }

    fn adding(&self, folder: &Path, mut rules: Rules, holds: impl Fn(&str) -> bool) -> Rules {
        if let Some((_, excludes)) = self.worktree.as_ref().filter(|(top, _)| top == folder) {
            rules = self.extend(Rules::default(), folder, excludes.iter().cloned());
        } else if holds(GIT) {
            let exclude = common_git_folder(folder).join("info/exclude");
            rules =
                self.extend(Rules::default(), folder, self.global.iter().cloned().chain([exclude]));
        }
        let known = if self.worktree.is_some() { &IGNORE_FILES[..1] } else { &IGNORE_FILES };
        let own = known.iter().filter(|name| holds(name));
        self.extend(rules, folder, own.map(|name| folder.join(name)))
    }

    fn extend(
        &self,
        mut rules: Rules,
        base: &Path,
        files: impl IntoIterator<Item = PathBuf>,
    ) -> Rules {
        let sources = files.into_iter().map(|file| Source { file, base: base.to_owned() });
        rules
            .0
            .extend(sources.filter_map(|source| self.load(source)).filter(|file| !file.is_empty()));
        rules
    }

    fn load(&self, source: Source) -> Option<Arc<Gitignore>> {
        let text = read_text(&source.file)?;
        let compiled = || self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, matcher)) = compiled().get(&source).filter(|(known, _)| *known == text) {
            return Some(Arc::clone(matcher));
        }
        let mut builder = GitignoreBuilder::new(&source.base);
        for line in text.trim_start_matches('\u{feff}').lines() {
            // Git passes over a line that it cannot read, too.
            builder.add_line(None, line).or_log("read a line of an ignore file");
        }
        let matcher = Arc::new(builder.build().or_log("compile an ignore file")?);
        compiled().insert(source, (text, Arc::clone(&matcher)));
        Some(matcher)
    }
}

/// Goals store these digests, so the way to work one out must never change.
pub fn line_digest(line: &str) -> u32 {
    let [a, b, c, d, ..] =
        *blake3::hash(line.trim_start_matches('\u{feff}').trim().as_bytes()).as_bytes();
    u32::from_le_bytes([a, b, c, d])
}

/// The top of the repository that `folder` is in.
pub fn top_of_repository(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(GIT).exists())
}

/// In a linked worktree or a submodule, `.git` is a file that points elsewhere.
pub fn own_git_folder(repository: &Path) -> PathBuf {
    let git = repository.join(GIT);
    let Some(pointer) = read_text(&git) else { return git };
    repository.join(pointer.trim_start_matches("gitdir:").trim())
}

pub fn common_git_folder(repository: &Path) -> PathBuf {
    let own = own_git_folder(repository);
    own.join(read_text(&own.join("commondir")).unwrap_or_default().trim())
}

fn read_text(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    let file = open_regular(path).or_log("open one of git's files")?;
    file.take(MAX_IGNORE_FILE_BYTES).read_to_end(&mut bytes).or_log("read one of git's files")?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
