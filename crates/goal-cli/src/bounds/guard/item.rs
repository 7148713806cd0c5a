//! A guarded path, and what about it must not change.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::agent::needs::settings_file;
use crate::sandbox::real_path;
use crate::workspace::{git_settings_in, is_same_entry};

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

/// What people set in a repository as they work. A `*` stands for a branch, a remote or a submodule.
const HARMLESS_GIT_KEYS: [&str; 22] = [
    "branch.*.description",
    "branch.*.gh-merge-base",
    "branch.*.merge",
    "branch.*.pushremote",
    "branch.*.rebase",
    "branch.*.remote",
    "branch.*.vscode-merge-base",
    "core.autocrlf",
    "core.filemode",
    "fetch.prune",
    "lfs.*.access",
    "lfs.repositoryformatversion",
    "pull.ff",
    "pull.rebase",
    "push.autosetupremote",
    "push.default",
    "remote.*.fetch",
    "remote.*.url",
    "submodule.*.active",
    "submodule.*.url",
    "user.email",
    "user.name",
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
    /// A repository's settings, but for those that are known to run nothing.
    GitCommands,
}

impl Item {
    pub fn new(path: &Path, watch: Watch) -> Self {
        let path = match path.parent().zip(path.file_name()) {
            Some((folder, name)) => real_path(folder).join(name),
            None => real_path(path),
        };
        Self { path, watch }
    }

    /// The watch on only what runs a program, where that can be told from the rest.
    pub fn narrowest_watch(&self) -> Watch {
        match self.watch {
            Watch::Settings => Watch::Commands,
            Watch::Whole if self.path.ends_with("config") => Watch::GitCommands,
            watch => watch,
        }
    }

    /// Whether it is a file of settings that differs from `original` in nothing that is watched.
    pub(super) fn agrees_with(&self, original: &Path) -> bool {
        if self.path.is_symlink() || original.is_symlink() {
            return false;
        }
        if self.watch == Watch::GitCommands {
            let settings = || [&self.path, original].map(git_commands);
            return is_same_entry(&self.path, original)
                || matches!(settings(), [Some(now), Some(before)] if now == before);
        }
        let settings = [&self.path, original].map(|file| self.watched_settings(file));
        matches!(settings, [Some(now), Some(before)] if now == before)
    }

    fn watched_settings(&self, file: &Path) -> Option<Map<String, Value>> {
        let is_watched: fn(&str) -> bool = match self.watch {
            Watch::Whole | Watch::StaysAFolder | Watch::GitCommands => return None,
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

/// Searches a file that `goal` cannot parse, but an agent perhaps can, for keys that run programs.
/// A backslash counts as such a key, since an escape could spell any.
fn names_no_command(file: &Path) -> bool {
    settings_file::text(file).is_some_and(|text| {
        !text.contains(['\\', '\0']) && !COMMAND_KEYS.iter().any(|key| text.contains(key))
    })
}

/// The git settings in `file` that may run a program, each as its key, a newline and its value.
fn git_commands(file: &Path) -> Option<Vec<BString>> {
    let is_harmless = |setting: &BString| {
        let key = setting.lines().next().unwrap_or_default();
        HARMLESS_GIT_KEYS.iter().any(|known| match known.split_once('*') {
            Some((start, end)) => key.starts_with_str(start) && key.ends_with_str(end),
            None => key == known.as_bytes(),
        })
    };
    Some(git_settings_in(file)?.into_iter().filter(|setting| !is_harmless(setting)).collect())
}
