//! What an agent may claim, and how it says so in its closing line.

use serde::{Deserialize, Serialize};

use crate::limits::MAX_PROPOSAL_REASON_CHARS;
use crate::named::named_enum;
use crate::refusal::Limit;
use crate::{InputError, Status, text};

named_enum! {
    /// Why an agent says that it cannot go on.
    pub enum BlockerKind {
        /// A person must decide.
        Authority = "authority",
        /// Something outside the workspace is unavailable.
        External = "external",
        /// Evidence shows that it cannot be done as written.
        Infeasible = "infeasible",
        /// The same obstacle keeps coming back. Verified only when it is claimed turn after turn.
        Repeated = "repeated",
    }
}

/// What stands for the reason where a prompt shows the closing line.
pub(crate) const REASON_PLACEHOLDER: &str = "<reason>";
pub(crate) const COMPLETE_MARKER: &str = "GOAL COMPLETE";
pub(crate) const BLOCKED_MARKER: &str = "GOAL BLOCKED";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Outcome {
    Complete,
    Blocked(BlockerKind),
}

/// A claim that the Goal is complete or blocked. It changes nothing until it is verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    outcome: Outcome,
    pub(crate) reason: String,
}

impl Proposal {
    /// The objective is met, for this reason.
    pub fn complete(reason: &str) -> Result<Self, InputError> {
        Self::new(Outcome::Complete, reason)
    }

    /// The work cannot go on, for this reason.
    pub fn blocked(kind: BlockerKind, reason: &str) -> Result<Self, InputError> {
        Self::new(Outcome::Blocked(kind), reason)
    }

    fn new(outcome: Outcome, reason: &str) -> Result<Self, InputError> {
        let reason = Limit::Chars(MAX_PROPOSAL_REASON_CHARS).admit("the reason", reason)?;
        Ok(Self { outcome, reason })
    }

    /// A reason that nobody can be asked to shorten is cut instead of refused.
    fn cut(outcome: Outcome, reason: &str) -> Self {
        Self { outcome, reason: text::one_line(reason, MAX_PROPOSAL_REASON_CHARS) }
    }

    pub(crate) fn complete_by_host(reason: &str) -> Self {
        Self::cut(Outcome::Complete, reason)
    }

    /// The status that the Goal takes if this is accepted.
    pub const fn status(&self) -> Status {
        match self.outcome {
            Outcome::Complete => Status::Complete,
            Outcome::Blocked(_) => Status::Blocked,
        }
    }

    /// The kind of blocker; `None` for a completion.
    pub const fn blocker_kind(&self) -> Option<BlockerKind> {
        if let Outcome::Blocked(kind) = self.outcome { Some(kind) } else { None }
    }

    /// Why, in the proposer's words.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Splits a closing text into what comes before its last line and the proposal on that line.
    pub(crate) fn split_closing(closing: &str) -> Option<(&str, Self)> {
        let closing = closing.trim_end();
        let (before, last) = closing.rsplit_once('\n').unwrap_or(("", closing));
        let proposal = Self::from_line(last)?;
        let is_indented_code =
            !before.is_empty() && (last.starts_with("    ") || last.starts_with('\t'));
        (!is_indented_code && !ends_inside_code_fence(before)).then_some((before, proposal))
    }

    /// Every line of `text` that would be a proposal if an agent ended with it.
    pub(crate) fn quoted_in(text: &str) -> impl Iterator<Item = Self> {
        text.lines().filter_map(Self::from_line)
    }

    /// As [`quoted_in`](Self::quoted_in), but also after what tools put before the lines of a file:
    /// a number, a path, the sign of a diff.
    pub(crate) fn shown_in(output: &str) -> impl Iterator<Item = Self> {
        output.lines().filter_map(|line| {
            let marker = line.find(COMPLETE_MARKER).or_else(|| line.find(BLOCKED_MARKER))?;
            let margin = line[..marker].trim_end_matches(['*', '_']);
            let is_margin = !margin.trim().contains(char::is_whitespace);
            if is_margin { Self::from_line(&line[margin.len()..]) } else { None }
        })
    }

