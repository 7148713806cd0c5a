//! Codex, through `codex exec --json`.

mod rollout;

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use goal_core::Tokens;
use goal_settings::Permissions;
use serde_json::{Value, json};

use self::rollout::{Records, Rollout};
use super::attempt::{Attempt, Outcome};
use super::driver::ToolCall;
use super::goal_tools::{SERVER, Server};
use super::headless::{Dialect, Flow};
use super::json::Lenient;
use super::relay::Relay;
use super::role::{Role, Widening};
use super::setup::Setup;
use crate::agent::attempt::Agent;
use crate::agent::driver::{Abilities, Profile, Support};
use crate::agent::headless::Headless;

pub const PROFILE: Profile = Profile {
    version_tried: "0.177.3",
    abilities: Abilities {
        tokens: Support::Yes,
        cost: Support::No,
        each_call: Support::Yes,
        steering: Support::No,
    },
};

pub fn open(setup: Setup) -> Box<dyn Agent> {
    Box::new(Headless::<Codex>::new(setup))
}

const WIDENING: &[&str] = &[
    "--add-dir",
    "--approve-for-me",
    "--dangerously-bypass-approvals-and-sandbox",
    "--dangerously-bypass-hook-trust",
    "--full-auto",
    "--ignore-rules",
    "--output-last-message",
    "--sandbox",
    "--trust",
    "--worktree",
    "--yolo",
    "-o",
    "-s",
];
const LINES_OF_A_REFUSAL: usize = 5;
const LISTING_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Codex {
    rollout: Option<Rollout>,
    records: Records,
    closing: String,
    /// How the turn ended: the thread's running total, or an error message.
    end: Option<Result<Tokens, String>>,
}

