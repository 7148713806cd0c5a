//! Where state and settings are kept: outside every workspace, out of reach of `git clean`.
//!
//! ```text
//! STATE/workspaces/FOLDER-HASH/workspace      the workspace's path
//! STATE/workspaces/FOLDER-HASH/NAME.journal   one for each --name; PLAN+TASK for PLAN/TASK
//! STATE/workspaces/FOLDER-HASH/goal.record    the recorded states of all its Goals
//! STATE/workspaces/FOLDER-HASH/NAME.plan      a plan's log
//! STATE/workspaces/FOLDER-HASH/goal.secrets   the secrets that were typed into commands
//! STATE/worktrees/FOLDER-HASH/NAME/BRANCH     the worktree of that Goal
//! STATE/clones/NUMBER/NAME-HASH               a worker's copy of a repository
//! STATE/detached/TIME-PROCESS.log             what a detached run prints
//! STATE/conversations/HASH                    the workspace that a Stop hook bound one to
//! STATE/guarded/HASH                          the original of a hook or a setting, during a run
//! STATE/index/goals.sqlite                    a cache of them all, for `list` and `stats`
//! CONFIG/trusted/HASH                         a workspace's settings, as `goal trust` accepted them
//! ```

pub mod disk;
mod name;
mod plans;
mod worktrees;

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use goal_journal::Store;
use goal_settings::Sources;

pub use self::name::Name;
pub use self::plans::PlanPlace;
use crate::error::{Error, OrLog, Result};
use crate::secrets::Secrets;
use crate::workspace::write_durably;

pub const HOME_VARIABLE: &str = "GOAL_HOME";
const SYSTEM_SETTINGS_VARIABLE: &str = "GOAL_SYSTEM_SETTINGS";
const SETTINGS_FILE: &str = "settings.json";
const WORKSPACE_FILE: &str = "workspace";
const JOURNAL_EXTENSION: &str = "journal";

#[derive(Clone, Debug)]
pub struct Home {
    pub state: PathBuf,
    config: PathBuf,
}

impl Home {
    pub fn find() -> Result<Self> {
        if let Some(root) = std::env::var_os(HOME_VARIABLE).filter(|root| !root.is_empty()) {
            let root = std::path::absolute(root)?;
            return Ok(Self { state: root.clone(), config: root });
        }
        let folders = directories::ProjectDirs::from("", "", "goal").ok_or_else(|| {
            Error::usage("there is no home folder to keep Goals in")
                .hint(format!("set {HOME_VARIABLE} to a folder"))
        })?;
        let state = folders.state_dir().unwrap_or_else(|| folders.data_local_dir());
        Ok(Self { state: state.to_owned(), config: folders.config_dir().to_owned() })
    }

    /// A home with the same settings, whose Goals are in `state`.
    pub fn with_state(&self, state: PathBuf) -> Self {
        Self { state, ..self.clone() }
    }

    /// Where a fleet's workers keep their copies of repositories.
    pub fn clones(&self) -> PathBuf {
        self.state.join("clones")
    }

    /// Every layer of settings below a Goal's own.
    pub fn settings(&self, workspace: &Path) -> Sources {
        Sources::new()
            .system_file(system_settings())
            .user_file(self.config.join(SETTINGS_FILE))
            .workspace_file(workspace.join(".goal").join(SETTINGS_FILE))
            .trusting(fs::read_to_string(self.trust_file(workspace)).ok())
            .environment(std::env::vars_os())
    }

    /// Holds the text of the workspace's settings, as the user has accepted it.
    pub fn trust_file(&self, workspace: &Path) -> PathBuf {
        let hash = blake3::hash(workspace.as_os_str().as_encoded_bytes()).to_hex();
        self.trust_folder().join(&hash[..32])
    }

    fn trust_folder(&self) -> PathBuf {
        self.config.join("trusted")
    }

    /// `workspace` must be canonical.
    pub fn place(&self, workspace: &Path, name: &Name) -> Place {
        let folder_name = workspace.file_name().unwrap_or_default().to_string_lossy();
        let label: String =
            folder_name.chars().filter(char::is_ascii_alphanumeric).take(24).collect();
        let hash = blake3::hash(workspace.as_os_str().as_encoded_bytes()).to_hex();
        let folder = self.workspaces().join(format!("{label}-{}", &hash[..16]));
        Place {
            workspace: workspace.to_owned(),
            name: name.clone(),
            journal: folder.join(format!("{}.{JOURNAL_EXTENSION}", name.file_stem())),
        }
    }

