//! Qwen Code, through `qwen --acp`.

use std::io;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::acp::dialects::qwen as dialect;
use super::acp::{self, Preset};
use super::attempt::Transport;
use super::driver::Profile;
use super::goal_tools::{SERVER, Tool};
use super::role::Role;
use super::setup::{Env, Setup, env_default};

pub const PROFILE: Profile =
    Profile { version_tried: "0.24.4", oldest_version: None, abilities: dialect::ABILITIES };

pub fn open(setup: Setup) -> Box<dyn Transport> {
    acp::open_preset(Qwen, setup)
}

const WIDENING: &[&str] = &[
    "--allowed-mcp-server-names",
    "--approval-mode",
    "--approvalMode",
    "--core-tools",
    "--coreTools",
    "--mcp-config",
    "--worktree",
    "--yolo",
    "-y",
];
/// The first two wait for a person, and its own goal tools would be taken for ours.
const UNWANTED_TOOLS: &str = "ask_user_question,enter_plan_mode,get_goal,update_goal";
/// `--core-tools` does not cover every tool, and adds to the user's list; an exclusion always holds.
const CHANGING_TOOLS: &str = "run_shell_command,monitor,edit,write_file,notebook_edit,agent,skill,\
                              enter_worktree,exit_worktree,exit_plan_mode,record_artifact,\
                              send_message,tool_call,tool_search";

/// Names the settings file with the lowest rank, which every setting of the user's overrides.
const DEFAULTS_VARIABLE: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";
const DEFAULTS_FILE: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/QwenCode/system-defaults.json"
} else if cfg!(windows) {
    r"C:\ProgramData\qwen-code\system-defaults.json"
} else {
    "/etc/qwen-code/system-defaults.json"
};

struct Qwen;

impl Preset for Qwen {
    const CONFINES: bool = true;

    fn command(&self, setup: &Setup, env: &Env, scratch: &Path) -> io::Result<Command> {
        let mut command = setup.command(env);
        command.args(setup.user_args(WIDENING));
        command.args(["--acp", "--exclude-tools", UNWANTED_TOOLS]);
        if setup.role == Role::ReadOnly {
            command.args(["--approval-mode=default", "--allowed-mcp-server-names=none"]);
            command.args(["--core-tools", "read_file,glob,grep_search,list_directory"]);
            command.args(["--exclude-tools", CHANGING_TOOLS]);
        } else {
            command.arg(format!("--allowed-tools=mcp__{SERVER}"));
            // Otherwise the first prompt goes out before the Goal's tools are known.
            env_default(&mut command, "QWEN_CODE_LEGACY_MCP_BLOCKING", "1");
        }
        let administered = [DEFAULTS_VARIABLE, "QWEN_CODE_SYSTEM_SETTINGS_PATH"]
            .iter()
            .any(|name| std::env::var_os(name).is_some());
        if !administered && !Path::new(DEFAULTS_FILE).exists() {
            let defaults = json!({
                "tools": {"visible": Tool::ALL.map(|tool| format!("mcp__{SERVER}__{}", tool.name()))},
                // It would otherwise retry a rate limit, in silence, for most of an hour.
                "model": {"generationConfig": {"maxRetries": 0}},
                // These call the model after each turn, and do not report it.
                "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
                "ui": {"enableFollowupSuggestions": false},
            });
            let file = scratch.join("system-defaults.json");
            std::fs::write(&file, defaults.to_string())?;
            command.env(DEFAULTS_VARIABLE, file);
        }
        Ok(command)
    }
}
