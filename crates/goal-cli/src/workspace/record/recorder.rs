//! Takes the states of one workspace, and measures each against a Goal's earlier ones.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use std::path::Path;

use bstr::BString;
use goal_core::{Changes, Fingerprint, GoalId, IgnoredChanges, Recorded, Recording, TreeId};
use parking_lot::Mutex;

use super::archive::Archive;
use super::capture::Capture;
use super::compare::FileChange;
use super::gap::Gap;
use super::ignored::Allowance;
use super::repository::Origin;
use super::room::Limits;
use super::tree::{Item, Tree};
use crate::error::{Error, Result};
use crate::workspace::Fingerprinter;
use crate::workspace::ignores::GIT;
use crate::workspace::mode::Mode;
use crate::workspace::object_id::ObjectId;
use crate::workspace::walk::Folder;

/// Each state adds some, so a long Goal would otherwise know ever more.
const MAX_KNOWN_FOLDERS: usize = 20_000;

pub struct Recorder {
    pub archive: Archive,

    /// Folders of earlier states, as far as they were looked into.
    folders: HashMap<ObjectId, Tree>,
    /// The lines that differ between two contents, as the last measuring found.
    counts: Counts,
}

type Counts = HashMap<[Option<ObjectId>; 2], Changes>;

/// What a state has of ignored files.
#[derive(Clone, Copy)]
enum Ignored {
    Named,
    Kept { latest: Option<ObjectId> },
}

/// A state that is durable.
pub struct Taken {
    pub recording: Recording,
    pub fingerprint: Fingerprint,
    /// The files that this state is the first to leave out for their size.
    pub oversized: Vec<BString>,
}

impl Recorder {
    pub fn new(archive: Archive) -> Self {
        Self { archive, folders: HashMap::new(), counts: Counts::new() }
    }

    /// Records the workspace for `goal`, whose record so far is `recorded`.
    pub fn take(
        &mut self,
        fingerprinter: &mut Fingerprinter,
        (goal, recorded): (GoalId, &Recorded),
        limits: Limits,
    ) -> Result<Taken> {
        let start = recorded.start().map_or(Ok(None), |start| self.archive.find(start))?;
        let root = fingerprinter.root().to_owned();
        let latest = recorded.latest().map_or(Ok(None), |latest| self.archive.find(latest))?;
        let (capture, whole) =
            self.capture(fingerprinter, start, Ignored::Kept { latest }, limits)?;
        let fingerprint = Fingerprint { whole, logs: fingerprinter.logs() };
        let origin =
            recorded.start().is_none().then(|| Origin::find(&root, capture.folders_with(GIT)));
        let tree = TreeId::new(self.store(&capture, goal, origin, limits)?.to_string());

        let oversized = match self.held(recorded.latest())? {
            Some(latest) => {
                let gaps = self.archive.compare(latest, &tree)?.gaps.into_iter();
                gaps.filter(Gap::has_outgrown_limit).map(|gap| gap.path).collect()
            }
            None => self.archive.oversized(&tree)?,
        };
        Ok(Taken { recording: self.measure(tree, recorded)?, fingerprint, oversized })
    }

    /// Stores the work as a state that no journal names. It keeps what the state `like` has.
    pub fn glimpse(
        &mut self,
        fingerprinter: &mut Fingerprinter,
        (goal, like): (GoalId, &TreeId),
        limits: Limits,
    ) -> Result<TreeId> {
        let (capture, _) =
            self.capture(fingerprinter, Some(self.archive.require(like)?), Ignored::Named, limits)?;
        Ok(TreeId::new(self.store(&capture, goal, None, limits)?.to_string()))
    }