    fn from_line(line: &str) -> Option<Self> {
        let is_emphasis = |c: char| c == '*' || c == '_';
        let is_decoration = |c: char| is_emphasis(c) || c.is_whitespace();
        let line = line.trim();
        let bare = line.trim_start_matches(is_emphasis);
        let opening = &line[..line.len() - bare.len()];
        // `* GOAL COMPLETE` is a list item and fails here, as do quotations and code spans.
        let (blocked, rest) = match bare.strip_prefix(COMPLETE_MARKER) {
            Some(rest) => (false, rest),
            None => (true, bare.strip_prefix(BLOCKED_MARKER)?),
        };
        let (label, reason) = rest.split_once(':')?;
        let outcome = match (blocked, label.trim_matches(is_decoration)) {
            (false, "") => Outcome::Complete,
            (false, _) => return None,
            (true, "") => Outcome::Blocked(BlockerKind::Repeated),
            (true, kind) => {
                let kind = kind.strip_prefix('(')?.strip_suffix(')')?;
                let kind = kind.trim_matches(is_decoration).to_ascii_lowercase();
                Outcome::Blocked(kind.parse().unwrap_or(BlockerKind::Repeated))
            }
        };
        let reason = if opening.is_empty() { reason } else { reason.trim_matches(is_decoration) };
        let proposal = Self::cut(outcome, reason);
        let is_template = proposal.reason.starts_with(REASON_PLACEHOLDER);
        (!proposal.reason.is_empty() && !is_template).then_some(proposal)
    }
}

fn ends_inside_code_fence(text: &str) -> bool {
    let mut open: Option<&str> = None;
    for line in text.lines().map(str::trim) {
        let Some(mark) = line.chars().next().filter(|c| matches!(c, '`' | '~')) else { continue };
        let (fence, after) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        match open {
            None if fence.len() >= 3 && !after.contains(mark) => open = Some(fence),
            Some(opening) if after.is_empty() && fence.starts_with(opening) => open = None,
            _ => {}
        }
    }
    open.is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(closing: &str) -> Option<(Option<BlockerKind>, String)> {
        Proposal::split_closing(closing).map(|(_, found)| (found.blocker_kind(), found.reason))
    }

    #[test]
    fn a_last_line_proposes_with_or_without_emphasis() {
        for closing in [
            "GOAL COMPLETE: tests pass",
            "Done.\n\n  GOAL COMPLETE:tests pass \n\n",
            "**GOAL COMPLETE: tests pass**",
            "**GOAL COMPLETE:** tests pass",
            "__GOAL COMPLETE__: tests pass",
            "```\nlog\n```\n*GOAL COMPLETE: tests pass*",
            "````\n```\n````\nGOAL COMPLETE: tests pass",
            "```inline``` code\n``\nGOAL COMPLETE: tests pass",
        ] {
            assert_eq!(read(closing), Some((None, "tests pass".into())), "{closing:?}");
        }
        assert_eq!(read("GOAL COMPLETE: see src/*"), Some((None, "see src/*".into())));
    }

    #[test]
    fn a_blocker_names_its_kind_or_is_repeated() {
        for (closing, kind) in [
            ("GOAL BLOCKED (external): no network", BlockerKind::External),
            ("**GOAL BLOCKED** (*Authority*): no network", BlockerKind::Authority),
            ("GOAL BLOCKED: no network", BlockerKind::Repeated),
            ("GOAL BLOCKED (weather): no network", BlockerKind::Repeated),
        ] {
            assert_eq!(read(closing), Some((Some(kind), "no network".into())), "{closing:?}");
        }
    }

    #[test]
    fn a_mention_is_no_proposal() {
        for closing in [
            "GOAL COMPLETE: soon\nbut not yet",
            "I will say GOAL COMPLETE: when done",
            "> GOAL COMPLETE: quoted",
            "* GOAL COMPLETE: listed",
            "`GOAL COMPLETE: code`",
            "```\nGOAL COMPLETE: fenced\n```",
            "~~~text\n```\nGOAL COMPLETE: fence left open",
            "```\n```rust\nGOAL COMPLETE: still fenced",
            "The file says:\n\n    GOAL COMPLETE: indented",
            "GOAL COMPLETED: nearly",
            "GOAL BLOCKED maybe: unsure",
            "GOAL COMPLETE: <reason>",
            "GOAL COMPLETE:",
            "goal complete: lower case",
        ] {
            assert_eq!(read(closing), None, "{closing:?}");
        }
    }

    #[test]
    fn a_line_of_a_file_is_known_behind_a_tools_margin() {
        for margin in ["", "    12\t", "  12→", "00012| ", "notes.md:12:", "+"] {
            let shown: Vec<_> =
                Proposal::shown_in(&format!("{margin}**GOAL COMPLETE: x**")).collect();
            assert_eq!(shown, [Proposal::complete("x").unwrap()], "{margin:?}");
        }
        assert_eq!(Proposal::shown_in("When done, say GOAL COMPLETE: x").count(), 0);
    }
}
