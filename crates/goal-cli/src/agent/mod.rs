//! Drives coding agents. Each agent's quirks live in the module that bears its name.
//!
//! An agent stays up between turns ([`live`]), and [`conversation`] makes it a [`Driver`].

mod acp;
mod attempt;
mod bookmark;
mod claude;
mod codex;
pub mod control;
mod conversation;
pub mod driver;
pub mod exec;
mod fault;
pub mod files;
mod gemini;
pub mod goal_tools;
mod headless;
pub mod json;
mod latest;
mod link;
mod live;
pub mod needs;
mod opencode;
mod qwen;
mod relay;
#[cfg(test)]
mod replay;
mod role;
mod setup;
pub mod transcript;
mod usage;
pub mod version;

use std::path::{Path, PathBuf};

use goal_settings::{AgentChoice, AgentName};

use self::conversation::Continuing;
use self::driver::{Abilities, Driver, Profile};
use self::exec::Exec;
pub use self::latest::latest_conversation;
pub use self::role::Role;
use self::setup::Setup;
pub use self::setup::with_model;
use crate::process::Supervisor;
use crate::secrets::Secrets;

/// Which agent to run, where, and with what rights.
pub struct Launch {
    pub choice: AgentChoice,
    /// The user's own arguments for the agent.
    pub args: Vec<String>,
    pub workspace: PathBuf,
    pub role: Role,
    pub supervisor: Supervisor,
    /// The `goal` program that serves the Goal's tools, if they are to be offered.
    pub tool_server: Option<PathBuf>,
}

impl Launch {
    /// The same, with its command line and its arguments as the user typed them.
    pub fn revealing(mut self, secrets: &Secrets) -> Self {
        let line = match &mut self.choice {
            AgentChoice::Exec(line) | AgentChoice::Acp(line) => Some(line),
            _ => None,
        };
        for text in line.into_iter().chain(&mut self.args) {
            *text = secrets.reveal(text);
        }
        self
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("`{0}` is not on PATH; install it, or choose another agent (`goal doctor` lists them)")]
    NotOnPath(String),
    #[error(transparent)]
    TooOld(#[from] version::TooOld),
    #[error("an argument for the agent holds a NUL character")]
    Unquotable(#[from] shlex::QuoteError),
    #[error("this version of goal has no driver for that agent")]
    NoDriver,
}

/// Prepares a driver. Until the first turn, the agent is at most asked for its version.
pub fn open(launch: Launch) -> Result<Box<dyn Driver>, OpenError> {
    let Launch { choice, args, workspace, role, supervisor, tool_server } = launch;
    let supervisor = match role {
        Role::ReadOnly => supervisor.without_background_jobs(),
        Role::Worker(_) => supervisor,
    };
    let mut setup =
        Setup { program: PathBuf::new(), args, workspace, role, supervisor, tool_server };
    let (abilities, agent) = match choice {
        AgentChoice::Exec(line) => {
            let line = with_args(&line, &setup.args)?;
            return Ok(Box::new(Exec::new(line, setup.workspace, setup.supervisor)));
        }
        AgentChoice::Acp(line) => {
            require_program(&line, &setup.workspace)?;
            (Abilities::UNKNOWN, acp::open(with_args(&line, &setup.args)?, setup))
        }
        AgentChoice::Known(name) => {
            setup.program = locate(name).ok_or_else(|| OpenError::NotOnPath(name.to_string()))?;
            let (profile, open) = known(name).ok_or(OpenError::NoDriver)?;
            version::require(name, &profile, &setup.program, &setup.supervisor)?;
            (profile.abilities, open(setup))
        }
        _ => return Err(OpenError::NoDriver),
    };
    Ok(Box::new(Continuing::new(abilities, role, agent)))
}

type Open = fn(Setup) -> Box<dyn attempt::Transport>;

fn known(name: AgentName) -> Option<(Profile, Open)> {
    Some(match name {
        AgentName::Claude => (claude::PROFILE, claude::open),
        AgentName::Codex => (codex::PROFILE, codex::open),
        AgentName::Opencode => (opencode::PROFILE, opencode::open),
        AgentName::Qwen => (qwen::PROFILE, qwen::open),
        AgentName::Gemini => (gemini::PROFILE, gemini::open),
        _ => return None,
    })
}

/// The known agents that are installed.
pub fn on_path() -> Vec<AgentName> {
    AgentName::ALL.iter().copied().filter(|&name| locate(name).is_some()).collect()
}

pub fn locate(name: AgentName) -> Option<PathBuf> {
    which::which(name.as_str()).ok()
}

/// What an agent is known to do before it has been started.
pub fn abilities(choice: &AgentChoice) -> Abilities {
    match choice {
        AgentChoice::Known(name) => profile(*name).map_or(Abilities::UNKNOWN, |it| it.abilities),
        AgentChoice::Exec(_) => Abilities::UNSTEERABLE,
        _ => Abilities::UNKNOWN,
    }
}

pub fn profile(name: AgentName) -> Option<Profile> {
    known(name).map(|(profile, _)| profile)
}

fn with_args(line: &str, args: &[String]) -> Result<String, shlex::QuoteError> {
    if args.is_empty() {
        return Ok(line.to_owned());
    }
    Ok(format!("{line} {}", shlex::try_join(args.iter().map(String::as_str))?))
}

/// Catches a mistyped program early. What only a shell can resolve is left to the shell.
fn require_program(line: &str, workspace: &Path) -> Result<(), OpenError> {
    let is_plain = line.chars().all(|c| c.is_alphanumeric() || " -_./@:".contains(c));
    match line.split_whitespace().find(|&word| word != "exec") {
        Some(program) if is_plain => which::which_in(program, std::env::var_os("PATH"), workspace)
            .map(drop)
            .map_err(|_| OpenError::NotOnPath(program.to_owned())),
        _ => Ok(()),
    }
}
