//! What `--protect` and `--freeze` hold a Goal to, and whether its workspace still keeps to that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use goal_core::{Command, Goal, GoalRef, ProtectedFiles, Verdict};
use goal_journal::Store;
use goal_settings::{Key, Layer};
use serde::{Deserialize, Serialize};

use super::config::Config;
use super::protected;
use crate::error::Result;
use crate::workspace::{covered_by, digest_matching, digest_paths, is_executable, list_matching};

const NOTE: &str = "protection";

#[derive(Default)]
pub struct Protection {
    files: ProtectedFiles,
    /// Absent where the first release made the list.
    details: Option<Details>,
}

/// Kept in a note, so that the first release can still compare the list itself.
#[derive(Default, Serialize, Deserialize)]
struct Details {
    /// A digest of the list that this belongs to.
    list: String,
    /// By their places in that list.
    executable: BTreeSet<usize>,
    frozen: Vec<String>,
    ignore_lines: BTreeSet<u32>,
}

impl Protection {
    pub fn recall(store: &Store, goal: &Goal) -> Result<Self> {
        let files = protected::recall(store, goal)?;
        let details = goal.note(NOTE).and_then(|json| serde_json::from_str::<Details>(json).ok());
        Ok(Self { details: details.filter(|it| it.list == list_digest(files.digests())), files })
    }

    /// The commands that protect what `config` names, in which `flags` are new.
    ///
    /// A file that was protected before keeps its first state, even if it is gone, and one that was
    /// added to a frozen glob stays added: naming them again does not bless what the agent did.
    /// Only `--protect ""` and `--freeze ""` let files go.
    pub fn renew(
        self,
        config: &Config,
        (goal, flags): (GoalRef, &Layer),
        mut warn: impl FnMut(String),
    ) -> Result<[Command; 2]> {
        let (root, protect, freeze) =
            (&config.folder, config.settings.protect(), config.settings.freeze());
        let globs = [protect, freeze].concat();
        let mut now = digest_matching(root, &globs)?;
        // Such a glob of `--freeze` still keeps new files out.
        for glob in now.unmatched.iter().filter(|glob| !freeze.contains(glob)) {
            warn(format!("--protect {glob} matches no file, so it protects nothing"));
        }
        let was_frozen = covered_by(root, self.frozen());
        let (is_frozen, is_named) = (covered_by(root, freeze), covered_by(root, &globs));
        now.files.retain(|path, _| !(was_frozen(path) && is_frozen(path)));
        let lets_go = flags.contains(Key::Protect) && protect.is_empty()
            || flags.contains(Key::Freeze) && freeze.is_empty();
        let kept = self.files.digests().iter().filter(|(path, _)| !lets_go || is_named(path));
        now.files.extend(kept.map(|(path, digest)| (path.clone(), digest.clone())));

        let bits: BTreeMap<&String, bool> = self.executable_bits().collect();
        let is_set = |path: &String| {
            bits.get(path).copied().unwrap_or_else(|| is_executable(&root.join(path)))
        };
        let places = now.files.keys().enumerate();
        let details = Details {
            list: list_digest(&now.files),
            executable: places.filter(|(_, path)| is_set(path)).map(|(place, _)| place).collect(),
            frozen: freeze.to_vec(),
            ignore_lines: match &self.details {
                _ if freeze.is_empty() => BTreeSet::new(),
                Some(first) if !flags.contains(Key::Freeze) => first.ignore_lines.clone(),
                _ => now.ignore_lines,
            },
        };
        let note = Command::note(goal.id(), NOTE, Some(serde_json::to_string(&details)?));
        Ok([Command::protect(goal, now.files.into()), note])
    }

    /// The commands that take `changed` paths as they are now, and leave the rest as it was.
    pub fn accept(
        self,
        config: &Config,
        goal: GoalRef,
        changed: &[String],
    ) -> Result<Vec<Command>> {
        let (root, settings) = (&config.folder, &config.settings);
        let mut now =
            digest_matching(root, &[settings.protect(), settings.freeze()].concat())?.files;
        let mut files = self.files.digests().clone();
        let mut bits: BTreeMap<&String, bool> = self.executable_bits().collect();
        for path in changed {
            files.remove(path);
            files.extend(now.remove_entry(path));
            bits.insert(path, is_executable(&root.join(path)));
        }
        let set = files.keys().enumerate().filter(|(_, path)| bits.get(path) == Some(&true));
        let (list, executable) = (list_digest(&files), set.map(|(place, _)| place).collect());
        let details = Details { list, executable, ..self.details.unwrap_or_default() };
        let note = Command::note(goal.id(), NOTE, Some(serde_json::to_string(&details)?));
        Ok(vec![Command::protect(goal, files.into()), note])
    }

    /// A rejection that names what must be put right, or no verdict if that cannot be found out.
    pub fn violation(&self, root: &Path) -> Option<Verdict> {
        self.compare(root).unwrap_or_else(|error| Some(Verdict::missing(&error.to_string())))
    }

    fn compare(&self, root: &Path) -> Result<Option<Verdict>> {
        let listed = self.files.digests();
        let bits = self.executable_bits();
        let flipped = bits.filter(|(path, was)| is_executable(&root.join(path)) != *was);
        let flipped = flipped.map(|(path, _)| path.clone()).collect();
        let mut added = match &self.details {
            Some(details) => list_matching(root, &details.frozen, &details.ignore_lines)?,
            None => BTreeSet::new(),
        };
        added.retain(|path| !listed.contains_key(path));
        Ok(self.files.violation_with(&digest_paths(root, listed.keys())?, &flipped, &added))
    }

    fn frozen(&self) -> &[String] {
        self.details.as_ref().map_or(&[], |details| &details.frozen)
    }

    fn executable_bits(&self) -> impl Iterator<Item = (&String, bool)> {
        self.details.iter().flat_map(|details| {
            let places = self.files.digests().keys().enumerate();
            places.map(|(place, path)| (path, details.executable.contains(&place)))
        })
    }
}

fn list_digest(files: &BTreeMap<String, String>) -> String {
    let mut hasher = blake3::Hasher::new();
    files.keys().for_each(|path| _ = hasher.update(path.as_bytes()).update(&[0]));
    hasher.finalize().to_string()
}
