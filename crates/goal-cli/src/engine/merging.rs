//! Brings what has landed into a task's worktree, and keeps that worktree in step with its journal.

use std::path::Path;

use bstr::ByteSlice;
use goal_core::delivery::base_after_merges;
use goal_core::{Command, Status};
use goal_journal::Store;

use super::config::Config;
use super::folders::scratch_folder;
use super::protection::Protection;
use super::rebuilding;
use crate::error::Result;
use crate::workspace::worktree::{Merged, Tip, Worktree};

/// What to do about a merge that has conflicts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnConflict {
    LeaveForAgent,
    DoNotMerge,
}

pub fn set_aside_notice(aside: &Path) -> String {
    format!(
        "files that are in no commit, such as those that git ignores, were moved to {}",
        aside.display()
    )
}

/// Finishes whatever a crash cut short in the Goal's files. The lease must be held.
/// Returns what the user should know.
pub fn recover_files(config: &Config, store: &mut Store) -> Result<Option<String>> {
    let rebuilt = rebuilding::finish(config, store)?;
    let Some(worktree) = &config.worktree else {
        return Ok(config.put_back(&scratch_folder(store.path()))?.or(rebuilt));
    };
    let aside = worktree.recover()?;
    if store.state().goal().is_some_and(|goal| goal.branch() == Some(&worktree.branch)) {
        finish_merge(config, worktree, store)?;
        if let Some(base) = base_after_merges(store.read_back())? {
            worktree.rest_on(base)?;
        }
    }
    Ok(aside.as_deref().map(set_aside_notice).or(rebuilt))
}

/// Merges the branch's `tip` into the worktree's files. Returns what the user should know.
///
/// Files that could not be verified as they are stay as they are: a merge takes what it changes for
/// someone else's work, and so would excuse a change to a protected file.
pub fn merge_in(
    config: &Config,
    store: &mut Store,
    tip: &Tip,
    on_conflict: OnConflict,
) -> Result<Option<String>> {
    let Some(worktree) = &config.worktree else { return Ok(None) };
    if worktree.base()? == tip.commit {
        return Ok(None);
    }
    let offer = worktree.offer(&*config.secrets)?;
    if !offer.obstacles.is_empty() || Protection::of(store)?.violation(&config.folder).is_some() {
        return Ok(None);
    }
    let merged = worktree.repository.merge(&offer.candidate, tip)?;
    if merged.conflict.is_some() && on_conflict == OnConflict::DoNotMerge {
        return Ok(None);
    }
    put_into_files(config, store, &merged)
}

/// Makes the worktree's files those of `merged`, whose own side they must be.
pub fn put_into_files(
    config: &Config,
    store: &mut Store,
    merged: &Merged,
) -> Result<Option<String>> {
    let Some(worktree) = &config.worktree else { return Ok(None) };
    let aside = worktree.begin_merge(merged)?;
    finish_merge(config, worktree, store)?;
    Ok(aside.as_deref().map(set_aside_notice))
}

fn finish_merge(config: &Config, worktree: &Worktree, store: &mut Store) -> Result {
    worktree.finish_merge(
        &|git| config.run_git(git),
        |Merged { from, onto, conflict, .. }, changed| {
            // A chore's files are merged before it has a Goal.
            let Some(goal) = store.state().goal() else { return Ok(()) };
            if from == onto {
                return Ok(());
            }
            let conflicts = conflict.as_ref().map(|it| it.files.clone()).unwrap_or_default();
            let mut commands =
                vec![Command::merge(goal.id(), from.clone(), onto.clone(), conflicts)];
            if goal.status() != Status::Complete {
                let in_project =
                    changed.iter().filter_map(|path| worktree.repository.in_project(path));
                let changed: Vec<String> =
                    in_project.map(|path| path.to_str_lossy().into()).collect();
                commands.extend(Protection::of(store)?.accept(
                    config,
                    goal.reference(),
                    &changed,
                )?);
            }
            store.dispatch_all(commands)?;
            Ok(())
        },
    )
}
