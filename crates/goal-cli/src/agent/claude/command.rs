//! Claude Code's command line.

use std::process::Command;

use goal_settings::Permissions;
use serde_json::json;

use crate::agent::attempt::Attempt;
use crate::agent::goal_tools::{SERVER, Server};
use crate::agent::role::Role;
use crate::agent::setup::{Setup, env_default};

pub const READING_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];
const WIDENING: &[&str] = &[
    "--agent",
    "--allow-dangerously-skip-permissions",
    "--dangerously-skip-permissions",
    "--mcp-config",
    "--plugin-dir",
    "--plugin-url",
    "--tools",
    "--worktree",
    "-w",
];
const BUDGET_FLAG: &str = "--max-budget-usd";

/// Variables for Claude Code, also when it runs behind its ACP adapter.
pub fn set_defaults(command: &mut Command) {
    // By default it retries for three minutes, even a rejected key.
    env_default(command, "CLAUDE_CODE_MAX_RETRIES", "2");
    // A suggestion is a full-context model call that no turn reports.
    env_default(command, "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false");
}

/// Whether the user's own arguments limit what a process may spend.
pub fn has_own_budget(setup: &Setup) -> bool {
    setup.args.iter().any(|arg| arg.split('=').next() == Some(BUDGET_FLAG))
}

pub fn build(setup: &Setup, attempt: &Attempt) -> Command {
    let env = &attempt.turn.session_env;
    let mut command = setup.command(env);
    set_defaults(&mut command);
    // A result does not say whether more work follows; these events do.
    command.env("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
    command.args(setup.user_args(WIDENING)).args([
        "--print",
        "--verbose",
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--include-partial-messages",
        "--permission-prompt-tool=stdio",
        // Both wait for a person.
        "--disallowedTools=AskUserQuestion,EnterPlanMode",
    ]);
    match setup.role {
        Role::Worker(Permissions::Edits) => command.arg("--permission-mode=acceptEdits"),
        // Other requests are approved one by one. Unlike a bypass, that also works as root.
        Role::Worker(Permissions::All) => {
            command.args(["--permission-mode=acceptEdits", "--allowedTools=Bash"])
        }
        Role::Worker(_) => &mut command,
        Role::ReadOnly => command
            .arg(format!("--tools={}", READING_TOOLS.join(",")))
            .args(["--permission-mode=dontAsk", "--safe-mode", "--strict-mcp-config"])
            .arg("--no-session-persistence"),
    };
    if let Some(Server { command: program, args, env }) = Server::of(setup, env) {
        let server = json!({"command": program, "args": args, "env": env});
        command.arg(format!("--mcp-config={}", json!({"mcpServers": {SERVER: server}})));
        command.arg(format!("--allowedTools=mcp__{SERVER}"));
    }
    command.args(attempt.resume.map(|id| format!("--resume={id}")));
    command
}
