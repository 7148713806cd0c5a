//! Claude Code's transcripts.

use std::path::{Path, PathBuf};

use goal_core::Tokens;
use serde_json::Value;

use super::happening::{Calls, Happening};
use crate::agent::claude::MessageUsage;
use crate::agent::json::{Lenient, tool_input};
use crate::agent::usage;

const COMPACTION: &str =
    "the model calls that compact Claude Code's conversation under a Stop hook";

/// The folder of the subagents' transcripts. Those of a workflow are in folders within it.
pub fn subagent_folder(main: &Path) -> PathBuf {
    main.with_extension("").join("subagents")
}

#[derive(Default)]
pub struct Claude {
    /// A reply's usage, so far, is repeated with each of its blocks.
    last_reply: (String, Tokens),
    queued: u32,
}

impl Claude {
    pub fn has_queued(&self) -> bool {
        self.queued > 0
    }

    pub fn read(&mut self, record: &Value, calls: &mut Calls) -> Vec<Happening> {
        let message = &record["message"];
        let attachment = &record["attachment"];
        let by_the_agent = ["isMeta", "isSidechain", "isCompactSummary"];
        let may_be_typed = !by_the_agent.iter().any(|flag| record[flag] == true);
        let mut happenings = Vec::new();
        match record["type"].text() {
            "assistant" => {
                happenings.extend(tools(message, calls));
                let words = Some(message["content"].prose()).filter(|words| !words.is_empty());
                happenings.extend(words.map(Happening::Said));
                happenings.push(Happening::spent(self.spent(message)));
            }
            "user" => {
                happenings.extend(tools(message, calls));
                if may_be_typed {
                    happenings.extend(typed(&message["content"]).map(Happening::Prompt));
                }
            }
            "attachment" if attachment["type"] == "queued_command" => {
                let is_users = may_be_typed && attachment["isMeta"] != true;
                if is_users {
                    happenings.extend(typed(&attachment["prompt"]).map(Happening::Interjection));
                }
            }
            "system" if record["subtype"] == "compact_boundary" => {
                happenings.push(Happening::Uncounted(COMPACTION));
            }
            "queue-operation" => {
                self.queued = match record["operation"].text() {
                    "enqueue" => self.queued.saturating_add(1),
                    "popAll" => 0,
                    _ => self.queued.saturating_sub(1),
                };
            }
            _ => {}
        }
        happenings
    }

    fn spent(&mut self, reply: &Value) -> Option<Tokens> {
        let id = reply["id"].text();
        let now = usage::read::<MessageUsage>(&reply["usage"])?.tokens();
        let (last_id, last) = std::mem::replace(&mut self.last_reply, (id.to_owned(), now));
        let more_output = Tokens::new(0, 0, now.output().saturating_sub(last.output()));
        Some(if !id.is_empty() && id == last_id { more_output } else { now })
    }
}

fn tools(message: &Value, calls: &mut Calls) -> Vec<Happening> {
    let read = |block: &Value| match block["type"].text() {
        "tool_use" => calls.start(&block["id"], block["name"].text(), tool_input(&block["input"])),
        "tool_result" => {
            calls.finish(&block["tool_use_id"], block["content"].prose(), block["is_error"] == true)
        }
        _ => None,
    };
    message["content"].items().iter().filter_map(read).collect()
}

/// Tags wrap what the program inserts, such as the report of a background job.
fn typed(content: &Value) -> Option<String> {
    Some(content.prose()).filter(|words| !words.is_empty() && !words.starts_with('<'))
}
