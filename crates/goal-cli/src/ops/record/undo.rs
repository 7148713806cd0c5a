//! The user's undo and redo.

use std::collections::HashSet;
use std::path::Path;

use goal_core::{
    Author, Changes, Goal, Provenance, Restore, RestoreKind, Status, Timeline, decide,
};
use goal_journal::Store;
use schemars::JsonSchema;
use serde::Serialize;

use super::START_IS_MISSING;
use super::neighbours::refuse_beside_any;
use super::view::{ChangedFile, LeftOutFile};
use crate::engine::environment::fingerprinter;
use crate::engine::merging::recover_files;
use crate::engine::{Journal, RecordKeeper, Restorer, rebuilding, take_lease};
use crate::error::{Error, OrLog, Result};
use crate::ops::context::{Context, Current};
use crate::ops::running::is_driven;
use crate::ops::worktree;
use crate::process::clock::now;
use crate::workspace::record::display_path;
use crate::workspace::record::{Archive, Recorder, Restoration};

/// Where the workspace is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Undo,
    /// To the end of this turn; 0 is the start.
    UndoTo(u64),
    /// To the end of one attempt at a turn, counted from 1.
    UndoToAttempt(u64, usize),

    Redo,
}

/// What an undo or a redo changed, or would change.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UndoView {
    /// What it did, as a clause such as `undid turn 3`.
    pub what: String,
    /// Nothing was in fact changed.
    pub dry_run: bool,
    /// The sum over `files`.
    pub changes: Changes,
    /// From the workspace as it was to how it is now.
    pub files: Vec<ChangedFile>,
    /// Those of them that the user has changed since the state that it returns to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub users_files: Vec<String>,
    #[serde(skip)]
    pub kind: Option<RestoreKind>,
    /// What differs from the state that was asked for, and was not touched.
    pub left_alone: Vec<LeftOutFile>,
    /// Commits made since the Goal began. They stay in git's history.
    pub commits: u64,
    /// The record begins only after the agent had worked, and no undo goes further back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub start_is_missing: bool,
}

impl UndoView {
    /// When the files were as it leaves them, such as `before turn 3`. `None` for an earlier Goal.
    pub fn moment(&self) -> Option<String> {
        Some(match self.kind? {
            RestoreKind::Undo(Some(turn)) => format!("before turn {turn}"),
            RestoreKind::Undo(None) => "before the last redo".to_owned(),
            RestoreKind::UndoTo(0) => "at the start".to_owned(),
            RestoreKind::UndoTo(turn) => format!("at the end of turn {turn}"),
            _ => "before the last undo".to_owned(),
        })
    }

    pub(super) fn of(
        archive: &Archive,
        (goal, folder): (&Goal, &Path),
        (what, plan): (String, &Restoration),
        dry_run: bool,
    ) -> Result<Self> {
        let mut files = ChangedFile::all(archive, &plan.files)?;
        files.extend(plan.moves.iter().map(|it| ChangedFile::moved(&it.from, &it.to)));
        let left_alone = plan.left_alone.iter().map(|(path, why)| LeftOutFile::new(path, *why));
        Ok(Self {
            what,
            dry_run,
            changes: ChangedFile::total(&files),
            files,
            users_files: Vec::new(),
            kind: None,
            left_alone: left_alone.collect(),
            // The commits in a task's worktree are other tasks' landings, so none is counted.
            commits: match goal.plan() {
                Some(_) => 0,
                None => archive.origin(goal.id())?.commits_since(folder),
            },
            start_is_missing: goal.was_recorded_late(),
        })
    }
}

