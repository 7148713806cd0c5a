//! The policy for each role that a child of a Goal's can have.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use goal_settings::{AgentChoice, AgentName, Settings};

use super::allowances::Allowances;
use super::checkout::{self, UsersCopy};
use super::guard::{Item, Watch};
use super::{caches, hidden_checks, keys};
use crate::agent::needs::{OwnPlaces, PROJECT_HOOKS, PROJECT_SETTINGS, Provider, agents_in};
use crate::error::{OrLog, Result};
use crate::sandbox::{Access, OwnPorts, Policy, Sandbox, Side, real_path};
use crate::workspace::GitSetup;
use crate::workspace::worktree::Worktree;

/// Where a Goal works, and what of `goal`'s own lies around it.
pub struct Ground<'a> {
    pub settings: &'a Settings,
    /// Where its commands start.
    pub folder: &'a Path,
    /// The user's own folder, which is `folder` unless that is in a worktree.
    pub project: &'a Path,
    pub worktree: Option<&'a Worktree>,
    /// The host's files, which no child may read.
    pub private: Vec<PathBuf>,
    /// Hidden checks in addition to those in the settings.
    pub other_hidden_checks: &'a [String],
    /// Paths that children must be able to read, even inside a private folder.
    pub shown: Vec<PathBuf>,
    pub ports: Option<OwnPorts>,
}

/// What a child is started for.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    Agent(&'a AgentChoice),
    /// An agent that judges, summarises or drafts.
    Reader(&'a AgentChoice),
    /// A command that judges or summarises. It may start an agent.
    Judge(&'a str),
    /// Also the command of a score.
    Check,
    HiddenCheck,
    Setup,
}

pub struct Policies {
    /// What all roles have, but for the allowances.
    common: Policy,
    allowances: Allowances,
    /// The writable folders that hold the work.
    workspace: Vec<PathBuf>,
    git: GitSetup,
    /// The folders in which agents look for a project's settings.
    agents_folders: BTreeSet<PathBuf>,
    hidden_check_files: BTreeSet<PathBuf>,
    users_copy: UsersCopy,
    has_own_repository: bool,
}

impl Policies {
    /// `folder` is the sandbox's own.
    pub fn new(ground: &Ground, sandbox: &Sandbox, folder: &Path) -> Result<Self> {
        let Ground { settings, project, worktree, .. } = *ground;
        let work = real_path(ground.folder);
        let top = worktree.map_or_else(|| work.clone(), |worktree| real_path(&worktree.root));
        let mut allowances = Allowances::read(settings, project, &work)?;
        let git = GitSetup::of(&top).unwrap_or_default();

        let mut common = sandbox.base_policy();
        common.ports = ground.ports.clone();
        common.set(&top, Access::Write);
        caches::allow(&mut common, &top);
        caches::allow_enclosing_build(&mut common, &work);
        git.folders.iter().for_each(|folder| common.allow(folder, Access::Write));
        git.controls.iter().for_each(|control| common.limit(control, Access::Read));
        keys::hide(&mut common);
        for private in ground.private.iter().map(|path| real_path(path)).filter(|it| *it != top) {
            common.limit(private, Access::Hidden);
        }
        let users_copy = match worktree {
            Some(worktree) => {
                let commands: Vec<&str> = settings.commands().map(String::as_str).collect();
                let asked = (commands.as_slice(), &mut allowances);
                checkout::separate(&mut common, worktree, asked, (sandbox, folder))?
            }
            None => UsersCopy::default(),
        };
        ground.shown.iter().for_each(|path| common.allow(path, Access::Read));

        let mut widened = common.clone();
        allowances.apply(&mut widened);
        keys::offer_stand_ins(&mut widened, folder)?;
        common.variables = widened.variables.clone();
        let checks = (settings, ground.other_hidden_checks);
        let hidden_check_files = hidden_checks::files(checks, project, &widened);
        let policies = Self {
            common,
            allowances,
            agents_folders: [work, top.clone()].into(),
            workspace: [top].into_iter().chain(git.folders.clone()).collect(),
            git,
            hidden_check_files,
            users_copy,
            has_own_repository: worktree.is_some(),
        };
        sandbox.require_able(&policies.of(Role::Check))?;
        Ok(policies)
    }

    /// Lets every role connect to `socket`.
    pub fn allow_socket(&mut self, socket: &Path) {
        self.common.set(socket, Access::Connect);
    }

    pub fn of(&self, role: Role) -> Policy {
        let mut policy = self.common.clone();
        for agent in role.agents() {
            admit(&mut policy, agent);
        }
        match role {
            Role::Agent(_) => policy.side = Side::Agent,
            Role::Reader(_) => self.workspace.iter().for_each(|it| policy.set(it, Access::Read)),
            Role::Setup => {
                self.users_copy.hidden.iter().for_each(|top| policy.set(top, Access::Read));
                // The setup makes the worktree's own environment where the user's would be shown.
                policy.relocation.iter_mut().for_each(|relocation| relocation.carried.clear());
                // Filling a submodule or installing a project's hooks changes these.
                let own = self.git.controls.iter().filter(|it| self.is_in_workspace(it));
                if self.has_own_repository {
                    own.for_each(|control| policy.set(control, Access::Write));
                }
            }
            Role::HiddenCheck => policy.keep_output_secret(),
            Role::Judge(_) | Role::Check => {}
        }
        if !matches!(role, Role::HiddenCheck) {
            self.hidden_check_files.iter().for_each(|file| policy.set(file, Access::Hidden));
        }
        self.allowances.apply(&mut policy);
        policy
    }

    fn is_in_workspace(&self, path: &Path) -> bool {
        self.workspace.iter().any(|folder| path.starts_with(folder))
    }

    /// The hooks and settings that a child in one of `roles` could change, although it should not.
    pub fn to_guard(&self, roles: &[Role], sandbox: &Sandbox) -> Vec<Item> {
        let mut items: Vec<Item> =
            self.git.controls.iter().map(|it| Item::new(it, Watch::Whole)).collect();
        if self.git.entry.is_dir() {
            items.push(Item::new(&self.git.entry, Watch::StaysAFolder));
        }
        for folder in &self.agents_folders {
            items.extend(PROJECT_HOOKS.map(|name| Item::new(&folder.join(name), Watch::Whole)));
            items.extend(
                PROJECT_SETTINGS.map(|name| Item::new(&folder.join(name), Watch::Commands)),
            );
        }
        for places in roles.iter().flat_map(|role| role.agents()).map(OwnPlaces::of) {
            items.extend(places.hooks.iter().map(|path| Item::new(path, Watch::Whole)));
            items.extend(places.settings.iter().map(|path| Item::new(path, Watch::Settings)));
        }
        let policies: Vec<Policy> = roles.iter().map(|role| self.of(*role)).collect();
        let is_exposed = |policy: &Policy, Item { path, watch }: &Item| {
            let is_limited = policy.access(path) < Access::Write || *watch == Watch::StaysAFolder;
            !(is_limited && sandbox.can_protect(path))
        };
        items.retain_mut(|item| {
            let folder = item.path.with_file_name("");
            let mut writers =
                policies.iter().filter(|it| it.access(&folder) == Access::Write).peekable();
            if writers.peek().is_none() {
                return false;
            }
            if writers.any(|policy| is_exposed(policy, item)) {
                return true;
            }
            // A file loses its mount when the user replaces it, as `git config` does. Their own
            // change must stay, so only what runs a program is watched.
            item.watch = item.narrowest_watch();
            sandbox.has_mounts() && item.path.is_file() && item.watch != Watch::Whole
        });
        items.retain(|item| !self.allowances.names_for_writing(&item.path));
        // A folder comes before what it holds, so it is put back first.
        items.sort();
        items.dedup();
        items
    }
}

impl Role<'_> {
    pub(super) fn agents(self) -> Vec<AgentName> {
        match self {
            Self::Agent(choice) | Self::Reader(choice) => agents_in(choice),
            Self::Judge(line) => agents_in(&AgentChoice::Exec(line.to_owned())),
            Self::Check | Self::HiddenCheck | Self::Setup => Vec::new(),
        }
    }
}

