//! One run of `codex exec --json`, which prints only the main thread's items and its last total.

use std::io;
use std::process::Command;
use std::time::Duration;

use goal_core::Timestamp;
use goal_settings::AgentName;
use serde_json::Value;

use super::records::{self, Records, TokenUsage};
use super::{config, failure, item};
use crate::agent::attempt::{Attempt, Outcome};
use crate::agent::driver::Signal;
use crate::agent::files;
use crate::agent::headless::{Flow, Invocation};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::role::Role;
use crate::agent::setup::Setup;
use crate::error::OrLog;
use crate::process::{Captured, capture};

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
const LISTING_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Run {
    records: Records,
    /// The main thread, then its subagents.
    threads: Vec<String>,
    /// A model answers the requests for permission.
    reviewed: bool,
    closing: String,
    error_kind: Value,
    reset: Option<Timestamp>,
    /// How the turn ended: the thread's running total if that is readable, or an error message.
    end: Option<Result<Option<TokenUsage>, String>>,
}

impl Invocation for Run {
    fn prepare(setup: &Setup, attempt: &Attempt) -> io::Result<(Command, Self)> {
        let mut command = setup.command(&attempt.turn.turn_env);
        let args = setup.user_args(WIDENING);
        command.arg("exec").args(&args);
        // A flag given twice is an error.
        command
            .args(["--json", "--skip-git-repo-check"].iter().filter(|flag| !args.contains(flag)));
        if setup.role == Role::ReadOnly {
            // Rules and MCP servers act outside the sandbox.
            command.arg("--ignore-rules");
            // Elsewhere `goal`'s own sandbox keeps it from writing in the workspace.
            command.args(setup.supervisor.lets_sandboxes_nest().then_some("--sandbox=read-only"));
            let servers = configured_servers(setup, attempt)?.into_iter();
            command
                .args(config::arguments(servers.map(|s| format!("mcp_servers.{s}.enabled=false"))));
        }
        command.args(config::overrides(setup, &attempt.turn.turn_env));
        command.args(attempt.resume.iter().flat_map(|&id| ["resume", id])).arg("-");

        let home = files::own_folder(AgentName::Codex).unwrap_or_default();
        let mut records = Records::new(home, jiff::Timestamp::now());
        attempt.resume.inspect(|id| records.follow_restored(id));
        let reviewed = args.contains(&"--approve-for-me");
        Ok((command, Self { records, reviewed, ..Self::default() }))
    }

    fn read(&mut self, frame: &Value, relay: &mut Relay) -> Flow {
        match frame["type"].text() {
            "thread.started" => {
                let main = frame["thread_id"].text();
                relay.begin(main);
                self.records.follow_new(main);
                self.threads = vec![main.to_owned()];
                if self.reviewed {
                    relay.signal(Signal::Uncounted(records::REVIEWS.into()));
                }
            }
            "item.started" => item::started(&frame["item"], relay),
            "item.completed" if frame["item"]["type"] == "agent_message" => {
                frame["item"]["text"].text().clone_into(&mut self.closing);
                relay.said(&self.closing);
            }
            "item.completed" => {
                self.follow_subagents(&frame["item"]);
                item::completed(&frame["item"], relay);
            }
            // Not fatal: only `turn.failed` is.
            "error" if frame["message"].text().starts_with("Reconnecting") => {
                relay.retrying(frame["message"].text());
            }
            "turn.completed" => self.end = Some(Ok(relay.read_usage(&frame["usage"]))),
            "turn.failed" => self.end = Some(Err(frame["error"]["message"].text().to_owned())),
            kind => tracing::debug!(kind, "passed over an event of Codex"),
        }
        if self.end.is_some() { Flow::Done } else { Flow::More }
    }

    fn poll(&mut self, relay: &mut Relay) {
        // Reading one thread may add others.
        let mut next = 0;
        while let Some(thread) = self.threads.get(next).cloned() {
            self.read_rollout(&thread, relay);
            next += 1;
        }
    }

    fn finish(mut self, relay: &mut Relay) -> Option<Outcome> {
        self.poll(relay);
        if self.threads.iter().skip(1).any(|subagent| !self.records.meter(subagent).has_calls()) {
            relay.signal(Signal::Uncounted("a subagent of which Codex recorded no call".into()));
        }
        Some(match self.end? {
            Ok(total) => {
                if let Some(total) = total {
                    relay.settle_conversation(total.tokens());
                }
                Outcome::finished(self.closing)
            }
            Err(message) => failure::sort(&self.error_kind, &message, self.reset),
        })
    }
}

impl Run {
    fn follow_subagents(&mut self, item: &Value) {
        let named = item["receiver_thread_ids"].items().iter().chain([&item["agent_thread_id"]]);
        for id in named.filter_map(Value::as_str) {
            if !self.threads.iter().any(|known| known == id) {
                self.threads.push(id.to_owned());
            }
        }
    }

