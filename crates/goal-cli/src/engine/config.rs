//! All that an engine is told by its host.

use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use goal_core::Goal;
use goal_settings::{AgentChoice, Key, Layer, Origin, Settings, Sources};

use super::agents::Recipe;
use super::company::Company;
use super::folders::{check_logs_folder, restored_folder, scratch_folder};
use crate::agent::driver::{Driver, Variables};
use crate::agent::{self, Launch, Role};
use crate::bounds::{self, Bounds, Ground, guard};
use crate::error::{Error, Result};
use crate::process::Supervisor;
use crate::secrets::Secrets;
use crate::workspace::record::Archive;
use crate::workspace::worktree::{CheckOutput, Worktree};
use crate::workspace::{Fingerprinter, REPOSITORY_VARIABLES};

/// Where an [`Engine`](crate::Engine) works, and with what options.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) folder: PathBuf,
    /// The user's own folder, which is `folder` unless that is in a worktree.
    pub(crate) project: PathBuf,
    pub(crate) worktree: Option<Worktree>,
    pub(crate) settings: Settings,
    /// What lies beneath the options that a Goal remembers, for when another process changes those.
    pub(crate) sources: Sources,
    pub(crate) goal_program: Option<PathBuf>,
    /// For every process that the engine starts.
    pub(crate) variables: Variables,
    /// The host's own files, whose changes are nobody's progress.
    pub(crate) unmeasured: Vec<PathBuf>,
    /// The user's home folder. A workspace that is or holds this folder is never recorded.
    pub(crate) user_home: Option<PathBuf>,
    pub(crate) neighbourhood: Option<Arc<dyn Neighbourhood>>,
    /// The host's files, which a sandbox hides.
    pub(crate) private: Vec<PathBuf>,
    /// The hidden checks of a plan's other tasks, whose files a sandbox hides too.
    pub(crate) other_hidden_checks: Vec<String>,
    /// Where the originals of guarded files are kept, if not beside the journal.
    pub(crate) guard_folder: Option<PathBuf>,
    /// The Goal's journal. For a host that links the engine, it is known once that is opened.
    pub(crate) journal: PathBuf,
    pub(crate) secrets: Arc<Secrets>,
    /// For a task that may run beside others.
    pub(crate) company: Option<Arc<Company>>,
}

/// Knows of the other Goals that may work on the same files.
pub trait Neighbourhood: Debug + Send + Sync + RefUnwindSafe {
    /// Whether one of them is running.
    fn is_busy(&self) -> bool;
}

impl Config {
    /// The agent and the checks run in `folder`. `settings` are the options of `goal run`.
    pub fn new(folder: impl Into<PathBuf>, settings: Settings) -> Self {
        let folder = folder.into();
        Self {
            secrets: Secrets::of(&folder, Path::new("")),
            project: folder.clone(),
            folder,
            worktree: None,
            settings,
            sources: Sources::new(),
            goal_program: None,
            variables: Variables::new(),
            unmeasured: Vec::new(),
            user_home: None,
            neighbourhood: None,
            private: Vec::new(),
            other_hidden_checks: Vec::new(),
            guard_folder: None,
            journal: PathBuf::new(),
            company: None,
        }
    }

    /// An installed `goal` command. It serves the agent the Goal's tools, and ends the agent if the
    /// host is killed. Without it the agent proposes by its closing line and cannot ask for a wait,
    /// and what a killed host leaves running is ended by the next run.
    pub fn goal_program(self, path: impl Into<PathBuf>) -> Self {
        Self { goal_program: Some(path.into()), ..self }
    }

    /// Points this configuration at `journal`, and takes every secret out of its settings.
    pub(crate) fn for_journal(mut self, journal: &Path) -> Result<Self> {
        let journal = std::path::absolute(journal)?;
        if self.journal != journal {
            self.secrets = Secrets::of(&self.project, &journal);
            self.journal = journal;
        }
        self.secrets.take_out_of(&mut self.settings)?;
        self.secrets.require_for(&self.settings)?;
        Ok(self)
    }

    /// The settings as `goal` remembers them.
    pub(crate) fn remembered_by(&self, goal: Option<&Goal>, flags: Layer) -> Result<Settings> {
        remembered(self.sources.clone(), goal, flags)
    }

    pub(crate) fn branch(&self) -> Option<&str> {
        Some(&self.worktree.as_ref()?.branch)
    }

    /// Whether another Goal is at work on the same files.
    pub(crate) fn is_shared(&self) -> bool {
        self.worktree.is_none() && self.neighbourhood.as_ref().is_some_and(|it| it.is_busy())
    }

