//! What a status and a story say alike.

use std::fmt::Display;

use console::Style;
use goal_core::{Status, TurnKind};
use schemars::JsonSchema;
use serde::Serialize;

/// How a piece of news is to look, in a terminal or on the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Active,
    Good,
    Warning,
    Bad,
}

impl Tone {
    pub fn of(status: Status) -> Self {
        match status {
            Status::Complete => Self::Good,
            Status::Active => Self::Active,
            Status::Blocked => Self::Bad,
            _ => Self::Warning,
        }
    }

    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dim(),
            Self::Active => Style::new().cyan(),
            Self::Good => Style::new().green(),
            Self::Warning => Style::new().yellow(),
            Self::Bad => Style::new().red(),
        }
    }
}

/// A headline of ours, and what someone else said or printed. The page shows it too.
pub struct Passage {
    pub headline: String,
    pub tone: Tone,
    pub quoted: String,
}

pub fn status_style(status: Status) -> Style {
    Tone::of(status).style().bold()
}

pub fn turn_kind_note(kind: TurnKind) -> &'static str {
    match kind {
        TurnKind::WindDown => " (wind-down)",
        TurnKind::User => " (the user's message)",
        _ => "",
    }
}

/// Why a turn began, to follow those words.
pub fn turn_purpose(kind: TurnKind) -> &'static str {
    match kind {
        TurnKind::WindDown => ", to write a hand-off",
        TurnKind::User => ", to answer the user's message",
        _ => "",
    }
}

/// A status or a kind as words: `usage limited`.
pub fn spaced(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
