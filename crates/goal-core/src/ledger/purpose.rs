//! What the loop guard makes of a call: whether it waits, is turned away, or does something.
//!
//! Agents name their tools as they like and do most things in a shell, so these are guesses from
//! the text.

use std::collections::BTreeSet;

use super::digest::{bare_name, is_message, is_refusal, tells_of_trouble};
use super::noise::words;
use super::vocabulary::{
    NOT_THERE, NOTHING_FOUND, POLLING_TOOLS, SEARCHES, SHELL_KEYWORDS, STREAM_EDITORS, UNDER_WAY,
    UNFINISHED, WAITING_PROGRAMS, WATCHING_PROGRAMS, WRITING,
};
use crate::ToolResult;

/// An output of no more lines than this may be a job's status, and not a document that quotes one.
const STATUS_LINES: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// It is meant to be repeated: it waits for a job, looks at one, or adds to a file.
    Repeatable,
    /// It failed, so that another wording of it is worth no more unless the answer differs.
    Failure,
    /// It is a search that found nothing. Another search with the same answer is a repeat.
    EmptySearch,
    /// Anything else, edits among them: another input is another piece of work.
    Work,
}

impl Purpose {
    /// The result's output is plain text.
    pub(super) fn of(result: &ToolResult) -> Self {
        let ToolResult { input, output, failed, .. } = result;
        let refused = is_message(output) && is_refusal(output);
        let failed = *failed || refused || opens_with_complaint(result);
        if polls(result) || (!failed && redirections(input).any(|to| to.starts_with('>'))) {
            Self::Repeatable
        } else if !refused && writes(input) {
            // The test that follows an edit may fail as before, and the edit is made all the same.
            Self::Work
        } else if failed {
            Self::Failure
        } else if finds_nothing(result) {
            Self::EmptySearch
        } else {
            Self::Work
        }
    }
}

fn polls(ToolResult { tool, input, output, failed }: &ToolResult) -> bool {
    let troubled = || tells_of_trouble(output);
    let waits = POLLING_TOOLS.has(&bare_name(tool))
        || programs(input).any(|program| WAITING_PROGRAMS.has(program));
    if waits {
        // A sleep before a failing test does not make it a job.
        return !failed || !troubled() || mentions(output, &NOT_THERE);
    }
    let watches = programs(input).next().is_some_and(|program| WATCHING_PROGRAMS.has(program));
    let is_status = output.lines().nth(STATUS_LINES).is_none();
    let unfinished = (is_status && mentions(output, &UNFINISHED))
        || (!failed && is_message(output) && words(output).any(|word| UNDER_WAY.has(word)));
    (watches && !failed) || (unfinished && !troubled())
}

/// For agents that report no status. A file's name or an echo of the input is no complaint.
fn opens_with_complaint(ToolResult { input, output, .. }: &ToolResult) -> bool {
    let first = output.trim_start().lines().next().unwrap_or_default();
    if !tells_of_trouble(first) {
        return false;
    }
    let tried: BTreeSet<&str> = words(input).collect();
    let is_own =
        |chunk: &&str| !chunk.contains('/') && !words(chunk).all(|word| tried.contains(word));
    tells_of_trouble(&first.split_whitespace().filter(is_own).collect::<Vec<_>>().join(" "))
}

fn finds_nothing(ToolResult { tool, input, output, .. }: &ToolResult) -> bool {
    if output.trim().is_empty() {
        let program = programs(input).next();
        SEARCHES.has(&bare_name(tool)) || program.is_some_and(|program| SEARCHES.has(program))
    } else {
        is_message(output) && mentions(output, &NOTHING_FOUND)
    }
}

fn writes(input: &str) -> bool {
    let parts = || shell_lines(input).flat_map(str::split_whitespace);
    let in_place = |part: &str| part.starts_with("-i") || part == "-pi";
    redirections(input).next().is_some()
        || parts().any(|part| WRITING.has(part))
        || (parts().any(|part| STREAM_EDITORS.has(part)) && parts().any(in_place))
}

/// What follows each `>` that sends output to a file.
fn redirections(input: &str) -> impl Iterator<Item = &str> {
    let targets = shell_lines(input).flat_map(|line| line.split(" >").skip(1));
    targets.filter(|to| {
        let to = to.trim_start_matches(['>', ' ']);
        !to.starts_with(['&', '=']) && !to.starts_with("/dev/")
    })
}

/// The program of each command, but for `cd`.
fn programs(input: &str) -> impl Iterator<Item = &str> {
    let commands = shell_lines(input).flat_map(|line| line.split([';', '&', '|', '(']));
    let is_program = |part: &&str| !SHELL_KEYWORDS.has(part) && !part.contains('=');
    (commands.filter_map(move |command| command.split_whitespace().find(is_program)))
        .filter(|program| *program != "cd")
}

/// None, if the input is a tool's arguments as JSON.
fn shell_lines(input: &str) -> impl Iterator<Item = &str> {
    let script = if input.trim_start().starts_with("{\"") { "" } else { input };
    script.lines().filter(|line| !line.trim_start().starts_with('#'))
}

/// Whether one of the phrases begins a word of the output.
fn mentions(output: &str, phrases: &[&str]) -> bool {
    let output = output.to_ascii_lowercase();
    let mut found = phrases.iter().flat_map(|phrase| output.match_indices(phrase));
    found.any(|(at, _)| !output[..at].ends_with(char::is_alphanumeric))
}
