//! One tool call, pieced together from the frames that mention it.

use std::path::{Component, Path};

use serde_json::Value;

use crate::agent::driver::ToolCall;
use crate::agent::goal_tools::{self, SERVER};
use crate::agent::json::{Lenient, tool_input};
use crate::agent::role::Need;
use crate::process::Clipped;

/// Several times what is kept as evidence, in bytes.
const OUTPUT_LIMIT: usize = 64 << 10;
/// How Qwen Code words a refusal that it made without asking.
const QWEN_REFUSALS: [&str; 3] =
    ["Blocked by auto mode", "permission was declined", "by permission rules"];

#[derive(Default)]
pub struct Call {
    name: String,
    title: String,
    kind: String,
    input: String,
    paths: Vec<String>,
    output: String,
    /// Output that came in pieces.
    streamed: Option<Clipped>,
    failed: bool,
    /// The agent refused it without asking.
    pub denied: bool,
    pub announced: bool,
}

impl Call {
    /// Takes in whichever fields `update` has.
    pub fn update(&mut self, update: &Value) {
        let meta = &update["_meta"];
        let input = &update["rawInput"];
        let raw = &update["rawOutput"];
        if let Some(name) = name_in(update) {
            self.name = name;
        }
        for (field, text) in
            [(&mut self.title, &update["title"]), (&mut self.kind, &update["kind"])]
        {
            if let Some(text) = text.as_str() {
                text.clone_into(field);
            }
        }
        if input.as_object().is_some_and(|arguments| !arguments.is_empty()) {
            self.input = tool_input(input);
        }
        let located = update["locations"].items().iter().chain(update["content"].items());
        let paths: Vec<_> =
            located.filter_map(|item| Some(item["path"].as_str()?.to_owned())).collect();
        if !paths.is_empty() {
            self.paths = paths;
        }
        if let Some(piece) = meta["terminal_output_delta"]["data"].as_str() {
            self.streamed.get_or_insert_with(|| Clipped::new(OUTPUT_LIMIT)).push(piece.as_bytes());
        }
        if let Some(output) = output_in(update) {
            self.output = output;
        }
        let failed = update["status"] == "failed";
        // opencode calls a command that failed "completed".
        self.failed = failed || raw["metadata"]["exit"].as_i64().unwrap_or(0) != 0;
        let exit = &meta["terminal_exit"];
        self.denied = failed
            && (meta["claudeCode"]["toolResponse"]["decisionReasonType"].is_string()
                || (exit.is_object() && exit["exit_code"].is_null() && exit["signal"].is_null())
                || (raw.is_null() && QWEN_REFUSALS.iter().any(|text| self.output.contains(text))));
    }

    pub fn tool(&self) -> &str {
        // Some agents title a call with its tool's name.
        let titled =
            self.title.split([' ', '(']).next().filter(|word| {
                matches!(self.kind.as_str(), "" | "other") && goal_tools::is_tool(word)
            });
        let names = [self.name.as_str(), titled.unwrap_or_default(), &self.kind];
        names.into_iter().find(|name| !name.is_empty()).unwrap_or("tool")
    }

    pub fn input(&self) -> &str {
        let title_adds = self.title != self.name && !goal_tools::is_tool(self.tool());
        if self.input.is_empty() && title_adds { &self.title } else { &self.input }
    }

    /// Whether there is more to show than the tool's name.
    pub fn has_input(&self) -> bool {
        !self.input.is_empty()
    }

    pub fn is_command(&self) -> bool {
        self.kind == "execute"
    }

    pub fn changes_files(&self) -> bool {
        matches!(self.kind.as_str(), "edit" | "delete" | "move")
    }

    pub fn need(&self, workspace: &Path) -> Need {
        let within = || self.paths.iter().all(|path| is_within(workspace, Path::new(path)));
        if goal_tools::is_tool(self.tool()) {
            Need::GoalTool
        } else if matches!(self.kind.as_str(), "read" | "search") && within() {
            Need::ReadWorkspace
        } else if self.changes_files() && within() {
            Need::EditWorkspace
        } else {
            Need::Other
        }
    }

    pub fn into_result(self) -> ToolCall {
        ToolCall {
            tool: self.tool().to_owned(),
            input: self.input().to_owned(),
            output: self.streamed.map_or(self.output, |streamed| streamed.text()),
            failed: self.failed,
        }
    }
}

fn name_in(update: &Value) -> Option<String> {
    let meta = &update["_meta"];
    if meta["is_mcp_tool_call"] == true {
        let call = &update["rawInput"];
        return Some(format!("{}/{}", call["server"].as_str()?, call["tool"].as_str()?));
    }
    let gemini = &meta["gemini-cli"]["mcp"];
    if gemini["server_name"] == SERVER {
        return gemini["tool_name"].as_str().map(str::to_owned);
    }
    let names = [&update["name"], &meta["toolName"], &meta["claudeCode"]["toolName"]];
    names.into_iter().find_map(Value::as_str).map(str::to_owned)
}

/// The output as the tool gave it. What is meant for display may be fenced, or hold a process id.
fn output_in(update: &Value) -> Option<String> {
    let raw = &update["rawOutput"];
    let is_from_claude = update["_meta"]["claudeCode"].is_object();
    let bare = match raw.as_str() {
        Some(text) if is_from_claude => Some(text),
        _ => raw["output"].as_str(),
    };
    let shown = || {
        let blocks =
            update["content"].items().iter().filter_map(|block| match block["type"].text() {
                "diff" => Some(format!("{}:\n{}", block["path"].text(), block["newText"].text())),
                _ => block["content"]["text"].as_str().map(str::to_owned),
            });
        blocks.reduce(|all, block| all + "\n" + &block)
    };
    bare.map(str::to_owned).or_else(shown).or_else(|| match raw {
        Value::Null => update["content"].is_array().then(String::new),
        Value::String(text) => Some(text.clone()),
        _ if raw["result"]["content"].is_array() => Some(raw["result"]["content"].prose()),
        _ => Some(raw.to_string()),
    })
}

/// Whether `path`, which need not exist yet, lies in the workspace once links are followed.
fn is_within(workspace: &Path, path: &Path) -> bool {
    let path = workspace.join(path);
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok());
    let real = existing.and_then(|existing| existing.canonicalize().ok());
    !path.components().any(|part| part == Component::ParentDir)
        && real
            .zip(workspace.canonicalize().ok())
            .is_some_and(|(real, root)| real.starts_with(root))
}
