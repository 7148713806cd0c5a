//! Puts a repeated or failed result into words.

use super::digest::tells_of_trouble;
use crate::{ToolResult, text};

const QUOTE_CHARS: usize = 120;

pub(super) fn describe(result: &ToolResult, failed: bool) -> String {
    let call = call(result);
    if failed {
        format!("`{call}` kept failing the same way{}", complaint(result))
    } else {
        format!("`{call}` kept giving the same result")
    }
}

pub(crate) fn describe_failure(result: &ToolResult) -> String {
    format!("`{}`{}", call(result), complaint(result))
}

fn call(result: &ToolResult) -> String {
    let call = if result.input.trim().is_empty() { &result.tool } else { &result.input };
    text::one_line(call, QUOTE_CHARS)
}

/// The line of the output that says most, in brackets.
fn complaint(result: &ToolResult) -> String {
    let mut lines = result.output.lines().rev().filter(|line| !line.trim().is_empty());
    let line = lines.clone().find(|line| tells_of_trouble(line)).or_else(|| lines.next());
    line.map_or_else(String::new, |line| format!(" (\"{}\")", text::one_line(line, QUOTE_CHARS)))
}
