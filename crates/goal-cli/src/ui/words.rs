//! What a status and a story say alike.

use console::Style;
use goal_core::{Status, TurnKind};

pub fn status_style(status: Status) -> Style {
    match status {
        Status::Complete => Style::new().green().bold(),
        Status::Active => Style::new().cyan().bold(),
        Status::Blocked => Style::new().red().bold(),
        _ => Style::new().yellow().bold(),
    }
}

pub fn turn_kind_note(kind: TurnKind) -> &'static str {
    match kind {
        TurnKind::WindDown => " (wind-down)",
        TurnKind::User => " (the user's message)",
        _ => "",
    }
}
