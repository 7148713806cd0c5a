//! Returns the workspace to a recorded state, by changing only what differs.
//!
//! Each file is replaced in one step, so that after a crash it is as one of the two states has it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::archive::Archive;
use super::compare::{Comparison, FileChange, Gap};
use super::tree::{Blob, Omission};
use crate::error::{Error, Result};
use crate::workspace::by_products::HALF_RESTORED;
use crate::workspace::object_id::ObjectKind;
use crate::workspace::walk::Mode;

/// What it takes to get from the present state to another.
#[derive(Debug, Default)]
pub struct Restoration {
    pub files: Vec<FileChange>,
    /// What differs and is left alone, because one of the states has only its name.
    pub left_alone: Vec<(BString, Omission)>,
    leftovers: Vec<BString>,
    removed_folders: Vec<BString>,
    added_folders: Vec<BString>,
}

impl From<Comparison> for Restoration {
    fn from(Comparison { files, gaps, removed_folders, added_folders }: Comparison) -> Self {
        let is_leftover =
            |gap: &Gap| gap.path.rsplit_str("/").next() == Some(HALF_RESTORED.as_bytes());
        let (leftovers, gaps): (Vec<Gap>, _) = gaps.into_iter().partition(is_leftover);
        let staying = gaps.iter().filter(|gap| gap.old.is_some()).map(|gap| &gap.path);
        let staying: HashSet<&[u8]> = staying
            .flat_map(|path| path.find_iter("/").map(|end| &path.as_bytes()[..end]))
            .collect();
        // A file cannot take the place of a folder that has to stay.
        let (blocked, files): (Vec<_>, _) =
            files.into_iter().partition(|change| staying.contains(change.path.as_bytes()));
        let blocked = blocked.into_iter().map(|change| (change.path, Omission::Ignored));
        let named = gaps.iter().filter_map(|gap| Some((gap.path.clone(), gap.omission()?)));
        Self {
            files,
            left_alone: named.chain(blocked).collect(),
            leftovers: leftovers.into_iter().map(|gap| gap.path).collect(),
            removed_folders,
            added_folders,
        }
    }
}

impl Restoration {
    pub fn apply(&self, archive: &Archive, root: &Path) -> Result {
        let mut paths = Paths { root, checked: PathBuf::new() };
        let deleted = self.files.iter().filter(|it| it.new.is_none()).map(|change| &change.path);
        for path in deleted.chain(&self.leftovers) {
            let path = paths.resolve(path)?;
            unless(ErrorKind::NotFound, fs::remove_file(&path))
                .map_err(Error::io("remove", &path))?;
        }
        for path in &self.removed_folders {
            // One that holds ignored files stays.
            _ = fs::remove_dir(paths.resolve(path)?);
        }
        for path in &self.added_folders {
            let path = paths.resolve(path)?;
            unless(ErrorKind::AlreadyExists, fs::create_dir(&path))
                .map_err(Error::io("create", &path))?;
        }
        for (path, blob) in self.files.iter().filter_map(|it| Some((&it.path, it.new?))) {
            let path = paths.resolve(path)?;
            replace(archive, &path, blob).map_err(|error| Error {
                cause: format!("cannot restore {}: {}", path.display(), error.cause),
                ..error
            })?;
        }
        Ok(())
    }
}

struct Paths<'a> {
    root: &'a Path,
    /// The last folder that was found to be no link, nor behind one.
    checked: PathBuf,
}

impl Paths<'_> {
    /// The present state showed no link on the way, so this fails only if one has come since.
    fn resolve(&mut self, relative: &BString) -> Result<PathBuf> {
        let path = self.root.join(relative.to_path_lossy());
        let folder = path.parent().unwrap_or(self.root);
        if folder != self.checked {
            let mut way = folder.ancestors().take_while(|folder| *folder != self.root);
            if let Some(link) = way.find(|folder| folder.is_symlink()) {
                return Err(Error::failure(format!("{} has just become a link", link.display())));
            }
            folder.clone_into(&mut self.checked);
        }
        Ok(path)
    }
}

/// A new file takes the old one's name, so that nothing is written through a hard link either.
fn replace(archive: &Archive, path: &Path, blob: Blob) -> Result {
    let staged = path.with_file_name(HALF_RESTORED);
    unless(ErrorKind::NotFound, fs::remove_file(&staged))?;
    let outcome = create(archive, &staged, blob).and_then(|()| Ok(fs::rename(&staged, path)?));
    outcome.inspect_err(|_| _ = fs::remove_file(&staged))
}

#[cfg(unix)]
fn create(archive: &Archive, path: &Path, Blob { mode, id }: Blob) -> Result {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};

    if mode == Mode::LINK {
        return Ok(symlink(archive.read(ObjectKind::Blob, id)?.to_path_lossy(), path)?);
    }
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    archive.copy(ObjectKind::Blob, id, &mut file)?;
    Ok(file.set_permissions(fs::Permissions::from_mode(mode.0 & 0o777))?)
}

#[cfg(windows)]
fn create(archive: &Archive, path: &Path, Blob { mode, id }: Blob) -> Result {
    if mode == Mode::LINK {
        let target = archive.read(ObjectKind::Blob, id)?;
        return Ok(std::os::windows::fs::symlink_file(target.to_path_lossy(), path)?);
    }
    archive.copy(ObjectKind::Blob, id, &mut File::create_new(path)?)
}

fn unless(harmless: ErrorKind, outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == harmless { Ok(()) } else { Err(error) })
}
