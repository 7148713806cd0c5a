//! Where worktrees are kept. A worktree's path follows from its Goal's place and branch, so no
//! journal can name a folder for `goal` to work in or remove.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Home, Name, Place, PlanPlace, WORKSPACE_FILE};
use crate::workspace::worktree::{Repository, Worktree};

impl Home {
    /// The worktree of a Goal with this branch, whether or not it exists.
    pub fn worktree(&self, place: &Place, branch: &str) -> Worktree {
        let workspace = place.journal.parent().and_then(Path::file_name).unwrap_or_default();
        let leaf = Name::after(branch.strip_prefix("goal/").unwrap_or(branch)).unwrap_or_default();
        let [usual, plain] = self.worktree_folders().map(|folder| Worktree {
            root: folder.join(workspace).join(place.name.file_stem()).join(leaf.to_string()),
            branch: branch.to_owned(),
            repository: Repository::of(&place.workspace),
            spare: None,
        });
        if usual.has_traces() { usual } else { plain }
    }

    /// The folder in which a running plan keeps files between one worktree and the next. No `--name`
    /// can have it.
    pub fn spares(&self, plan: &PlanPlace) -> PathBuf {
        let workspace = plan.log.parent().and_then(Path::file_name).unwrap_or_default();
        let [_, plain] = self.worktree_folders();
        plain.join(workspace).join(format!("@{}", plan.name))
    }

    /// The place of the Goal whose worktree holds `folder`.
    pub fn owner_of_worktree(&self, folder: &Path) -> Option<Place> {
        let below = self.worktree_folders().into_iter().find_map(|it| folder.strip_prefix(it).ok());
        let mut below = below?.iter();
        let record = self.workspaces().join(below.next()?).join(WORKSPACE_FILE);
        let name = Name::from_file_stem(below.next()?.to_str()?)?;
        Some(self.place(Path::new(&fs::read_to_string(record).ok()?), &name))
    }

    /// The folder for worktrees within the home, and the one in which new ones are made.
    ///
    /// Many Makefiles and scripts break in a folder with a space in its path, and on macOS the home
    /// has one. New worktrees then go to the user's own folder, or else to `/var/tmp`.
    pub(super) fn worktree_folders(&self) -> [PathBuf; 2] {
        let state = resolved(&self.state);
        let usual = state.join("worktrees");
        if is_plain(&usual) || cfg!(not(unix)) {
            return [usual.clone(), usual];
        }
        let of_this_home = blake3::hash(state.as_os_str().as_encoded_bytes()).to_hex();
        let name = format!(".goal-worktrees-{}", &of_this_home[..8]);
        let others = std::env::home_dir().into_iter().chain([PathBuf::from("/var/tmp")]);
        let mut others = others.map(|folder| resolved(&folder).join(&name));
        let plain = others.find(|folder| is_plain(folder) && !is_someone_elses(folder));
        [usual.clone(), plain.unwrap_or(usual)]
    }
}

fn resolved(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}

/// Whether a shell takes the path as one word without quotes.
fn is_plain(path: &Path) -> bool {
    let is_safe = |c: char| c.is_alphanumeric() || "/._-+@,".contains(c);
    path.to_str().is_some_and(|text| text.chars().all(is_safe))
}

#[cfg(unix)]
fn is_someone_elses(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    folder.symlink_metadata().is_ok_and(|found| found.uid() != rustix::process::geteuid().as_raw())
}

#[cfg(not(unix))]
fn is_someone_elses(_: &Path) -> bool {
    false
}