impl Dialect for Codex {
    fn prepare(setup: &Setup, attempt: &Attempt) -> io::Result<(Command, Self)> {
        let mut command = setup.command(&attempt.turn.turn_env);
        command.arg("exec").args(setup.user_args(WIDENING));
        // A flag given twice is an error.
        let flags = ["--json", "--skip-git-repo-check"];
        command.args(flags.iter().filter(|&flag| !setup.args.iter().any(|arg| arg == flag)));
        // Its own goal tools would be taken for ours.
        let mut config = vec!["features.goals=false".to_owned()];
        match setup.role {
            Role::Worker(Permissions::Edits) => {
                config.push(r#"sandbox_mode="workspace-write""#.into());
            }
            Role::Worker(Permissions::All) => {
                config.push(r#"sandbox_mode="danger-full-access""#.into());
                config.push(r#"approval_policy="never""#.into());
            }
            Role::Worker(_) => {}
            Role::ReadOnly => {
                // Rules, hooks and MCP servers all act outside the sandbox.
                command.args(["--sandbox=read-only", "--ignore-rules"]);
                config.push(r#"approval_policy="never""#.into());
                config.extend(["hooks", "apps", "plugins"].map(|f| format!("features.{f}=false")));
                let servers = configured_servers(setup, attempt)?;
                config.extend(servers.iter().map(|s| format!("mcp_servers.{s}.enabled=false")));
            }
        }
        config.extend(Server::of(setup, &attempt.turn.turn_env).map(server_config));
        command.args(config.iter().flat_map(|setting| ["-c", setting]));
        command.args(attempt.resume.iter().flat_map(|&id| ["resume", id])).arg("-");
        Ok((command, Self { rollout: attempt.resume.map(Rollout::from_end), ..Self::default() }))
    }

    fn read(&mut self, frame: &Value, relay: &mut Relay) -> Flow {
        match frame["type"].text() {
            "thread.started" => {
                let id = frame["thread_id"].text();
                relay.begin(id);
                self.rollout.get_or_insert_with(|| Rollout::from_start(id));
            }
            "item.started" => {
                if let Some(call) = tool_call(&frame["item"]) {
                    relay.tool_started(&call.tool, &call.input);
                }
            }
            "item.completed" => self.completed(&frame["item"], relay),
            // Not fatal: only `turn.failed` is.
            "error" if frame["message"].text().starts_with("Reconnecting") => {
                relay.notice(&format!("The agent is retrying: {}", frame["message"].text()));
            }
            "turn.completed" => self.end = Some(Ok(tokens(&frame["usage"]))),
            "turn.failed" => self.end = Some(Err(frame["error"]["message"].text().to_owned())),
            _ => {}
        }
        if self.end.is_some() { Flow::Done } else { Flow::More }
    }

    fn poll(&mut self, relay: &mut Relay) {
        while let Some(record) = self.rollout.as_mut().and_then(Rollout::next_record) {
            self.records.read(&record, relay);
        }
    }

    fn finish(mut self, relay: &mut Relay) -> Option<Outcome> {
        self.poll(relay);
        Some(match self.end? {
            Ok(total) => {
                relay.settle_conversation(total);
                Outcome::finished(self.closing)
            }
            Err(message) => self.records.failure(message),
        })
    }
}

impl Codex {
    fn completed(&mut self, item: &Value, relay: &Relay) {
        if item["type"] == "agent_message" {
            item["text"].text().clone_into(&mut self.closing);
            relay.said(&self.closing);
        } else if let Some(call) = tool_call(item) {
            // A refusal shows as a failure of something that never ran.
            let never_ran = match item["type"].text() {
                "command_execution" => item["exit_code"].is_null(),
                "mcp_tool_call" => item["error"]["message"].text().contains("approval"),
                _ => true,
            };
            let stopped = relay.role().widening() < Widening::All && hit_the_sandbox(&call.output);
            if call.failed && (never_ran || stopped) {
                relay.refused(&call.tool, &call.input);
                // A command that got far before it was stopped has still shown something.
                if call.output.lines().count() <= LINES_OF_A_REFUSAL {
                    return;
                }
            }
            relay.tool_finished(call);
        }
    }
}

/// The sandbox has no voice of its own: a command that it stops sees these errors.
fn hit_the_sandbox(output: &str) -> bool {
    let output = output.to_lowercase();
    ["read-only file system", "operation not permitted"].iter().any(|error| output.contains(error))
}

fn tool_call(item: &Value) -> Option<ToolCall> {
    let (tool, input, output) = match item["type"].text() {
        "command_execution" => {
            let output = item["aggregated_output"].text().to_owned();
            ("shell".to_owned(), unwrapped(item["command"].text()), output)
        }
        "file_change" => ("apply_patch".to_owned(), item["changes"].to_string(), String::new()),
        "web_search" => ("web_search".to_owned(), item["query"].text().to_owned(), String::new()),
        "mcp_tool_call" => (
            format!("{}/{}", item["server"].text(), item["tool"].text()),
            item["arguments"].to_string(),
            item["result"]["content"].prose() + item["error"]["message"].text(),
        ),
        _ => return None,
    };
    let failed = matches!(item["status"].text(), "failed" | "declined");
    Some(ToolCall { tool, input, output, failed })
}

/// The script in `bash -lc SCRIPT`.
fn unwrapped(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, flag, script]) if flag == "-lc" || flag == "-c" => script.clone(),
        _ => command.to_owned(),
    }
}

/// Codex counts cached tokens within the input, and reasoning within the output.
pub fn tokens(usage: &Value) -> Tokens {
    let cached = usage["cached_input_tokens"].count();
    let input = usage["input_tokens"].count().saturating_sub(cached);
    Tokens::new(input, cached, usage["output_tokens"].count())
}

/// The server as an inline TOML table, whose strings and arrays are written as in JSON.
fn server_config(Server { command, args, env }: Server) -> String {
    let env: Vec<_> = env.iter().map(|(k, v)| format!("{}={}", json!(k), json!(v))).collect();
    format!(
        "mcp_servers.{SERVER}={{command={},args={},env={{{}}},required=true,\
         default_tools_approval_mode=\"approve\",omit_tools_from=[\"deferred\"]}}",
        json!(command),
        json!(args),
        env.join(","),
    )
}

/// The user's MCP servers. They can only be switched off by name.
fn configured_servers(setup: &Setup, attempt: &Attempt) -> io::Result<Vec<String>> {
    let listing = tempfile::NamedTempFile::new()?;
    let mut command = setup.command(&attempt.turn.turn_env);
    for pair in setup.args.windows(2) {
        if matches!(pair[0].as_str(), "-c" | "--config" | "-p" | "--profile") {
            command.args(pair);
        }
    }
    command.args(["-c", "features.plugins=false", "mcp", "list", "--json"]);
    command.stdin(Stdio::null()).stdout(listing.reopen()?).stderr(Stdio::null());
    let exit = setup
        .supervisor
        .spawn(command)?
        .wait_or_end(Some(LISTING_TIMEOUT), &attempt.control.cancel);
    let servers: Vec<Value> = serde_json::from_reader(io::BufReader::new(listing))
        .map_err(|_| io::Error::other(format!("`codex mcp list` failed ({exit})")))?;
    Ok(servers.iter().map(|server| server["name"].text().to_owned()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::driver::Signal;
    use crate::agent::replay::{self, headless};

    /// The fixture holds each run's rollout records ahead of its output.
    #[test]
    fn captured_runs() {
        insta::assert_snapshot!(replay::fixture("codex", |frames, relay| {
            let mut codex = Codex::default();
            for frame in frames {
                match frame.get("payload") {
                    Some(_) => codex.records.read(frame, relay),
                    None => drop(codex.read(frame, relay)),
                }
            }
            codex.finish(relay).unwrap()
        }));
    }

    #[test]
    fn a_command_that_the_sandbox_stops_is_a_refusal() {
        let item = json!({"type": "command_execution", "command": "touch a", "status": "failed",
            "exit_code": 1, "aggregated_output": "touch: cannot touch 'a': Read-only file system"});
        let frames =
            [json!({"type": "item.completed", "item": item}), json!({"type": "turn.completed"})];
        let signals =
            |permissions| replay::play_with(permissions, &frames, headless::<Codex>).0.signals();
        assert_eq!(signals(Permissions::Default), [Signal::Refused("shell: touch a".into())]);
        assert!(matches!(signals(Permissions::All)[..], [Signal::ToolFinished(_)]));
    }

    #[test]
    fn without_a_rollout_a_running_total_is_charged_once() {
        let (recorder, _) = replay::play(&[], |_, relay| {
            for input in [1_000, 2_500] {
                let usage = json!({"input_tokens": input, "cached_input_tokens": 400});
                headless::<Codex>(&[json!({"type": "turn.completed", "usage": usage})], relay);
            }
            Outcome::finished("")
        });
        assert_eq!(recorder.spent().tokens(), Some(Tokens::new(2_100, 400, 0)));
    }
}
