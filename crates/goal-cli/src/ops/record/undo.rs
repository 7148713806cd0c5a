//! The user's undo and redo.

use goal_core::{Changes, Goal, Host, Restore, Task, Timeline, decide};
use goal_journal::Store;
use goal_settings::Layer;
use schemars::JsonSchema;
use serde::Serialize;

use super::view::{ChangedFile, LeftOutFile};
use crate::engine::environment::{fingerprint_cache, fingerprinter};
use crate::engine::{Config, Journal, Restorer, take_lease};
use crate::error::{Error, Result};
use crate::home::Place;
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
    let config = config_of(context, &place, &goal)?;
    if let Some(branch) = goal.branch().filter(|_| !config.folder.exists()) {
        return Err(Error::refused("this Goal's worktree is gone")
            .hint(format!("what it committed is on the branch {branch}")));
    }
    refuse_during_turn(context, &store)?;
    refuse_beside_other_turns(context, &place, &config)?;
    if !dry_run {
        // Also waits for a runner that is leaving, and keeps a new one from starting.
        take_lease(&mut store, || false)?;
    }
    let (mut timeline, state) = (super::timeline(&store, goal.id())?, store.state().clone());
    let goal =
        state.goal().filter(|now| now.id() == goal.id()).ok_or_else(|| context.no_goal(&place))?;

    let fingerprinter = &mut fingerprinter(&config, &place.journal);
    let journal = &Journal::new(store);
    let mut restorer = Restorer { journal, recorder, fingerprinter, settings: &config.settings };
    let present = restorer.present(goal)?;
    // It may be what a turn left when its runner died.
    for record in present.record.clone().map_or(Ok(Vec::new()), |it| decide(&state, it, now()))? {
        timeline.apply(&record.event);
    }
    let restore = choose(&timeline, to)?;
    let plan = restorer.plan(&present, &restore)?;
    let archive = &restorer.recorder.archive;
    let files = ChangedFile::all(archive, &plan.files)?;
    let view = UndoView {
        what: restore.kind().to_string(),
        dry_run,
        changes: ChangedFile::total(&files),
        files,
        left_alone: plan
            .left_alone
            .iter()
            .map(|(path, why)| LeftOutFile::new(path, *why))
            .collect(),
        commits: archive.origin(goal.id())?.commits_since(&config.folder),
    };
    if !dry_run {
        restorer.carry_out(present, restore, &plan).map_err(|error| match error.hint {
            Some(_) => error,
            None => error.hint("nothing is lost; mend that, and run the same command again"),
        })?;
        // A cache that cannot be saved only costs time.
        _ = fingerprinter.save(fingerprint_cache(&place.journal));
    }
    Ok(view)
}

/// Records the workspace as a turn's end would, in a process of its own, for the benchmark.
pub fn record_now(context: &Context) -> Result {
    let Current { place, store, goal } = context.controlled()?;
    let (config, archive) = (config_of(context, &place, &goal)?, super::archive(&store, &goal)?);
    let (journal, recorder) = (&Journal::new(store), &mut Recorder::new(archive));
    let fingerprinter = &mut fingerprinter(&config, &place.journal);
    let mut restorer = Restorer { journal, recorder, fingerprinter, settings: &config.settings };
    journal.report(restorer.present(&goal)?.record)?;
    Ok(fingerprinter.save(fingerprint_cache(&place.journal))?)
}

fn choose(timeline: &Timeline, to: Move) -> Result<Restore> {
    match to {
        Move::Undo => timeline.undo().map_err(Error::refused),
        Move::UndoTo(turn) => timeline.undo_to(turn).map_err(Error::usage),
        Move::Redo => timeline.redo().map_err(Error::refused),
    }
}

pub(super) fn config_of(context: &Context, place: &Place, goal: &Goal) -> Result<Config> {
    Ok(context.config(place, goal.branch(), context.settings(place, Some(goal), Layer::new())?))
}

/// Whether an agent or a check may be working on the store's Goal.
pub fn is_driven(store: &Store) -> bool {
    let state = store.state();
    let under_hook =
        state.host() == Some(Host::Intermittent) && matches!(state.task(), Some(Task::Turn(_)));
    under_hook || store.is_attached() && state.goal().is_some_and(|goal| goal.stop().is_none())
}

fn refuse_during_turn(context: &Context, store: &Store) -> Result {
    if is_driven(store) {
        return Err(Error::refused("the Goal is running, and its agent may be changing the files")
            .hint(format!("stop it first with `{}`", context.command("pause"))));
    }
    Ok(())
}

fn refuse_beside_other_turns(context: &Context, place: &Place, config: &Config) -> Result {
    for name in place.neighbours() {
        let other = context.home.place(&place.workspace, &name);
        let Ok(Some(store)) = Store::open_existing(&other.journal) else { continue };
        let works_here =
            |goal| config_of(context, &other, goal).is_ok_and(|it| it.folder == config.folder);
        if is_driven(&store) && store.state().goal().is_some_and(works_here) {
            return Err(Error::refused(format!("the Goal `{name}` is running in the same folder"))
                .hint(format!("pause it first: give --name {name} to the command `pause`")));
        }
    }
    Ok(())
}
