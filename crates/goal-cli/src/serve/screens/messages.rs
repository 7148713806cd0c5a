//! The user's messages, and how far each has come.

use std::collections::VecDeque;

use goal_core::view::GoalView;
use goal_core::{Activity, Event, Record, State, Status, TurnKind};
use goal_journal::index::Tenure;

use super::address::Address;
use super::parts::{Link, Note, Section};
use crate::ops::catalog::ListedView;
use crate::ui::words::Tone;

/// How many of those that the agent has read are remembered.
const REMEMBERED: usize = 20;

/// A message that the agent has read.
struct Read {
    text: String,
    turn: u64,
    /// Its turn has finished.
    is_answered: bool,
}

#[derive(Default)]
pub struct Messages {
    /// The Goal's state so far, which knows the messages that are unanswered.
    state: State,
    read: VecDeque<Read>,
    newest: String,
    /// Those that are being put into the running turn.
    sent: Vec<String>,
    /// How many lost their own turn, and so are in the prompt of the next.
    deferred: usize,
    turn: u64,
}

impl Messages {
    pub fn apply(&mut self, record: &Record) {
        let event = &record.event;
        let before = matches!(event, Event::TurnFinished { .. }).then(|| self.unanswered());
        self.state.apply(record);
        if let Some(mut answered) = before {
            // A turn takes the oldest.
            answered.truncate(answered.len().saturating_sub(self.unanswered().len()));
            answered.into_iter().for_each(|text| self.note_read(text));
            self.read.iter_mut().for_each(|message| message.is_answered = true);
        }
        match event {
            Event::TurnStarted { number, .. } => {
                self.turn = *number;
                self.sent = Vec::new();
            }
            Event::TurnFinished { .. } => self.deferred = 0,
            Event::MessageDeferred => self.deferred += 1,
            Event::MessageQueued { text } => self.newest.clone_from(text),
            Event::MessageSent { .. } => self.sent.push(self.newest.clone()),
            Event::MessageDelivered { text, .. } => {
                self.sent.retain(|sent| sent != text);
                self.note_read(text.clone());
            }
            _ => {}
        }
    }

    fn unanswered(&self) -> Vec<String> {
        self.state
            .goal()
            .iter()
            .flat_map(|it| it.unanswered_messages())
            .map(str::to_owned)
            .collect()
    }

    fn note_read(&mut self, text: String) {
        self.read.push_back(Read { text, turn: self.turn, is_answered: false });
        self.read.drain(..self.read.len().saturating_sub(REMEMBERED));
    }

    pub fn section(&self, view: &ListedView, goal: &GoalView, at: &Address) -> Option<Section> {
        let has_ended = goal.status == Status::Complete || view.tenure != Tenure::Current;
        let is_running = view.status.activity == Activity::Running;
        let in_prompt = self.deferred + usize::from(view.status.turn_kind == Some(TurnKind::User));
        let unanswered = goal.unanswered_messages.iter().enumerate().map(|(index, text)| {
            let (fate, tone) = match is_running {
                _ if has_ended => ("never ran", Tone::Warning),
                true if index < in_prompt => ("in the running turn", Tone::Active),
                true if self.sent.contains(text) => ("going to the running turn", Tone::Active),
                _ => ("waits for the next turn", Tone::Faint),
            };
            Note::new(text).badge(fate, tone)
        });
        let read = self.read.iter().map(|Read { text, turn, is_answered }| {
            let fate = if *is_answered { "answered" } else { "reached the running turn" };
            let link = Some(Link::new(format!("turn {turn}"), at.turn(*turn)));
            Note { link, ..Note::new(text).badge(fate, Tone::Good) }
        });
        Section::notes("messages", "Your messages", read.chain(unanswered))
    }
}