    /// Every journal of every workspace.
    pub fn places(&self) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for folder in entries(&self.workspaces())? {
            places.extend(places_in(&folder)?);
        }
        Ok(places)
    }

    /// The paths of `goal`'s own that may lie inside `workspace`. A change to them is not progress.
    pub fn own_paths(&self, workspace: &Path) -> Vec<PathBuf> {
        let holds_workspace =
            self.state.canonicalize().is_ok_and(|state| workspace.starts_with(state));
        if holds_workspace {
            vec![
                self.workspaces(),
                self.index_folder(),
                self.conversations(),
                self.guard_folder(),
                self.trust_folder(),
            ]
        } else {
            vec![self.state.clone()]
        }
    }

    /// The paths of `goal`'s own that no command in a sandbox on `workspace` may read.
    pub fn private_paths(&self, workspace: &Path) -> Vec<PathBuf> {
        let mut paths = self.own_paths(workspace);
        paths.extend([
            self.detached_output(),
            self.config.join(SETTINGS_FILE),
            self.trust_folder(),
        ]);
        paths.extend(self.worktree_folders());
        paths
    }

    pub fn guard_folder(&self) -> PathBuf {
        self.state.join("guarded")
    }

    /// The file that names the workspace whose Goal of this `name` a conversation drives.
    pub fn conversation_file(&self, conversation: &str, name: &Name) -> PathBuf {
        let hash = blake3::hash(format!("{name}/{conversation}").as_bytes()).to_hex();
        self.conversations().join(&hash[..32])
    }

    fn conversations(&self) -> PathBuf {
        self.state.join("conversations")
    }

    pub fn detached_output(&self) -> PathBuf {
        self.state.join("detached")
    }

    pub fn index(&self) -> PathBuf {
        self.index_folder().join("goals.sqlite")
    }

    fn index_folder(&self) -> PathBuf {
        self.state.join("index")
    }

    fn workspaces(&self) -> PathBuf {
        self.state.join("workspaces")
    }
}

fn system_settings() -> PathBuf {
    if let Some(file) = std::env::var_os(SYSTEM_SETTINGS_VARIABLE) {
        return file.into();
    }
    let folder = if cfg!(windows) {
        r"C:\ProgramData\goal"
    } else if cfg!(target_os = "macos") {
        "/Library/Application Support/goal"
    } else {
        "/etc/goal"
    };
    Path::new(folder).join(SETTINGS_FILE)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let listed = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.map_err(Error::io("list", folder))?;
    paths.sort();
    Ok(paths)
}

fn places_in(folder: &Path) -> Result<Vec<Place>> {
    files_in(folder, JOURNAL_EXTENSION)
}

/// A place for each file of one kind in a workspace's folder, with that file as its journal.
fn files_in(folder: &Path, kind: &str) -> Result<Vec<Place>> {
    // A journal whose workspace went unrecorded is still listed, under its own folder.
    let recorded = fs::read_to_string(folder.join(WORKSPACE_FILE)).ok();
    let workspace = recorded.map_or_else(|| folder.to_owned(), PathBuf::from);
    let place = |journal: PathBuf| {
        if journal.extension()? != kind {
            return None;
        }
        let name = Name::from_file_stem(journal.file_stem()?.to_str()?)?;
        Some(Place { workspace: workspace.clone(), name, journal })
    };
    Ok(entries(folder)?.into_iter().filter_map(place).collect())
}

/// One workspace and name, whose successive Goals share one journal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub workspace: PathBuf,
    pub name: Name,
    pub journal: PathBuf,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.workspace.display())?;
        if self.name.is_default() { Ok(()) } else { write!(f, " (--name {})", self.name) }
    }
}

impl Place {
    /// Opens the journal for writing, and creates it if need be.
    pub fn create(&self) -> Result<Store> {
        let store = Store::open(&self.journal)?;
        self.record_workspace()?;
        Ok(self.masking(store))
    }

    /// Opens the journal if there is one, at the least cost.
    pub fn open(&self) -> Result<Option<Store>, goal_journal::Error> {
        Ok(Store::open_existing(&self.journal)?.map(|store| self.masking(store)))
    }

    /// Whether its journal has been cut to nothing. One with no record still has a header.
    pub fn is_emptied(&self) -> bool {
        self.journal.metadata().is_ok_and(|file| file.len() == 0)
    }

    fn masking(&self, mut store: Store) -> Store {
        store.mask_with(self.secrets());
        store
    }

    pub fn secrets(&self) -> Arc<Secrets> {
        Secrets::of(&self.workspace, &self.journal)
    }

    fn record_workspace(&self) -> Result {
        let record = self.journal.with_file_name(WORKSPACE_FILE);
        let path = self.workspace.to_string_lossy();
        if fs::read_to_string(&record).ok().as_deref() != Some(&path) {
            write_durably(&record, path.as_bytes()).map_err(Error::io("write", &record))?;
        }
        Ok(())
    }

    /// Every place of this workspace that has a journal.
    pub fn siblings(&self) -> Result<Vec<Self>> {
        places_in(&self.journal.with_file_name(""))
    }

    /// The other names that have a journal in this workspace.
    pub fn neighbours(&self) -> Vec<Name> {
        let places = self.siblings().or_log("list the Goals").unwrap_or_default();
        places.into_iter().map(|place| place.name).filter(|name| *name != self.name).collect()
    }
}
