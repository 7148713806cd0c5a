//! What `--protect` and `--freeze` hold a Goal to, and whether its workspace still keeps to that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use goal_core::facts::{Fact, ProtectionTerms};
use goal_core::{Command, GoalRef, ProtectedFiles, Verdict};
use goal_journal::Store;
use goal_settings::{Key, Layer};

use super::config::Config;
use super::protected;
use crate::error::Result;
use crate::workspace::{covered_by, digest_matching, digest_paths, is_executable, list_matching};

#[derive(Default)]
pub struct Protection {
    files: ProtectedFiles,
    /// Absent where the list was made by a host that knows only files' content.
    terms: Option<ProtectionTerms>,
}

impl Protection {
    /// The protection of the store's Goal.
    pub fn of(store: &Store) -> Result<Self> {
        let Some(goal) = store.state().goal() else { return Ok(Self::default()) };
        Ok(Self { files: protected::recall(store, goal)?, terms: goal.protection().cloned() })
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
        let root = &config.folder;
        let protect = config.settings.protect();
        let freeze = config.settings.freeze();
        let globs = [protect, freeze].concat();
        let mut now = digest_matching(root, &globs)?;
        // A glob of `--freeze` that matches nothing still keeps new files out, so it gets no warning.
        for glob in now.unmatched.iter().filter(|glob| !freeze.contains(glob)) {
            warn(format!("--protect {glob} matches no file, so it protects nothing"));
        }
        let was_frozen = covered_by(root, self.frozen());
        let is_frozen = covered_by(root, freeze);
        let is_named = covered_by(root, &globs);
        now.files.retain(|path, _| !(was_frozen(path) && is_frozen(path)));
        let lets_go = flags.contains(Key::Protect) && protect.is_empty()
            || flags.contains(Key::Freeze) && freeze.is_empty();
        let kept = self.files.digests().iter().filter(|(path, _)| !lets_go || is_named(path));
        now.files.extend(kept.map(|(path, digest)| (path.clone(), digest.clone())));

        let bits: BTreeMap<&String, bool> = self.executable_bits().collect();
        let is_set = |path: &String| {
            bits.get(path).copied().unwrap_or_else(|| is_executable(&root.join(path)))
        };
        let places = now.files.keys().zip(0..);
        let terms = ProtectionTerms {
            executable: places.filter(|(path, _)| is_set(path)).map(|(_, place)| place).collect(),
            frozen: freeze.to_vec(),
            ignore_lines: match &self.terms {
                _ if freeze.is_empty() => BTreeSet::new(),
                Some(first) if !flags.contains(Key::Freeze) => first.ignore_lines.clone(),
                _ => now.ignore_lines,
            },
        };
        Ok(commands(goal, now.files, terms))
    }

    /// The commands that take `changed` paths as they are now, and leave the rest as it was.
    pub fn accept(
        self,
        config: &Config,
        goal: GoalRef,
        changed: &[String],
    ) -> Result<Vec<Command>> {
        let root = &config.folder;
        let globs = [config.settings.protect(), config.settings.freeze()].concat();
        if globs.is_empty() {
            return Ok(Vec::new());
        }
        let mut now = digest_matching(root, &globs)?.files;
        let mut files = self.files.digests().clone();
        let mut bits: BTreeMap<&String, bool> = self.executable_bits().collect();
        for path in changed {
            files.remove(path);
            files.extend(now.remove_entry(path));
            bits.insert(path, is_executable(&root.join(path)));
        }
        let set = files.keys().zip(0..).filter(|(path, _)| bits.get(path) == Some(&true));
        let executable = set.map(|(_, place)| place).collect();
        Ok(commands(goal, files, ProtectionTerms { executable, ..self.terms.unwrap_or_default() })
            .into())
    }

    /// A rejection that names what must be put right, or no verdict if that cannot be found out.
    pub fn violation(&self, root: &Path) -> Option<Verdict> {
        match self.touched(root) {
            Ok(touched) => ProtectedFiles::rejection(&touched),
            Err(error) => Some(Verdict::missing(&error.to_string())),
        }
    }

    /// A line for each file that is not as it must be.
    pub fn touched(&self, root: &Path) -> Result<Vec<String>> {
        let listed = self.files.digests();
        let bits = self.executable_bits();
        let flipped = bits.filter(|(path, was)| is_executable(&root.join(path)) != *was);
        let flipped = flipped.map(|(path, _)| path.clone()).collect();
        let mut added = match &self.terms {
            Some(terms) => list_matching(root, &terms.frozen, &terms.ignore_lines)?,
            None => BTreeSet::new(),
        };
        added.retain(|path| !listed.contains_key(path));
        Ok(self.files.touched(&digest_paths(root, listed.keys())?, &flipped, &added))
    }

    fn frozen(&self) -> &[String] {
        self.terms.as_ref().map_or(&[], |terms| &terms.frozen)
    }

    fn executable_bits(&self) -> impl Iterator<Item = (&String, bool)> {
        self.terms.iter().flat_map(|terms| {
            let places = self.files.digests().keys().zip(0..);
            places.map(|(path, place)| (path, terms.executable.contains(&place)))
        })
    }
}

fn commands(
    goal: GoalRef,
    files: BTreeMap<String, String>,
    terms: ProtectionTerms,
) -> [Command; 2] {
    [Command::protect(goal, files.into()), Command::set_fact(goal.id(), Fact::Protection(terms))]
}
