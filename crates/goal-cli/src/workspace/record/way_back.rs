//! The way back from a detour: what is written down for it, and whose file stays where two meet.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use bstr::{BString, ByteSlice};
use goal_core::{GoalId, TreeId};
use serde::{Deserialize, Serialize};

use super::archive::Archive;
use super::compare::Comparison;
use super::excerpt::Excerpt;
use super::patch::display_paths;
use super::recorder::Recorder;
use super::restore::Restoration;
use super::room::Limits;
use crate::error::{Error, OrLog, Result};
use crate::process::clock::now;
use crate::workspace::Fingerprinter;
use crate::workspace::files::{mode_of, set_mode};
use crate::workspace::git::ask;
use crate::workspace::names::{HALF_RESTORED, is_cache};
use crate::workspace::writing::remove;

const NAMES_CHARS: usize = 400;

/// Where a detour is made, and where it keeps what it needs.
#[derive(Serialize, Deserialize)]
pub struct Route {
    pub root: PathBuf,
    /// The folder of the record.
    pub archive: PathBuf,
    pub goal: GoalId,
    /// The folder for what others write in the files' places meanwhile.
    pub aside: PathBuf,
    /// Without it, files that come and go elsewhere in the workspace are not seen to.
    pub surroundings: Option<Surroundings>,
}

/// The whole workspace before a detour.
#[derive(Serialize, Deserialize)]
pub struct Surroundings {
    pub state: TreeId,
    pub max_file_bytes: u64,
    /// `goal`'s own files.
    pub excluded: Vec<PathBuf>,
    pub fingerprint_cache: PathBuf,
}

/// How long after a detour its files are put back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delay {
    /// What has changed meanwhile is most likely the doing of whatever ran.
    None,
    /// The user may have worked on, so what has changed meanwhile stays.
    Unknown,
}

/// Later releases read this.
#[derive(Serialize, Deserialize)]
pub(super) struct Note {
    pub route: Route,
    paths: Vec<Vec<u8>>,
    /// Those paths before the detour, and during it.
    own: TreeId,
    placed: TreeId,
    /// Of the files and folders that it takes away, since a state keeps only some of the bits.
    modes: Vec<(Vec<u8>, u32)>,
    /// The commit that git had checked out.
    head: Option<Vec<u8>>,
}

/// The files that the user might not expect to find as they are.
#[derive(Default)]
struct Surprises {
    set_aside: Vec<BString>,
    brought_back: Vec<BString>,
}

impl Note {
    /// `way` leads from `own` to `placed`.
    pub fn new(
        route: Route,
        paths: &[BString],
        (own, placed): (TreeId, TreeId),
        way: &Comparison,
    ) -> Self {
        let taken = way.files.iter().map(|change| &change.path).chain(&way.folders.removed);
        let with_mode = |path: &BString| {
            Some((path.to_vec(), mode_of(&route.root.join(path.to_path_lossy()))?))
        };
        let modes = taken.filter(|path| !path.is_empty()).filter_map(with_mode).collect();
        let paths = paths.iter().map(|path| path.to_vec()).collect();
        Self { head: route.head(), route, paths, own, placed, modes }
    }

    /// Returns what the user should know.
    pub fn go_back(&self, delay: Delay) -> Result<Option<String>> {
        if !self.route.root.exists() {
            return Ok(None);
        }
        // A commit or a switch of branches shows that somebody is at work here.
        let delay = if self.route.head() == self.head { delay } else { Delay::Unknown };
        let aside = self.route.aside.join(now().as_millis().to_string());
        let mut recorder = Recorder::new(Archive::open(&self.route.archive)?);
        let mut surprises = self.restore_paths(&recorder.archive, delay, &aside)?;
        if delay == Delay::None {
            let swept = self.route.sweep(&mut recorder, &aside, &mut surprises);
            swept.or_log("remove what a comparison has left");
        }
        Ok(surprises.notice(&aside))
    }

