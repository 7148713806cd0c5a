//! What a new conversation is told of the earlier ones: the user's messages, and a short account of
//! the latest turns. It is part of the state and has a fixed size, so no history is read for it.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::evidence::Item;
use crate::ledger::describe_failure;
use crate::limits::{MEMORY_BYTES, MEMORY_TURNS};
use crate::{Event, ToolResult, text};

const CLOSING_BYTES: usize = 1_000;
const CHECK_BYTES: usize = 2_000;
const LINE_CHARS: usize = 200;
const FAILURES_A_TURN: usize = 3;
/// A message is shortened no further than this; then the oldest go.
const SHORTEST_MESSAGE_BYTES: usize = 500;
/// What is charged for the words around an item in a prompt, so that tiny ones are not free.
const FRAME_BYTES: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Memory {
    /// Those that a turn has seen, oldest first.
    pub(crate) messages: VecDeque<Arc<str>>,
    pub(crate) forgotten_messages: u64,
    /// Finished turns by number, oldest first.
    pub(crate) turns: VecDeque<(u64, Account)>,
    /// Since the last finished turn.
    pub(crate) unfinished: Account,
    pub(crate) check: Option<ToolResult>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Account {
    pub(crate) closing: Option<Arc<str>>,
    /// The latest few that differ.
    pub(crate) failures: Vec<Arc<str>>,
    /// Why it was cut.
    pub(crate) cut: Option<Arc<str>>,
}

impl Memory {
    /// Copies a shared memory only for an event that bears on it.
    pub(crate) fn observe(this: &mut Arc<Self>, event: &Event) {
        let mut update = |change: &dyn Fn(&mut Self)| {
            let memory = Arc::make_mut(this);
            change(memory);
            memory.fit();
        };
        match event {
            Event::EvidenceAdded { evidence, .. } => match &evidence.0 {
                Item::AgentText(words) => update(&|memory| {
                    memory.unfinished.closing = Some(text::bounded(words, CLOSING_BYTES).into());
                }),
                Item::Tool(result) if result.failed => {
                    update(&|memory| memory.unfinished.add_failure(result));
                }
                Item::Check(result) => update(&|memory| {
                    let input = text::one_line(&result.input, LINE_CHARS);
                    let output = text::bounded(&result.output, CHECK_BYTES);
                    memory.check = Some(ToolResult { input, output, ..result.clone() });
                }),
                Item::Tool(_) | Item::UserInput(_) => {}
            },
            Event::TurnCut { reason, .. } => update(&|memory| {
                memory.unfinished.cut = Some(text::one_line(reason, LINE_CHARS).into());
            }),
            Event::TurnFinished { number, .. } => update(&|memory| {
                memory.turns.push_back((*number, std::mem::take(&mut memory.unfinished)));
            }),
            // What the user said still holds; the work was for another objective.
            Event::Edited { .. } => update(&|memory| {
                memory.turns.clear();
                memory.unfinished = Account::default();
                memory.check = None;
            }),
            _ => {}
        }
    }

    pub(crate) fn add_message(&mut self, message: &Arc<str>) {
        // Said again, it is the newest.
        self.messages.retain(|earlier| earlier != message);
        self.messages.push_back(Arc::clone(message));
        self.fit();
    }

    /// Gives up the oldest turns, then the check, and the user's words last.
    fn fit(&mut self) {
        while self.turns.len() > MEMORY_TURNS {
            self.turns.pop_front();
        }
        while let Some(excess @ 1..) = self.bytes().checked_sub(MEMORY_BYTES) {
            let made_room = self.turns.pop_front().is_some()
                || self.check.take().is_some()
                || std::mem::take(&mut self.unfinished) != Account::default()
                || self.shorten_longest_message(excess);
            if !made_room {
                self.messages.pop_front();
                self.forgotten_messages = self.forgotten_messages.saturating_add(1);
            }
        }
    }

    fn shorten_longest_message(&mut self, excess: usize) -> bool {
        let longest = self.messages.iter_mut().max_by_key(|message| message.len());
        let Some(message) = longest.filter(|it| it.len() > SHORTEST_MESSAGE_BYTES) else {
            return false;
        };
        let length = message.len().saturating_sub(excess).max(message.len() / 2);
        *message = text::bounded(message, length.max(SHORTEST_MESSAGE_BYTES)).into();
        true
    }

    fn bytes(&self) -> usize {
        let accounts = self.turns.iter().map(|(_, account)| account).chain([&self.unfinished]);
        let texts = accounts.flat_map(|it| it.closing.iter().chain(&it.failures).chain(&it.cut));
        let check = self.check.iter().map(|check| check.input.len() + check.output.len());
        let lengths = texts.chain(&self.messages).map(|text| text.len()).chain(check);
        lengths.map(|length| length + FRAME_BYTES).sum()
    }
}

impl Account {
    fn add_failure(&mut self, result: &ToolResult) {
        let failure: Arc<str> = describe_failure(result).into();
        self.failures.retain(|earlier| *earlier != failure);
        self.failures.push(failure);
        if self.failures.len() > FAILURES_A_TURN {
            self.failures.remove(0);
        }
    }

    /// One line for each thing that is known of the turn.
    pub(crate) fn lines(&self) -> Vec<String> {
        let failures = self.failures.iter().map(|failure| format!("Failed: {failure}"));
        let cut = self.cut.iter().map(|reason| format!("Cut short: {reason}"));
        let closing = self.closing.iter().map(|words| format!("Said: {words}"));
        failures.chain(cut).chain(closing).collect()
    }
}
