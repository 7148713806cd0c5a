//! Fills a folder that was deleted with its Goal's latest state.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use goal_core::{CommitId, Goal, Provenance};
use goal_journal::Store;

use super::config::Config;
use super::environment::fingerprinter;
use super::folders::scratch_folder;
use super::record::{RecordKeeper, names, unlimited};
use crate::error::{Error, Result};
use crate::workspace::record::{Archive, Circumstances, Restoration};
use crate::workspace::{remove, write_durably};

/// While it is there, the folder is not yet what the record says. It holds the Goal's id.
fn marker(store: &Store) -> PathBuf {
    scratch_folder(store.path()).join("rebuilding")
}

/// The store's Goal with its record, if that has a state to rebuild from.
fn recorded(store: &Store) -> Result<Option<(Goal, Archive)>> {
    let goal = store.state().goal();
    let Some((goal, latest)) = goal.and_then(|it| Some((it, it.recorded().latest()?))) else {
        return Ok(None);
    };
    Ok(match Archive::open_existing(&Archive::folder(store.path()))? {
        Some(archive) if archive.holds(latest)? => Some((goal.clone(), archive)),
        _ => None,
    })
}

fn begin(store: &Store, goal: &Goal) -> Result {
    let marker = marker(store);
    write_durably(&marker, goal.id().to_string().as_bytes()).map_err(Error::io("write", &marker))
}

/// Whether the user's own `folder` is gone, or is an empty one that has taken its place.
pub fn is_gone(folder: &Path, store: &Store) -> Result<bool> {
    let Some(latest) = store.state().goal().and_then(|goal| goal.recorded().latest()) else {
        return Ok(false);
    };
    if !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Ok(matches!(folder.try_exists(), Ok(false)));
    }
    let recorded_at = Provenance::since(latest, store.read_back())?.began_at().unwrap_or_default();
    let recorded_at = UNIX_EPOCH + Duration::from_millis(recorded_at.as_millis());
    Ok(folder.metadata().and_then(|found| found.created()).is_ok_and(|born| born > recorded_at))
}

/// Makes the user's own folder anew if it [is gone](is_gone). [`finish`] fills it.
pub fn provide_folder(folder: &Path, store: &Store) -> Result {
    if is_gone(folder, store)?
        && let Some((goal, _)) = recorded(store)?
    {
        begin(store, &goal)?;
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
    }
    Ok(())
}

/// Call it before the store's Goal gets a new worktree, which [`finish`] then fills. Returns the
/// commit to make that at, if there is work to bring back.
pub fn base_of_lost_worktree(store: &Store) -> Result<Option<CommitId>> {
    let Some((goal, archive)) = recorded(store)? else { return Ok(None) };
    // Verified work is safe in git, and lands from there.
    if goal.delivery().verified.is_some() {
        return Ok(None);
    }
    let base = archive.origin(goal.id())?.head();
    base.map(|base| begin(store, &goal).map(|()| base)).transpose()
}

/// Does nothing unless a rebuilding has begun. Returns what the user should know.
pub(super) fn finish(config: &Config, store: &Store) -> Result<Option<String>> {
    let Ok(id) = fs::read_to_string(marker(store)) else { return Ok(None) };
    let goal = store.state().goal().filter(|goal| goal.id().to_string() == id);
    let notice = goal.map(|goal| fill(config, store, goal)).transpose()?;
    remove(&marker(store))?;
    Ok(notice)
}

fn fill(config: &Config, store: &Store, goal: &Goal) -> Result<String> {
    let latest = goal.recorded().latest().ok_or_else(Archive::missing_state)?;
    let mut keeper = RecordKeeper::new(store.path());
    let recorder = keeper.recorder()?;
    let fingerprinter = &mut fingerprinter(config, store.path())?;
    let taken =
        recorder.take(fingerprinter, (goal.id(), goal.recorded()), unlimited(&config.settings))?;
    let archive = &recorder.archive;
    let root = fingerprinter.root();
    let way = archive.compare(taken.recording.tree(), latest)?;
    let mut restoration = Restoration::careful(archive, root, way, &Circumstances::default())?;
    restoration.apply(archive, root)?;

    let mut notice = format!(
        "{} was gone, and has been rebuilt from the record, which has no commits, packages or build output",
        root.display()
    );
    if !restoration.left_alone.is_empty() {
        notice += &format!(
            "; it also lacks {}",
            names(restoration.left_alone.iter().map(|(path, _)| path))
        );
    }
    Ok(notice)
}
