//! Changes the workspace's files as a [`Restoration`] says.
//!
//! Each file is replaced in one step, so that after a crash it is as one of the two states has it.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::archive::Archive;
use super::compare::FileChange;
use super::restore::{Restoration, Spared};
use super::tree::Blob;
use crate::error::{Error, OrLog, Result};
use crate::workspace::fingerprint::open_content;
use crate::workspace::names::HALF_RESTORED;
use crate::workspace::object_id::{Identifier, ObjectKind};
use crate::workspace::walk::Mode;
use crate::workspace::writing::{Writable, create_private_folder};

impl Restoration {
    /// A file that has changed since the present state was recorded is in no state, so it moves from
    /// the files to those that are left alone.
    pub fn apply(&mut self, archive: &Archive, root: &Path) -> Result {
        let mut folders = Folders { root, entered: BTreeSet::new(), current: None };
        let mut edited = HashSet::new();
        let remove = |path: &Path| {
            unless(ErrorKind::NotFound, fs::remove_file(path)).map_err(Error::io("remove", path))
        };
        for path in &self.leftovers {
            remove(&folders.reach(path)?)?;
        }
        for change in self.files.iter().filter(|change| change.new.is_none()) {
            let path = folders.reach(&change.path)?;
            if is_as_recorded(&path, change) {
                remove(&path)?;
            } else {
                edited.insert(change.path.clone());
            }
        }
        for path in &self.removed_folders {
            // One that holds ignored files stays.
            fs::remove_dir(folders.reach(path)?).or_log("remove a folder");
        }
        for (path, mode) in &self.added_folders {
            let path = folders.reach(path)?;
            unless(ErrorKind::AlreadyExists, create_folder(&path, *mode))
                .map_err(Error::io("create", &path))?;
        }
        for (change, blob) in self.files.iter().filter_map(|it| Some((it, it.new?))) {
            let path = folders.reach(&change.path)?;
            if !is_as_recorded(&path, change) {
                edited.insert(change.path.clone());
                continue;
            }
            replace(archive, &path, blob).map_err(|error| Error {
                cause: format!("cannot restore {}: {}", path.display(), error.cause),
                ..error
            })?;
        }
        folders.sync();
        let edited = self.files.extract_if(.., |change| edited.contains(&change.path));
        self.left_alone.extend(edited.map(|change| (change.path, Spared::Edited)));
        Ok(())
    }
}

impl Archive {
    /// Makes a file outside the workspace, and the folders on the way to it.
    pub(super) fn write_out(&self, blob: Blob, path: &Path) -> Result {
        create_private_folder(&path.with_file_name(""))?;
        replace(self, path, blob)
    }
}

/// Whether nothing would be lost with what is at `path`.
fn is_as_recorded(path: &Path, change: &FileChange) -> bool {
    let identify = |blob: Blob| {
        let (mut content, bytes) = open_content(path, blob.mode).ok()?;
        let mut identifier = Identifier::new(ObjectKind::Blob, bytes);
        io::copy(&mut content, &mut identifier).ok()?;
        identifier.finish()
    };
    path.symlink_metadata().is_err() || change.old.is_some_and(|old| identify(old) == Some(old.id))
}

/// The folders in which files are changed.
struct Folders<'a> {
    root: &'a Path,
    entered: BTreeSet<PathBuf>,
    current: Option<Writable>,
}

impl Folders<'_> {
    /// The present state showed no link on the way, so this fails only if one has come since.
    fn reach(&mut self, relative: &BString) -> Result<PathBuf> {
        let path = self.root.join(relative.to_path_lossy());
        let folder = path.parent().unwrap_or(self.root);
        if self.current.as_ref().is_none_or(|current| current.folder != folder) {
            let mut way = folder.ancestors().take_while(|folder| *folder != self.root);
            if let Some(link) = way.find(|folder| folder.is_symlink()) {
                return Err(Error::failure(format!("{} has just become a link", link.display())));
            }
            self.entered.insert(folder.to_owned());
            self.current = Some(Writable::new(folder));
        }
        Ok(path)
    }

    /// Some are gone by now, and not every system can sync a folder.
    fn sync(self) {
        for folder in self.entered.iter().filter(|folder| folder.is_dir()) {
            File::open(folder).and_then(|folder| sync(&folder)).or_log("sync a folder");
        }
    }
}

/// A new file takes the old one's name, so that nothing is written through a hard link either.
fn replace(archive: &Archive, path: &Path, blob: Blob) -> Result {
    let staged = path.with_file_name(HALF_RESTORED);
    unless(ErrorKind::NotFound, fs::remove_file(&staged))?;
    let outcome = create(archive, &staged, blob).and_then(|()| Ok(fs::rename(&staged, path)?));
    outcome.inspect_err(|_| {
        fs::remove_file(&staged).or_log("remove a half-restored file");
    })
}

#[cfg(unix)]
fn create(archive: &Archive, path: &Path, Blob { mode, id }: Blob) -> Result {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};

    if mode == Mode::LINK {
        return Ok(symlink(archive.read(ObjectKind::Blob, id)?.to_path_lossy(), path)?);
    }
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    archive.copy(ObjectKind::Blob, id, &mut file)?;
    file.set_permissions(fs::Permissions::from_mode(mode.0 & 0o777))?;
    Ok(sync(&file)?)
}

#[cfg(windows)]
fn create(archive: &Archive, path: &Path, Blob { mode, id }: Blob) -> Result {
    if mode == Mode::LINK {
        let target = archive.read(ObjectKind::Blob, id)?;
        return Ok(std::os::windows::fs::symlink_file(target.to_path_lossy(), path)?);
    }
    let mut file = File::create_new(path)?;
    archive.copy(ObjectKind::Blob, id, &mut file)?;
    Ok(sync(&file)?)
}

/// A private folder comes back private.
#[cfg(unix)]
fn create_folder(path: &Path, mode: Mode) -> io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    fs::DirBuilder::new().mode(mode.0 & 0o777 | 0o700).create(path)
}

#[cfg(not(unix))]
fn create_folder(path: &Path, _: Mode) -> io::Result<()> {
    fs::create_dir(path)
}

/// On macOS `sync_all` would also flush the drive for each file, which the journal does once after.
fn sync(file: &File) -> io::Result<()> {
    #[cfg(unix)]
    return Ok(rustix::fs::fsync(file)?);
    #[cfg(not(unix))]
    return file.sync_all();
}

fn unless(harmless: ErrorKind, outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == harmless { Ok(()) } else { Err(error) })
}