/// A dry run is refused whenever the real one would be.
pub fn restore(context: &Context, current: Current, to: Move, dry_run: bool) -> Result<UndoView> {
    let Current { place, mut store, goal } = current;
    let recorder = &mut Recorder::new(super::archive(&store, &goal)?);
    let config = context.config_of(&place, &goal)?;
    let is_gone = match &config.worktree {
        Some(worktree) => !worktree.exists()?,
        None => rebuilding::is_gone(&config.folder, &store)?,
    };
    if is_gone
        && let Some(branch) = goal.branch()
        && (goal.status() == Status::Complete || !place.workspace.exists())
    {
        return Err(Error::refused("this Goal's worktree is gone")
            .hint(format!("what it committed is on the branch {branch}")));
    }
    if is_gone && dry_run {
        return Err(Error::refused(format!("{} is gone", config.folder.display()))
            .hint(format!("`{}` first rebuilds it from the record", context.command("undo"))));
    }
    refuse_during_turn(context, &store)?;
    refuse_beside_any(context, &place, &config)?;
    if !dry_run {
        // Also waits for a runner that is leaving, and keeps a new one from starting.
        take_lease(&mut store, || false)?;
        worktree::provide_for_goal(context, &config, &store)?;

        recover_files(&config, &mut store)?.into_iter().for_each(context.warn);
    }
    let mut timeline = super::timeline(&store, goal.id())?;
    let state = store.state().clone();
    let goal =
        state.goal().filter(|now| now.id() == goal.id()).ok_or_else(|| context.no_goal(&place))?;

    let fingerprinter = &mut fingerprinter(&config, &place.journal)?;
    let journal = &Journal::new(store);
    let mut restorer = Restorer { journal, recorder, fingerprinter, settings: &config.settings };
    let present = restorer.present(goal)?;
    // It may be what a turn left when its runner died.
    let unrecorded =
        present.record.clone().map_or(Ok(Vec::new()), |it| decide(&state, it, now()))?;
    unrecorded.iter().for_each(|record| timeline.apply(&record.event));
    let restore = choose(&timeline, goal, to)?;
    let kind = restore.kind();
    let mut plan = restorer.plan(&present, &restore)?;
    let mut provenance = Provenance::since(restore.to(), journal.read_back())?;
    unrecorded.iter().for_each(|record| provenance.apply(record));
    let edited = edited_by_user(&restorer.recorder.archive, &provenance);
    let edited = edited.or_log("find the user's own edits").unwrap_or_default();
    if !dry_run {
        restorer.carry_out(present, restore, &mut plan).map_err(|error| match error.hint {
            Some(_) => error,
            None => error.hint("nothing is lost; mend that, and run the same command again"),
        })?;
        // A cache that cannot be saved only costs time.
        fingerprinter
            .save(config.fingerprint_cache(&place.journal))
            .or_log("save the fingerprints");
        // The files may have gone back to before a merge.
        recover_files(&config, &mut journal.store())?;
        RecordKeeper::new(&place.journal).follow_own_change(journal, &config)?;
    }
    let view = UndoView::of(
        &recorder.archive,
        (goal, &config.folder),
        (kind.to_string(), &plan),
        dry_run,
    )?;
    let paths = view.files.iter().map(|file| file.path.clone());
    let users_files = paths.filter(|path| edited.contains(path)).collect();
    Ok(UndoView { users_files, kind: Some(kind), ..view })
}

fn edited_by_user(archive: &Archive, provenance: &Provenance) -> Result<HashSet<String>> {
    let mut paths = HashSet::new();
    for edit in provenance.transitions().iter().filter(|it| it.author == Author::User) {
        let changes = archive.compare(&edit.from, &edit.to)?.files;
        paths.extend(changes.iter().map(|change| display_path(&change.path)));
    }
    Ok(paths)
}

/// Records the workspace as a turn's end would, in a process of its own, for the benchmark.
pub fn record_now(context: &Context) -> Result {
    let Current { place, store, goal } = context.controlled()?;
    let config = context.config_of(&place, &goal)?;
    let archive = super::archive(&store, &goal)?;
    let journal = &Journal::new(store);
    let recorder = &mut Recorder::new(archive);
    let fingerprinter = &mut fingerprinter(&config, &place.journal)?;
    let mut restorer = Restorer { journal, recorder, fingerprinter, settings: &config.settings };
    journal.report(restorer.present(&goal)?.record)?;
    Ok(fingerprinter.save(config.fingerprint_cache(&place.journal))?)
}

fn choose(timeline: &Timeline, goal: &Goal, to: Move) -> Result<Restore> {
    match to {
        Move::Undo => timeline.undo().map_err(|why| {
            let all_else = "`goal undo --to 0` takes back all else since the start";
            Error::refused(why).hint(if goal.was_recorded_late() {
                START_IS_MISSING
            } else {
                all_else
            })
        }),
        Move::UndoTo(turn) => timeline.undo_to(turn).map_err(Error::usage),
        Move::UndoToAttempt(turn, number) => {
            timeline.undo_to_attempt(turn, number).map_err(Error::usage)
        }
        Move::Redo => timeline.redo().map_err(Error::refused),
    }
}

pub(super) fn refuse_during_turn(context: &Context, store: &Store) -> Result {
    if is_driven(store) {
        return Err(Error::refused("the Goal is running, and its agent may be changing the files")
            .hint(format!("stop it first with `{}`", context.command("pause"))));
    }
    Ok(())
}
