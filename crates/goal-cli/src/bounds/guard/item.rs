//! A guarded path, and what about it must not change.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::agent::needs::settings_file;
use crate::sandbox::real_path;

/// The settings with which any of the agents runs a program, or loads what does.
const COMMAND_KEYS: [&str; 22] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "enableAllProjectMcpServers",
    "enabledMcpjsonServers",
    "enabledPlugins",
    "env",
    "extraKnownMarketplaces",
    "fileSuggestion",
    "formatter",
    "gcpAuthRefresh",
    "hooks",
    "lsp",
    "mcp",
    "mcpServers",
    "mcp_servers",
    "model_providers",
    "notify",
    "otelHeadersHelper",
    "plugin",
    "statusLine",
    "tools",
];
/// The settings that agents write by themselves, or that people change as they work.
const PASSING_KEYS: [&str; 11] = [
    "$schema",
    "$version",
    "effortLevel",
    "feedbackSurveyState",
    "model",
    "model_reasoning_effort",
    "notice",
    "projects",
    "theme",
    "tui",
    "ui",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Item {
    /// No folder on the way to it is a link.
    pub path: PathBuf,
    pub watch: Watch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Watch {
    /// All that is at or below it.
    Whole,
    /// No link or file may take its place.
    StaysAFolder,
    /// A user's settings for an agent, but for those that change by themselves.
    Settings,
    /// A project's settings for an agent, as far as they run programs. The rest may be the work.
    Commands,
}

impl Item {
    pub fn new(path: &Path, watch: Watch) -> Self {
        let path = match path.parent().zip(path.file_name()) {
            Some((folder, name)) => real_path(folder).join(name),
            None => real_path(path),
        };
        Self { path, watch }
    }

    /// Whether it is a file of settings that differs from `original` in nothing that is watched.
    pub(super) fn agrees_with(&self, original: &Path) -> bool {
        if self.path.is_symlink() || original.is_symlink() {
            return false;
        }
        let settings = [&self.path, original].map(|file| self.watched_settings(file));
        matches!(settings, [Some(now), Some(before)] if now == before)
    }

    fn watched_settings(&self, file: &Path) -> Option<Map<String, Value>> {
        let is_watched: fn(&str) -> bool = match self.watch {
            Watch::Whole | Watch::StaysAFolder => return None,
            Watch::Settings => |key| !PASSING_KEYS.contains(&key),
            Watch::Commands => |key| COMMAND_KEYS.contains(&key),
        };
        let Some(mut settings) = settings_file::read(file) else {
            return (self.watch == Watch::Commands && names_no_command(file)).then(Map::new);
        };
        settings.retain(|key, _| is_watched(key));
        Some(settings)
    }
}

/// For a file that `goal` cannot parse, and an agent perhaps can. An escape could spell any key.
fn names_no_command(file: &Path) -> bool {
    settings_file::text(file).is_some_and(|text| {
        !text.contains(['\\', '\0']) && !COMMAND_KEYS.iter().any(|key| text.contains(key))
    })
}
