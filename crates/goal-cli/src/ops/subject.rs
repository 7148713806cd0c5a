//! The part of an objective that tells its Goal from others, for where there is little room.

use goal_core::text;
use goal_core::view::GoalView;

use crate::home::Name;
use crate::plan::file::OWN_HEADING;

/// The objective, but for the opening text that a task shares with the rest of its plan.
pub fn subject<'a>(goal: &'a GoalView, name: &Name) -> &'a str {
    goal.plan.as_ref().and_then(|_| section(&goal.objective, name)).unwrap_or(&goal.objective)
}

/// A task's objective, from the words of its own heading on.
pub fn section<'a>(objective: &'a str, task: &Name) -> Option<&'a str> {
    let line_starts = [0].into_iter().chain(objective.match_indices('\n').map(|(at, _)| at + 1));
    let mut sections = line_starts.filter_map(|start| objective[start..].strip_prefix("## "));
    let named = sections
        .find(|text| text.lines().next().and_then(Name::after).as_ref() == Some(&task.own()));
    objective.split_once(OWN_HEADING).map(|(_, own)| own).or(named)
}

/// The first line, less the marks of a Markdown heading.
pub fn first_line(subject: &str) -> &str {
    let line = subject.lines().next().unwrap_or_default();
    line.trim_start_matches('#').strip_prefix(' ').unwrap_or(line)
}

/// The first line, with those that its sentence goes on in.
pub fn first_paragraph(subject: &str) -> String {
    if subject.starts_with('#') {
        first_line(subject).to_owned()
    } else {
        text::unwrapped_first_line(subject)
    }
}
