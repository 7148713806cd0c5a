//! Which Goal a command is about.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::LazyLock;

use goal_core::view::StatusView;
use goal_core::{Goal, State, Status, Task};
use goal_journal::{Lease, Store};
use goal_settings::{Layer, Settings};
use parking_lot::Mutex;

use super::target::{Fleet, NAME_VARIABLE, Target, shell_word};
use crate::engine::environment::JOURNAL;
use crate::engine::folders::scratch_folder;
use crate::engine::ticket::{TURN, Ticket};
use crate::engine::{self, Config};
use crate::error::{Error, OrLog, Result};
use crate::home::{HOME_VARIABLE, Home, Name, Place};
use crate::ops::record::is_undone;
use crate::ops::running::Neighbours;
use crate::process::clock::now;
use crate::sandbox::PROJECT_VARIABLE;
use crate::secrets::Secrets;
use crate::workspace::record::put_back_if_abandoned;
use crate::workspace::worktree::{Repository, Worktree};

/// Tells which plan's task is meant, where several have one name.
pub const PLAN_VARIABLE: &str = "GOAL_PLAN";
/// A number from 1 that no other task of the plan has meanwhile.
pub const SLOT_VARIABLE: &str = "GOAL_SLOT";
/// The home that a sandbox hides from this process, if it is in one.
const RUNNERS_HOME_VARIABLE: &str = "GOAL_RUNNERS_HOME";

pub const FOR_AGENTS: &str =
    "an agent can use `goal propose`, `goal wait`, `goal report` and `goal status`";

pub fn status_of(store: &Store) -> StatusView {
    let status = StatusView::new(store.state(), now(), store.is_attached());
    filled_in(status, store.state().goal(), store.path())
}

/// `status` with what the state cannot tell: what the host of `journal` is running now, and whether
/// `goal` has been undone.
pub fn filled_in(mut status: StatusView, goal: Option<&Goal>, journal: &Path) -> StatusView {
    if status.attached {
        status.running = engine::board::running(journal);
    }
    if let Some((view, goal)) = status.goal.as_mut().zip(goal) {
        view.undone = is_undone(goal, journal).or_log("read a Goal's undos").unwrap_or_default();
    }
    status
}

#[derive(Clone, Debug)]
pub struct Context {
    pub home: Home,
    /// This program. After an upgrade has replaced it, Linux would name a deleted file.
    pub program: Option<PathBuf>,
    target: Target,
    /// Tells the user of something that is no reason to stop.
    pub warn: fn(String),
    /// By workspace, so that its `.env` files are looked for once.
    secrets: Arc<Mutex<BTreeMap<PathBuf, Arc<Secrets>>>>,
}

/// A place, with its journal if it has one.
pub struct Found {
    pub place: Place,
    pub store: Option<Store>,
}

/// A place that has a Goal.
pub struct Current {
    pub place: Place,
    pub store: Store,
    pub goal: Goal,
}

impl Found {
    pub fn status(&self) -> StatusView {
        let empty = || StatusView::new(&State::default(), now(), false);
        self.store.as_ref().map_or_else(empty, status_of)
    }

    /// Gives the place back if it has no Goal.
    pub fn into_current(self) -> Result<Current, Place> {
        let Self { place, store } = self;
        match store.and_then(|store| Some((store.state().goal()?.clone(), store))) {
            Some((goal, store)) => Ok(Current { place, store, goal }),
            None => Err(place),
        }
    }
}

