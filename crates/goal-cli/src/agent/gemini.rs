//! Gemini CLI, through `gemini --acp`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use goal_settings::AgentName;
use jsonc_parser::JsonValue;

use super::acp::dialects::gemini as dialect;
use super::acp::{self, Preset};
use super::attempt::Transport;
use super::driver::Profile;
use super::files;
use super::role::Role;
use super::setup::{Env, Setup};
use crate::error::OrLog;

pub const PROFILE: Profile =
    Profile { version_tried: "0.72.0", oldest_version: None, abilities: dialect::ABILITIES };

pub fn open(setup: Setup) -> Box<dyn Transport> {
    acp::open_preset(Gemini, setup)
}

const WIDENING: &[&str] = &[
    "--admin-policy",
    "--allowed-mcp-server-names",
    "--allowed-tools",
    "--approval-mode",
    "--policy",
    "--worktree",
    "--yolo",
    "-w",
    "-y",
];

const READ_ONLY_POLICY: &str = r#"
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = ["glob", "grep_search", "list_directory", "read_file", "read_many_files"]
decision = "allow"
priority = 999
"#;

const TELEMETRY_VARIABLES: &str = "GEMINI_TELEMETRY_";
const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else if cfg!(windows) {
    r"C:\ProgramData\gemini-cli\settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

struct Gemini;

impl Preset for Gemini {
    const CONFINES: bool = true;

    fn command(&self, setup: &Setup, env: &Env, scratch: &Path) -> io::Result<Command> {
        let mut command = setup.command(env);
        command.args(setup.user_args(WIDENING)).arg("--acp");
        if setup.role == Role::ReadOnly {
            let policy = scratch.join("read-only.toml");
            std::fs::write(&policy, READ_ONLY_POLICY)?;
            // The first outranks the user's rules. The second stands in where an administrator's
            // own policies make Gemini ignore the first.
            command.arg("--admin-policy").arg(&policy).arg("--policy").arg(&policy);
            command.args(["--approval-mode=default", "--allowed-mcp-server-names=none"]);
        }
        if !uses_telemetry(&setup.workspace) {
            dialect::keep_telemetry(&mut command, scratch)?;
        }
        Ok(command)
    }
}

/// Whether the user or an administrator has a use for its telemetry, which has only one outlet.
fn uses_telemetry(workspace: &Path) -> bool {
    let named = |variable| std::env::var_os(variable).map(PathBuf::from);
    let system = named("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or(SYSTEM_SETTINGS.into());
    let defaults = named("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
        .unwrap_or(system.with_file_name("system-defaults.json"));
    let own_folder = files::own_folder(AgentName::Gemini);
    let folders = || workspace.ancestors().chain(own_folder.as_deref().and_then(Path::parent));
    let read = |file: PathBuf| {
        let text = file.is_file().then(|| std::fs::read_to_string(file));
        text.and_then(|text| text.or_log("read Gemini CLI's settings")).unwrap_or_default()
    };
    let settings = folders().map(|folder| folder.join(".gemini/settings.json"));
    let mut dotenv =
        folders().flat_map(|folder| [".gemini/.env", ".env"].map(|it| folder.join(it)));
    std::env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with(TELEMETRY_VARIABLES))
        || dotenv.any(|file| read(file).contains(TELEMETRY_VARIABLES))
        || settings.chain([system, defaults]).any(|file| enables_telemetry(&read(file)))
}

fn enables_telemetry(settings: &str) -> bool {
    let settings = settings.trim_start_matches('\u{feff}');
    let settings = jsonc_parser::parse_to_value(settings, &Default::default());
    let settings = settings.or_log("parse Gemini CLI's settings").flatten();
    let enabled = settings.and_then(|settings| match settings {
        JsonValue::Object(mut settings) => settings.take_object("telemetry")?.take("enabled"),
        _ => None,
    });
    // It may also be the name of a variable.
    !matches!(enabled, None | Some(JsonValue::Boolean(false)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn telemetry_that_is_in_use_is_left_alone() {
        for (settings, is_in_use) in [
            ("\u{feff}{ // ours\n \"telemetry\": {\"enabled\": true} }", true),
            (r#"{"telemetry": {"enabled": "$AUDIT"}}"#, true),
            (r#"{"telemetry": {"enabled": false}, "ide": {"enabled": true}}"#, false),
            ("", false),
        ] {
            assert_eq!(enables_telemetry(settings), is_in_use, "{settings}");
        }
        let project = tempfile::tempdir().unwrap();
        std::fs::write(project.path().join(".env"), "GEMINI_TELEMETRY_ENABLED=1").unwrap();
        assert!(uses_telemetry(&project.path().join("crate")));
    }
}
