//! One run's bounds, from proving its sandbox to clearing that away.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use goal_core::{Denial, SandboxGap, SandboxKind};
use goal_settings::{AgentChoice, Delegate, HostPattern, Settings};

use super::allowances::Allowances;
use super::guard::{self, Guard};
use super::policies::{Ground, Policies, Role};
use crate::agent::needs::Provider;
use crate::error::{Error, OrLog, Result};
use crate::process::{Errand, Supervisor};
use crate::sandbox::{Network, Sandbox, real_path};
use crate::workspace::remove;

/// The path of a socket may have about 100 bytes, and programs make theirs in TMPDIR.
const LONGEST_TEMPORARY_FOLDER: usize = 30;
const CHANNEL_FILE: &str = "channel";

/// Starts a Goal's children, each within the bounds of its role.
pub struct Bounds {
    supervisor: Supervisor,
    /// `None` with `--sandbox=false`.
    confined: Option<Confined>,
}

struct Confined {
    sandbox: Arc<Sandbox>,
    policies: Policies,
    folder: Folder,
}

/// The sandbox's own folder, which holds its temporary files.
struct Folder(PathBuf);

/// The settings that a sandbox is made from.
#[derive(PartialEq, Eq)]
pub struct Terms {
    is_on: bool,
    lists: [Vec<String>; 4],
    network: Vec<HostPattern>,
    agents: Vec<AgentChoice>,
}

impl Terms {
    pub fn of(settings: &Settings) -> Self {
        let delegates = settings.judge().into_iter().chain([settings.checkpoints()]);
        let judges = delegates.filter_map(|delegate| match delegate {
            Delegate::Command(line) => Some(AgentChoice::Exec(line)),
            _ => None,
        });
        let fallbacks = settings.fallbacks().into_iter().map(AgentChoice::Known);
        let lists = [
            settings.allow_write(),
            settings.allow_read(),
            settings.allow_env(),
            settings.hidden_checks(),
        ];
        Self {
            is_on: settings.sandbox(),
            lists: lists.map(<[String]>::to_vec),
            network: settings.network(),
            agents: settings.agent().into_iter().chain(fallbacks).chain(judges).collect(),
        }
    }

    /// The widest roles of a run.
    pub fn roles(&self) -> Vec<Role<'_>> {
        self.agents.iter().map(Role::Agent).chain([Role::Check]).collect()
    }

    /// `None` if there is to be no sandbox.
    fn network(&self) -> Result<Option<Network>> {
        if self.network.is_empty() {
            return Ok(self.is_on.then_some(Network::Open));
        }
        if !self.is_on {
            return Err(Error::usage("--network needs the sandbox, which is turned off")
                .hint("give --sandbox, or --network \"\""));
        }
        let agents = self.roles().into_iter().flat_map(Role::agents);
        let providers = agents.flat_map(|agent| Provider::of(agent).hosts);
        Ok(Some(Network::Only(self.network.iter().cloned().chain(providers).collect())))
    }
}

impl Bounds {
    /// Bounds that confine nothing.
    pub fn none(supervisor: Supervisor) -> Self {
        Self { supervisor, confined: None }
    }

    /// Proves the sandbox that the settings ask for, or says why there is none.
    pub fn open(ground: &Ground, supervisor: Supervisor) -> Result<Self> {
        let Some(network) = Terms::of(ground.settings).network()? else {
            return Ok(Self::none(supervisor));
        };
        let folder = Folder::create(ground.project)?;
        supervisor.leave_sandbox_folder(&folder.0);
        let sandbox = Sandbox::open(&folder.0, &network)?;
        let mut policies = Policies::new(ground, &sandbox, &folder.0)?;
        policies.allow_socket(&folder.0.join(CHANNEL_FILE));
        let confined = Confined { sandbox: Arc::new(sandbox), policies, folder };
        Ok(Self { supervisor, confined: Some(confined) })
    }

    /// What starts children in `role`.
    pub fn supervisor(&self, role: Role) -> Supervisor {
        match &self.confined {
            Some(it) => self.supervisor.within(Arc::clone(&it.sandbox), it.policies.of(role)),
            None => self.supervisor.clone(),
        }
    }

    /// Ends all that was ever started here, background jobs of finished children included.
    pub fn end_all(&self) {
        self.supervisor.end_all();
        self.confined.iter().for_each(|confined| confined.sandbox.end_all());
    }

    /// If this process dies while the value lives, the watchdog puts back the files that `notes` name.
    pub fn leave_errand(&self, notes: &Path) -> Errand {
        self.supervisor.leave_errand(notes)
    }

    pub fn kind(&self) -> SandboxKind {
        self.confined.as_ref().map_or(SandboxKind::None, |it| it.sandbox.kind())
    }

    pub fn gaps(&self) -> Vec<SandboxGap> {
        self.confined.iter().flat_map(|it| it.sandbox.gaps()).collect()
    }

    pub fn take_denials(&self) -> Vec<Denial> {
        self.confined.iter().flat_map(|it| it.sandbox.take_denials()).collect()
    }

    /// Where children reach the runner, if they cannot reach its journal.
    pub fn channel_socket(&self) -> Option<PathBuf> {
        Some(self.confined.as_ref()?.folder.0.join(CHANNEL_FILE))
    }

    /// A folder that children can read, and the path by which they find `program`.
    pub fn place_for_link_to(&self, program: &Path) -> Option<(PathBuf, PathBuf)> {
        let folder = self.confined.as_ref()?.folder.0.join("bin");
        Some((folder, self.supervisor(Role::Check).inside(program)))
    }

    /// Begins to watch the hooks and settings that the sandbox cannot keep from `roles`.
    pub fn guard(&self, roles: &[Role], places: guard::Places) -> Result<Guard> {
        let Some(Confined { sandbox, policies, folder }) = &self.confined else {
            return Ok(Guard::default());
        };
        Guard::begin(policies.to_guard(roles, sandbox), places, &folder.0)
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        self.sandbox.end_all();
    }
}

impl Folder {
    fn create(project: &Path) -> Result<Self> {
        let usual = real_path(&std::env::temp_dir());
        let is_fit = usual.as_os_str().len() <= LONGEST_TEMPORARY_FOLDER
            && usual.is_dir()
            && !usual.starts_with(project);
        let within = if is_fit { usual } else { real_path("/tmp".as_ref()) };
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("goal-").tempdir_in(&within);
        Ok(Self(folder.map_err(Error::io("make the sandbox's folder in", &within))?.keep()))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        remove(&self.0).or_log("remove the sandbox's folder");
    }
}

/// Fails as a run would for want of a sandbox, or of a path that the settings allow. Returns the
/// sandbox's kind and its gaps.
pub fn require_sandbox(
    settings: &Settings,
    project: &Path,
) -> Result<(SandboxKind, Vec<SandboxGap>)> {
    let Some(network) = Terms::of(settings).network()? else {
        return Ok((SandboxKind::None, Vec::new()));
    };
    Allowances::read(settings, project, project)?;
    let folder = Folder::create(project)?;
    let sandbox = Sandbox::open(&folder.0, &network)?;
    Ok((sandbox.kind(), sandbox.gaps()))
}

/// For the watchdog, once the children of a killed runner have ended.
pub fn clean_up_after_runner(folder: &Path) {
    guard::restore_for_dead_runner(folder).or_log("restore hooks and settings");
    remove(folder).or_log("remove the sandbox's folder");
}
