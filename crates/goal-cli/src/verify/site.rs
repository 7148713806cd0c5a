//! Where and how a check, a judge or a summariser runs.

use std::path::Path;
use std::process::Command;

use goal_settings::{AgentChoice, Settings};

use crate::agent::driver::Variables;
use crate::bounds::Bounds;
use crate::process::{Cancel, shell};
use crate::secrets::Secrets;

pub struct Site<'a> {
    pub folder: &'a Path,
    pub settings: &'a Settings,
    /// Whom `--judge agent` means, with its arguments.
    pub agent: Option<(AgentChoice, Vec<String>)>,
    pub bounds: &'a Bounds,
    pub secrets: &'a Secrets,
    pub variables: Variables,
    pub cancel: &'a Cancel,
}

impl Site<'_> {
    /// What runs `script`, which must have its secrets in it.
    pub(super) fn shell(&self, script: &str) -> Command {
        let mut command = shell(script);
        command.current_dir(self.folder).envs(self.variables.iter().cloned());
        command
    }
}
