//! What each known agent needs from a sandbox, and what of its own it must not change there.

mod provider;
pub mod settings_file;

use std::path::PathBuf;

use goal_settings::{AgentChoice, AgentName};

pub use self::provider::Provider;
use super::files::{self, entries};

/// In an agent's folder, a file with such an ending may be what a hook or a status line runs.
const SCRIPT_ENDINGS: [&str; 8] = ["bash", "cjs", "js", "mjs", "py", "rb", "sh", "ts"];

/// In a project, the files of settings in which any agent may find a command to run.
pub const PROJECT_SETTINGS: [&str; 11] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".mcp.json",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    ".qwen/settings.json",
    "opencode.json",
    "opencode.jsonc",
];
/// In a project, the folders whose programs an agent runs unasked.
pub const PROJECT_HOOKS: [&str; 5] =
    [".claude/hooks", ".gemini/hooks", ".opencode/plugin", ".opencode/plugins", ".qwen/hooks"];

/// One agent's places in the user's home.
#[derive(Debug, Default)]
pub struct OwnPlaces {
    /// The folders in which it keeps its conversations and its sign-in.
    pub state: Vec<PathBuf>,
    pub sign_in: Vec<PathBuf>,
    pub settings: Vec<PathBuf>,
    /// The programs and the instructions to run them that it would also heed outside the sandbox.
    pub hooks: Vec<PathBuf>,
}

/// The known agents that `choice` starts, as far as its words tell.
pub fn agents_in(choice: &AgentChoice) -> Vec<AgentName> {
    match choice {
        AgentChoice::Known(name) => vec![*name],
        AgentChoice::Acp(line) | AgentChoice::Exec(line) => {
            let words = line.split(|c: char| c.is_whitespace() || "'\";&|()".contains(c));
            let programs: Vec<&str> = words.filter_map(|word| word.rsplit('/').next()).collect();
            let is_named = |name: &AgentName| {
                let rests =
                    programs.iter().filter_map(|program| program.strip_prefix(name.as_str()));
                rests.into_iter().any(|rest| rest.is_empty() || rest.starts_with(['-', '@']))
            };
            AgentName::ALL.iter().copied().filter(is_named).collect()
        }
        _ => Vec::new(),
    }
}

impl OwnPlaces {
    pub fn of(agent: AgentName) -> Self {
        if agent == AgentName::Opencode {
            return Self::of_opencode().unwrap_or_default();
        }
        let Some(folder) = files::own_folder(agent) else { return Self::default() };
        let (sign_in, settings, hooks): (&[&str], &[&str], &[&str]) = match agent {
            AgentName::Claude => (
                &[".credentials.json"],
                &["settings.json", "settings.local.json"],
                &[
                    "agents",
                    "commands",
                    "local",
                    "plugins/cache",
                    "plugins/installed_plugins.json",
                    "plugins/marketplaces",
                    "skills",
                ],
            ),
            AgentName::Codex => (
                &[".credentials.json", "auth.json"],
                &["config.toml", "hooks.json"],
                &[".env", "packages", "rules"],
            ),
            _ => (
                &["mcp-oauth-tokens.json", "oauth_creds.json"],
                &["settings.json", "trustedFolders.json"],
                &[".env", "agents", "commands", "extensions", "policies", "skills"],
            ),
        };
        let within =
            |names: &[&str]| names.iter().map(|name| folder.join(name)).collect::<Vec<_>>();
        let is_script = |path: &PathBuf| {
            path.extension().is_some_and(|ending| SCRIPT_ENDINGS.iter().any(|it| ending == *it))
        };
        let mut scripts: Vec<PathBuf> = entries(&folder).filter(is_script).collect();
        // Codex fills this by itself, and runs only what its settings name.
        let plugins = folder.join("plugins");
        if agent == AgentName::Codex && plugins.exists() {
            scripts.push(plugins);
        }
        Self {
            sign_in: within(sign_in),
            settings: within(settings),
            hooks: [within(hooks), within(&["hooks", "scripts"]), scripts].concat(),
            state: vec![folder],
        }
    }

    fn of_opencode() -> Option<Self> {
        let home = std::env::home_dir()?;
        let own = |variable: &str, usual: &str| {
            let named = std::env::var_os(variable).map(PathBuf::from).filter(|it| it.is_absolute());
            named.unwrap_or_else(|| home.join(usual)).join("opencode")
        };
        let config = own("XDG_CONFIG_HOME", ".config");
        let data = own("XDG_DATA_HOME", ".local/share");
        let in_config = |names: &[&str]| names.iter().map(|name| config.join(name)).collect();
        Some(Self {
            sign_in: vec![data.join("auth.json"), data.join("mcp-auth.json")],
            settings: in_config(&["config.json", "opencode.json", "opencode.jsonc"]),
            hooks: in_config(&["command", "commands", "plugin", "plugins", "tool", "tools"]),
            state: vec![
                own("XDG_CACHE_HOME", ".cache"),
                own("XDG_STATE_HOME", ".local/state"),
                data,
                config.clone(),
            ],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_gets_the_places_of_the_agents_that_it_names() {
        for (line, agents) in [
            ("claude -p \"$(cat)\"", &[AgentName::Claude][..]),
            ("npx @agentclientprotocol/codex-acp@2", &[AgentName::Codex]),
            ("/opt/bin/gemini --acp", &[AgentName::Gemini]),
            ("cat ~/.claude/settings.json claudette.txt", &[]),
        ] {
            assert_eq!(agents_in(&AgentChoice::Exec(line.into())), agents, "{line}");
        }
    }
}
