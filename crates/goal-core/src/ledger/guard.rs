//! Notices, inside a turn, that results have stopped saying anything new.

use std::collections::{BTreeSet, VecDeque};

use super::describe::describe;
use super::digest::{Fnv, Gist, answer};
use super::purpose::Purpose;
use crate::limits::{
    LOOP_CUT_POINTS, LOOP_CUT_ROUNDS, LOOP_READ_BYTES, LOOP_WARNING_POINTS, LOOP_WARNING_ROUNDS,
    LOOP_WINDOW,
};
use crate::{ToolResult, text};

/// What a host should do after a tool's result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum LoopAdvice {
    /// Nothing.
    GoOn,
    /// Put these words into the running turn, if the agent can take them. They are the runtime's,
    /// so they are neither a message from the user nor evidence.
    Warn(String),
    /// End the turn, and give the user this reason: one line, with no full stop. It comes once.
    Cut(String),
}

/// Watches the tool results of one turn, and says when the agent is going round in a loop.
///
/// A result is a repeat if a recent call was the same and showed the same but for noise. A failure
/// or an empty search is a repeat if a recent one gave the same answer, whatever was tried. Repeats
/// in a row bring a warning and then a cut; anything new, and any call that polls a job, starts the
/// count again. Its memory, and the time that a result takes, are bounded.
///
/// Show every result to the [`Ledger`](crate::Ledger) too, also those that arrive after the cut, and
/// finish the turn with [`Ledger::end_guarded_turn`](crate::Ledger::end_guarded_turn).
///
/// ```
/// use goal_core::{LoopAdvice, LoopGuard, ToolResult};
///
/// let mut guard = LoopGuard::default();
/// let result = ToolResult::failed("shell", "make test", "1 failed");
/// let advice = [(); 6].map(|()| guard.observe(&result));
/// assert!(matches!(advice, [_, _, LoopAdvice::Warn(_), _, _, LoopAdvice::Cut(_)]));
/// ```
#[derive(Clone, Debug, Default)]
pub struct LoopGuard {
    /// Newest first.
    recent: VecDeque<Seen>,
    stretch: Stretch,
    cut: Option<Cut>,
}

/// The repeats since the last result that was new.
#[derive(Clone, Debug, Default)]
struct Stretch {
    length: usize,
    points: usize,
    points_at_warning: Option<usize>,
}

/// The loop that ended a turn.
#[derive(Clone, Debug)]
pub(super) struct Cut {
    answers: BTreeSet<u64>,
    /// The loop's results, as the ledger knows them.
    pub(super) digests: BTreeSet<u64>,
    /// Whether they all failed.
    pub(super) failed: bool,
    pub(super) repeated: String,
}

#[derive(Clone, Copy, Debug)]
struct Seen {
    /// Equal for a result and its repeats.
    answer: u64,
    call: u64,
    /// The ledger's digest; `None` if the agent was only talking.
    digest: Option<u64>,
    failed: bool,
}

impl LoopGuard {
    /// Takes in the turn's next result.
    pub fn observe(&mut self, result: &ToolResult) -> LoopAdvice {
        let result = excerpt(result);
        let purpose = Purpose::of(&result);
        let seen = Seen::of(&result, purpose);
        if let Some(cut) = &mut self.cut {
            cut.extend(&seen);
            return LoopAdvice::GoOn;
        }

        let earlier = || self.recent.iter().filter(|earlier| earlier.answer == seen.answer);
        let is_repeat = purpose != Purpose::Repeatable && earlier().next().is_some();
        // An agent that varies its call is at least trying something.
        let points = if earlier().any(|earlier| earlier.call == seen.call) { 2 } else { 1 };
        if !is_repeat && seen.digest.is_none() {
            // A new note is neither news nor a repeat, so it goes behind the stretch.
            self.remember(self.stretch.length, seen);
            return LoopAdvice::GoOn;
        }
        self.remember(0, seen);
        if !is_repeat {
            self.stretch = Stretch::default();
            return LoopAdvice::GoOn;
        }
        self.stretch.length = self.stretch.length.saturating_add(1);
        self.stretch.points = self.stretch.points.saturating_add(points);
        self.advise(&result, &seen)
    }

    pub(super) const fn cut(&self) -> Option<&Cut> {
        self.cut.as_ref()
    }

    fn remember(&mut self, position: usize, seen: Seen) {
        self.recent.truncate(LOOP_WINDOW - 1);
        self.recent.insert(position.min(self.recent.len()), seen);
    }

