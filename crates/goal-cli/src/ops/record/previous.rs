//! Undo and redo for a Goal that was cleared or replaced.
//!
//! Its history is closed, so nothing is noted there. Instead a file is replaced only while it is
//! exactly as one of that Goal's states has it.

use std::collections::BTreeMap;

use bstr::BString;
use goal_core::{Author, Provenance, Transition};

use super::neighbours::refuse_beside_any;
use super::undo::{Move, UndoView, refuse_during_turn};
use crate::engine::{circumstances, take_lease};
use crate::error::{Error, Result};
use crate::ops::context::{Context, Current, refuse_inside_turn};
use crate::workspace::record::{Archive, Blob, Circumstances, Comparison, FileChange, Restoration};

/// An undo returns each file to the user's last version, and a redo to the Goal's end.
pub fn restore(context: &Context, previous: Current, to: Move, dry_run: bool) -> Result<UndoView> {
    let Current { place, mut store, goal } = previous;
    refuse_inside_turn(store.state())?;
    if let Some(branch) = goal.branch() {
        return Err(Error::refused(
            "that Goal worked in a worktree, and changed none of your files",
        )
        .hint(format!("`goal diff --previous` shows its work for the branch {branch}")));
    }
    let archive = super::archive(&store, &goal)?;
    let config = context.config_of(&place, &goal)?;
    refuse_during_turn(context, &store)?;
    refuse_beside_any(context, &place, &config)?;
    if !dry_run {
        take_lease(&mut store, || false)?;
    }
    let provenance = super::provenance(&store, goal.id())?;
    let recorded = goal.recorded();
    let (start, end) =
        recorded.start().zip(recorded.latest()).ok_or_else(Archive::missing_state)?;
    let is_gone = config.folder.read_dir().map_or(true, |mut entries| entries.next().is_none());
    if is_gone && !dry_run {
        std::fs::create_dir_all(&config.folder).map_err(Error::io("create", &config.folder))?;
        let all = archive.all_of(end)?;
        Restoration::careful(&archive, &config.folder, all, &Circumstances::default())?
            .apply(&archive, &config.folder)?;
    }
    let known = circumstances(&archive, &provenance, true)?;
    let mut edits = users_edits(&archive, &provenance)?;
    let (mut way, known, what) = if to == Move::Redo {
        edits.iter_mut().for_each(|edit| std::mem::swap(&mut edit.old, &mut edit.new));
        let known = Circumstances { restored: known.changed_by_goal, ..Circumstances::default() };
        (archive.compare(start, end)?, known, "returned to the end of the previous Goal")
    } else {
        (archive.compare(end, start)?, known, "took back the previous Goal")
    };
    way.replace(edits);
    let mut plan = Restoration::careful(&archive, &config.folder, way, &known)?;
    plan.look_at(&config.folder);
    if !dry_run {
        plan.apply(&archive, &config.folder)?;
    }
    UndoView::of(&archive, (&goal, &config.folder), (what.to_owned(), &plan), dry_run)
}

/// What has become of one file during a Goal.
struct Versions {
    /// The start's, and each that the user has made since.
    users: Vec<Option<Blob>>,
    /// The one of those that the user last made or went back to.
    chosen: Option<Blob>,
    latest: Option<Blob>,
}

/// For each file that the user changed during the Goal, the way from its end to their last version.
fn users_edits(archive: &Archive, provenance: &Provenance) -> Result<Vec<FileChange>> {
    let mut all: BTreeMap<BString, Versions> = BTreeMap::new();
    for Transition { from, to, author } in provenance.transitions() {
        let Comparison { files, ignored, .. } = archive.compare(from, to)?;
        for FileChange { path, old, new } in files.into_iter().chain(ignored) {
            let file =
                all.entry(path).or_insert(Versions { users: vec![old], chosen: old, latest: old });
            file.latest = new;
            if *author == Author::User {
                file.users.push(new);
            }
            let goes_back =
                matches!(author, Author::Restore(_)) && new.is_some() && file.users.contains(&new);
            if *author == Author::User || goes_back {
                file.chosen = new;
            }
        }
    }
    let edited = all.into_iter().filter(|(_, file)| file.users.len() > 1);
    Ok(edited.map(|(path, file)| FileChange { path, old: file.latest, new: file.chosen }).collect())
}
