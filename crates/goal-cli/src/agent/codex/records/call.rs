//! A tool call as a rollout has it: what the model asked for, and what it was told.

use serde_json::Value;

use crate::agent::json::{self, Lenient};

/// The input of a call, and whether that is a command line.
pub fn call_input(call: &Value) -> (String, bool) {
    let input = call["arguments"].as_str().unwrap_or(call["input"].text());
    let arguments: Value = json::parse(input).unwrap_or_default();
    match arguments["cmd"].as_str() {
        Some(line) => (line.to_owned(), true),
        None => (input.to_owned(), false),
    }
}

pub struct Answer<'a> {
    /// Empty unless a command or a script ran. It holds an id that is new each time.
    pub header: &'a str,
    pub output: &'a str,
}

impl<'a> Answer<'a> {
    pub fn of(text: &'a str) -> Self {
        let (header, output) = text.split_once("\nOutput:\n").unwrap_or(("", text));
        Self { header, output }
    }

    pub fn is_of_script(&self) -> bool {
        self.header.starts_with("Script ")
    }

    pub fn threw(&self) -> bool {
        self.header.starts_with("Script failed")
    }

    pub fn exit_failed(&self) -> bool {
        let code = self.header.lines().find_map(|line| line.split("exited with code ").nth(1));
        code.is_some_and(|code| code != "0")
    }

    /// A script is given each command's result as JSON, and may print it. These are the outputs,
    /// each with whether its command failed.
    pub fn printed_results(&self) -> impl Iterator<Item = (String, bool)> {
        let printed = if self.is_of_script() { self.output } else { "" };
        printed.lines().filter_map(|line| {
            let result: Value = json::parse(line).ok()?;
            Some((result["output"].prose(), result["exit_code"].as_i64()? != 0))
        })
    }
}
