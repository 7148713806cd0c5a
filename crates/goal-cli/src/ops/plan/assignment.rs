//! What a task that starts is to do: its part of the file, a revision of that, or a chore.

use goal_core::plan::{
    Chore, Definition, Plan, Revision, Task, TaskName, chore_objective, revision_objective,
};
use goal_settings::Settings;
use goal_settings::plan::{for_chore, for_revision};

use super::request::{Request, TaskSpec};
use crate::error::{Error, Result};
use crate::home::Name;
use crate::ops::context::Context;
use crate::workspace::worktree::Repository;

pub struct Assignment {
    pub name: TaskName,
    /// The subject of its commit, unless its agent writes one.
    pub subject: String,
    pub objective: String,
    pub settings: Settings,
    pub chore: Option<Chore>,
    /// It is to change work that is on the branch.
    pub is_revision: bool,
    after: Vec<TaskName>,
}

impl Assignment {
    pub fn of(context: &Context, request: &Request, plan: &Plan, name: &TaskName) -> Result<Self> {
        let missing = || {
            Error::refused(format!("{name} cannot be read from {}", request.file.display()))
                .hint("put it back there; `goal plan check` says what is wrong")
        };
        let task = plan.task(name).ok_or_else(missing)?;
        if let Some(chore) = &task.chore {
            return Ok(Self::of_chore(request, plan, name, chore));
        }
        let spec = request.task(name).ok_or_else(missing)?;
        let own = Self {
            name: name.clone(),
            subject: subject(spec),
            objective: request.objective(spec),
            settings: spec.settings.clone(),
            chore: None,
            is_revision: false,
            after: spec.outline.after.clone(),
        };
        match &task.revision {
            Some(revision) => own.revised(context, request, task, revision),
            None => Ok(own),
        }
    }

    fn revised(
        self,
        context: &Context,
        request: &Request,
        task: &Task,
        revision: &Revision,
    ) -> Result<Self> {
        let workspace = &request.place.workspace;
        let diff = Repository::of(workspace).patch_of(&task.commits)?;
        let review = revision_objective(&revision.comments, &diff, task.is_on_branch());
        let review = context
            .secrets(&context.home.place(workspace, &Name::default()))
            .masked(&review)
            .into_owned();
        let objective = format!("{}\n\n{review}", self.objective);
        if !task.is_on_branch() {
            return Ok(Self { objective, ..self });
        }
        let subject = format!("{}: Revise after review: {}", self.name, revision.comments);
        Ok(Self {
            objective,
            subject,
            is_revision: true,
            settings: for_revision(self.settings),
            ..self
        })
    }

    fn of_chore(request: &Request, plan: &Plan, name: &TaskName, chore: &Chore) -> Self {
        let branch = request.place.branch();
        let landed = plan.tasks().iter().rev().filter(|task| task.is_on_branch());
        let settings = landed.filter_map(|task| Some(&request.task(&task.outline.name)?.settings));
        let with_setup = settings.into_iter().find(|settings| settings.setup().is_some());
        Self {
            name: name.clone(),
            subject: match chore {
                Chore::Update { .. } => format!("{} into {branch}", chore.title()),
                Chore::Reject { .. } => chore.title(),
            },
            objective: chore_objective(chore, &branch),
            settings: for_chore(
                &request.settings,
                with_setup,
                &plan.guards_once_landed(name).checks(),
            ),
            chore: Some(chore.clone()),
            is_revision: false,
            after: Vec::new(),
        }
    }

    pub fn definition(&self) -> Definition {
        Definition {
            objective_digest: blake3::hash(self.objective.as_bytes()).to_string(),
            after: self.after.clone(),
            options: self.settings.remember(),
        }
    }
}

/// A name that is made of the title would only repeat it.
fn subject(spec: &TaskSpec) -> String {
    let title = &spec.outline.title;
    let words = Name::from_words(title, usize::MAX).map(|it| it.to_string()).unwrap_or_default();
    let name = spec.name.as_str().to_lowercase();
    let repeats = name.contains('-')
        && words.contains('-')
        && (words.starts_with(&name) || name.contains(&words[..words.floor_char_boundary(20)]));
    if repeats || name == words { title.clone() } else { format!("{}: {title}", spec.name) }
}
