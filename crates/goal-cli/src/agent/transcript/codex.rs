//! Codex's rollouts.
//!
//! Version 0.150 writes no record for each call, only running totals. A thread that a still older
//! version began holds messages in the place of items, whichever version goes on with it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use goal_core::Tokens;
use serde_json::Value;

use super::happening::{Calls, Happening};
use crate::agent::codex::{Answer, Reading, TokenUsage, call_input, has_usage};
use crate::agent::json::Lenient;
use crate::agent::{files, usage};

const ID_LENGTH: usize = 36;
/// Deeper than Codex lets subagents nest. It only ends a loop in damaged files.
const DEPTH_LIMIT: usize = 32;

/// The folder of all rollouts, which are filed as `YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`.
pub fn sessions_folder(main: &Path) -> Option<&Path> {
    let is_rollout = main.file_name()?.to_str()?.starts_with("rollout-");
    main.ancestors().nth(4).filter(|folder| is_rollout && folder.ends_with("sessions"))
}

/// Tells which of some rollouts are of subagents of one thread, at any depth.
pub struct Lineage<'a> {
    main: Option<&'a str>,
    rollouts: HashMap<&'a str, &'a Path>,
}

impl<'a> Lineage<'a> {
    pub fn new(main: &'a Path, rollouts: &'a [PathBuf]) -> Self {
        let rollouts = rollouts.iter().filter_map(|path| Some((thread_id(path)?, path.as_path())));
        Self { main: thread_id(main), rollouts: rollouts.collect() }
    }

    pub fn includes(&self, rollout: &Path) -> bool {
        let next = |id: &String| parent(self.rollouts.get(id.as_str())?);
        let mut ancestors = std::iter::successors(parent(rollout), next).take(DEPTH_LIMIT);
        ancestors.any(|id| Some(id.as_str()) == self.main)
    }
}

fn thread_id(rollout: &Path) -> Option<&str> {
    let name = rollout.file_stem()?.to_str()?;
    name.get(name.len().checked_sub(ID_LENGTH)?..)
}

fn parent(rollout: &Path) -> Option<String> {
    let head = files::records(rollout).next()?;
    let thread = &head["payload"];
    let spawn = &head["payload"]["source"]["subagent"]["thread_spawn"];
    [thread, spawn].iter().find_map(|it| it["parent_thread_id"].as_str()).map(str::to_owned)
}

#[derive(Default)]
pub struct Codex {
    /// The id of a thread that began as a copy of another.
    fork: Option<String>,
    in_copied_turn: bool,
    records_calls: bool,
    /// The thread's running total, which is repeated whenever a rate limit changes.
    total: Tokens,
    /// The running script's commands have shown as items, so its own output would repeat them.
    script_has_items: bool,
}

impl Codex {
    pub fn read(&mut self, record: &Value, calls: &mut Calls) -> Option<Happening> {
        let payload = &record["payload"];
        let item = &record["payload"]["item"];
        if record["type"] == "session_meta" && payload["forked_from_id"].is_string() {
            self.fork.get_or_insert_with(|| payload["id"].text().to_owned());
        } else if payload["type"] == "task_started" {
            // Both ids are version 7 UUIDs, which sort by their time.
            let turn = payload["turn_id"].text();
            self.in_copied_turn = self.fork.as_deref().is_some_and(|thread| turn < thread);
        }
        let happening = match (payload["type"].text(), item["type"].text()) {
            _ if record["type"] == "token_usage_record" => {
                self.records_calls = true;
                Some(Happening::spent(usage::read(&payload["usage"]).map(TokenUsage::tokens)))
            }
            ("token_count", _) if !self.records_calls && has_usage(payload) => {
                self.counted(&payload["info"])
            }
            ("user_message", _) => Some(Happening::Prompt(payload["message"].prose())),
            ("agent_message", _) => Some(Happening::Said(payload["message"].prose())),
            (_, "UserMessage") => Some(Happening::Prompt(item["content"].prose())),
            (_, "AgentMessage") => Some(Happening::Said(item["content"].prose())),
            ("item_completed", "CommandExecution") => self.command(item, calls),
            ("function_call" | "custom_tool_call", _) => {
                let (input, _) = call_input(payload);
                self.script_has_items = false;
                calls.start(&payload["call_id"], payload["name"].text(), input)
            }
            ("function_call_output" | "custom_tool_call_output", _) => self.output(payload, calls),
            _ => None,
        };
        if self.in_copied_turn { None } else { happening }
    }

    fn counted(&mut self, info: &Value) -> Option<Happening> {
        let Some(Reading { last, total }) = usage::read(info) else {
            return Some(Happening::spent(None));
        };
        let is_new = std::mem::replace(&mut self.total, total) != total;
        is_new.then_some(Happening::Spent(last))
    }

    /// An item tells how a command ended, also if it outlasted its call or ran in a script.
    fn command(&mut self, item: &Value, calls: &mut Calls) -> Option<Happening> {
        let id = &item["id"];
        let command = item["command"].items().last()?.text();
        self.script_has_items |= id.text().starts_with("exec-");
        let failed = item["status"] == "failed" || item["exit_code"].as_i64().unwrap_or(0) != 0;
        calls.start(id, "exec_command", command.to_owned());
        calls.finish(id, item["aggregated_output"].prose(), failed)
    }

    fn output(&mut self, payload: &Value, calls: &mut Calls) -> Option<Happening> {
        let text = payload["output"].prose();
        let answer = Answer::of(&text);
        let printed = answer.printed_results().reduce(|all, one| (all.0 + &one.0, all.1 || one.1));
        let (output, failed) = printed.unwrap_or((answer.output.to_owned(), answer.exit_failed()));
        let is_repeat = answer.is_of_script() && self.script_has_items && !answer.threw();
        let finished = calls.finish(&payload["call_id"], output, failed || answer.threw());
        if is_repeat { None } else { finished }
    }
}
