//! Digests a tool result so that a rerun of the same thing gives the same digest.
//!
//! Digests are stored. A change here only makes recent results look new once.

use std::collections::BTreeSet;

use super::noise::{Sieve, words};
use super::vocabulary::{COMMON, NO, NOTHING, TALKING_TOOLS, TROUBLE, Words};
use crate::{ToolResult, text};

/// How the input of a talking tool begins, for agents that do not name their tools.
const TALKING_INPUTS: [&str; 2] = [r#"{"todos":"#, r#"{"thought":"#];
const REFUSALS: [&str; 6] =
    ["no such file", "not found", "denied", "not permitted", "connection refused", "enoent"];
/// An output of no more lines than this is a message, and not a document that mentions one.
const MESSAGE_LINES: usize = 3;

impl ToolResult {
    /// Whether the call failed, or its output reads as if it had. Some agents report success for any
    /// command that ran, and a pipe hides a failure too.
    pub fn shows_failure(&self) -> bool {
        self.failed || tells_of_trouble(&text::plain(&self.output))
    }
}

/// What a result is compared by.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    /// The call and its output.
    Call(Sieve),
    /// What the output says beyond the input, so that it is the same whatever was tried.
    Answer,
}

/// A result with its noise taken out.
pub(super) struct Gist {
    pub(super) digest: u64,
    pub(super) failed: bool,
}

impl Gist {
    /// `None` if the call is only the agent talking.
    pub(super) fn of(result: &ToolResult) -> Option<Self> {
        if is_talk(result) {
            return None;
        }
        let output = text::plain(&result.output);
        let is_message = is_message(&output);
        let refused = is_message && is_refusal(&output);
        let troubled = result.failed || refused || tells_of_trouble(&output);
        // ACP's `think` is either a note, which shows nothing, or a subagent, whose answer does.
        let basis = if result.failed || refused || result.tool == "think" {
            Basis::Answer
        } else {
            Basis::Call(if troubled { Sieve::Fine } else { Sieve::Coarse })
        };
        let failed = result.failed || (troubled && is_message);
        Some(Self { digest: digest(result, &output, basis), failed })
    }
}

/// The digest of what `output` says beyond the call's input.
pub(super) fn answer(result: &ToolResult, output: &str) -> u64 {
    digest(result, output, Basis::Answer)
}

fn digest(result: &ToolResult, output: &str, basis: Basis) -> u64 {
    let (sieve, input, tried): (_, _, BTreeSet<&str>) = match basis {
        Basis::Call(sieve) => (sieve, substance(&result.input), BTreeSet::new()),
        Basis::Answer => (Sieve::Fine, Vec::new(), words(&result.input).collect()),
    };
    let is_echo =
        |word: &&str| basis == Basis::Answer && (tried.contains(word) || COMMON.has(word));
    // A set, because parallel tests end in any order, and a retry prints its line once more.
    let lines: BTreeSet<u64> = (output.lines())
        .map(|line| sieve.sift(line).into_iter().filter(|word| !is_echo(word)))
        .map(|words| words.fold(Fnv::EMPTY, |line, word| line.with(word.as_bytes())).0)
        .filter(|line| *line != Fnv::EMPTY.0)
        .collect();
    let call = [result.tool.as_str()].into_iter().chain(input);
    let call = call.fold(Fnv::EMPTY, |call, part| call.with(part.as_bytes()));
    lines.into_iter().fold(call, |all, line| all.with(&line.to_le_bytes())).0
}

/// The same for two outputs that differ only in durations, timestamps and the like.
pub(crate) fn digest_without_noise(output: &str) -> u64 {
    let words = output.lines().flat_map(|line| Sieve::Fine.sift(line));
    words.fold(Fnv::EMPTY, |all, word| all.with(word.as_bytes())).0
}

pub(crate) fn digest_of_paragraphs(paragraphs: &[String]) -> u64 {
    paragraphs.iter().fold(Fnv::EMPTY, |all, paragraph| all.with(paragraph.as_bytes())).0
}

/// A command without its comments, and without how long it sleeps or may take.
fn substance(input: &str) -> Vec<&str> {
    let lines = input.lines().map(str::split_whitespace);
    let mut kept = Vec::new();
    let mut is_duration = false;
    for part in lines.flat_map(|line| line.take_while(|part| *part != "#")) {
        if !is_duration {
            kept.push(part);
        }
        is_duration = matches!(part, "sleep" | "timeout");
    }
    kept
}

fn is_talk(result: &ToolResult) -> bool {
    let input = result.input.trim();
    TALKING_TOOLS.has(&bare_name(&result.tool))
        || TALKING_INPUTS.iter().any(|start| input.starts_with(start))
}

/// A tool's name without its server's, and without `_` and `-`.
pub(super) fn bare_name(tool: &str) -> String {
    let name = tool.rsplit("__").next().and_then(|name| name.rsplit('/').next());
    name.unwrap_or_default().replace(['_', '-'], "")
}

pub(super) fn is_message(output: &str) -> bool {
    output.trim().lines().nth(MESSAGE_LINES).is_none()
}

pub(super) fn is_refusal(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    REFUSALS.iter().any(|refusal| message.contains(refusal))
}

/// `0 failed` and `"error": null` tell of none.
pub(super) fn tells_of_trouble(output: &str) -> bool {
    output.lines().any(|line| {
        let words: Vec<&str> = words(line).collect();
        let is_at = |index: usize, list: Words| words.get(index).is_some_and(|word| list.has(word));
        (0..words.len()).any(|index| {
            is_at(index, TROUBLE) && !is_at(index.wrapping_sub(1), NO) && !is_at(index + 1, NOTHING)
        })
    })
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
#[derive(Clone, Copy)]
pub(super) struct Fnv(pub(super) u64);

impl Fnv {
    pub(super) const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);

    pub(super) fn with(self, part: &[u8]) -> Self {
        // 0xff ends a word: it is no part of any UTF-8 text.
        let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3);
        Self(part.iter().chain(&[0xff]).fold(self.0, mix))
    }
}