/// Gives `policy` what `agent` needs to run and to sign in.
fn admit(policy: &mut Policy, agent: AgentName) {
    let OwnPlaces { state, sign_in, settings, hooks } = OwnPlaces::of(agent);
    for folder in &state {
        crate::workspace::create_private_folder(folder).or_log("make an agent's folder");
        policy.allow(folder, Access::Write);
    }
    for file in &sign_in {
        // Not through a link, which the agent could have made.
        let file = real_path(&file.with_file_name("")).join(file.file_name().unwrap_or_default());
        policy.set(file, Access::Write);
    }
    settings.iter().chain(&hooks).for_each(|path| policy.limit(path, Access::Read));

    let Provider { variables, key_folders, .. } = Provider::of(agent);
    key_folders.iter().for_each(|folder| policy.allow(folder, Access::Read));
    let is_needed = |name: &str| variables.iter().any(|start| name.starts_with(start));
    policy.withheld.retain(|name| !is_needed(&name.to_string_lossy()));
    if agent == AgentName::Claude {
        if let Some(temporary) = policy.variables.get(std::ffi::OsStr::new("TMPDIR")).cloned() {
            policy.set_variable("CLAUDE_CODE_TMPDIR", temporary);
        }
        // An update could only fail, or be undone after the turn.
        policy.set_variable("DISABLE_AUTOUPDATER", "1");
        policy.set_variable("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
        if cfg!(target_os = "macos")
            && let Some(home) = std::env::home_dir()
        {
            policy.allow(home.join(keys::KEYCHAINS), Access::Write);
        }
    }
}
