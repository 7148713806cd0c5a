//! Turns what a walk found into a state, and stores what the archive lacks of it.

use std::path::Path;

use super::archive::Archive;
use super::tree::{Blob, Item, Omission, Tree};
use crate::error::Result;
use crate::workspace::fingerprint::open_content;
use crate::workspace::mode::Mode;
use crate::workspace::object_id::{ObjectId, ObjectKind};
use crate::workspace::walk::{Folder, Found, FoundFile, Role, Skipped};

pub struct Capture {
    folders: Vec<Folder>,
    /// The id of each folder, if its files are still as the walk saw them.
    ids: Vec<Result<ObjectId, Skipped>>,
    max_file_bytes: u64,
}

impl Capture {
    pub fn new(mut folders: Vec<Folder>, max_file_bytes: u64) -> Self {
        for entries in folders.iter_mut().flat_map(|folder| &mut folder.entries) {
            entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        }
        let ids = vec![Err(Skipped::Unreadable); folders.len()];
        let mut capture = Self { folders, ids, max_file_bytes };
        for (place, folder) in capture.folders.iter().enumerate().rev() {
            capture.ids[place] = match &folder.entries {
                Ok(entries) => {
                    let entries = entries.iter();
                    let entries =
                        entries.map(|(name, it)| (name.as_encoded_bytes(), capture.item(it)));
                    Ok(ObjectId::of(ObjectKind::Tree, &Tree::encode(entries)))
                }
                Err(skipped) => Err(*skipped),
            };
        }
        capture
    }

    /// The state's id, unless a file changes before it is stored.
    pub fn expected(&self) -> Option<ObjectId> {
        self.ids.first()?.ok()
    }

    /// Every folder that was listed and holds something called `name`.
    pub fn folders_with(&self, name: &str) -> impl Iterator<Item = &Path> {
        let holds =
            move |folder: &&Folder| folder.entries.iter().flatten().any(|(it, _)| it == name);
        self.folders
            .iter()
            .filter(|folder| folder.role == Role::Compared)
            .filter(holds)
            .map(|folder| &*folder.path)
    }

    /// Call it within a transaction. `None` if the workspace cannot be read.
    pub fn store(&self, archive: &Archive) -> Result<Option<ObjectId>> {
        Ok(self.store_folder(archive, 0)?.ok())
    }

    fn item(&self, found: &Found) -> Item {
        match *found {
            Found::Folder(place, mode) => self.folder_item(place, self.ids[place], mode),
            Found::Named { .. } => left_out(Skipped::Unreadable),
            Found::Skipped(skipped) => left_out(skipped),
            Found::File(ref file @ FoundFile { mode, bytes, digest, role, .. }) => match digest {
                Some(it) if bytes > self.max_file_bytes => {
                    Item::LeftOut(Omission::TooLarge { share: it.share, mark: file.trace().mark })
                }
                Some(it) if let Some(id) = it.id => file_item(Blob { mode, id }, role),
                _ => unreadable(role),
            },
        }
    }

    fn store_folder(&self, archive: &Archive, place: usize) -> Result<Result<ObjectId, Skipped>> {
        let folder = &self.folders[place];
        let expected = self.ids[place];
        if !matches!(expected, Ok(id) if archive.size_of(id)?.is_none()) {
            return Ok(expected);
        }
        let mut entries = Vec::new();
        for (name, found) in folder.entries.iter().flatten() {
            let item = match (found, self.item(found)) {
                (Found::Folder(inner, mode), _) => {
                    self.folder_item(*inner, self.store_folder(archive, *inner)?, *mode)
                }
                (Found::File(file), item)
                    if let Some(blob) = item.blob()
                        && archive.size_of(blob.id)?.is_none() =>
                {
                    self.store_file(archive, &folder.path.join(name), file)?
                }
                (_, item) => item,
            };
            entries.push((name.as_encoded_bytes(), item));
        }
        let tree = Tree::encode(entries);
        let id = archive.put(ObjectKind::Tree, tree.len() as u64, &*tree)?;
        Ok(id.ok_or(Skipped::Unreadable))
    }

    /// The file is read a second time, and is named by what that finds.
    fn store_file(&self, archive: &Archive, path: &Path, file: &FoundFile) -> Result<Item> {
        let FoundFile { mode, role, .. } = *file;
        let trace = file.trace();
        let id = match open_content(path, mode) {
            Ok((_, bytes)) if bytes > self.max_file_bytes => {
                return Ok(Item::LeftOut(match role {
                    Role::Compared => Omission::TooLarge { share: bytes, mark: trace.mark },
                    Role::Kept => Omission::Unkept(trace),
                }));
            }
            Ok((content, bytes)) => archive.put(ObjectKind::Blob, bytes, content)?,
            Err(_) => None,
        };
        Ok(id.map_or(unreadable(role), |id| file_item(Blob { id, mode }, role)))
    }

    fn folder_item(&self, place: usize, id: Result<ObjectId, Skipped>, mode: Mode) -> Item {
        match (id, self.folders[place].role) {
            (Ok(id), Role::Compared) => Item::Folder(id, mode),
            (Ok(id), Role::Kept) => Item::IgnoredFolder(id, mode),
            (Err(Skipped::Unreadable), role) => unreadable(role),
            (Err(skipped), _) => left_out(skipped),
        }
    }
}

const fn file_item(blob: Blob, role: Role) -> Item {
    match role {
        Role::Compared => Item::File(blob),
        Role::Kept => Item::IgnoredFile(blob),
    }
}

/// What is ignored is no gap in the work.
const fn unreadable(role: Role) -> Item {
    Item::LeftOut(match role {
        Role::Compared => Omission::Unreadable,
        Role::Kept => Omission::Ignored,
    })
}

const fn left_out(skipped: Skipped) -> Item {
    Item::LeftOut(match skipped {
        Skipped::LeftOut(_) => Omission::Ignored,
        Skipped::Unreadable => Omission::Unreadable,
        Skipped::Unkept(trace) => Omission::Unkept(trace),
    })
}
