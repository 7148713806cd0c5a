//! Turns what a walk found into a state, and stores what the archive lacks of it.

use std::path::Path;

use super::archive::Archive;
use super::tree::{Blob, Item, Omission, Tree};
use crate::error::Result;
use crate::workspace::fingerprint::open_content;
use crate::workspace::object_id::{ObjectId, ObjectKind};
use crate::workspace::walk::{Folder, Found, FoundFile, Mode, Skipped};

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
        self.folders.iter().filter(holds).map(|folder| &*folder.path)
    }

    /// Call it within a transaction. `None` if the workspace cannot be read.
    pub fn store(&self, archive: &Archive) -> Result<Option<ObjectId>> {
        Ok(self.store_folder(archive, 0)?.ok())
    }

    fn item(&self, found: &Found) -> Item {
        match *found {
            Found::Folder(place, mode) => folder_item(self.ids[place], mode),
            Found::Skipped(skipped) => left_out(skipped),
            Found::File(FoundFile { mode, bytes, digest, .. }) => match digest {
                Some(it) if bytes > self.max_file_bytes => {
                    Item::LeftOut(Omission::TooLarge(it.share))
                }
                Some(it) if let Some(id) = it.id => Item::File(Blob { mode, id }),
                _ => Item::LeftOut(Omission::Unreadable),
            },
        }
    }

    fn store_folder(&self, archive: &Archive, place: usize) -> Result<Result<ObjectId, Skipped>> {
        let (folder, expected) = (&self.folders[place], self.ids[place]);
        if !matches!(expected, Ok(id) if archive.size_of(id)?.is_none()) {
            return Ok(expected);
        }
        let mut entries = Vec::new();
        for (name, found) in folder.entries.iter().flatten() {
            let item = match (found, self.item(found)) {
                (Found::Folder(inner, mode), _) => {
                    folder_item(self.store_folder(archive, *inner)?, *mode)
                }
                (_, Item::File(blob)) if archive.size_of(blob.id)?.is_none() => {
                    self.store_file(archive, &folder.path.join(name), blob)?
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
    fn store_file(&self, archive: &Archive, path: &Path, blob: Blob) -> Result<Item> {
        let id = match open_content(path, blob.mode) {
            Ok((_, bytes)) if bytes > self.max_file_bytes => {
                return Ok(Item::LeftOut(Omission::TooLarge(bytes)));
            }
            Ok((content, bytes)) => archive.put(ObjectKind::Blob, bytes, content)?,
            Err(_) => None,
        };
        Ok(id.map_or(Item::LeftOut(Omission::Unreadable), |id| Item::File(Blob { id, ..blob })))
    }
}

fn folder_item(id: Result<ObjectId, Skipped>, mode: Mode) -> Item {
    id.map_or_else(left_out, |id| Item::Folder(id, mode))
}

const fn left_out(skipped: Skipped) -> Item {
    Item::LeftOut(match skipped {
        Skipped::LeftOut(_) => Omission::Ignored,
        Skipped::Unreadable => Omission::Unreadable,
    })
}