    /// How often the answer has come back in this stretch. Reading many files again is one round.
    fn rounds(&self, answer: u64) -> usize {
        self.recent.iter().take(self.stretch.length).filter(|seen| seen.answer == answer).count()
    }

    fn advise(&mut self, result: &ToolResult, seen: &Seen) -> LoopAdvice {
        let points = self.stretch.points;
        let rounds = self.rounds(seen.answer);
        match self.stretch.points_at_warning {
            None if points >= LOOP_WARNING_POINTS && rounds >= LOOP_WARNING_ROUNDS => {
                self.stretch.points_at_warning = Some(points);
                LoopAdvice::Warn(warning(self.stretch.length, &self.describe(result, seen)))
            }
            Some(warned) if points - warned >= LOOP_CUT_POINTS && rounds >= LOOP_CUT_ROUNDS => {
                let repeated = self.describe(result, seen);
                self.cut = Some(self.cut_for(repeated.clone()));
                LoopAdvice::Cut(repeated)
            }
            _ => LoopAdvice::GoOn,
        }
    }

    fn describe(&self, result: &ToolResult, seen: &Seen) -> String {
        let words = describe(result, seen.failed);
        let is_variant = |other: &Seen| other.answer == seen.answer && other.call != seen.call;
        if self.recent.iter().take(self.stretch.length).any(is_variant) {
            format!("{words}, as did other calls")
        } else {
            words
        }
    }

    fn cut_for(&self, repeated: String) -> Cut {
        let answers = self.recent.iter().map(|seen| seen.answer);
        let answers =
            answers.filter(|answer| self.rounds(*answer) >= LOOP_WARNING_ROUNDS).collect();
        let mut cut = Cut { answers, digests: BTreeSet::new(), failed: true, repeated };
        self.recent.iter().for_each(|seen| cut.extend(seen));
        cut
    }
}

impl Cut {
    fn extend(&mut self, seen: &Seen) {
        // As many again as the window, for what arrives while the turn is being ended.
        let belongs = self.answers.contains(&seen.answer) && self.digests.len() < 2 * LOOP_WINDOW;
        if belongs && let Some(digest) = seen.digest {
            self.digests.insert(digest);
            self.failed &= seen.failed;
        }
    }
}

impl Seen {
    fn of(result: &ToolResult, purpose: Purpose) -> Self {
        let digest = Gist::of(result).map(|gist| gist.digest);
        // The whole input: two edits may differ in no more than a comment or an indent.
        let call = Fnv::EMPTY.with(result.tool.as_bytes()).with(result.input.as_bytes());
        let answer = match purpose {
            Purpose::Failure | Purpose::EmptySearch => {
                answer(result, &without_line_numbers(&result.output))
            }
            Purpose::Repeatable | Purpose::Work => call.with(&digest.unwrap_or(0).to_le_bytes()).0,
        };
        Self { answer, call: call.0, digest, failed: result.failed || purpose == Purpose::Failure }
    }
}

fn warning(repeats: usize, repeated: &str) -> String {
    format!(
        "The Goal runtime sent this. It is not input from the user. Your last {repeats} tool calls \
         showed nothing new:\n{}\nWork out why, and try something different. If you are waiting for \
         a job, sleep between looks at it. If the repeats go on, this turn will be ended.",
        text::fenced("repeated", repeated)
    )
}

/// The result with no more text than is read, and with a plain output.
fn excerpt(result: &ToolResult) -> ToolResult {
    let ends = |text: &str| {
        if text.len() <= LOOP_READ_BYTES {
            return text.to_owned();
        }
        let head = &text[..text.floor_char_boundary(LOOP_READ_BYTES / 2)];
        let tail = &text[text.ceil_char_boundary(text.len() - LOOP_READ_BYTES / 2)..];
        // Whole lines, so that a duration with one more digit seldom changes what is read.
        let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
        let tail = tail.split_once('\n').map_or(tail, |(_, lines)| lines);
        format!("{head}\n{tail}")
    };
    let output = text::plain(&ends(&result.output));
    ToolResult { tool: ends(&result.tool), input: ends(&result.input), output, ..*result }
}

/// A refused edit is often shown as a numbered listing, whose numbers move with the edit's length.
fn without_line_numbers(output: &str) -> String {
    let lines = output.lines().map(|line| {
        let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
        rest.strip_prefix([':', '|', '\t', '→'])
            .filter(|text| !text.starts_with(|c: char| c.is_ascii_digit()))
            .unwrap_or(line)
    });
    lines.collect::<Vec<_>>().join("\n")
}
