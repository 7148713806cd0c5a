//! A state of only some of a workspace's paths, with the folders that lead to them.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::{BString, ByteSlice};
use goal_core::{GoalId, TreeId};

use super::archive::Archive;
use super::tree::{Blob, Item, Tree};
use crate::error::{Error, Result};
use crate::workspace::fingerprint::open_content;
use crate::workspace::mode::Mode;
use crate::workspace::object_id::{ObjectId, ObjectKind};

#[derive(Clone, Default)]
pub struct Excerpt(BTreeMap<BString, Node>);

#[derive(Clone)]
enum Node {
    File(Blob),
    Folder(Mode, Excerpt),
}

impl Excerpt {
    /// Stores what is at `paths` now. No link is followed. Call it within a transaction.
    pub fn read(archive: &Archive, root: &Path, paths: &[BString]) -> Result<Self> {
        let mut excerpt = Self::default();
        for path in paths {
            excerpt.read_path(archive, root, path)?;
        }
        Ok(excerpt)
    }

    fn read_path(&mut self, archive: &Archive, folder: &Path, path: &[u8]) -> Result {
        let (name, rest) = split(path);
        let place = folder.join(name.to_path_lossy());
        if !self.0.contains_key(name.as_bstr()) {
            let Ok(found) = place.symlink_metadata() else { return Ok(()) };
            let node = match Mode::of(&found) {
                Some(mode) => {
                    let (content, bytes) =
                        open_content(&place, mode).map_err(Error::io("read", &place))?;
                    let id = archive.put(ObjectKind::Blob, bytes, content)?;
                    let is_changing = || Error::failure(format!("{} is changing", place.display()));
                    Node::File(Blob { mode, id: id.ok_or_else(is_changing)? })
                }
                None => Node::Folder(Mode::of_folder(&found), Self::default()),
            };
            self.0.insert(name.into(), node);
        }
        match (self.0.get_mut(name.as_bstr()), rest) {
            (Some(Node::Folder(_, inner)), Some(rest)) => inner.read_path(archive, &place, rest),
            _ => Ok(()),
        }
    }

    pub fn file(&self, path: &[u8]) -> Option<Blob> {
        let (name, rest) = split(path);
        match (self.0.get(name.as_bstr())?, rest) {
            (Node::File(blob), None) => Some(*blob),
            (Node::Folder(_, inner), Some(rest)) => inner.file(rest),
            _ => None,
        }
    }

    /// A folder goes with its last file.
    pub fn remove(&mut self, path: &[u8]) {
        let (name, rest) = split(path);
        let is_gone = match (self.0.get_mut(name.as_bstr()), rest) {
            (Some(Node::File(_)), None) => true,
            (Some(Node::Folder(_, inner)), Some(rest)) if !inner.0.is_empty() => {
                inner.remove(rest);
                inner.0.is_empty()
            }
            _ => false,
        };
        if is_gone {
            self.0.remove(name.as_bstr());
        }
    }

    /// Returns false if a file that stays is in its way.
    pub fn insert(&mut self, path: &[u8], blob: Blob) -> bool {
        let (name, rest) = split(path);
        let node = self.0.entry(name.into()).or_insert(Node::Folder(Mode::FOLDER, Self::default()));
        match (node, rest) {
            (Node::Folder(_, inner), Some(rest)) => inner.insert(rest, blob),
            (Node::Folder(_, inner), None) if !inner.0.is_empty() => false,
            (Node::File(_), Some(_)) => false,
            (node, None) => {
                *node = Node::File(blob);
                true
            }
        }
    }

    /// Makes it a state of `goal`. Call it within a transaction.
    pub fn keep(&self, archive: &Archive, goal: GoalId) -> Result<TreeId> {
        let id = self.store(archive)?;
        archive.add_state(goal, id)?;
        Ok(TreeId::new(id.to_string()))
    }

    fn store(&self, archive: &Archive) -> Result<ObjectId> {
        let mut entries = Vec::new();
        for (name, node) in &self.0 {
            let item = match node {
                Node::File(blob) => Item::File(*blob),
                Node::Folder(mode, inner) => Item::Folder(inner.store(archive)?, *mode),
            };
            entries.push((name.as_bytes(), item));
        }
        archive.put_bytes(ObjectKind::Tree, &Tree::encode(entries))
    }
}

/// The first part of `path`, and the others.
fn split(path: &[u8]) -> (&[u8], Option<&[u8]>) {
    path.split_once_str("/").map_or((path, None), |(name, rest)| (name, Some(rest)))
}
