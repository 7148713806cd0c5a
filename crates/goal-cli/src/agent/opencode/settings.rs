//! The settings that give opencode its role and the Goal's tools.

use std::io;
use std::process::Command;

use goal_settings::Permissions;
use serde_json::{Value, json};

use crate::agent::goal_tools::{SERVER, Server, Tool};
use crate::agent::role::Role;
use crate::agent::setup::{Env, Setup};

/// Settings that opencode lays over those in its files.
pub const OVERLAY: &str = "OPENCODE_CONFIG_CONTENT";
/// The agent of a read-only conversation.
pub const READER: &str = "goal-reader";
/// Without a title it has the model write one, and does not report the cost.
pub const TITLE: &str = "goal";

/// The program with its variables and settings, and no arguments yet.
pub fn command(setup: &Setup, env: &Env) -> io::Result<Command> {
    let mut settings = match std::env::var(OVERLAY).ok().filter(|text| !text.is_empty()) {
        Some(text) => serde_json::from_str(&text)
            .map_err(|error| io::Error::other(format!("{OVERLAY} is not JSON: {error}")))?,
        None => json!({}),
    };
    // A bare action is short for a rule that matches every tool.
    if let Some(action) = settings.get_mut("permission").filter(|rules| rules.is_string()) {
        *action = json!({"*": action});
    }
    merge(&mut settings, overlay(setup, env));
    let mut command = setup.command(env);
    command.env(OVERLAY, settings.to_string());
    Ok(command)
}

fn overlay(setup: &Setup, env: &Env) -> Value {
    let mut overlay = json!({});
    match setup.role {
        Role::Worker(Permissions::Edits) => overlay["permission"]["edit"]["*"] = "allow".into(),
        Role::Worker(_) => {}
        Role::ReadOnly => {
            // An agent's rules override the user's, and the last that matches wins.
            let rules = json!({"*": "deny", "glob": "allow", "grep": "allow", "read": "allow"});
            overlay["agent"][READER] = json!({"mode": "primary", "permission": rules});
        }
    }
    if let Some(Server { command, mut args, env }) = Server::of(setup, env) {
        args.insert(0, command);
        overlay["mcp"][SERVER] = json!({"type": "local", "command": args, "environment": env});
        for tool in Tool::ALL.map(Tool::name) {
            overlay["permission"][format!("{SERVER}_{tool}")] = "allow".into();
        }
    }
    overlay
}

fn merge(base: &mut Value, overlay: Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => {
            for (key, value) in overlay {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, overlay) => *base = overlay,
    }
}
