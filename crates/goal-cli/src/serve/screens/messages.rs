//! The user's messages, and how far each has come.

use std::collections::VecDeque;

use goal_core::view::GoalView;
use goal_core::{Activity, Event, Status, TurnKind};
use goal_journal::index::Tenure;

use super::address::Address;
use super::parts::{Link, Note, Section};
use crate::ops::catalog::ListedView;
use crate::ui::words::Tone;

/// How many of those that reached a running turn are remembered.
const REMEMBERED: usize = 5;

#[derive(Default)]
pub struct Messages {
    /// The latest that reached a running turn, with its number.
    delivered: VecDeque<(String, u64)>,
    newest: String,
    /// Those that are being put into the running turn.
    sent: Vec<String>,
    /// How many lost their own turn, and so are in the prompt of the next.
    deferred: usize,
    turn: u64,
}

impl Messages {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::TurnStarted { number, .. } => (self.turn, self.sent) = (*number, Vec::new()),
            Event::TurnFinished { .. } => self.deferred = 0,
            Event::MessageDeferred => self.deferred += 1,
            Event::MessageQueued { text } => self.newest.clone_from(text),
            Event::MessageSent { .. } => self.sent.push(self.newest.clone()),
            Event::MessageDelivered { text, .. } => {
                self.sent.retain(|sent| sent != text);
                self.delivered.push_back((text.clone(), self.turn));
                self.delivered.drain(..self.delivered.len().saturating_sub(REMEMBERED));
            }
            _ => {}
        }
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
        let delivered = self.delivered.iter().map(|(text, turn)| Note {
            link: Some(Link::new(format!("turn {turn}"), at.turn(*turn))),
            ..Note::new(text).badge("reached the running turn", Tone::Good)
        });
        Section::notes("messages", "Your messages", delivered.chain(unanswered))
    }
}
