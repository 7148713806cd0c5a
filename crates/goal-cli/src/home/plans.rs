//! Where a plan's log is kept: beside the journals of its tasks.

use std::path::{Path, PathBuf};

use super::{Home, Name, Place, entries, files_in};
use crate::error::{Error, Result};
use crate::workspace::worktree::create_private_folder;

/// The note that names the plan whose task a Goal is.
pub const PLAN_NOTE: &str = "plan";
const PLAN_EXTENSION: &str = "plan";

/// One workspace and the name of a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanPlace {
    pub workspace: PathBuf,
    pub name: Name,
    pub log: PathBuf,
}

impl From<Place> for PlanPlace {
    fn from(Place { workspace, name, journal }: Place) -> Self {
        Self { workspace, name, log: journal.with_extension(PLAN_EXTENSION) }
    }
}

impl PlanPlace {
    /// The branch that its tasks land on.
    pub fn branch(&self) -> String {
        format!("goal/{}", self.name)
    }

    /// Makes the folder for its log.
    pub fn prepare(&self) -> Result {
        let folder = self.log.with_file_name("");
        create_private_folder(&folder).map_err(Error::io("create", &folder))?;
        let Self { workspace, name, log: journal } = self.clone();
        Place { workspace, name, journal }.record_workspace()
    }
}

impl Home {
    /// `workspace` must be canonical.
    pub fn plan(&self, workspace: &Path, name: &Name) -> PlanPlace {
        self.place(workspace, name).into()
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

fn plans_in(folder: &Path) -> Result<Vec<PlanPlace>> {
    Ok(files_in(folder, PLAN_EXTENSION)?.into_iter().map(PlanPlace::from).collect())
}
