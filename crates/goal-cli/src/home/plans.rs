//! Where a plan's log and the journals of its tasks are kept.

use std::path::{Path, PathBuf};

use goal_core::plan::{TaskId, TaskName};
use goal_journal::Store;

use super::{Home, Name, Place, entries, files_in};
use crate::error::{OrLog, Result};
use crate::workspace::create_private_folder;
use crate::workspace::worktree::Repository;

const PLAN_EXTENSION: &str = "plan";

/// One workspace and the name of a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanPlace {
    pub workspace: PathBuf,
    pub name: Name,
    pub log: PathBuf,
    /// The remote that has its branch, if it runs on a fleet that this machine only follows.
    pub remote: Option<String>,
}

impl From<Place> for PlanPlace {
    fn from(Place { workspace, name, journal }: Place) -> Self {
        Self { workspace, name, log: journal.with_extension(PLAN_EXTENSION), remote: None }
    }
}

impl PlanPlace {
    /// The branch that its tasks land on.
    pub fn branch(&self) -> String {
        format!("goal/{}", self.name)
    }

    pub fn repository(&self) -> Repository {
        Repository::of(&self.workspace).with_branches_of(self.remote.clone())
    }

    /// Makes the folder for its log.
    pub fn prepare(&self) -> Result {
        create_private_folder(&self.log.with_file_name(""))?;
        let Self { workspace, name, log: journal, .. } = self.clone();
        Place { workspace, name, journal }.record_workspace()
    }
}

impl Home {
    /// `workspace` must be canonical.
    pub fn plan(&self, workspace: &Path, name: &Name) -> PlanPlace {
        self.place(workspace, name).into()
    }

    /// Where the Goal of a task is: under its own name, unless another plan's task had that first.
    pub fn place_of_task(&self, plan: &PlanPlace, task: &TaskName) -> Place {
        let within = self.place_within(plan, task);
        if within.journal.exists() {
            within
        } else {
            self.place(&plan.workspace, &within.name.own())
        }
    }

    /// The place of a task that is named with its plan.
    pub fn place_within(&self, plan: &PlanPlace, task: &TaskName) -> Place {
        let id = TaskId { plan: plan.name.as_str().into(), task: task.clone() };
        self.place(&plan.workspace, &Name::from(&id))
    }

    /// The plans that have run in `workspace`.
    pub fn plans_of(&self, workspace: &Path) -> Result<Vec<PlanPlace>> {
        plans_in(&self.place(workspace, &Name::default()).journal.with_file_name(""))
    }

    /// Every plan of every workspace.
    pub fn plans(&self) -> Result<Vec<PlanPlace>> {
        let mut plans = Vec::new();
        for folder in entries(&self.workspaces())? {
            plans.extend(plans_in(&folder)?);
        }
        Ok(plans)
    }
}

impl Place {
    fn store(&self) -> Option<Store> {
        Store::open_existing(&self.journal).or_log("open a journal")?
    }

    pub fn has_goal(&self) -> bool {
        self.store().is_some_and(|store| store.state().goal().is_some())
    }

    /// The task that its Goal is, if it is one.
    pub fn task(&self) -> Option<TaskId> {
        let plan = self.store()?.state().goal()?.plan()?.clone();
        Some(TaskId { plan, task: self.name.own().as_str().into() })
    }

    /// The tasks of this workspace that have its name, in any plan.
    pub fn namesakes(&self) -> Vec<(TaskId, Self)> {
        let siblings = self.siblings().or_log("list the Goals").unwrap_or_default();
        let alike = siblings.into_iter().filter(|other| other.name.own() == self.name.own());
        alike.filter_map(|other| Some((other.task()?, other))).collect()
    }

    /// A `--name` that leads here, and to no other plan's task.
    pub fn unambiguous_name(&self) -> Name {
        match self.task() {
            Some(id) if self.namesakes().len() > 1 => Name::from(&id),
            _ => self.name.clone(),
        }
    }
}

fn plans_in(folder: &Path) -> Result<Vec<PlanPlace>> {
    Ok(files_in(folder, PLAN_EXTENSION)?.into_iter().map(PlanPlace::from).collect())
}
