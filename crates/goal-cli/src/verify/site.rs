//! Where and how a check, a judge or a summariser runs.

use std::path::Path;

use goal_settings::{AgentChoice, Settings};

use crate::agent::driver::Variables;
use crate::process::{Cancel, Supervisor};

pub struct Site<'a> {
    pub folder: &'a Path,
    pub settings: &'a Settings,
    /// Whom `--judge agent` means, with its arguments.
    pub agent: Option<(AgentChoice, Vec<String>)>,
    pub supervisor: &'a Supervisor,
    pub variables: Variables,
    pub cancel: &'a Cancel,
}
