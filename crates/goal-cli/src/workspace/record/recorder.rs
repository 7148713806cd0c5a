//! Takes the states of one workspace, and measures each against a Goal's earlier ones.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use bstr::BString;
use goal_core::{Changes, Fingerprint, GoalId, Recorded, Recording, TreeId};
use parking_lot::Mutex;

use super::archive::Archive;
use super::capture::Capture;
use super::compare::Gap;
use super::repository::Origin;
use super::room::Limits;
use super::tree::{Item, Tree};
use crate::error::{Error, Result};
use crate::workspace::Fingerprinter;
use crate::workspace::ignores::GIT;
use crate::workspace::object_id::ObjectId;
use crate::workspace::walk::Mode;

pub struct Recorder {
    pub archive: Archive,

    /// Folders of the first state, as far as they were looked into.
    folders: HashMap<ObjectId, Tree>,
    /// The lines that differ between two contents, as the last measuring found.
    counts: Counts,
}

type Counts = HashMap<[Option<ObjectId>; 2], Changes>;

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
        let (capture, whole) = self.capture(fingerprinter, start, limits)?;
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

    /// Stores the workspace as a state that no journal names. It keeps what the state `like` has.
    pub fn glimpse(
        &mut self,
        fingerprinter: &mut Fingerprinter,
        (goal, like): (GoalId, &TreeId),
        limits: Limits,
    ) -> Result<TreeId> {
        let (capture, _) =
            self.capture(fingerprinter, Some(self.archive.require(like)?), limits)?;
        Ok(TreeId::new(self.store(&capture, goal, None, limits)?.to_string()))
    }

    /// Walks the workspace, and returns its fingerprint too.
    fn capture(
        &mut self,
        fingerprinter: &mut Fingerprinter,
        start: Option<ObjectId>,
        limits: Limits,
    ) -> Result<(Capture, u64)> {
        let root = fingerprinter.root().to_owned();
        let this = Mutex::new(self);
        // Ignoring a file of the user's, or dropping it from git, must not take it out of the record.
        let keeps = |path: &Path| {
            let path = path.strip_prefix(&root).unwrap_or(path);
            start.is_some_and(|start| this.lock().holds(start, path))
        };
        let survey = fingerprinter.survey(Some(limits.file_bytes), &keeps)?;
        Ok((Capture::new(survey.folders, limits.file_bytes), survey.fingerprint))
    }

    /// How the state `tree` differs from the latest and the first that are `recorded`.
    pub fn measure(&mut self, tree: TreeId, recorded: &Recorded) -> Result<Recording> {
        let mut counts = Counts::new();
        let since_start = match self.held(recorded.start())? {
            Some(start) if recorded.latest() != Some(&tree) => {
                self.count(start, &tree, &mut counts)?
            }
            _ => recorded.changes(),
        };
        if !counts.is_empty() {
            self.counts = counts;
        }
        let since_last = match self.held(recorded.latest())? {
            Some(latest) => self.count(latest, &tree, &mut Counts::new())?,
            None => Changes::default(),
        };
        Ok(Recording::new(tree, since_last, since_start))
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
            origin.map(|origin| self.archive.set_origin(goal, &origin)).transpose()?;
            Ok(id)
        })
    }

    /// Leaves in `counts` what it found for each file.
    fn count(&self, from: &TreeId, to: &TreeId, counts: &mut Counts) -> Result<Changes> {
        let comparison = self.archive.compare(from, to)?;
        let each = comparison.files.iter().map(|change| {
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

    /// Whether the state `tree` has the content of `path`.
    fn holds(&mut self, tree: ObjectId, path: &Path) -> bool {
        let found = path.iter().try_fold(Item::Folder(tree, Mode::FOLDER), |item, name| {
            let Item::Folder(id, _) = item else { return None };
            let folder = match self.folders.entry(id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.archive.tree(id).ok()?),
            };
            folder.get(name.as_encoded_bytes())
        });
        matches!(found, Some(Item::File(_) | Item::Folder(..)))
    }
}
