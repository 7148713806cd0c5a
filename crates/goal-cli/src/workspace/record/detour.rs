//! Gives some of a workspace's files other content for a while, and puts them back, after a crash too.
//!
//! The files' own content is durable in the record, and a note names it, before the first one changes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use bstr::BString;

use super::archive::Archive;
use super::excerpt::Excerpt;
use super::room::Limits;
use super::tree::Blob;
use super::way_back::{Delay, Note, Route, rewrite};
use crate::error::{Error, OrLog, Result};
use crate::workspace::mode::Mode;
use crate::workspace::object_id::ObjectKind;
use crate::workspace::writing::{create_private_folder, remove, write_durably};

const NOTE: &str = "detour.json";
/// A notice from when nobody could be told.
const UNTOLD: &str = "detour.untold";
const LOCK: &str = "detour.lock";

/// What a path holds during a detour.
pub enum Placement {
    Nothing,
    Stored(Blob),
    Bytes(Vec<u8>),
    /// What it holds now. It is put back all the same.
    Unchanged,
}

/// While it lives, no other process puts the files back. Dropping it does, and only logs a failure.
pub struct Detour {
    notes: PathBuf,
    _lock: File,
}

impl Detour {
    /// `notes` is the folder in which [`put_back`] looks.
    pub fn begin(
        notes: &Path,
        route: Route,
        placements: Vec<(BString, Placement)>,
        (archive, limits): (&Archive, Limits),
    ) -> Result<Self> {
        let lock = open_lock(notes)?;
        lock.lock().map_err(Error::io("lock", notes))?;
        if notes.join(NOTE).exists() {
            return Err(Error::failure("the files of an earlier comparison are not yet put back"));
        }
        let paths: Vec<BString> = placements.iter().map(|(path, _)| path.clone()).collect();
        let (own, placed) = archive.write(limits, || {
            let own = Excerpt::read(archive, &route.root, &paths)?;
            let placed = place(archive, &own, &placements)?;
            Ok((own.keep(archive, route.goal)?, placed.keep(archive, route.goal)?))
        })?;
        let way = archive.compare(&own, &placed)?;
        let note = Note::new(route, &paths, (own, placed), &way);
        let path = notes.join(NOTE);
        write_durably(&path, &serde_json::to_vec(&note)?).map_err(Error::io("write", &path))?;

        let detour = Self { notes: notes.to_owned(), _lock: lock };
        rewrite(archive, &note.route.root, way)?;
        Ok(detour)
    }

    /// Puts the files back. Returns what the user should know.
    pub fn end(self) -> Result<Option<String>> {
        return_from(&self.notes, Delay::None)
    }
}

impl Drop for Detour {
    fn drop(&mut self) {
        return_from(&self.notes, Delay::None).or_log("put files back after a comparison");
    }
}

/// Ends the detour that a killed process has left in `notes`, if there is one. It waits for whoever
/// is at it. Returns what the user should know.
pub fn put_back(notes: &Path, delay: Delay) -> Result<Option<String>> {
    if !is_under_way(notes) {
        return take_untold(notes);
    }
    let lock = open_lock(notes)?;
    lock.lock().map_err(Error::io("lock", notes))?;
    return_from(notes, delay)
}

/// As [`put_back`], but leaves alone a detour that a live process is seeing to.
pub fn put_back_if_abandoned(notes: &Path) -> Result<Option<String>> {
    if !is_under_way(notes) {
        return take_untold(notes);
    }
    let lock = open_lock(notes)?;
    if lock.try_lock().is_err() {
        return Ok(None);
    }
    return_from(notes, Delay::Unknown)
}

/// As [`put_back`], for a process with no user. The next one gives its notice.
#[cfg(feature = "cli")]
pub fn put_back_unattended(notes: &Path) -> Result {
    let Some(notice) = put_back(notes, Delay::None)? else { return Ok(()) };
    Ok(write_durably(&notes.join(UNTOLD), notice.as_bytes())?)
}

fn take_untold(notes: &Path) -> Result<Option<String>> {
    let Ok(notice) = fs::read_to_string(notes.join(UNTOLD)) else { return Ok(None) };
    remove(&notes.join(UNTOLD))?;
    Ok(Some(notice))
}

pub fn is_under_way(notes: &Path) -> bool {
    notes.join(NOTE).exists()
}

fn open_lock(notes: &Path) -> Result<File> {
    create_private_folder(notes)?;
    let path = notes.join(LOCK);
    File::options().append(true).create(true).open(&path).map_err(Error::io("open", &path))
}

fn place(archive: &Archive, own: &Excerpt, placements: &[(BString, Placement)]) -> Result<Excerpt> {
    let mut placed = own.clone();
    for (path, _) in placements.iter().filter(|(_, it)| matches!(it, Placement::Nothing)) {
        placed.remove(path);
    }
    for (path, placement) in placements {
        let blob = match placement {
            Placement::Nothing | Placement::Unchanged => continue,
            Placement::Stored(blob) => *blob,
            Placement::Bytes(bytes) => Blob {
                mode: own.file(path).map_or(Mode::FILE, |own| own.mode),
                id: archive.put_bytes(ObjectKind::Blob, bytes)?,
            },
        };
        if !placed.insert(path, blob) {
            return Err(Error::failure(format!("another file is in the way of {path}")));
        }
    }
    Ok(placed)
}

fn return_from(notes: &Path, delay: Delay) -> Result<Option<String>> {
    let path = notes.join(NOTE);
    if !path.exists() {
        return Ok(None);
    }
    let note: Note = serde_json::from_slice(&fs::read(&path).map_err(Error::io("read", &path))?)?;
    let notice = note.go_back(delay).map_err(|error| Error {
        cause: format!("files that a comparison replaced cannot be put back: {}", error.cause),
        ..error.hint("nothing is lost; mend that, and run the same command again")
    })?;
    remove(&path)?;
    Ok(notice)
}
