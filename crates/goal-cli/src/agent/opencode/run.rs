//! `opencode run --format json`, one process for each turn.

use std::io;
use std::process::Command;

use goal_settings::Permissions;
use serde_json::Value;

use super::ask_rules::AskRules;
use super::parts::{self, OVERFLOW_LIMIT};
use super::profile::WIDENING;
use super::settings::{self, READER, TITLE};
use crate::agent::attempt::{Attempt, Outcome};
use crate::agent::driver::Signal;
use crate::agent::headless::{Flow, Invocation};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::role::Role;
use crate::agent::setup::Setup;

#[derive(Default)]
pub struct Run {
    closing: String,
    /// The last model call left nothing to do. There is no event for the end of a turn.
    at_rest: bool,
    /// A refused tool call also ends the turn.
    tool_failed: bool,
    /// The last error, until the agent shows that it got over it.
    error: Option<Outcome>,
    /// Overflows since the last tool call.
    overflows: u32,
}

impl Invocation for Run {
    fn prepare(setup: &Setup, attempt: &Attempt) -> io::Result<(Command, Self)> {
        let mut command = settings::command(setup, &attempt.turn.turn_env)?;
        command.arg("run").args(setup.user_args(WIDENING));
        // If `--format` is given twice, opencode prints no JSON.
        let has_format = setup.args.iter().any(|arg| arg.starts_with("--format"));
        if !has_format {
            command.arg("--format=json");
        }
        // Only its log tells of retries.
        command.args(["--print-logs", "--log-level=ERROR"]);
        match attempt.resume {
            Some(id) => command.arg(format!("--session={id}")),
            None if setup.args.iter().any(|arg| arg.starts_with("--title")) => &mut command,
            None => command.arg(format!("--title={TITLE}")),
        };
        match setup.role {
            // `--auto` would approve what the user's rules ask about too.
            Role::Worker(Permissions::All) if AskRules::read(&setup.workspace).is_empty() => {
                command.arg("--auto")
            }
            Role::Worker(_) => &mut command,
            Role::ReadOnly => command.arg(format!("--agent={READER}")),
        };
        Ok((command, Self::default()))
    }

    fn read(&mut self, frame: &Value, relay: &mut Relay) -> Flow {
        relay.begin(frame["sessionID"].text());
        let part = &frame["part"];
        match frame["type"].text() {
            "step_start" => {
                self.at_rest = false;
                self.tool_failed = false;
                relay.signal(Signal::ModelCalled);
            }
            "step_finish" => {
                parts::charge(part, relay);
                self.at_rest = part["reason"] != "tool-calls" || self.tool_failed;
                if self.overflows < OVERFLOW_LIMIT {
                    self.error = None;
                }
            }
            // A synthetic text is opencode's own prompt after a compaction.
            "text" if part["synthetic"] == true => self.closing.clear(),
            "text" => {
                part["text"].text().clone_into(&mut self.closing);
                relay.said(&self.closing);
            }
            "tool_use" => {
                self.overflows = 0;
                self.tool_failed |= part["state"]["status"] == "error";
                tool_used(part, relay);
            }
            "error" => {
                let error = self.error.insert(parts::failure(&frame["error"]));
                self.overflows += u32::from(matches!(error, Outcome::Overflowed(_)));
                if self.overflows >= OVERFLOW_LIMIT {
                    return Flow::CutShort;
                }
            }
            kind => tracing::debug!(kind, "passed over an event of opencode"),
        }
        Flow::More
    }

    fn read_log(&mut self, line: &str, relay: &mut Relay) {
        if line.contains(r#"message="stream error""#)
            && let Some((_, error)) = line.split_once("error.error=")
        {
            relay.notice(&format!("A model call failed: {}", error.trim_matches('"')));
        }
    }

    fn finish(self, _relay: &mut Relay) -> Option<Outcome> {
        self.error.or_else(|| self.at_rest.then(|| Outcome::finished(self.closing)))
    }
}

/// A call is only printed once it has ended.
fn tool_used(part: &Value, relay: &Relay) {
    let call = parts::tool_call(part);
    if parts::is_refusal(part["state"]["error"].text()) {
        return relay.refused(&call.tool, &call.input);
    }
    if call.tool == parts::TASK {
        relay.signal(Signal::Uncounted("subagents, which `opencode run` does not report".into()));
    }
    relay.tool_started(&call.tool, &call.input);
    relay.tool_finished(call);
}

#[cfg(test)]
mod tests {
    use super::Run;
    use crate::agent::replay::{self, headless};

    #[test]
    fn captured_runs() {
        insta::assert_snapshot!(replay::fixture("opencode", headless::<Run>));
    }

    #[test]
    fn a_renamed_count_is_not_counted() {
        let frames = replay::renamed(&replay::run("opencode", "work"), "reasoning");
        let (recorder, _) = replay::play(&frames, headless::<Run>);
        assert!(recorder.met_unreadable_usage());
        assert_eq!(recorder.spent().tokens(), None);
    }
}
