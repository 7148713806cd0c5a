//! Puts a repeated result into words.

use super::digest::tells_of_trouble;
use crate::{ToolResult, text};

const QUOTE_CHARS: usize = 120;

pub(super) fn describe(result: &ToolResult, failed: bool) -> String {
    let call = if result.input.trim().is_empty() { &result.tool } else { &result.input };
    let call = text::one_line(call, QUOTE_CHARS);
    if !failed {
        return format!("`{call}` kept giving the same result");
    }
    let lines = result.output.lines().rev().filter(|line| !line.trim().is_empty());
    match lines.clone().find(|line| tells_of_trouble(line)).or(lines.clone().next()) {
        Some(line) => {
            format!(
                "`{call}` kept failing the same way (\"{}\")",
                text::one_line(line, QUOTE_CHARS)
            )
        }
        None => format!("`{call}` kept failing the same way"),
    }
}
