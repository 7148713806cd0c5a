//! The user's undo and redo.

use goal_core::{Changes, Restore, Timeline, decide};
use goal_journal::Store;

use schemars::JsonSchema;
use serde::Serialize;

use super::neighbours::refuse_beside_any;
use super::view::{ChangedFile, LeftOutFile};
use crate::engine::environment::fingerprinter;
use crate::engine::folders::fingerprint_cache;
use crate::engine::merging::recover_files;
use crate::engine::{Journal, RecordKeeper, Restorer, take_lease};
use crate::error::{Error, OrLog, Result};
use crate::ops::running::is_driven;

use crate::ops::context::{Context, Current};
use crate::process::clock::now;
use crate::workspace::record::Recorder;

/// Where the workspace is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Undo,
    /// To the end of this turn; 0 is the start.
    UndoTo(u64),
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
    /// What differs from the state that was asked for, and was not touched.
    pub left_alone: Vec<LeftOutFile>,
    /// Commits made since the Goal began. They stay in git's history.
    pub commits: u64,
}

/// A dry run is refused whenever the real one would be.
pub fn restore(context: &Context, current: Current, to: Move, dry_run: bool) -> Result<UndoView> {
    let Current { place, mut store, goal } = current;
    let recorder = &mut Recorder::new(super::archive(&store, &goal)?);
    let config = context.config_of(&place, &goal)?;
    if let Some(branch) = goal.branch().filter(|_| !config.folder.exists()) {
        return Err(Error::refused("this Goal's worktree is gone")
            .hint(format!("what it committed is on the branch {branch}")));
    }
    refuse_during_turn(context, &store)?;
    refuse_beside_any(context, &place, &config)?;
    if !dry_run {
        // Also waits for a runner that is leaving, and keeps a new one from starting.
        take_lease(&mut store, || false)?;
        recover_files(&config, &mut store)?.into_iter().for_each(context.warn);
    }
    let (mut timeline, state) = (super::timeline(&store, goal.id())?, store.state().clone());
    let goal =
        state.goal().filter(|now| now.id() == goal.id()).ok_or_else(|| context.no_goal(&place))?;

    let fingerprinter = &mut fingerprinter(&config, &place.journal)?;
    let journal = &Journal::new(store);
    let mut restorer = Restorer { journal, recorder, fingerprinter, settings: &config.settings };
    let present = restorer.present(goal)?;
    // It may be what a turn left when its runner died.
    for record in present.record.clone().map_or(Ok(Vec::new()), |it| decide(&state, it, now()))? {
        timeline.apply(&record.event);
    }
    let restore = choose(&timeline, to)?;
    let (what, mut plan) = (restore.kind().to_string(), restorer.plan(&present, &restore)?);
    if !dry_run {
        restorer.carry_out(present, restore, &mut plan).map_err(|error| match error.hint {
            Some(_) => error,
            None => error.hint("nothing is lost; mend that, and run the same command again"),
        })?;
        // A cache that cannot be saved only costs time.
        fingerprinter.save(fingerprint_cache(&place.journal)).or_log("save the fingerprints");
        // The files may have gone back to before a merge.
        recover_files(&config, &mut journal.store())?;
        RecordKeeper::new(&place.journal).follow_own_change(journal, &config)?;
    }
    let files = ChangedFile::all(&recorder.archive, &plan.files)?;
    let left_alone = plan.left_alone.iter().map(|(path, why)| LeftOutFile::new(path, *why));
    Ok(UndoView {
        what,
        dry_run,
        changes: ChangedFile::total(&files),
        files,
        left_alone: left_alone.collect(),
        // A task's are other tasks' landings.
        commits: match goal.plan() {
            Some(_) => 0,
            None => recorder.archive.origin(goal.id())?.commits_since(&config.folder),
        },
    })
}

/// Records the workspace as a turn's end would, in a process of its own, for the benchmark.
pub fn record_now(context: &Context) -> Result {
    let Current { place, store, goal } = context.controlled()?;
    let (config, archive) = (context.config_of(&place, &goal)?, super::archive(&store, &goal)?);
    let (journal, recorder) = (&Journal::new(store), &mut Recorder::new(archive));
    let fingerprinter = &mut fingerprinter(&config, &place.journal)?;
    let mut restorer = Restorer { journal, recorder, fingerprinter, settings: &config.settings };
    journal.report(restorer.present(&goal)?.record)?;
    Ok(fingerprinter.save(fingerprint_cache(&place.journal))?)
}

fn choose(timeline: &Timeline, to: Move) -> Result<Restore> {
    match to {
        Move::Undo => timeline.undo().map_err(|why| {
            Error::refused(why).hint("`goal undo --to 0` takes back all else since the start")
        }),
        Move::UndoTo(turn) => timeline.undo_to(turn).map_err(Error::usage),
        Move::Redo => timeline.redo().map_err(Error::refused),
    }
}

fn refuse_during_turn(context: &Context, store: &Store) -> Result {
    if is_driven(store) {
        return Err(Error::refused("the Goal is running, and its agent may be changing the files")
            .hint(format!("stop it first with `{}`", context.command("pause"))));
    }
    Ok(())
}