    /// Walks the workspace, and returns its fingerprint too.
    fn capture(
        &mut self,
        fingerprinter: &mut Fingerprinter,
        start: Option<ObjectId>,
        ignored: Ignored,
        limits: Limits,
    ) -> Result<(Capture, u64)> {
        let root = fingerprinter.root().to_owned();
        if self.folders.len() > MAX_KNOWN_FOLDERS {
            self.folders.clear();
        }
        let room = self.archive.room_left(limits)?;
        let this = Mutex::new(self);
        let find = |state: Option<ObjectId>, path: &Path| {
            this.lock().find(state?, path.strip_prefix(&root).unwrap_or(path))
        };
        // Ignoring a file of the user's, or dropping it from git, must not take it out of the diff.
        let keeps =
            |path: &Path| matches!(find(start, path), Some(Item::File(_) | Item::Folder(..)));
        let survey = match ignored {
            Ignored::Named => fingerprinter.survey(Some(limits.file_bytes), &keeps, None)?,
            Ignored::Kept { latest } => {
                let allowance = Allowance {
                    file_bytes: limits.file_bytes,
                    state_bytes: limits.ignored_bytes,
                    room,
                    is_stored: &|id| matches!(this.lock().archive.size_of(id), Ok(Some(_))),
                    was_kept: &|path| find(latest, path).and_then(Item::blob).is_some(),
                };
                let choose = |folders: &mut [Folder]| allowance.apply(folders);
                fingerprinter.survey(Some(limits.file_bytes), &keeps, Some(&choose))?
            }
        };
        Ok((Capture::new(survey.folders, limits.file_bytes), survey.fingerprint))
    }

    /// How the state `tree` differs from the latest and the first that are `recorded`.
    pub fn measure(&mut self, tree: TreeId, recorded: &Recorded) -> Result<Recording> {
        let mut counts = Counts::new();
        let since_start = match self.held(recorded.start())? {
            Some(start) if recorded.latest() != Some(&tree) => {
                self.count(self.archive.compare(start, &tree)?.files, &mut counts)?
            }
            _ => recorded.changes(),
        };
        if !counts.is_empty() {
            self.counts = counts;
        }
        let Some(latest) = self.held(recorded.latest())? else {
            return Ok(Recording::new(tree, Changes::default(), since_start));
        };
        let comparison = self.archive.compare(latest, &tree)?;
        let added = comparison.ignored.iter().filter(|change| change.old.is_none()).count() as u64;
        // An undo can move a file back, although the record only names it.
        let lost = comparison.gaps.iter().filter(|gap| gap.is_loss() && gap.is_gone());
        let lost = lost.filter(|gap| gap.may_be_the_users()).count();
        let replaced =
            (comparison.ignored.len() + comparison.databases.len() + lost) as u64 - added;
        let since_last = self.count(comparison.files, &mut Counts::new())?;
        Ok(Recording::new(tree, since_last, since_start)
            .with_ignored(IgnoredChanges { added, replaced }))
    }

    /// `tree`, unless the archive has lost it.
    fn held<'a>(&self, tree: Option<&'a TreeId>) -> Result<Option<&'a TreeId>> {
        let Some(tree) = tree else { return Ok(None) };
        Ok(self.archive.find(tree)?.map(|_| tree))
    }

    fn store(
        &self,
        capture: &Capture,
        goal: GoalId,
        origin: Option<Origin>,
        limits: Limits,
    ) -> Result<ObjectId> {
        if let Some(id) = capture.expected()
            && origin.is_none()
            && self.archive.has_state(goal, id)?
        {
            return Ok(id);
        }
        self.archive.write(limits, || {
            let id = capture.store(&self.archive)?;
            let id = id.ok_or_else(|| Error::failure("the workspace cannot be read"))?;
            self.archive.add_state(goal, id)?;
            if let Some(origin) = origin {
                self.archive.set_origin(goal, &origin)?;
            }
            Ok(id)
        })
    }

    /// Leaves in `counts` what it found for each file.
    fn count(&self, files: Vec<FileChange>, counts: &mut Counts) -> Result<Changes> {
        let shown = self.archive.with_renames(files)?;
        let each = shown.iter().map(|shown| &shown.change).map(|change| {
            let key = [change.old, change.new].map(|blob| blob.map(|blob| blob.id));
            let count = match self.counts.get(&key) {
                Some(known) => *known,
                None => self.archive.count_lines(change)?.unwrap_or(Changes::new(1, 0, 0)),
            };
            counts.insert(key, count);
            Ok(count)
        });
        each.sum()
    }

    /// What the state `tree` has at `path`.
    fn find(&mut self, tree: ObjectId, path: &Path) -> Option<Item> {
        path.iter().try_fold(Item::Folder(tree, Mode::FOLDER), |item, name| {
            let (id, _) = item.folder()?;
            let folder = match self.folders.entry(id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.archive.tree(id).ok()?),
            };
            folder.get(name.as_encoded_bytes())
        })
    }
}