    fn restore_paths(&self, archive: &Archive, delay: Delay, aside: &Path) -> Result<Surprises> {
        let Route { root, goal, .. } = &self.route;
        let paths: Vec<BString> = self.paths.iter().cloned().map(BString::from).collect();
        let read = || Excerpt::read(archive, root, &paths)?.keep(archive, *goal);
        let present = archive.write(Limits::NONE, read)?;
        let written = archive.compare(&self.placed, &present)?.files.into_iter();
        let written: HashSet<BString> =
            written.filter(|change| change.new.is_some()).map(|change| change.path).collect();

        let mut surprises = Surprises::default();
        let mut way = archive.compare(&present, &self.own)?;
        for change in way.files.iter().filter(|change| written.contains(&change.path)) {
            let loser = if delay == Delay::None { change.old } else { change.new };
            if let Some(blob) = loser {
                archive.write_out(blob, &aside.join(change.path.to_path_lossy()))?;
                surprises.set_aside.push(change.path.clone());
            }
        }
        if delay == Delay::Unknown {
            way.files.retain(|change| !written.contains(&change.path));
            surprises.brought_back.extend(way.files.iter().map(|change| change.path.clone()));
        }

        let folders: HashSet<PathBuf> =
            paths.iter().map(|path| root.join(path.to_path_lossy()).with_file_name("")).collect();
        folders.iter().try_for_each(|folder| remove(&folder.join(HALF_RESTORED)))?;
        for folder in &way.folders.removed {
            remove_caches(&root.join(folder.to_path_lossy()));
        }
        let files = way.files.iter().map(|change| &change.path);
        let made: HashSet<BString> =
            files.chain(way.folders.added.iter().map(|(path, _)| path)).cloned().collect();
        rewrite(archive, root, way)?;
        for (path, mode) in self.modes.iter().filter(|(path, _)| made.contains(path.as_bstr())) {
            set_mode(&root.join(path.to_path_lossy()), *mode);
        }
        Ok(surprises)
    }
}

impl Route {
    /// `None` in a worktree, where nobody else works.
    fn head(&self) -> Option<Vec<u8>> {
        self.surroundings.as_ref().and_then(|_| ask(&self.root, &["rev-parse", "--verify", "HEAD"]))
    }

    /// Sets aside the files that have appeared, and brings back those that have gone. One that has
    /// changed stays so, since it may be the user who is editing it.
    fn sweep(&self, recorder: &mut Recorder, aside: &Path, surprises: &mut Surprises) -> Result {
        let Some(before) = &self.surroundings else { return Ok(()) };
        let mut fingerprinter = Fingerprinter::new(&self.root);
        for path in &before.excluded {
            fingerprinter.exclude(path);
        }
        fingerprinter.load(&before.fingerprint_cache);
        let limits = Limits { file_bytes: before.max_file_bytes, ..Limits::NONE };
        let present = recorder.glimpse(&mut fingerprinter, (self.goal, &before.state), limits)?;

        let archive = &recorder.archive;
        let mut way = archive.compare(&present, &before.state)?;
        way.files.retain(|change| change.old.is_none() || change.new.is_none());
        let mut restoration = Restoration::of_work(way);
        for change in &restoration.files {
            match change.old {
                Some(blob) => {
                    archive.write_out(blob, &aside.join(change.path.to_path_lossy()))?;
                    surprises.set_aside.push(change.path.clone());
                }
                None => surprises.brought_back.push(change.path.clone()),
            }
        }
        restoration.apply(archive, &self.root)
    }
}

impl Surprises {
    fn notice(&self, aside: &Path) -> Option<String> {
        let names = |paths| display_paths(paths, NAMES_CHARS);
        let mut parts = Vec::new();
        if !self.brought_back.is_empty() {
            parts.push(format!("put back as the work had them: {}", names(&self.brought_back)));
        }
        if !self.set_aside.is_empty() {
            parts.push(format!("set aside in {}: {}", aside.display(), names(&self.set_aside)));
        }
        let lead = "after a comparison of the tests with the start's, files were";
        (!parts.is_empty()).then(|| format!("{lead} {}", parts.join("; and ")))
    }
}

/// Caches would prevent the removal of a folder that only the detour has made.
fn remove_caches(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for cache in entries.filter(|entry| is_cache(&entry.file_name())) {
        remove(&cache.path()).or_log("remove a cache");
    }
}

pub(super) fn rewrite(archive: &Archive, root: &Path, way: Comparison) -> Result {
    let mut restoration = Restoration::of_work(way);
    if !restoration.files.is_empty() {
        await_next_second();
    }
    restoration.apply(archive, root)?;
    match restoration.left_alone.first() {
        Some((path, _)) => Err(Error::failure(format!("{path} is in use, or holds other files"))),
        None => Ok(()),
    }
}

/// Python's cache and older `make`s tell a changed file by the whole second in which it was written.
fn await_next_second() {
    /// A file's time may lag behind the clock by a tick of the kernel's.
    const LAG_MILLIS: u64 = 20;

    thread::sleep(Duration::from_millis(1000 - now().as_millis() % 1000 + LAG_MILLIS));
}
