//! Where state and settings are kept: outside every workspace, out of reach of `git clean`.
//!
//! ```text
//! STATE/workspaces/FOLDER-HASH/workspace      the workspace's path
//! STATE/workspaces/FOLDER-HASH/NAME.journal   one for each --name
//! STATE/workspaces/FOLDER-HASH/goal.record    the recorded states of all its Goals
//! STATE/workspaces/FOLDER-HASH/NAME.plan      a plan's log
//! STATE/worktrees/FOLDER-HASH/NAME/BRANCH     the worktree of that Goal
//! STATE/detached/TIME-PROCESS.log             what a detached run prints
//! STATE/conversations/HASH                    the workspace that a Stop hook bound one to
//! STATE/index/goals.sqlite                    a cache of them all, for `list` and `stats`
//! ```

mod plans;
mod worktrees;

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use goal_journal::Store;
use goal_settings::Sources;

pub use self::plans::{PLAN_NOTE, PlanPlace};
use crate::error::{Error, Result};

pub const HOME_VARIABLE: &str = "GOAL_HOME";
const SYSTEM_SETTINGS_VARIABLE: &str = "GOAL_SYSTEM_SETTINGS";
const SETTINGS_FILE: &str = "settings.json";
const WORKSPACE_FILE: &str = "workspace";
const JOURNAL_EXTENSION: &str = "journal";

/// Tells apart the Goals of one workspace. It is safe as a file name and as a shell word.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(String);

impl Name {
    const MAX_BYTES: usize = 64;

    /// The words of `text` in lower case and joined by dashes, as many as fit in `max_bytes`.
    pub fn from_words(text: &str, max_bytes: usize) -> Option<Self> {
        let words: Vec<&str> =
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut whole = words.join("-").to_lowercase();
        whole.retain(|c| c.is_alphanumeric() || c == '-');
        let end = whole.floor_char_boundary(max_bytes.min(Self::MAX_BYTES));
        let splits_word = !whole[end..].is_empty() && !whole[end..].starts_with('-');
        let end = whole[..end].rfind('-').filter(|_| splits_word).unwrap_or(end);
        whole[..end].parse().ok()
    }

    /// `text` itself if that is a name, or else its words.
    pub fn after(text: &str) -> Option<Self> {
        text.parse().ok().or_else(|| Self::from_words(text, Self::MAX_BYTES))
    }

    /// Itself, or its words if git would not take it at the end of a branch's name.
    pub fn for_branch(&self) -> Self {
        let is_refused =
            self.0.contains("..") || self.0.ends_with('.') || self.0.ends_with(".lock");
        Self::from_words(&self.0, Self::MAX_BYTES)
            .filter(|_| is_refused)
            .unwrap_or_else(|| self.clone())
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Default for Name {
    fn default() -> Self {
        Self("default".to_owned())
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
        if name.starts_with(char::is_alphanumeric)
            && name.len() <= Self::MAX_BYTES
            && name.chars().all(allowed)
        {
            return Ok(Self(name.to_owned()));
        }
        Err(format!(
            "a name starts with a letter or digit, goes on with those, `-`, `_` or `.`, and has at \
             most {} bytes",
            Self::MAX_BYTES
        ))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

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

    /// Every layer of settings below a Goal's own.
    pub fn settings(&self, workspace: &Path) -> Sources {
        Sources::new()
            .system_file(system_settings())
            .user_file(self.config.join(SETTINGS_FILE))
            .workspace_file(workspace.join(".goal").join(SETTINGS_FILE))
            .environment(std::env::vars_os())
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
            journal: folder.join(format!("{name}.{JOURNAL_EXTENSION}")),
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

    /// What of ours may lie inside `workspace`, where a change to it is nobody's progress.
    pub fn own_paths(&self, workspace: &Path) -> Vec<PathBuf> {
        let holds_workspace =
            self.state.canonicalize().is_ok_and(|state| workspace.starts_with(state));
        if holds_workspace {
            vec![self.workspaces(), self.index_folder(), self.conversations()]
        } else {
            vec![self.state.clone()]
        }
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
        journal.extension().filter(|extension| *extension == kind)?;
        let name = journal.file_stem()?.to_str()?.parse().ok()?;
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
        Ok(store)
    }

    fn record_workspace(&self) -> Result {
        let record = self.journal.with_file_name(WORKSPACE_FILE);
        let path = self.workspace.to_string_lossy();
        if fs::read_to_string(&record).ok().as_deref() != Some(&path) {
            let write = || {
                let mut file = tempfile::NamedTempFile::new_in(record.with_file_name(""))?;
                std::io::Write::write_all(&mut file, path.as_bytes())?;
                file.as_file().sync_all()?;
                file.persist(&record).map(drop).map_err(std::io::Error::from)
            };
            write().map_err(Error::io("write", &record))?;
        }
        Ok(())
    }

    /// Every place of this workspace that has a journal.
    pub fn siblings(&self) -> Result<Vec<Self>> {
        places_in(&self.journal.with_file_name(""))
    }

    /// The other names that have a journal in this workspace.
    pub fn neighbours(&self) -> Vec<Name> {
        let places = self.siblings().unwrap_or_default();
        places.into_iter().map(|place| place.name).filter(|name| *name != self.name).collect()
    }
}
