//! Copies, moves, removes and replaces files.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::files::all_within;
use crate::error::{Error, OrLog};

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;

pub fn create_link(target: &Path, link: &Path) -> Result<(), Error> {
    symlink(target, link).map_err(Error::io("create", link))
}

/// Copies a file or a link, or makes a folder without its entries.
pub fn copy_entry(from: &Path, to: &Path) -> Result<(), Error> {
    let copy = || {
        fs::create_dir_all(to.with_file_name(""))?;
        match from.symlink_metadata()?.file_type() {
            kind if kind.is_symlink() => symlink(from.read_link()?, to),
            kind if kind.is_dir() => fs::create_dir_all(to),
            _ => fs::copy(from, to).map(drop),
        }
    };
    copy().map_err(Error::io("copy", from))
}

/// Renames a file, a link or a folder, and makes the folders on the way to its new place.
pub fn move_entry(from: &Path, to: &Path) -> Result<(), Error> {
    fs::create_dir_all(to.with_file_name("")).map_err(Error::io("move", from))?;
    let _parents = [from, to].map(|path| Writable::new(&path.with_file_name("")));
    // A folder that moves is written to as well, since it names its parent.
    let is_folder = from.symlink_metadata().is_ok_and(|found| found.is_dir());
    let mut folder = is_folder.then(|| Writable::new(from));
    fs::rename(from, to).map_err(Error::io("move", from))?;
    if let Some(folder) = &mut folder {
        folder.folder = to.to_owned();
    }
    Ok(())
}

/// Deletes whatever is at `path`. No link is followed.
pub fn remove(path: &Path) -> Result<(), Error> {
    let removed = match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            // Some tools make their folders read-only.
            let folders = all_within(path).filter(|it| it.is_dir() && !it.is_symlink());
            let _opened: Vec<Writable> = folders.map(|folder| Writable::new(&folder)).collect();
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
    };
    removed.map_err(Error::io("remove", path))
}

/// Makes a folder, and those on the way to it, for their owner alone.
pub fn create_private_folder(folder: &Path) -> Result<(), Error> {
    private_folders().create(folder).map_err(Error::io("create", folder))
}

fn private_folders() -> fs::DirBuilder {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true);
    builder
}

/// Replaces a file in one step, with one that only its owner can read.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    staged(path, content)?.persist(path)?;
    Ok(())
}

/// As [`write_atomically`], and the new file outlasts a power cut.
pub fn write_durably(path: &Path, content: &[u8]) -> io::Result<()> {
    let file = staged(path, content)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    #[cfg(unix)]
    File::open(path.with_file_name("."))?.sync_all()?;
    Ok(())
}

fn staged(path: &Path, content: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.with_file_name("");
    private_folders().create(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    Ok(file)
}

/// A folder that its owner may write in, if only for as long as this lives.
pub struct Writable {
    pub folder: PathBuf,
    before: Option<Permissions>,
}

impl Writable {
    pub fn new(folder: &Path) -> Self {
        #[cfg(unix)]
        let before = folder.metadata().ok().map(|it| it.permissions()).filter(|before| {
            use std::os::unix::fs::PermissionsExt;
            let writable = Permissions::from_mode(before.mode() | 0o200);
            writable != *before && fs::set_permissions(folder, writable).is_ok()
        });
        #[cfg(not(unix))]
        let before = None;
        Self { folder: folder.to_owned(), before }
    }
}

impl Drop for Writable {
    fn drop(&mut self) {
        if let Some(before) = self.before.take() {
            fs::set_permissions(&self.folder, before).or_log("make a folder read-only again");
        }
    }
}
