//! The Goal's own tools: how an agent starts their server, and how to tell their calls from work.

mod command;

use std::collections::BTreeMap;

pub use self::command::is_command;
use super::role::Role;
use super::setup::{Env, Setup};

/// The MCP server's name in an agent's configuration.
pub const SERVER: &str = "goal";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Status,
    Propose,
    Wait,
    Suggest,
}

impl Tool {
    pub const ALL: [Self; 4] = [Self::Status, Self::Propose, Self::Wait, Self::Suggest];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Status => "goal_status",
            Self::Propose => "goal_propose",
            Self::Wait => "goal_wait",
            Self::Suggest => "goal_suggest",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }
}

/// Variables that decide where state and settings are, beside those that every turn gets.
const LOCATING: [&str; 4] = ["HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "GOAL_SYSTEM_SETTINGS"];

pub struct Server {
    pub command: String,
    pub args: Vec<String>,
    /// Spelled out, because some agents clear the environment of their MCP servers.
    pub env: BTreeMap<String, String>,
}

impl Server {
    /// The server for a worker. A read-only conversation gets none.
    pub fn of(setup: &Setup, env: &Env) -> Option<Self> {
        if setup.role == Role::ReadOnly {
            return None;
        }
        let program = setup.tool_server.as_ref()?;
        let inherited =
            LOCATING.iter().filter_map(|&name| Some((name.to_owned(), std::env::var(name).ok()?)));
        Some(Self {
            command: setup.supervisor.inside(program).to_string_lossy().into_owned(),
            args: vec!["mcp".into()],
            env: inherited.chain(env.iter().cloned()).collect(),
        })
    }
}

/// Whether `name` is one of the tools, as any agent prefixes it.
pub fn is_tool(name: &str) -> bool {
    let prefixes = ["", "mcp__goal__", "mcp_goal_", "goal_", "goal/"];
    prefixes.iter().filter_map(|prefix| name.strip_prefix(prefix)).find_map(Tool::named).is_some()
}

#[cfg(test)]
mod tests {
    use super::is_tool;

    #[test]
    fn own_calls_are_told_from_work() {
        assert!(is_tool("mcp__goal__goal_wait") && is_tool("goal_goal_status"));
        assert!(!is_tool("mcp__other__goal_wait") && !is_tool("update_goal"));
    }
}
