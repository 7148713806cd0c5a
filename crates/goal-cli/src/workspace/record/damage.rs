//! Finds the objects that are not what their ids say, and mends those whose content is at hand.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::Path;

use bstr::BString;

use super::archive::{Archive, PIECE_BYTES, pieces};
use super::compare::join;
use super::room::Limits;
use super::tree::{Blob, Tree};
use crate::error::Result;
use crate::workspace::fingerprint::open_content;
use crate::workspace::object_id::{ObjectId, ObjectKind};

impl Archive {
    pub(super) fn is_whole(&self, id: ObjectId) -> Result<bool> {
        self.copy_if_whole(ObjectKind::Blob, id, &mut io::sink())
    }

    /// Stores the file at `path` in place of the damaged `blob`, and says whether that has mended it.
    pub(super) fn mend(&self, blob: Blob, path: &Path) -> Result<bool> {
        let Ok((content, bytes)) = open_content(path, blob.mode) else { return Ok(false) };
        self.write(Limits::NONE, || {
            let mut damaged = vec![blob.id];
            if let Some((_, body)) = self.row(blob.id)?.filter(|(size, _)| *size > PIECE_BYTES) {
                for piece in pieces(&body) {
                    if !self.is_whole(piece)? {
                        damaged.push(piece);
                    }
                }
            }
            for id in damaged {
                self.database.execute("DELETE FROM objects WHERE id = ?", [id.0])?;
            }
            Ok(self.put(ObjectKind::Blob, bytes, content)? == Some(blob.id))
        })
    }

    /// The files and folders of which some state has a version that cannot be read.
    pub fn damaged_paths(&self) -> Result<BTreeSet<BString>> {
        let mut states = self.database.prepare("SELECT DISTINCT tree FROM states")?;
        let tops = states.query_map([], |row| Ok((BString::default(), ObjectId(row.get(0)?))))?;
        let mut folders: Vec<(BString, ObjectId)> = tops.collect::<Result<_, _>>()?;
        let mut seen = HashSet::new();
        let mut blobs_whole = HashMap::new();
        let mut damaged = BTreeSet::new();
        while let Some((path, id)) = folders.pop() {
            let mut content = Vec::new();
            let is_whole = self.copy_if_whole(ObjectKind::Tree, id, &mut content)?;
            let Some(tree) = is_whole.then(|| Tree::decode(&content)).flatten() else {
                damaged.insert(if path.is_empty() { ".".into() } else { path });
                continue;
            };
            for (name, item) in tree.0 {
                // One object may be at several paths, and each of them is to be named.
                if let Some((id, _)) = item.folder() {
                    let folder = (join(&path, &name), id);
                    if seen.insert(folder.clone()) {
                        folders.push(folder);
                    }
                } else if let Some(Blob { id, .. }) = item.blob() {
                    let is_whole = match blobs_whole.entry(id) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(unknown) => *unknown.insert(self.is_whole(id)?),
                    };
                    if !is_whole {
                        damaged.insert(join(&path, &name));
                    }
                }
            }
        }
        Ok(damaged)
    }
}
