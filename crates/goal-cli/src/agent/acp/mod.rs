//! A client for version 1 of the Agent Client Protocol.
//!
//! It reads frames as loose JSON instead of through the protocol's crate, because a run has to
//! survive unknown updates, stop reasons and requests, and a line of any length.

mod calls;
mod client;
mod connection;
mod dialect;
pub mod dialects;
mod mail;
mod opening;
mod peer;
mod reply;
mod session;
mod subagents;
#[cfg(test)]
mod tests;
mod tool;
mod words;

use std::io;
use std::path::Path;
use std::process::Command;

pub use self::session::Preset;
use super::attempt::Transport;
use super::claude;
use super::live::Live;
use super::setup::{Env, Setup};
use crate::process::shell;

/// The agent that `line` starts.
pub fn open(line: String, setup: Setup) -> Box<dyn Transport> {
    open_preset(Custom(line), setup)
}

pub fn open_preset(preset: impl Preset + 'static, setup: Setup) -> Box<dyn Transport> {
    Box::new(Live::new(session::Acp(preset), setup))
}

/// The command line given to `--acp`.
struct Custom(String);

impl Preset for Custom {
    const CONFINES: bool = false;

    fn command(&self, setup: &Setup, env: &Env, _scratch: &Path) -> io::Result<Command> {
        let mut command = setup.place(shell(&self.0), env);
        claude::set_defaults(&mut command);
        Ok(command)
    }
}
