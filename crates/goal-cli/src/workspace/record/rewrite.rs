//! Changes the workspace's files as a [`Restoration`] says.
//!
//! Each file is replaced in one step, so that after a crash it is as one of the two states has it.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::archive::Archive;
use super::care::{MoveBack, Spared};
use super::compare::FileChange;
use super::restore::Restoration;
use super::tree::Blob;
use crate::error::{Error, OrLog, Result};
use crate::workspace::fingerprint::open_content;
use crate::workspace::mode::Mode;
use crate::workspace::names::HALF_RESTORED;
use crate::workspace::object_id::{Identifier, ObjectKind};
use crate::workspace::writing::{Writable, create_private_folder, move_entry};

impl Restoration {
    /// A file that has changed since the present state was recorded is in no state, so it moves from
    /// the files to those that are left alone.
    pub fn apply(&mut self, archive: &Archive, root: &Path) -> Result {
        let mut folders =
            Folders { root, entered: BTreeSet::new(), real: HashSet::new(), current: None };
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
        self.remove_folders(&mut folders)?;
        for (path, mode) in &self.folders.added {
            let path = folders.reach(path)?;
            unless(ErrorKind::AlreadyExists, create_folder(&path, *mode))
                .map_err(Error::io("create", &path))?;
        }
        for MoveBack { from, to } in &self.moves {
            let from = folders.reach(from)?;
            let target = folders.reach(to)?;
            if target.symlink_metadata().is_err() {
                move_entry(&from, &target)?;
            }
        }
        if !self.moves.is_empty() {
            self.remove_folders(&mut folders)?;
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
        for (path, mode) in &self.folders.modes {
            let path = folders.reach(path)?;
            if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                set_mode(&path, *mode).or_log("give a folder its mode back");
            }
        }
        folders.sync();

        let edited = self.files.extract_if(.., |change| edited.contains(&change.path));
        self.left_alone.extend(edited.map(|change| (change.path, Spared::Edited)));
        Ok(())
    }

    /// For a workspace that may have moved on since the state that the way begins at: drops the
    /// files that are done, and leaves alone those that are as neither state has them.
    pub fn look_at(&mut self, root: &Path) {
        let file = |change: &FileChange| root.join(change.path.to_path_lossy());
        self.files.retain(|change| !is_on_disk(&file(change), change.new));
        let edited = self.files.extract_if(.., |change| !is_as_recorded(&file(change), change));
        self.left_alone.extend(edited.map(|change| (change.path, Spared::Edited)));
    }

    fn remove_folders(&self, folders: &mut Folders) -> Result {
        for path in &self.folders.removed {
            let path = folders.reach(path)?;
            // One that holds ignored files stays.
            fs::remove_dir(&path).or_log("remove a folder");
            folders.real.remove(&path);
        }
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
    is_on_disk(path, None) || is_on_disk(path, change.old)
}

/// Whether `path` holds the content of `blob`, or for `None`, nothing.
pub fn is_on_disk(path: &Path, blob: Option<Blob>) -> bool {
    let identify = |blob: Blob| {
        let (mut content, bytes) = open_content(path, blob.mode).ok()?;
        let mut identifier = Identifier::new(ObjectKind::Blob, bytes);
        io::copy(&mut content, &mut identifier).ok()?;
        identifier.finish()
    };
    blob.map_or_else(|| path.symlink_metadata().is_err(), |blob| identify(blob) == Some(blob.id))
}

/// The folders in which files are changed.
struct Folders<'a> {
    root: &'a Path,
    entered: BTreeSet<PathBuf>,
    /// Those that were seen to be no link, nor to lie beneath one.
    real: HashSet<PathBuf>,

    current: Option<Writable>,
}

impl Folders<'_> {
    /// The present state showed no link on the way, so this fails only if one has come since.
    fn reach(&mut self, relative: &BString) -> Result<PathBuf> {
        let path = self.root.join(relative.to_path_lossy());
        let folder = path.parent().unwrap_or(self.root);
        if self.current.as_ref().is_none_or(|current| current.folder != folder) {
            let is_new = |folder: &&Path| *folder != self.root && !self.real.contains(*folder);
            let way: Vec<&Path> = folder.ancestors().take_while(is_new).collect();
            // The folder itself is looked at each time that it is entered.
            if let Some(link) = way.iter().chain([&folder]).find(|folder| folder.is_symlink()) {
                return Err(Error::failure(format!("{} has just become a link", link.display())));
            }
            self.real.extend(way.into_iter().map(Path::to_owned));
            self.entered.insert(folder.to_owned());
            self.current = Some(Writable::new(folder));
        }
        Ok(path)
    }

    /// Some are gone by now, and not every system can sync a folder.
    fn sync(mut self) {
        self.current = None;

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

#[cfg(unix)]
fn set_mode(path: &Path, mode: Mode) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    // A state does not have the bits above the permissions, such as a shared folder's.
    let special = path.metadata()?.permissions().mode() & 0o7000;
    fs::set_permissions(path, fs::Permissions::from_mode(mode.0 & 0o777 | special))
}

#[cfg(not(unix))]
fn set_mode(_: &Path, _: Mode) -> io::Result<()> {
    Ok(())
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
