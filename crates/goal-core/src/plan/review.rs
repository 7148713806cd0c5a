//! What a user may ask of a plan whose tasks have landed, and which task carries that out.

use std::collections::BTreeSet;

use super::event::{Chore, Wish};
use super::ids::TaskName;
use super::state::Plan;
use super::task::{Stage, Task};
use crate::{Budget, CommitId};

/// What a chore's name takes of a task's, so that it stays a name.
const NAME_BYTES: usize = 48;

/// Why a wish cannot be carried out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    /// The plan has no such task.
    Unknown(TaskName),
    /// The task has never landed.
    NotLanded(TaskName),
    /// The task is rejected already.
    Rejected(TaskName),
    /// A revision or a rejection of the task is under way.
    Busy(TaskName),
    /// An agent would have to work, and this total is spent.
    Spent(Budget),
}

impl Chore {
    /// What it does, as the subject of its commit.
    pub fn title(&self) -> String {
        match self {
            Self::Reject { tasks, .. } => {
                let names: Vec<&str> = tasks.iter().map(TaskName::as_str).collect();
                format!("Revert {}", names.join(", "))
            }
            Self::Update { branch, .. } => format!("Merge {branch}"),
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Reject { tasks, .. }, Self::Reject { tasks: others, .. }) => tasks == others,
            (Self::Update { .. }, Self::Update { .. }) => true,
            _ => false,
        }
    }
}

impl Plan {
    /// The task that would carry out `wish`. For a chore that is a new one, unless one is at it.
    pub fn task_for(&self, wish: &Wish) -> Result<TaskName, Denial> {
        let chore = match wish {
            Wish::Revise { task, .. } => {
                self.reviewable(task)?;
                return self.spent_budget().map_or(Ok(task.clone()), |it| Err(Denial::Spent(it)));
            }
            Wish::Chore(chore) => chore,
        };
        if let Some((task, _)) = self.open_chores().find(|(_, other)| other.is_like(chore)) {
            return Ok(task.clone());
        }
        let stem = match chore {
            Chore::Update { .. } => "update".to_owned(),
            Chore::Reject { tasks, .. } => {
                for name in tasks {
                    if !self.reviewable(name)?.is_on_branch() {
                        return Err(Denial::Rejected(name.clone()));
                    }
                }
                let first = tasks.first().map_or("", TaskName::as_str);
                format!("reject-{}", &first[..first.floor_char_boundary(NAME_BYTES)])
            }
        };
        let name = |number: usize| TaskName::from(format!("{stem}-{number}").as_str());
        let unused = (1..).map(name).find(|name| self.task(name).is_none());
        Ok(unused.unwrap_or_else(|| name(0)))
    }

    fn open_chores(&self) -> impl Iterator<Item = (&TaskName, &Chore)> {
        let open = self.tasks.iter().filter(|task| !task.stage.is_settled());
        open.filter_map(|task| Some((&task.outline.name, task.chore.as_ref()?)))
    }

    fn reviewable(&self, name: &TaskName) -> Result<&Task, Denial> {
        let task = self.task(name).filter(|task| task.chore.is_none());
        let task = task.ok_or_else(|| Denial::Unknown(name.clone()))?;
        if task.commits.is_empty() {
            return Err(Denial::NotLanded(name.clone()));
        }
        let rejects_it =
            |chore: &Chore| matches!(chore, Chore::Reject { tasks, .. } if tasks.contains(name));
        if task.stage.is_busy() || self.open_chores().any(|(_, chore)| rejects_it(chore)) {
            return Err(Denial::Busy(name.clone()));
        }
        Ok(task)
    }

    /// The commits of the tasks `names`, in the order in which they landed.
    pub fn commits_of(&self, names: &[TaskName]) -> Vec<CommitId> {
        let own: BTreeSet<&CommitId> = names
            .iter()
            .filter_map(|name| self.task(name))
            .flat_map(|task| &task.commits)
            .collect();
        self.guards.commits().filter(|commit| own.contains(commit)).cloned().collect()
    }

    /// The tasks that come after one of `names`, directly or not, and are not rejected themselves.
    pub fn dependents(&self, names: &[TaskName]) -> Vec<&Task> {
        let mut reached: BTreeSet<&TaskName> = names.iter().collect();
        loop {
            let follows =
                |task: &&Task| task.outline.after.iter().any(|name| reached.contains(name));
            let followers: Vec<&Task> = self.tasks.iter().filter(follows).collect();
            let count = reached.len();
            reached.extend(followers.iter().map(|task| &task.outline.name));
            if reached.len() == count {
                let is_other = |task: &&Task| {
                    task.stage != Stage::Rejected && !names.contains(&task.outline.name)
                };
                return followers.into_iter().filter(is_other).collect();
            }
        }
    }
}
