//! The settings that `goal` lays over the user's, as arguments.

use goal_settings::Permissions;
use serde_json::json;

use crate::agent::goal_tools::{SERVER, Server};
use crate::agent::role::Role;
use crate::agent::setup::{Env, Setup};

/// The later of two settings wins, so these follow the user's arguments.
pub fn overrides(setup: &Setup, env: &Env) -> Vec<String> {
    let for_role: &[&str] = match setup.role {
        Role::Worker(Permissions::Edits) if !setup.supervisor.lets_sandboxes_nest() => &[],
        Role::Worker(Permissions::Edits) => &[r#"sandbox_mode="workspace-write""#],
        Role::Worker(Permissions::All) => {
            &[r#"sandbox_mode="danger-full-access""#, r#"approval_policy="never""#]
        }
        Role::Worker(_) => &[],
        // Hooks, apps and plugins all act outside the sandbox.
        Role::ReadOnly => &[
            r#"approval_policy="never""#,
            "features.hooks=false",
            "features.apps=false",
            "features.plugins=false",
        ],
    };
    // Its own goal tools would be taken for ours.
    let settings = ["features.goals=false"].iter().chain(for_role).map(|&setting| setting.into());
    arguments(settings.chain(Server::of(setup, env).map(goal_tools)))
}

pub fn arguments(settings: impl IntoIterator<Item = String>) -> Vec<String> {
    settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting]).collect()
}

/// The server as an inline TOML table, whose strings and arrays are written as in JSON.
fn goal_tools(Server { command, args, env }: Server) -> String {
    let env: Vec<_> = env.iter().map(|(k, v)| format!("{}={}", json!(k), json!(v))).collect();
    format!(
        "mcp_servers.{SERVER}={{command={},args={},env={{{}}},required=true,\
         default_tools_approval_mode=\"approve\",omit_tools_from=[\"deferred\"]}}",
        json!(command),
        json!(args),
        env.join(","),
    )
}
