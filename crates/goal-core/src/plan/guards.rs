//! What landed tasks hold every later landing to.

use std::collections::BTreeSet;

use super::ids::TaskName;
use super::landing::{Check, Protection};
use crate::{CommitId, TestCounts};

/// The checks and the protected files of the tasks on a branch.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Guards {
    /// Each command once, also those of rejected tasks.
    known: Vec<Check>,
    /// Oldest first.
    landings: Vec<Landing>,
    /// Commands that stay, although no landing names their owner.
    shared: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
struct Landing {
    task: TaskName,
    commit: CommitId,
    commands: Vec<String>,
    protection: Protection,
    is_rejected: bool,
}

impl Guards {
    fn in_force(&self) -> impl DoubleEndedIterator<Item = &Landing> {
        self.landings.iter().filter(|landing| !landing.is_rejected)
    }

    /// The checks, each command once.
    pub fn checks(&self) -> Vec<Check> {
        let commands = self.in_force().flat_map(|landing| &landing.commands);
        let commands: BTreeSet<&String> = commands.chain(&self.shared).collect();
        self.known.iter().filter(|check| commands.contains(&check.command)).cloned().collect()
    }

    /// What a task with the checks `own` must pass to land. Its own come first.
    pub fn checks_with(&self, own: &[Check]) -> Vec<Check> {
        let mut checks = Vec::new();
        own.iter().cloned().chain(self.checks()).for_each(|check| check.join(&mut checks));
        checks
    }

    /// What is protected, each with the newest commit that asked for it.
    pub fn protections(&self) -> Vec<(&CommitId, &Protection)> {
        let mut protections: Vec<(&CommitId, &Protection)> = Vec::new();
        for Landing { commit, protection, .. } in self.in_force().rev() {
            let is_new = protections.iter().all(|(_, other)| *other != protection);
            if is_new && *protection != Protection::default() {
                protections.push((commit, protection));
            }
        }
        protections
    }

    /// The tasks that have `command` as a check of their own.
    pub fn owners(&self, command: &str) -> BTreeSet<&TaskName> {
        let owning = self.in_force().filter(|it| it.commands.iter().any(|own| own == command));
        owning.map(|landing| &landing.task).collect()
    }

    /// The commits of all that has landed, oldest first.
    pub(super) fn commits(&self) -> impl Iterator<Item = &CommitId> {
        self.landings.iter().map(|landing| &landing.commit)
    }

    /// Whether `check` has tests to count, now or at the last landing.
    pub fn counts_tests_of(&self, check: &Check) -> bool {
        check.tests.or(self.tests_of(&check.command)).is_some()
    }

    /// Whether `check` is here with the same terms and tests.
    pub(super) fn has(&self, check: &Check) -> bool {
        self.known.contains(check)
    }

    /// Whether a check ran more tests, or skipped fewer, at the last landing than `counted` shows.
    pub(super) fn exceed(&self, counted: &[Check]) -> bool {
        self.checks().iter().any(|landed| {
            let same = counted.iter().find(|check| check.command == landed.command);
            let now = same.and_then(|check| check.tests).unwrap_or_default();
            landed.tests.is_some_and(|then| now.ran() < then.ran() || now.skipped > then.skipped)
        })
    }

    fn tests_of(&self, command: &str) -> Option<TestCounts> {
        self.known.iter().find(|check| check.command == command)?.tests
    }

    /// Takes in a landing. `own` are the task's commands, and `checks` all that are new or changed.
    pub(super) fn land(
        &mut self,
        task: &TaskName,
        commit: &CommitId,
        (own, checks): (&[String], &[Check]),
        protection: &Protection,
    ) {
        self.release(task);
        let is_new = |check: &&Check| self.known.iter().all(|it| it.command != check.command);
        let introduced = checks.iter().filter(is_new).map(|check| &check.command);
        let commands: BTreeSet<&String> = own.iter().chain(introduced).collect();
        self.landings.push(Landing {
            task: task.clone(),
            commit: commit.clone(),
            commands: commands.into_iter().cloned().collect(),
            protection: protection.clone(),
            is_rejected: false,
        });
        checks.iter().for_each(|check| check.clone().join(&mut self.known));
    }

    /// Takes in a landing that is yet to happen, and so has no tests to show.
    pub(super) fn expect(
        &mut self,
        task: &TaskName,
        commit: &CommitId,
        checks: &[Check],
        protection: &Protection,
    ) {
        let own: Vec<String> = checks.iter().map(|check| check.command.clone()).collect();
        let as_landed =
            |check: &Check| Check { tests: self.tests_of(&check.command), ..check.clone() };
        let checks: Vec<Check> = checks.iter().map(as_landed).collect();
        self.land(task, commit, (&own, &checks), protection);
    }

    /// Lets go of the task's checks, whose place those of its revision take.
    pub(super) fn release(&mut self, task: &TaskName) {
        let own = self.landings.iter_mut().filter(|landing| landing.task == *task);
        own.for_each(|landing| landing.commands.clear());
    }

    /// Lets go of all that `tasks` guard, but for the `shared` commands.
    pub(super) fn reject(&mut self, tasks: &[TaskName], shared: &[String]) {
        tasks.iter().for_each(|task| self.set_rejected(task, true));
        self.shared = shared.iter().cloned().collect();
    }

    pub(super) fn reinstate(&mut self, task: &TaskName) {
        self.set_rejected(task, false);
    }

    fn set_rejected(&mut self, task: &TaskName, is_rejected: bool) {
        let own = self.landings.iter_mut().filter(|landing| landing.task == *task);
        own.for_each(|landing| landing.is_rejected = is_rejected);
        // The task's tests come and go with it, so the next landing counts them anew.
        self.known.iter_mut().for_each(|check| check.tests = None);
    }
}

impl Check {
    /// The check as a Goal's rules know it.
    pub fn to_run(&self) -> crate::Check {
        if self.hidden {
            crate::Check::hidden(&self.command)
        } else {
            crate::Check::new(&self.command)
        }
    }

    /// Adds this to `checks`. A command that is there already stays once: with the longer time, the
    /// stricter of the other terms, and the tests of this one.
    fn join(self, checks: &mut Vec<Self>) {
        match checks.iter_mut().find(|other| other.command == self.command) {
            Some(same) => {
                same.hidden |= self.hidden;
                same.trust_exit_status &= self.trust_exit_status;
                same.passes = same.passes.max(self.passes);
                same.tests = self.tests;
                same.timeout = same.timeout.zip(self.timeout).map(|(one, other)| one.max(other));
            }
            None => checks.push(self),
        }
    }
}
