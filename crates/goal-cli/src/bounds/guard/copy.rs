//! The copy of a guarded path from before the work, and restoring from it.
//!
//! Runs that guard one path share its copy. Otherwise a run that began while another's agent had
//! a hook in place would take that hook for the original.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::item::{Item, Watch};
use crate::agent::needs::settings_file;
use crate::error::{Error, OrLog, Result};
use crate::process::clock::now;
use crate::workspace::{all_within, copy_entry, create_private_folder, is_same_entry, remove};

/// Runs take turns at making, using and removing copies by a lock on this file.
const TURN_FILE: &str = "lock";
/// In a copy's folder: a digest of the copy. Each run that uses the copy holds a shared lock on it.
const SEAL_FILE: &str = "seal";

pub struct Original {
    item: Item,
    folder: PathBuf,
    seal: File,
}

impl Original {
    /// Copies `item`, unless another run has. If a run that died has left a copy, the item is first
    /// restored from that, and the paths that this changed are returned.
    pub fn keep(item: &Item, originals: &Path, aside: &Path) -> Result<(Self, Vec<PathBuf>)> {
        let name = blake3::hash(item.path.as_os_str().as_encoded_bytes()).to_hex();
        let folder = originals.join(&name[..32]);
        create_private_folder(originals)?;
        let _turn = take_turn(originals)?;
        create_private_folder(&folder)?;
        let seal_file = folder.join(SEAL_FILE);
        let seal = open(&seal_file).map_err(Error::io("open", &seal_file))?;
        let is_only_user = seal.try_lock().is_ok();
        seal.lock_shared().map_err(Error::io("lock", &seal_file))?;

        let copy = copy_in(&folder, item);
        let mut restored = Vec::new();
        if is_only_user {
            // A copy that a power cut has torn must not pass for the original.
            if fs::read(&seal_file).is_ok_and(|sealed| sealed == digest(&copy).as_bytes()) {
                restored = restore(item, &copy, aside)?;
            }
            make_copy(item, &copy)?;
            fs::write(&seal_file, digest(&copy).as_bytes())
                .map_err(Error::io("write", &seal_file))?;
        }
        Ok((Self { item: item.clone(), folder, seal }, restored))
    }

    /// Returns the paths that it changed.
    pub fn restore(&self, aside: &Path) -> Result<Vec<PathBuf>> {
        let copy = copy_in(&self.folder, &self.item);
        if differences(&self.item, &copy).is_empty() {
            return Ok(Vec::new());
        }
        let _turn = take_turn(&self.folder.with_file_name(""))?;
        restore(&self.item, &copy, aside)
    }
}

impl Drop for Original {
    fn drop(&mut self) {
        let _turn = take_turn(&self.folder.with_file_name("")).or_log("wait for other guards");
        if self.seal.try_lock().is_ok() {
            remove(&self.folder).or_log("remove the copy of a guarded file");
        }
        self.seal.unlock().or_log("unlock the copy of a guarded file");
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

/// A lock that is released when it is dropped, even if a `fork` has copied its descriptor.
struct Turn(File);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.unlock().or_log("let other guards go on");
    }
}

fn take_turn(originals: &Path) -> Result<Turn> {
    let path = originals.join(TURN_FILE);
    let file = open(&path).and_then(|file| file.lock().map(|()| file));
    file.map(Turn).map_err(Error::io("lock", &path))
}

/// The path of the item's copy. It keeps the item's name, whose extension says how to parse it.
fn copy_in(folder: &Path, item: &Item) -> PathBuf {
    folder.join("copy").join(item.path.file_name().unwrap_or_default())
}

fn make_copy(item: &Item, copy: &Path) -> Result {
    remove(copy)?;
    if item.watch == Watch::StaysAFolder {
        return Ok(());
    }
    copy_all(&item.path, copy)
}

