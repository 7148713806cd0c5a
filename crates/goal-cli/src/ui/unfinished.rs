//! Spend that no turn's end tells of, so that a story adds up to the meters.

use goal_core::{CancelCause, Event, Permit, Usage};

use super::meters;
use super::words::{Passage, Tone};

#[derive(Clone, Copy, Default)]
pub enum Unfinished {
    /// The story began at some point, which may be inside a turn.
    #[default]
    Unknown,
    Turn {
        permit: Permit,
        number: u64,
        usage: Usage,
    },
    None,
}

impl Unfinished {
    /// Follows `event`, and gives its `passage` the turn and the spend that it would leave out.
    pub fn account(&mut self, event: &Event, passage: Option<Passage>) -> Option<Passage> {
        match (event, &mut *self) {
            (&Event::TurnStarted { permit, number, .. }, _) => {
                *self = Self::Turn { permit, number, usage: Usage::default() };
            }
            (Event::Spent { permit, usage }, Self::Turn { permit: running, usage: sum, .. })
                if permit == running =>
            {
                *sum += *usage;
            }
            (Event::Spent { usage, .. }, Self::Turn { .. } | Self::None) => {
                let headline = format!("spent outside a turn: {}", meters::spend(*usage)?);
                return Some(Passage { headline, tone: Tone::Faint, quoted: String::new() });
            }
            (Event::Cancelled { cause: CancelCause::Unneeded, .. }, turn) => {
                let name = match std::mem::replace(turn, Self::None) {
                    Self::Turn { number, .. } => format!("turn {number}"),
                    _ => "the turn".to_owned(),
                };
                let headline = format!("{name} was not needed, so the agent was not started");
                return Some(Passage { headline, tone: Tone::Faint, quoted: String::new() });
            }
            (Event::Cancelled { .. }, &mut Self::Turn { number, usage, .. }) => {
                *self = Self::None;
                let passage = passage?;
                let spend = meters::spend(usage).map(|spend| format!(" · {spend}"));
                let headline =
                    format!("turn {number} was {}{}", passage.headline, spend.unwrap_or_default());
                return Some(Passage { headline, ..passage });
            }
            (Event::Created { .. } | Event::Cancelled { .. } | Event::TurnFinished { .. }, _) => {
                *self = Self::None;
            }
            _ => {}
        }
        passage
    }
}
