//! Gemini CLI, through `gemini --acp`.

use std::io;
use std::path::Path;
use std::process::Command;

use super::acp::Preset;
use super::role::Role;
use super::setup::{Env, Setup};
use crate::agent::acp::Acp;
use crate::agent::attempt::Agent;
use crate::agent::driver::{Abilities, Profile, Support};

pub const PROFILE: Profile = Profile {
    version_tried: "0.72.0",
    abilities: Abilities {
        tokens: Support::Yes,
        cost: Support::No,
        each_call: Support::Yes,
        steering: Support::No,
    },
};

pub fn open(setup: Setup) -> Box<dyn Agent> {
    Box::new(Acp::new(setup, Gemini))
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

pub struct Gemini;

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
        Ok(command)
    }
}