fn copy_all(from: &Path, to: &Path) -> Result {
    entries(from).try_for_each(|entry| copy_entry(&entry, &counterpart(&entry, from, to)))
}

/// The files, links and folders at or below `path`. Reading anything else could wait for ever.
fn entries(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_plain = |found: fs::Metadata| found.is_file() || found.is_dir() || found.is_symlink();
    all_within(path).filter(move |entry| entry.symlink_metadata().is_ok_and(is_plain))
}

fn counterpart(entry: &Path, from: &Path, to: &Path) -> PathBuf {
    to.iter().chain(entry.strip_prefix(from).unwrap_or(Path::new(""))).collect()
}

fn digest(copy: &Path) -> blake3::Hash {
    let mut sorted: Vec<PathBuf> = entries(copy).collect();
    sorted.sort();
    let mut hasher = blake3::Hasher::new();
    for entry in sorted {
        hasher.update(entry.as_os_str().as_encoded_bytes());
        if entry.is_file() && !entry.is_symlink() {
            File::open(&entry)
                .and_then(|it| hasher.update_reader(it))
                .or_log("read a guarded file");
        }
    }
    hasher.finalize()
}

/// The outermost paths at which `item` is not as in `copy`.
fn differences(item: &Item, copy: &Path) -> Vec<PathBuf> {
    let path = &item.path;
    // Through a link, a restore would write wherever the link's maker has chosen.
    if let Some(link) = path.ancestors().skip(1).filter(|above| above.is_symlink()).last() {
        let is_harmless = copy.symlink_metadata().is_err() && path.symlink_metadata().is_err();
        return if is_harmless { Vec::new() } else { vec![link.to_owned()] };
    }
    if item.watch == Watch::StaysAFolder {
        let is_replaced = path.symlink_metadata().is_ok_and(|found| !found.is_dir());
        return Vec::from_iter(is_replaced.then(|| path.clone()));
    }
    // An item that was removed along with its folder cannot run, so it is not restored.
    if !path.parent().is_some_and(Path::is_dir) || item.agrees_with(copy) {
        return Vec::new();
    }
    let before = entries(copy).map(|entry| counterpart(&entry, copy, path));
    let differs = |entry: &PathBuf| !is_same_entry(entry, &counterpart(entry, path, copy));
    let mut changed: Vec<PathBuf> = entries(path).chain(before).filter(differs).collect();
    // Agents make the folders and the lists for their plugins before they have any.
    changed.retain(|entry| !is_new_and_empty(entry, &counterpart(entry, path, copy)));
    changed.sort();
    changed.dedup_by(|inner, outer| inner.starts_with(outer));
    changed
}

fn is_new_and_empty(entry: &Path, original: &Path) -> bool {
    let is_empty_list = |file: &Path| {
        let list = settings_file::read(file);
        list.is_some_and(|list| {
            list.iter().all(|(key, value)| key == "version" || *value == json!({}))
        })
    };
    let is_empty = |path: PathBuf| match path.symlink_metadata() {
        Ok(found) if found.is_file() => {
            path.extension().is_some_and(|it| it == "json") && is_empty_list(&path)
        }
        found => found.is_ok_and(|found| found.is_dir()),
    };
    original.symlink_metadata().is_err() && all_within(entry).all(is_empty)
}

fn restore(item: &Item, copy: &Path, aside: &Path) -> Result<Vec<PathBuf>> {
    let aside = aside.join(now().as_millis().to_string());
    let changed = differences(item, copy);
    for path in &changed {
        let kept = aside.join(path.strip_prefix("/").unwrap_or(path));
        create_private_folder(&kept.with_file_name(""))?;
        remove(&kept)?;
        copy_all(path, &kept)?;
        remove(path)?;
        // A path above the item is a link that had taken a folder's place.
        let whole = if path.starts_with(&item.path) { path } else { &item.path };
        copy_all(&counterpart(whole, &item.path, copy), whole)?;
    }
    Ok(changed)
}