impl Context {
    pub fn new(target: Target, warn: fn(String)) -> Result<Self> {
        // Asked once, since a server makes a context for each request.
        static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_exe().ok());
        Ok(Self {
            home: Home::find()?,
            program: PROGRAM.clone(),
            target,
            warn,
            secrets: Arc::default(),
        })
    }

    /// Whether this process is in a sandbox that hides the Goals which it would look for. One with a
    /// home of its own, such as a test of `goal`, is not kept from that.
    pub fn is_shut_out(&self) -> bool {
        let hidden = std::env::var_os(RUNNERS_HOME_VARIABLE);
        let has_other_home =
            std::env::var_os(HOME_VARIABLE).is_some_and(|own| Some(&own) != hidden.as_ref());
        engine::channel::socket_of_runner().is_some() && !has_other_home
    }

    pub fn name(&self) -> Name {
        self.target.name.clone().unwrap_or_default()
    }

    /// The same folder, with another `--name`.
    pub fn named(&self, name: Option<Name>) -> Self {
        Self { target: Target { name, ..self.target.clone() }, ..self.clone() }
    }

    /// A copy of this context that is about a plan on `fleet`.
    pub fn on(&self, fleet: Fleet) -> Self {
        Self { target: Target { fleet: Some(fleet), ..self.target.clone() }, ..self.clone() }
    }

    pub fn fleet(&self) -> Option<&Fleet> {
        self.target.fleet.as_ref()
    }

    /// The repository of the folder that the command is about.
    pub fn repository(&self) -> Repository {
        let folder = self.target.directory.as_deref().unwrap_or(Path::new("."));
        Repository::of(folder).with_branches_of(self.fleet().map(|fleet| fleet.remote.clone()))
    }

    /// A copy of this context that drops warnings, for work that is repeated and would warn each time.
    pub fn without_warnings(&self) -> Self {
        Self { warn: drop, ..self.clone() }
    }

    /// Whether `-C` names the folder.
    pub fn is_elsewhere(&self) -> bool {
        self.target.directory.is_some()
    }

    /// The place of the current folder itself, where a new Goal goes.
    pub fn here(&self) -> Result<Place> {
        let folder = match &self.target.directory {
            None => Path::new(".").canonicalize().map_err(|cause| {
                Error::failure(format!("cannot find the current folder: {cause}"))
                    .hint("change to another, or name the workspace with -C")
            })?,
            Some(given) => {
                given.canonicalize().ok().filter(|folder| folder.is_dir()).ok_or_else(|| {
                    Error::usage(format!("{} is not a folder", given.display()))
                        .hint("give -C a folder that exists")
                })?
            }
        };
        let place = self.place_in(&folder);
        self.end_abandoned_comparison(&place)?;
        Ok(place)
    }

    /// After a power cut, a folder may still hold the start's version of some files. No command may
    /// take those for the work.
    fn end_abandoned_comparison(&self, place: &Place) -> Result {
        put_back_if_abandoned(&scratch_folder(&place.journal))?.into_iter().for_each(self.warn);
        Ok(())
    }

    /// As [`here`](Self::here), but also if `-C` names a Goal's folder that is gone.
    pub fn here_or_gone(&self) -> Result<Place> {
        self.here().or_else(|error| self.orphan().ok_or(error))
    }

    pub fn folder_is_gone(&self) -> bool {
        self.target.directory.as_ref().is_some_and(|folder| !folder.is_dir())
    }

    fn place_in(&self, folder: &Path) -> Place {
        self.home.place(folder, &self.name())
    }

    /// The place that `-C` names if its folder is gone, so that its Goal can be read and cleared.
    fn orphan(&self) -> Option<Place> {
        let given = std::path::absolute(self.target.directory.as_ref()?).ok()?;
        let folder = given.ancestors().find_map(|above| {
            let mut folder = above.canonicalize().ok()?;
            folder.extend(given.strip_prefix(above).ok()?);
            Some(folder)
        })?;
        Some(self.place_in(&folder)).filter(|place| place.journal.exists())
    }

    /// The nearest enclosing place that has a Goal; failing that, the nearest with a history;
    /// failing that, [`here`](Self::here).
    pub fn find(&self) -> Result<Found> {
        let (place, store) = self.search()?;
        let store = store?;
        self.end_abandoned_comparison(&place)?;

        if let Some(torn) = store.as_ref().and_then(Store::recovery) {
            (self.warn)(torn.to_string());
        }
        if place.is_emptied() {
            let verify = self.command("journal verify");
            (self.warn)(format!("the journal of {place} is empty; see `{verify}`"));
        }
        Ok(Found { place, store })
    }

    /// As [`find`](Self::find), but also when the journal cannot be opened.
    pub fn find_place(&self) -> Result<Place> {
        Ok(self.search()?.0)
    }

    fn search(&self) -> Result<(Place, Result<Option<Store>, goal_journal::Error>)> {
        let here = self.here_or_gone()?;
        let here = match self.home.owner_of_worktree(&here.workspace) {
            Some(owner) if self.target.name.is_none() => {
                Place { name: owner.unambiguous_name(), ..owner }
            }
            Some(owner) => self.place_in(&owner.workspace),
            None => here,
        };
        let mut cleared = None;
        for folder in here.workspace.ancestors() {
            let place = self.choose(self.home.place(folder, &here.name))?;
            match place.open() {
                Ok(None) => {}
                Ok(Some(store)) if store.state().goal().is_none() => {
                    cleared.get_or_insert((place, Ok(Some(store))));
                }
                opened => return Ok((place, opened)),
            }
        }
        Ok(cleared.unwrap_or((here, Ok(None))))
    }

    /// The place that a name stands for, if tasks of several plans have it.
    fn choose(&self, place: Place) -> Result<Place> {
        if place.name.is_default() {
            return Ok(place);
        }
        let in_variable = std::env::var(PLAN_VARIABLE).ok();
        let wanted = place.name.plan().or(in_variable.as_deref());
        let mut tasks = place.namesakes();
        if let Some(found) = tasks.iter().position(|(id, _)| Some(id.plan.as_str()) == wanted) {
            return Ok(tasks.swap_remove(found).1);
        }
        let is_users_own = place.task().is_none() && place.has_goal();
        if place.name.plan().is_some() || is_users_own {
            return Ok(place);
        }
        if tasks.len() < 2 {
            return Ok(tasks.pop().map_or(place, |(_, task)| task));
        }
        let flags: Vec<String> = tasks.iter().map(|(id, _)| format!("--name {id}")).collect();
        Err(Error::usage(format!("several plans have a task {}", place.name))
            .hint(format!("say which: {}", flags.join(" or "))))
    }

    /// For a new Goal, which from now on hides an enclosing one and has settings of its own.
    pub fn warn_of_enclosing_goal(&self) {
        let Ok(here) = self.here() else { return };
        let is_unfinished = |place: &Place| {
            let store = Store::open_existing(&place.journal).ok().flatten();
            store.is_some_and(|store| {
                store.state().goal().is_some_and(|goal| goal.status() != Status::Complete)
            })
        };
        let mut above = here.workspace.ancestors().skip(1).map(|folder| self.place_in(folder));
        if let Some(place) = above.find(is_unfinished) {
            (self.warn)(format!(
                "this Goal is for {} alone; the unfinished Goal of {place} stays as it is",
                here.workspace.display()
            ));
        }
    }

    /// The Goal for one of the user's controls.
    pub fn controlled(&self) -> Result<Current> {
        let current = self.find()?.into_current().map_err(|place| self.no_goal(&place))?;
        refuse_inside_turn(current.store.state())?;
        Ok(current)
    }

    /// The journal of the turn that this process runs in, wherever the agent has wandered.
    pub fn of_turn(&self) -> Result<Found> {
        let variable = |name| std::env::var_os(name).map(PathBuf::from);
        let workspace = variable(PROJECT_VARIABLE);
        // A host that links the engine keeps its journal where it likes.
        if let (None, None, Some(journal)) = (&self.target.directory, &workspace, variable(JOURNAL))
        {
            let place = Place { journal, ..self.here()? };
            return Ok(Found { store: place.open()?, place });
        }
        let directory = self.target.directory.clone().or(workspace);
        Self { target: Target { directory, ..self.target.clone() }, ..self.clone() }.find()
    }

    pub fn no_goal(&self, place: &Place) -> Error {
        if matches!(Lease::is_held(&place.journal), Ok(true)) {
            return Error::refused("a run is still preparing its Goal here").hint(format!(
                "try again once `{}` shows the Goal, or end that run with Ctrl-C or `kill`",
                self.command("status")
            ));
        }
        Error::refused(format!("there is no Goal in {}", place.workspace.display()))
            .hint(self.how_to_begin(place))
    }

    pub fn how_to_begin(&self, place: &Place) -> String {
        let start = format!("start one with `{} \"OBJECTIVE\"`", self.command("run"));
        let places = place.workspace.ancestors().map(|folder| self.home.place(folder, &place.name));
        let others: BTreeSet<Name> = places.flat_map(|place| place.neighbours()).collect();
        let others: Vec<String> = others.iter().map(Name::to_string).collect();
        if others.is_empty() {
            return start;
        }
        format!("{start}, or choose with --name among: {}", others.join(", "))
    }

    /// A command line that reaches the same Goal as this one did.
    pub fn command(&self, words: &str) -> String {
        self.target.command(words)
    }

    /// A command line that merges `branch`, unless that is done or there is no folder to do so in.
    pub fn merge(&self, branch: &str) -> Option<String> {
        let repository = self.repository();
        if self.folder_is_gone()
            || repository.is_merged(branch).or_log("look at the branch") == Some(true)
        {
            return None;
        }
        Some(self.git(&format!("merge {}", shell_word(&repository.name_of(branch)))))
    }

    /// A command line for git in the same folder as this one.
    pub fn git(&self, words: &str) -> String {
        self.target.git(words)
    }

    pub fn secrets(&self, place: &Place) -> Arc<Secrets> {
        let mut known = self.secrets.lock();
        Arc::clone(known.entry(place.workspace.clone()).or_insert_with(|| place.secrets()))
    }

    /// The settings for a place: its files, what `goal` remembers, then `flags`.
    pub fn settings(&self, place: &Place, goal: Option<&Goal>, flags: Layer) -> Result<Settings> {
        let mut settings = engine::remembered(self.home.settings(&place.workspace), goal, flags)?;
        self.secrets(place).take_out_of(&mut settings)?;
        Ok(settings)
    }

    /// The configuration of `goal`, with the options that it remembers.
    pub fn config_of(&self, place: &Place, goal: &Goal) -> Result<Config> {
        Ok(self.config(place, goal.branch(), self.settings(place, Some(goal), Layer::new())?))
    }

    /// What an engine needs to work on a Goal of `place`, which may have a `branch`.
    pub fn config(&self, place: &Place, branch: Option<&str>, settings: Settings) -> Config {
        let worktree = branch.map(|branch| self.home.worktree(place, branch));
        let folder = worktree.as_ref().map_or_else(|| place.workspace.clone(), Worktree::folder);
        let has_own_home = std::env::var_os(HOME_VARIABLE).is_some_and(|root| !root.is_empty());
        let name = place.name.own().to_string();
        let variables = [
            (NAME_VARIABLE, Some(&*name)),
            (PROJECT_VARIABLE, place.workspace.to_str()),
            (HOME_VARIABLE, self.home.state.to_str().filter(|_| has_own_home)),
            (RUNNERS_HOME_VARIABLE, self.home.state.to_str()),
        ];
        let variables = variables.map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        Config {
            sources: self.home.settings(&place.workspace),
            goal_program: self.program.clone(),
            variables: variables.into_iter().flatten().collect(),
            unmeasured: self.home.own_paths(&folder),
            private: self.home.private_paths(&place.workspace),
            guard_folder: Some(self.home.guard_folder()),
            journal: place.journal.clone(),
            secrets: self.secrets(place),
            folder,
            worktree,
            user_home: std::env::home_dir().and_then(|home| home.canonicalize().ok()),
            neighbourhood: Some(Arc::new(Neighbours {
                home: self.home.clone(),
                place: place.clone(),
            })),
            ..Config::new(&place.workspace, settings)
        }
    }
}

/// Keeps an agent from lifting its own ceiling or rewriting its own objective by accident.
pub fn refuse_inside_turn(state: &State) -> Result {
    let Some(goal) = state.goal() else { return Ok(()) };
    match Ticket::from_env() {
        Ok(None) => Ok(()),
        Ok(Some(ticket)) if ticket.permit().goal().id() != goal.id() => Ok(()),
        Ok(Some(_)) | Err(_) => Err(Error::refused(format!(
            "only the user may control this Goal, and {} says that this is one of its turns",
            TURN
        ))
        .hint(FOR_AGENTS)),
    }
}

/// Whether what this process prints may reach an agent. One that a Stop hook drives has no ticket
/// in its environment, so there any running turn counts.
pub fn may_reach_agent(state: &State) -> bool {
    let is_hooked = !state.needs_lease() && matches!(state.task(), Some(Task::Turn(_)));
    is_hooked || is_in_turn()
}

/// Whether a runner's agent or check has started this process.
pub fn is_in_turn() -> bool {
    !matches!(Ticket::from_env(), Ok(None))
}
