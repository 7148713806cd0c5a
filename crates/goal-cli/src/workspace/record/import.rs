//! Keeps a commit's change in the record, so that it can be read for as long as the Goal can.

use std::collections::{BTreeMap, HashMap};

use bstr::{BString, ByteSlice};
use goal_core::delivery::{Candidate, OwnChange};
use goal_core::{Changes, GoalId, TreeId};

use super::archive::Archive;
use super::compare::Comparison;
use super::room::Limits;
use super::tree::{Blob, Item, Omission, Tree};
use crate::error::Result;
use crate::workspace::listing::Entry;
use crate::workspace::mode::Mode;
use crate::workspace::object_id::{ObjectId, ObjectKind};
use crate::workspace::worktree::Repository;

/// How much content is asked of git at once.
const BATCH_BYTES: u64 = 8 << 20;

impl Archive {
    /// Stores two states for `goal`, with only the files that `candidate` changes: as its base has
    /// them, and as it does. Their paths run from the repository's top.
    pub fn import(
        &self,
        goal: GoalId,
        repository: &Repository,
        candidate: &Candidate,
        limits: Limits,
    ) -> Result<OwnChange> {
        let before = repository.files_of(&candidate.base)?;
        let after = repository.files_in(&candidate.tree)?;
        let differences: Vec<_> = before.differences(&after).collect();
        let old: Vec<_> = differences.iter().filter_map(|it| Some((it.path, it.old?))).collect();
        let new: Vec<_> = differences.iter().filter_map(|it| Some((it.path, it.new?))).collect();

        let (from, to) = self.write(limits, || {
            let entries = old.iter().chain(&new).map(|(_, entry)| *entry);
            let contents = self.import_contents(repository, entries, limits)?;
            let store = |files: &[(&BString, &Entry)]| {
                let items =
                    files.iter().map(|(path, entry)| (path.as_bytes(), item(entry, &contents)));
                let id = self.import_folder(items.collect())?;
                self.add_state(goal, id)?;
                Result::<_>::Ok(TreeId::new(id.to_string()))
            };
            Ok((store(&old)?, store(&new)?))
        })?;
        let Comparison { files, gaps, .. } = self.compare(&from, &to)?;
        let files = self.with_renames(files)?;
        let counts = files
            .iter()
            .map(|it| Ok(self.count_lines(&it.change)?.unwrap_or(Changes::new(1, 0, 0))));
        let too_large = Changes::new(gaps.len() as u64, 0, 0);
        Ok(OwnChange { changes: counts.chain([Ok(too_large)]).sum::<Result<_>>()?, from, to })
    }

    /// The record's id for each of git's. One that is too large has none.
    fn import_contents<'a>(
        &self,
        repository: &Repository,
        entries: impl Iterator<Item = &'a Entry>,
        limits: Limits,
    ) -> Result<HashMap<String, ObjectId>> {
        let mut contents = HashMap::new();
        let mut wanted = String::new();
        for entry in entries {
            if entry.is_submodule() {
                let pointer = format!("Subproject commit {}\n", entry.id);
                contents.insert(
                    entry.id.clone(),
                    self.put_bytes(ObjectKind::Blob, pointer.as_bytes())?,
                );
            } else if let Ok(id) = entry.id.parse()
                && self.size_of(id)?.is_some()
            {
                contents.insert(entry.id.clone(), id);
            } else {
                wanted += &format!("{}\n", entry.id);
            }
        }
        if wanted.is_empty() {
            return Ok(contents);
        }

        let sizes = repository.cat_file("--batch-check").input(wanted.as_bytes()).bytes()?;
        let fitting =
            sizes.lines().filter_map(header).filter(|(_, size)| *size <= limits.file_bytes);
        let mut batches: BTreeMap<u64, String> = BTreeMap::new();
        let mut total = 0;
        for (id, size) in fitting {
            total += size;
            *batches.entry(total / BATCH_BYTES).or_default() += &format!("{id}\n");
        }
        for batch in batches.values() {
            let output = repository.cat_file("--batch").input(batch.as_bytes()).bytes()?;
            let mut rest = &output[..];
            while let Some((line, after)) = rest.split_once_str("\n")
                && let Some((id, size)) = header(line)
                && let Some((content, after)) = after.split_at_checked(size as usize)
            {
                contents.insert(id.to_owned(), self.put_bytes(ObjectKind::Blob, content)?);
                rest = after.strip_prefix(b"\n").unwrap_or(after);
            }
        }
        Ok(contents)
    }

    /// `items` are by their paths within the folder.
    fn import_folder(&self, items: Vec<(&[u8], Item)>) -> Result<ObjectId> {
        let mut entries: BTreeMap<&[u8], Item> = BTreeMap::new();
        let mut folders: BTreeMap<&[u8], Vec<(&[u8], Item)>> = BTreeMap::new();
        for (path, item) in items {
            match path.split_once_str("/") {
                Some((folder, rest)) => folders.entry(folder).or_default().push((rest, item)),
                None => {
                    entries.insert(path, item);
                }
            }
        }
        for (name, items) in folders {
            entries.insert(name, Item::Folder(self.import_folder(items)?, Mode::FOLDER));
        }
        self.put_bytes(ObjectKind::Tree, &Tree::encode(entries))
    }

    /// `blob` with other content, which is stored for as long as nothing is pruned.
    pub fn with_content(&self, blob: Blob, content: &[u8]) -> Result<Blob> {
        let id = self.write(Limits::NONE, || self.put_bytes(ObjectKind::Blob, content))?;
        Ok(Blob { id, ..blob })
    }
}

/// The id and the size in a line of `git cat-file`.
fn header(line: &[u8]) -> Option<(&str, u64)> {
    let mut words = line.to_str().ok()?.split(' ');
    Some((words.next()?, words.nth(1)?.parse().ok()?))
}

fn item(entry: &Entry, contents: &HashMap<String, ObjectId>) -> Item {
    let mode = if entry.is_submodule() { Mode::SUBMODULE } else { Mode(entry.mode) };
    match contents.get(&entry.id) {
        Some(id) => Item::File(Blob { mode, id: *id }),
        None => {
            let start_of_id = entry.id.get(..16).and_then(|it| u64::from_str_radix(it, 16).ok());
            Item::LeftOut(Omission::TooLarge { share: start_of_id.unwrap_or_default(), mark: 0 })
        }
    }
}