    /// Takes from a rollout what the server would have reported.
    fn read_rollout(&mut self, thread: &str, relay: &mut Relay) {
        let is_main = self.threads.first().is_some_and(|main| main == thread);
        let mut records = std::mem::take(&mut self.records);
        records.read_with(thread, relay, |payload, meter, relay| match payload["type"].text() {
            "token_count" => {
                if records::has_usage(payload)
                    && let Some(reading) = relay.read_usage(&payload["info"])
                {
                    meter.reported(reading, relay);
                }
                self.reset = failure::reset(&payload["rate_limits"]);
            }
            "item_completed" => {
                self.follow_subagents(&payload["item"]);
                if !is_main {
                    item::completed(&payload["item"], relay);
                }
            }
            "task_complete" if is_main => {
                self.error_kind = payload["error"]["codex_error_info"].clone();
            }
            _ => {}
        });
        self.records = records;
    }
}

/// The user's MCP servers. They can only be switched off by name.
fn configured_servers(setup: &Setup, attempt: &Attempt) -> io::Result<Vec<String>> {
    let mut command = setup.command(&attempt.turn.turn_env);
    for pair in setup.args.windows(2) {
        if matches!(pair[0].as_str(), "-c" | "--config" | "-p" | "--profile") {
            command.args(pair);
        }
    }
    command.args(["-c", "features.plugins=false", "mcp", "list", "--json"]);
    let Captured { exit, stdout, .. } =
        capture(&setup.supervisor, command, b"", Some(LISTING_TIMEOUT), &attempt.control.cancel)?;
    let servers: Vec<Value> = serde_json::from_str(&stdout)
        .or_log("parse Codex's list of MCP servers")
        .ok_or_else(|| io::Error::other(format!("`codex mcp list` failed ({exit})")))?;
    Ok(servers.iter().map(|server| server["name"].text().to_owned()).collect())
}

#[cfg(test)]
mod tests {
    use goal_core::Tokens;
    use goal_settings::Permissions;
    use serde_json::json;

    use super::*;
    use crate::agent::codex::records::tests::append;
    use crate::agent::replay::{self, headless};

    fn completed(input: u64, cached: u64) -> Value {
        let usage =
            json!({"input_tokens": input, "cached_input_tokens": cached, "output_tokens": 0});
        json!({"type": "turn.completed", "usage": usage})
    }

    /// The fixture holds each run's rollout records ahead of its output.
    #[test]
    fn captured_runs() {
        let report = replay::fixture("codex", |lines, relay| {
            let home = tempfile::tempdir().unwrap();
            let records = Records::new(home.path().into(), jiff::Timestamp::UNIX_EPOCH);
            let mut run = Run { records, ..Run::default() };
            let main = lines.iter().find_map(|line| line["thread_id"].as_str()).unwrap();
            for line in lines {
                if line["payload"].is_object() {
                    append(home.path(), line["thread"].as_str().unwrap_or(main), line);
                } else {
                    run.read(line, relay);
                    run.poll(relay);
                }
            }
            run.finish(relay).unwrap()
        });
        insta::assert_snapshot!(report);
    }

    #[test]
    fn a_command_that_the_sandbox_stops_is_a_refusal() {
        let item = json!({"type": "command_execution", "command": "touch a", "status": "failed",
            "exit_code": 1, "aggregated_output": "touch: cannot touch 'a': Read-only file system"});
        let frames = [json!({"type": "item.completed", "item": item}), completed(0, 0)];
        let signals =
            |permissions| replay::play_with(permissions, &frames, headless::<Run>).0.signals();
        assert_eq!(signals(Permissions::Default), [Signal::Refused("shell: touch a".into())]);
        assert!(matches!(signals(Permissions::All)[..], [Signal::ToolFinished(_)]));
    }

    #[test]
    fn without_a_rollout_a_running_total_is_charged_once() {
        let (recorder, _) = replay::play(&[], |_, relay| {
            for input in [1_000, 2_500] {
                headless::<Run>(&[completed(input, 400)], relay);
            }
            Outcome::finished("")
        });
        assert_eq!(recorder.spent().tokens(), Some(Tokens::new(2_100, 400, 0)));
    }

    #[test]
    fn a_renamed_count_is_not_counted() {
        for field in ["input_tokens", "cached_input_tokens", "output_tokens"] {
            let frames = replay::renamed(&[completed(1_000, 400)], field);
            let (recorder, outcome) = replay::play(&frames, headless::<Run>);
            assert!(recorder.met_unreadable_usage(), "{field}");
            assert_eq!((recorder.spent().tokens(), outcome), (None, Outcome::finished("")));
        }
    }
}