    pub(crate) fn fingerprinter(&self) -> Result<Fingerprinter> {
        let mut fingerprinter = match &self.worktree {
            Some(worktree) => Fingerprinter::with(worktree.classifier()?),
            None => Fingerprinter::new(&self.folder),
        };
        for path in &self.unmeasured {
            fingerprinter.exclude(path);
        }
        Ok(fingerprinter)
    }

    /// What spares the next process from reading every file of the workspace again.
    pub(crate) fn fingerprint_cache(&self, journal: &Path) -> PathBuf {
        let in_scratch = || scratch_folder(journal).join("fingerprints");
        self.worktree.as_ref().map_or_else(in_scratch, Worktree::fingerprint_cache)
    }

    /// For a worktree: the files that appear while the value lives count as a check's output.
    pub(crate) fn watch_check_output(&self) -> Option<CheckOutput> {
        self.worktree.as_ref()?.watch_check_output()
    }

    /// For the children of this Goal. `record` is the file that lists them.
    pub(crate) fn supervisor(&self, record: Option<&Path>) -> Result<Supervisor> {
        let supervisor = Supervisor::start(self.goal_program.as_deref(), record)?;
        // With those variables, git would work on the user's repository from inside the worktree.
        Ok(supervisor.withholding(if self.worktree.is_some() {
            &REPOSITORY_VARIABLES
        } else {
            &[]
        }))
    }

    /// Proves the sandbox that the settings ask for, in which `supervisor` is to start children.
    pub(crate) fn bounds(&self, supervisor: Supervisor) -> Result<Bounds> {
        let scratch = scratch_folder(&self.journal);
        let check_logs = check_logs_folder(&scratch);
        let beside_journal = [
            self.journal.clone(),
            Archive::folder(&self.journal),
            self.secrets.folder().to_owned(),
            scratch,
        ];
        let ground = Ground {
            settings: &self.settings,
            folder: &self.folder,
            project: &self.project,
            worktree: self.worktree.as_ref(),
            private: self.private.iter().cloned().chain(beside_journal).collect(),
            other_hidden_checks: &self.other_hidden_checks,
            ports: self.company.as_ref().map(|company| company.ports.of(&self.journal)),
            shown: self.goal_program.iter().cloned().chain([check_logs]).collect(),
        };
        Bounds::open(&ground, supervisor)
    }

    pub(crate) fn guard_places(&self) -> guard::Places {
        let scratch = scratch_folder(&self.journal);
        let originals = self.guard_folder.clone().unwrap_or_else(|| scratch.join("guarded"));
        guard::Places { originals, aside: restored_folder(&scratch) }
    }

    /// The agent that the settings name, with its arguments.
    pub(crate) fn agent(&self) -> Option<(AgentChoice, Vec<String>)> {
        Recipe::first(&self.settings).map(|recipe| (recipe.choice, recipe.args))
    }

    /// Starts no agent yet, but fails if it could not be found.
    pub(crate) fn open_driver(&self, recipe: &Recipe, bounds: &Bounds) -> Result<Box<dyn Driver>> {
        let launch = Launch {
            choice: recipe.choice.clone(),
            args: recipe.args.clone(),
            workspace: self.folder.clone(),
            role: Role::Worker(recipe.permissions),
            supervisor: bounds.supervisor(bounds::Role::Agent(&recipe.choice)),
            tool_server: self.goal_program.clone(),
        };
        agent::open(launch.revealing(&self.secrets)).map_err(Error::usage)
    }

    /// Fails as a turn would for want of an agent, a fallback or a sandbox, while nothing has been written yet.
    pub(crate) fn require_agent(&self) -> Result {
        let first = Recipe::first(&self.settings).ok_or_else(no_agent)?;
        let has_model =
            self.settings.model().is_some() && *self.settings.origin(Key::Model) == Origin::Flag;
        if has_model && !matches!(first.choice, AgentChoice::Known(_)) {
            return Err(Error::usage("--model works only with --agent")
                .hint("name the model in your command"));
        }
        let bounds = Bounds::none(Supervisor::start(None, None)?);
        let mut recipes = [first].into_iter().chain(Recipe::fallbacks(&self.settings));
        recipes.try_for_each(|recipe| self.open_driver(&recipe, &bounds).map(drop))?;
        bounds::require_sandbox(&self.settings, &self.project).map(drop)
    }
}

pub fn no_agent() -> Error {
    Error::usage("the settings name no agent")
}

/// The settings from `sources`, then what `goal` remembers, then `flags`.
pub fn remembered(sources: Sources, goal: Option<&Goal>, flags: Layer) -> Result<Settings> {
    let remembered = goal.and_then(Goal::options).map(Layer::from_remembered);
    Ok(sources.flags(flags).remembered(remembered.transpose()?.unwrap_or_default()).load()?)
}
