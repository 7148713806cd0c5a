//! What an agent tells a reviewer of its work, and the commit message that is made of that.

use super::triggers::without_triggers;
use crate::{Assurance, Goal, text};

/// Asks an agent for its note. It shows no sample, which a command that echoes its prompt would repeat.
pub const NOTE_REQUEST: &str = "When you take the work to be done, give its commit message in your \
    reply, in a fenced block that is labelled `commit`: a subject of at most 72 characters, a blank \
    line, then what you changed and why. It is for a reviewer, and covers all your turns.";

const SUBJECT_CHARS: usize = 72;
/// A sentence that cannot be shortened stays whole up to this length.
const LONGEST_SUBJECT_CHARS: usize = 120;
const SHORTEST_CLAUSE_CHARS: usize = 20;
const BODY_BYTES: usize = 3_000;
const EVIDENCE_CHARS: usize = 400;

/// An agent's account of its change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Note {
    /// `None` unless the agent wrote a commit message.
    pub subject: Option<String>,
    /// What changed and why.
    pub body: String,
}

impl Note {
    /// The commit message in an agent's closing words, or else those words.
    pub fn in_closing(closing: &str) -> Self {
        let Some(block) = last_commit_block(closing) else {
            return Self { subject: None, body: first_paragraphs(closing) };
        };
        let (subject, body) = block.trim().split_once('\n').unwrap_or((block.trim(), ""));
        Self { subject: Some(subject_line(subject)), body: first_paragraphs(body) }
    }

    /// The note's own subject, or else that of `title`.
    pub fn subject_or(&self, title: &str) -> String {
        self.subject.clone().unwrap_or_else(|| subject_line(title))
    }

    /// A whole commit message. `title` says what was asked, and `evidence` is its last line.
    pub fn message(&self, title: &str, evidence: &str) -> String {
        let evidence = text::one_line(evidence, EVIDENCE_CHARS);
        let parts = [self.subject_or(title), self.body.clone(), evidence];
        let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        without_triggers(&parts.join("\n\n")) + "\n"
    }
}

#[doc(hidden)]
impl Goal {
    /// What its completion rests on, in one line.
    pub fn evidence_line(&self) -> String {
        let Some(stop) = self.stop() else { return String::new() };
        match (stop.kind().assurance(), stop.reason().strip_prefix("Verified")) {
            (Some(Assurance::Judge), Some(rest)) => format!("Verified by a judge{rest}"),
            _ => stop.reason().to_owned(),
        }
    }
}

fn last_commit_block(closing: &str) -> Option<String> {
    let mut last = None;
    let mut lines = closing.lines();
    while let Some(line) = lines.next() {
        if let Some(fence) = line.trim().strip_suffix("commit").map(str::trim_end)
            && fence.len() >= 3
            && fence.chars().all(|c| c == '`')
        {
            let block: Vec<&str> = lines.by_ref().take_while(|line| line.trim() != fence).collect();
            let block = block.join("\n");
            if !block.trim().is_empty() {
                last = Some(block);
            }
        }
    }
    last
}

/// As many whole paragraphs of `words` as fit into a note.
fn first_paragraphs(words: &str) -> String {
    let words = text::plain(words);
    let words = words.trim();
    if words.len() <= BODY_BYTES {
        return words.to_owned();
    }
    let start = &words[..words.floor_char_boundary(BODY_BYTES)];
    let end = ["\n\n", "\n", " "].iter().find_map(|gap| start.rfind(gap));
    start[..end.unwrap_or(start.len())].trim_end().to_owned()
}

/// `words` as one line that ends where a sentence or a clause does.
pub fn subject_line(words: &str) -> String {
    let line = text::one_line(words, usize::MAX);
    let fits = |part: &str, limit| part.chars().nth(limit).is_none();
    if fits(&line, SUBJECT_CHARS) {
        return line;
    }
    let is_whole = |part: &&str| {
        !fits(part, SHORTEST_CLAUSE_CHARS)
            && part.matches('`').count().is_multiple_of(2)
            && part.matches('(').count() == part.matches(')').count()
    };
    let start: String = line.chars().take(LONGEST_SUBJECT_CHARS + 1).collect();
    let parts = |gaps: &[&str], limit| {
        let ends =
            gaps.iter().flat_map(|gap| start.match_indices(gap)).map(|(end, _)| &start[..end]);
        ends.filter(is_whole).filter(|part| fits(part, limit)).collect::<Vec<&str>>()
    };
    let by_length = |part: &&str| part.len();
    let sentence =
        parts(&[". ", "! ", "? ", "。"], LONGEST_SUBJECT_CHARS).into_iter().min_by_key(by_length);
    let sentence = sentence.or(Some(line.as_str()).filter(|it| fits(it, LONGEST_SUBJECT_CHARS)));
    let clause = || {
        parts(&[", ", "; ", ": ", " (", " - ", " — ", " so that "], LONGEST_SUBJECT_CHARS)
            .into_iter()
            .min_by_key(|it| it.len().abs_diff(SUBJECT_CHARS))
    };
    let any_words = || parts(&[" "], LONGEST_SUBJECT_CHARS).into_iter().max_by_key(by_length);
    sentence.or_else(clause).or_else(any_words).unwrap_or(&start).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_the_last_commit_block_or_else_the_closing_words() {
        let closing = "Done.\n```commit\nOld\n```\n````commit\nAccept commas\n\nLists may end in one.\n```\n[1,]\n```\n````";
        assert_eq!(
            Note::in_closing(closing).message("a: b", "Verified: it\npasses."),
            "Accept commas\n\nLists may end in one.\n```\n[1,]\n```\n\nVerified: it passes.\n"
        );
        assert_eq!(
            Note::in_closing("I did it.").message("a: b", "Yes."),
            "a: b\n\nI did it.\n\nYes.\n"
        );
        assert_eq!(Note::in_closing(NOTE_REQUEST).subject, None);
    }

    #[test]
    fn a_long_subject_ends_with_a_sentence_or_a_clause() {
        let sentence =
            "Make the parser accept a trailing comma in lists, maps and the arguments of calls";
        assert_eq!(subject_line(sentence), sentence);
        assert_eq!(subject_line(&format!("{sentence}. {sentence}.")), sentence);
        assert_eq!(
            subject_line(&format!("{sentence} {sentence}")),
            "Make the parser accept a trailing comma in lists"
        );
        assert!(subject_line(&"é".repeat(500)).chars().count() <= LONGEST_SUBJECT_CHARS + 1);
    }
}
