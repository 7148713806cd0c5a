//! The Goal's own tools: how an agent starts their server, and how to tell their calls from work.

use std::collections::BTreeMap;
use std::io;

use super::role::Role;
use super::setup::{Env, Setup};

/// The MCP server's name in an agent's configuration.
pub const SERVER: &str = "goal";
pub const TOOLS: [&str; 4] = ["goal_status", "goal_propose", "goal_wait", "goal_suggest"];

/// Variables that decide where state is kept.
const LOCATING: [&str; 4] = ["GOAL_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

pub struct Server {
    pub command: String,
    pub args: Vec<String>,
    /// Spelled out, because some agents clear the environment of their MCP servers.
    pub env: BTreeMap<String, String>,
}

impl Server {
    /// The server for a worker. A read-only conversation gets none.
    pub fn of(setup: &Setup, env: &Env) -> io::Result<Option<Self>> {
        if setup.role == Role::ReadOnly {
            return Ok(None);
        }
        let inherited =
            LOCATING.iter().filter_map(|&name| Some((name.to_owned(), std::env::var(name).ok()?)));
        Ok(Some(Self {
            command: std::env::current_exe()?.to_string_lossy().into_owned(),
            args: vec!["-C".into(), setup.workspace.to_string_lossy().into_owned(), "mcp".into()],
            env: inherited.chain(env.iter().cloned()).collect(),
        }))
    }
}

/// Whether `name` is one of the tools, as any agent prefixes it.
pub fn is_tool(name: &str) -> bool {
    let prefixes = ["", "mcp__goal__", "mcp_goal_", "goal_", "goal/"];
    prefixes.iter().filter_map(|prefix| name.strip_prefix(prefix)).any(|rest| TOOLS.contains(&rest))
}

/// Whether a shell command does nothing but what one of the tools does.
pub fn is_command(line: &str) -> bool {
    if !line.starts_with("goal ") {
        return false;
    }
    let words = shlex::split(line).unwrap_or_default();
    // Punctuation within a quoted sentence is no shell operator.
    let is_operator = |word: &String| !word.contains(' ') && word.contains([';', '&', '|', '>']);
    words.get(1).is_some_and(|verb| ["status", "propose", "wait", "report"].contains(&&**verb))
        && !words.iter().any(is_operator)
}

#[cfg(test)]
mod tests {
    use super::{is_command, is_tool};

    #[test]
    fn own_calls_are_told_from_work() {
        assert!(is_tool("mcp__goal__goal_wait") && is_tool("goal_goal_status"));
        assert!(!is_tool("mcp__other__goal_wait") && !is_tool("update_goal"));
        assert!(is_command("goal propose complete --reason 'built; tested & done'"));
        assert!(!is_command("goal status; cargo test") && !is_command("goal status && make"));
        assert!(!is_command("goal --version") && !is_command("echo goal status"));
    }
}
