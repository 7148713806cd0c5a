//! A Goal's memory in words: for a new conversation, and for a hand-off that the agent did not write.

use crate::facts::Predecessor;
use crate::memory::{Account, Memory};
use crate::text::fenced;

/// How many turns a hand-off tells of.
const HAND_OFF_TURNS: usize = 3;

impl Memory {
    /// Leaves out the last closing text if that is `told` anyway. If the prompt `has_feedback`, that
    /// is newer than the latest check, which is left out too.
    pub(super) fn sections(&self, told: bool, has_feedback: bool) -> Vec<String> {
        let mut turns = self.turns.clone();
        if let Some((_, last)) = turns.iter_mut().rfind(|(_, it)| told && it.closing.is_some()) {
            last.closing = None;
        }
        let account = account(turns.iter(), &self.unfinished);
        let account =
            account.map(|it| format!("The latest turns, in brief:\n{}", fenced("turns", &it)));
        let check = if has_feedback { None } else { self.check_result() };
        let check = check.map(|it| format!("The latest check:\n{}", fenced("check", &it)));
        [self.messages_section(), account, check].into_iter().flatten().collect()
    }

    pub(crate) fn hand_off(&self) -> String {
        let latest = self.turns.iter().skip(self.turns.len().saturating_sub(HAND_OFF_TURNS));
        let parts = [
            Some(
                "Written by goal from its records, because the agent left no hand-off.".to_owned(),
            ),
            account(latest, &self.unfinished),
            self.check_result().map(|check| format!("The latest check: {check}")),
            Some(
                "Next: look at the workspace, where work may be half done, then go on.".to_owned(),
            ),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    fn messages_section(&self) -> Option<String> {
        // Marked, so that neither a model nor a script takes one for this turn's message.
        let earlier = |words| fenced("message", &format!("(earlier) {words}"));
        let messages: Vec<_> = self.messages.iter().map(earlier).collect();
        let left_out = match self.forgotten_messages {
            0 => String::new(),
            count => format!(" The first {count} are left out for length."),
        };
        (!messages.is_empty()).then(|| {
            format!(
                "The user sent these messages in earlier turns, oldest first. What they rule in or \
                 out still holds.{left_out}\n{}",
                messages.join("\n")
            )
        })
    }

    fn check_result(&self) -> Option<String> {
        let check = self.check.as_ref()?;
        let ending = if check.failed { "failed" } else { "passed" };
        let output = if check.failed { &*check.output } else { "" };
        Some(format!("`{}` {ending}.\n{output}", check.input).trim_end().to_owned())
    }
}

impl Predecessor {
    pub(super) fn section(&self) -> String {
        let mut parts = vec![
            "This Goal follows up an earlier one in the same workspace, whose objective was:"
                .to_owned(),
            fenced("earlier", &self.objective),
        ];
        for (lead, label, words) in [
            ("It ended so:", "outcome", &self.outcome),
            ("Its agent last said:", "closing", &self.last_words),
        ] {
            parts.extend(words.iter().map(|words| format!("{lead}\n{}", fenced(label, words))));
        }
        parts.join("\n")
    }
}

fn account<'a>(
    turns: impl Iterator<Item = &'a (u64, Account)>,
    unfinished: &'a Account,
) -> Option<String> {
    let finished = turns.map(|(number, account)| (format!("Turn {number}:"), account));
    let told = finished.chain([("A turn that did not finish:".to_owned(), unfinished)]);
    let paragraphs: Vec<_> = told
        .map(|(heading, account)| (heading, account.lines()))
        .filter(|(_, lines)| !lines.is_empty())
        .map(|(heading, lines)| format!("{heading}\n{}", lines.join("\n")))
        .collect();
    (!paragraphs.is_empty()).then(|| paragraphs.join("\n"))
}
