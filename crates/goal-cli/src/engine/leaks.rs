//! Finds the files with which a candidate would commit one of the user's secret values.

use bstr::ByteSlice;
use goal_core::Verdict;
use goal_core::delivery::{Candidate, Obstacle};

use crate::error::{OrLog, Result};
use crate::secrets::Secrets;
use crate::workspace::open_regular;
use crate::workspace::record::display_path;
use crate::workspace::worktree::{Showing, Worktree};

/// The rejection of the candidate that is being shown, if it adds a secret.
pub fn in_showing(showing: &Showing, secrets: &Secrets) -> Result<Option<Verdict>> {
    Ok(Verdict::obstructed(&in_files(showing.worktree(), showing.candidate(), secrets)?))
}

/// The obstacles in `candidate`, whose files `worktree` must hold.
pub fn in_files(
    worktree: &Worktree,
    candidate: &Candidate,
    secrets: &Secrets,
) -> Result<Vec<Obstacle>> {
    let repository = &worktree.repository;
    let before = repository.files_of(&candidate.base)?;
    let after = repository.files_in(&candidate.tree)?;
    let is_from_setup = worktree.setup_files()?;
    let mut obstacles = Vec::new();
    for difference in before.differences(&after) {
        let Some(entry) = difference.new.filter(|entry| !entry.is_submodule()) else { continue };
        let file = worktree.root.join(difference.path.to_path_lossy());
        // What is committed of a link, or of a file that the setup has changed, is not on disk.
        let values = if file.is_symlink() || is_from_setup(difference.path) {
            secrets.values_in(repository.content(&entry.id)?.as_slice())
        } else {
            open_regular(&file).and_then(|file| secrets.values_in(file))
        };
        for value in values.or_log("search a file for secrets").unwrap_or_default() {
            // One that is committed already, such as an example's default, is no secret.
            if !repository.holds_text(&candidate.base, value)? {
                obstacles.push(Obstacle::Secret(display_path(difference.path)));
                break;
            }
        }
    }
    Ok(obstacles)
}
