//! The places of a folder's repository: what a commit there writes, and what makes git run a program.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::git::{ask, git, paths};
use super::ignores::{GIT, common_git_folder, own_git_folder, top_of_repository};

/// In a git folder, each of these names programs, or another folder whose settings do.
const CONTROLS: [&str; 4] = ["commondir", "config", "config.worktree", "hooks"];

#[derive(Debug, Default)]
pub struct GitSetup {
    /// The `.git` at the repository's top.
    pub entry: PathBuf,
    pub folders: Vec<PathBuf>,
    /// Its hooks and settings, whether or not they are there.
    pub controls: Vec<PathBuf>,
}

impl GitSetup {
    /// `None` outside a repository, and where `.git` points to one that does not point back.
    pub fn of(folder: &Path) -> Option<Self> {
        let top = top_of_repository(folder)?;
        let entry = top.join(GIT);
        let own = own_git_folder(top).canonicalize().ok()?;
        let is_linked = std::fs::read_to_string(own.join("gitdir"))
            .is_ok_and(|back| own.join(back.trim_end()).canonicalize().is_ok_and(|it| it == entry));
        let is_submodule =
            top.ancestors().skip(1).any(|above| own.starts_with(above.join(GIT).join("modules")));
        // An earlier agent may have written `.git`, to have the next one let into another folder.
        if own != entry && !is_linked && !is_submodule {
            return Some(Self { controls: vec![entry.clone()], entry, folders: Vec::new() });
        }
        let mut folders = vec![own.clone()];
        let common = common_git_folder(top).canonicalize().ok();
        folders.extend(common.filter(|common| own.parent() == Some(&common.join("worktrees"))));

        let mut controls = Vec::from_iter(entry.is_file().then(|| entry.clone()));
        for folder in folders.iter().flat_map(|folder| with_inner_repositories(folder)) {
            controls.extend(CONTROLS.map(|name| folder.join(name)));
        }
        controls.extend(named_by_settings(top));
        controls.sort();
        controls.dedup();
        Some(Self { entry, folders, controls })
    }
}

/// Each setting of one file, as its key, a line's end and its value.
pub fn git_settings_in(file: &Path) -> Option<Vec<bstr::BString>> {
    let list = git(Path::new("/"), &["config", "-z", "--list", "--no-includes", "--file"]);
    if !file.is_file() {
        return None;
    }
    list.arg(file).bytes().ok().map(|listed| paths(&listed))
}

/// `folder`, and the git folders of its submodules and linked worktrees.
fn with_inner_repositories(folder: &Path) -> Vec<PathBuf> {
    let mut found = vec![folder.to_owned()];
    let mut pending = vec![folder.join("modules"), folder.join("worktrees")];
    while let Some(above) = pending.pop() {
        for entry in above.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                continue;
            }
            if path.join("HEAD").is_file() {
                pending.push(path.join("modules"));
                found.push(path);
            } else {
                // A submodule's name may hold slashes.
                pending.push(path);
            }
        }
    }
    found
}

/// The folder of hooks and the further files of settings that the settings name.
fn named_by_settings(top: &Path) -> Vec<PathBuf> {
    let keys = r"^(core\.hookspath|include\.path|includeif\..*\.path)$";
    let query = ["config", "-z", "--show-origin", "--type=path", "--get-regexp", keys];
    let answer = paths(&ask(top, &query).unwrap_or_default());
    let named = |pair: &[bstr::BString]| {
        let origin = top.join(pair.first()?.strip_prefix(b"file:")?.to_path_lossy());
        let (key, value) = pair.get(1)?.split_once_str("\n")?;
        if key != b"core.hookspath" {
            return Some(origin.with_file_name("").join(value.to_path_lossy()));
        }
        let hooks = top.join(value.to_path_lossy());
        // Husky's hooks in `_` only run the scripts beside that folder.
        Some(if hooks.ends_with(".husky/_") { hooks.parent()?.to_owned() } else { hooks })
    };
    answer.chunks(2).filter_map(named).filter(|path| !top.starts_with(path)).collect()
}
