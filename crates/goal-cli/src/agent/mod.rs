//! Drives coding agents. Each agent's quirks live in the module that bears its name.
//!
//! Claude Code, Codex and opencode run as one process a turn ([`headless`]). Qwen Code, Gemini CLI
//! and `--acp` commands stay up between turns ([`acp`]). [`conversation`] makes either a [`Driver`].

mod acp;
mod claude;
mod codex;
mod conversation;
pub mod driver;
pub mod exec;
mod fault;
mod gemini;
pub mod goal_tools;
mod headless;
mod json;
mod link;
mod opencode;
mod qwen;
mod relay;
#[cfg(test)]
mod replay;
mod role;
mod setup;
pub mod transcript;

use std::path::{Path, PathBuf};

use goal_settings::{AgentChoice, AgentName};

use self::acp::Acp;
use self::conversation::Continuing;
use self::driver::{Driver, Reports, Support};
use self::exec::Exec;
use self::headless::Headless;
pub use self::role::Role;
use self::setup::Setup;
use crate::process::Supervisor;

/// Which agent to run, where, and with what rights.
pub struct Launch {
    pub choice: AgentChoice,
    /// The user's own arguments for the agent.
    pub args: Vec<String>,
    pub workspace: PathBuf,
    pub role: Role,
    pub supervisor: Supervisor,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("`{0}` is not on PATH; install it, or choose another agent (`goal doctor` lists them)")]
    NotOnPath(String),
    #[error("an argument for the agent holds a NUL character")]
    Unquotable(#[from] shlex::QuoteError),
    #[error("this version of goal has no driver for that agent")]
    NoDriver,
}

/// Prepares a driver. No process starts before the first turn.
pub fn open(launch: Launch) -> Result<Box<dyn Driver>, OpenError> {
    let Launch { choice, args, workspace, role, supervisor } = launch;
    match choice {
        AgentChoice::Exec(line) => {
            Ok(Box::new(Exec::new(with_args(&line, &args)?, workspace, supervisor)))
        }
        AgentChoice::Acp(line) => {
            require_program(&line, &workspace)?;
            let preset = acp::Custom(with_args(&line, &args)?);
            let setup = Setup { program: PathBuf::new(), args, workspace, role, supervisor };
            let reports = Reports { tokens: Support::Maybe, cost: Support::Maybe };
            Ok(Box::new(Continuing::new(reports, role, Box::new(Acp::new(setup, preset)))))
        }
        AgentChoice::Known(name) => {
            let program = locate(name).ok_or_else(|| OpenError::NotOnPath(name.to_string()))?;
            let setup = Setup { program, args, workspace, role, supervisor };
            let agent: Box<dyn conversation::Agent> = match name {
                AgentName::Claude => Box::new(Headless::<claude::Claude>::new(setup)),
                AgentName::Codex => Box::new(Headless::<codex::Codex>::new(setup)),
                AgentName::Opencode => Box::new(Headless::<opencode::Opencode>::new(setup)),
                AgentName::Qwen => Box::new(Acp::new(setup, qwen::Qwen)),
                AgentName::Gemini => Box::new(Acp::new(setup, gemini::Gemini)),
                _ => return Err(OpenError::NoDriver),
            };
            Ok(Box::new(Continuing::new(reports(name), role, agent)))
        }
        _ => Err(OpenError::NoDriver),
    }
}

/// The known agents that are installed.
pub fn on_path() -> Vec<AgentName> {
    AgentName::ALL.iter().copied().filter(|&name| locate(name).is_some()).collect()
}

pub fn locate(name: AgentName) -> Option<PathBuf> {
    which::which(name.as_str()).ok()
}

pub fn reports(name: AgentName) -> Reports {
    let cost = match name {
        AgentName::Claude => Support::Yes,
        // It needs prices for the model.
        AgentName::Opencode => Support::Maybe,
        _ => Support::No,
    };
    Reports { tokens: Support::Yes, cost }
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
