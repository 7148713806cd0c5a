//! Tool calls, as the items of a thread show them. The server, `exec` and a rollout each spell an
//! item in their own way.

use serde_json::Value;

use crate::agent::driver::ToolCall;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::role::Widening;

const LINES_OF_A_REFUSAL: usize = 5;

pub fn started(item: &Value, relay: &Relay) {
    if let Some(call) = tool_call(item) {
        relay.tool_started(&call.tool, &call.input);
    }
}

pub fn completed(item: &Value, relay: &Relay) {
    let Some(call) = tool_call(item) else { return };
    if never_ran(item) || call.failed && hit_the_sandbox(&call.output, relay) {
        relay.refused(&call.tool, &call.input);
        // A command that got far before it was stopped has still shown something.
        if call.output.lines().count() <= LINES_OF_A_REFUSAL {
            return;
        }
    }
    relay.tool_finished(call);
}

/// Whether a call was refused. `exec` shows that as a failure.
pub fn never_ran(item: &Value) -> bool {
    let error = item["error"]["message"].text();
    match (item["status"].text(), item["type"].text()) {
        ("declined", _) | ("failed", "file_change") => true,
        ("failed", "command_execution" | "CommandExecution") => item["exit_code"].is_null(),
        ("failed", _) => error.contains("approval") || error.starts_with("user rejected"),
        _ => false,
    }
}

/// Whether `output` holds an error that the sandbox causes. The sandbox itself reports nothing.
pub fn hit_the_sandbox(output: &str, relay: &Relay) -> bool {
    relay.role().widening() < Widening::All && {
        let output = output.to_lowercase();
        ["read-only file system", "operation not permitted"].iter().any(|e| output.contains(e))
    }
}

pub fn tool_call(item: &Value) -> Option<ToolCall> {
    let (tool, input, output) = match item["type"].text() {
        "commandExecution" | "command_execution" | "CommandExecution" => {
            let output = item.get("aggregatedOutput").unwrap_or(&item["aggregated_output"]);
            ("shell".to_owned(), script(&item["command"]), output.text().to_owned())
        }
        "fileChange" | "file_change" | "FileChange" => {
            ("apply_patch".to_owned(), changes(&item["changes"]), String::new())
        }
        "webSearch" | "web_search" | "WebSearch" => {
            ("web_search".to_owned(), item["query"].text().to_owned(), String::new())
        }
        "mcpToolCall" | "mcp_tool_call" | "McpToolCall" => (
            format!("{}/{}", item["server"].text(), item["tool"].text()),
            item["arguments"].to_string(),
            item["result"]["content"].prose() + item["error"]["message"].text(),
        ),
        _ => return None,
    };
    let failed = matches!(item["status"].text(), "failed" | "declined");
    Some(ToolCall { tool, input, output, failed })
}

/// The paths come first, where a shortened line still shows them. The differences tell one edit of
/// a file from the next.
fn changes(changes: &Value) -> String {
    if changes.is_object() {
        return changes.to_string();
    }
    let paths = changes.items().iter().map(|change| {
        let kind = change["kind"].as_str().unwrap_or(change["kind"]["type"].text());
        let target = change["kind"]["move_path"].as_str().map(|path| format!(" to {path}"));
        format!("{kind} {}{}", change["path"].text(), target.unwrap_or_default())
    });
    let paths = paths.collect::<Vec<_>>().join(", ");
    let differences = changes.items().iter().filter_map(|change| change["diff"].as_str());
    [paths.as_str()].into_iter().chain(differences).collect::<Vec<_>>().join("\n")
}

/// The script in `bash -lc SCRIPT`, which comes as a line or as its words.
pub fn script(command: &Value) -> String {
    let words = match command.as_str() {
        Some(line) => shlex::split(line).unwrap_or_default(),
        None => command.items().iter().map(|word| word.text().to_owned()).collect(),
    };
    match &words[..] {
        [_, flag, script] if flag == "-lc" || flag == "-c" => script.clone(),
        _ => command.as_str().map_or_else(|| words.join(" "), str::to_owned),
    }
}
