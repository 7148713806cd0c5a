//! The Goal's own tools: how an agent starts their server, and how to tell their calls from work.

use std::collections::BTreeMap;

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
        let program = setup.tool_server.as_ref().filter(|_| setup.role != Role::ReadOnly)?;
        let inherited =
            LOCATING.iter().filter_map(|&name| Some((name.to_owned(), std::env::var(name).ok()?)));
        Some(Self {
            command: program.to_string_lossy().into_owned(),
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

/// Whether a shell command does nothing but what one of the tools does.
pub fn is_command(line: &str) -> bool {
    const VERBS: [&str; 5] = ["status", "log", "propose", "wait", "report"];
    const FILTERS: [&str; 4] = ["head", "tail", "grep", "jq"];

    if !line.contains("goal ") {
        return false;
    }
    let mut words = shlex::split(line).unwrap_or_default();
    // Under a Stop hook the agent names its turn itself.
    words.retain(|word| {
        !word.starts_with("GOAL_TURN=") && !["2>&1", "2>/dev/null"].contains(&&**word)
    });
    // Punctuation within a quoted sentence is no shell operator.
    let has_operator = |word: &String| !word.contains(' ') && word.contains([';', '&', '|', '>']);
    let is_own = |command: &[String]| match command {
        [name, verb, ..] => name == "goal" && VERBS.contains(&&**verb),
        _ => false,
    };
    let is_bare = |command: &[String]| !command.iter().any(has_operator);
    let filter_is_plain = |command: &[String]| {
        command.first().is_some_and(|name| FILTERS.contains(&&**name)) && is_bare(command)
    };
    let line = match &words[..] {
        [cd, _, and, rest @ ..] if cd == "cd" && and == "&&" => rest,
        all => all,
    };
    let mut pipeline = line.split(|word| word == "|");
    pipeline.next().is_some_and(|first| is_own(first) && is_bare(first))
        && pipeline.all(filter_is_plain)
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
        assert!(is_command("cd /work && goal status 2>&1 | head -5"));
        assert!(!is_command("goal status | tee a") && !is_command("goal log | tail > a"));
        assert!(is_command("GOAL_TURN=1.1.1 goal wait 5m"));
        assert!(!is_command("goal --version") && !is_command("echo goal status"));
    }
}
