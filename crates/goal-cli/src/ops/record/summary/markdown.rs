//! A summary as Markdown for a pull request. What others wrote adds no link, image or HTML to it.

use goal_core::view::GoalView;
use goal_core::{Assurance, Budget, ScoreOutcome, Status, TurnKind, text};

use super::attention::{Attention, AttentionKind};
use super::turns::TurnSummary;
use super::view::SummaryView;
use crate::home::Name;
use crate::ops::record::view::ChangedFile;
use crate::ops::subject::{first_line, subject};

const TITLE_CHARS: usize = 100;
/// A pull request's text has a limit. The JSON has everything.
const MAX_ITEMS: usize = 100;

impl SummaryView {
    pub fn markdown(&self, name: &Name) -> String {
        format!("# {}\n\n{}", inline(&self.title(name)), self.body(name))
    }

    fn title(&self, name: &Name) -> String {
        text::one_line(first_line(subject(&self.goal, name)), TITLE_CHARS)
    }

    /// All that follows the title.
    pub fn body(&self, name: &Name) -> String {
        let Self { goal, attention, files, turns, is_previous } = self;
        let title = self.title(name);
        let mut parts = Vec::new();
        parts.extend((title != goal.objective).then(|| quote(&goal.objective)));
        let was_given_up = *is_previous && goal.status != Status::Complete;
        parts.push(if was_given_up {
            "**Cleared or replaced before it was complete.**".to_owned()
        } else {
            outcome(goal)
        });
        parts.extend(goal.score.as_ref().map(|score| format!("Score: {score}.")));
        let mut section = |heading: &str, body: String| {
            parts.extend((!body.is_empty()).then(|| format!("## {heading}\n\n{body}")));
        };
        section("Deserves a look", attention.iter().map(point).collect::<Vec<_>>().join("\n"));
        section("Evidence", list(goal.evidence.iter().map(|line| inline(line)), ""));
        section(
            "Changes",
            match goal.changes {
                Some(changes) if !files.is_empty() => {
                    format!("{changes}\n\n{}", list(files.iter().map(file), ""))
                }
                Some(_) if attention.iter().any(|it| it.kind == AttentionKind::NotRecorded) => {
                    String::new()
                }
                Some(changes) if changes.files == 0 => "No file has changed.".to_owned(),
                _ => String::new(),
            },
        );
        section("Turns", turns.iter().map(turn).collect::<Vec<_>>().join("\n"));
        section("Spend", spend(goal));
        section("Hand-off", goal.hand_off.as_deref().map(quote).unwrap_or_default());
        parts.join("\n\n")
    }
}

fn outcome(goal: &GoalView) -> String {
    let standing = match (goal.status, goal.assurance) {
        (_, Some(Assurance::Checks)) => "Complete, verified by its checks",
        (_, Some(Assurance::Judge)) => "Complete, verified by a judge",
        (Status::Complete, _) => "Complete, but unverified",
        (Status::UsageLimited, _) => "Stopped at a budget",
        (Status::Blocked, _) => "Blocked",
        (Status::Paused, _) => "Paused",
        _ => "Not finished yet",
    };
    let reason = goal.last_reason.as_deref().unwrap_or_default();
    format!("**{standing}.** {}", inline(reason)).trim_end().to_owned()
}

fn point(Attention { text, files, .. }: &Attention) -> String {
    let files = list(files.iter().map(|path| code(path)), "  ");
    format!("- {}\n{files}", inline(text)).trim_end().to_owned()
}

fn file(file: &ChangedFile) -> String {
    let from = file.from.as_ref().map(|from| format!(" from {}", code(from))).unwrap_or_default();
    format!("{} ({}{from}, {})", code(&file.path), file.kind.word(), file.amount())
}

fn turn(turn: &TurnSummary) -> String {
    let facts = [
        (turn.kind == TurnKind::WindDown).then(|| "hand-off".to_owned()),
        (turn.kind == TurnKind::User).then(|| "on the user's message".to_owned()),
        (!turn.finished).then(|| "cut short".to_owned()),
        turn.changes.map(|it| if it.files == 0 { "no change".to_owned() } else { it.to_string() }),
        turn.tests.map(|tests| format!("tests: {tests}")),
        turn.score.map(|score| format!("score {score}")),
        (turn.score_outcome == Some(ScoreOutcome::Best)).then(|| "a new best".to_owned()),
        turn.undone.then(|| "undone".to_owned()),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join("; ");
    let facts = if facts.is_empty() { facts } else { format!(" ({facts})") };
    let colon = if turn.said.is_empty() { "" } else { ": " };
    let attempt = turn.attempt.map(|number| format!(", attempt {number}")).unwrap_or_default();
    format!("- Turn {}{attempt}{facts}{colon}{}", turn.turn, inline(&turn.said))
}

fn spend(goal: &GoalView) -> String {
    let amounts = [
        (Budget::Turns, Some(goal.turn_count)),
        (Budget::Time, Some(goal.active_time_ms)),
        (Budget::Tokens, goal.tokens_used),
        (Budget::Cost, goal.cost_usd.map(|dollars| (dollars * 1e6).round() as u64)),
    ];
    let known = amounts.into_iter().filter_map(|(budget, amount)| match (budget, amount?) {
        (Budget::Time, ..60_000) => Some("under a minute".to_owned()),
        (_, amount) => Some(budget.describe(amount)),
    });
    known.collect::<Vec<_>>().join(", ")
}

fn list(items: impl ExactSizeIterator<Item = String>, indent: &str) -> String {
    let more = items.len().checked_sub(MAX_ITEMS + 1).map(|more| format!("and {} more", more + 1));
    let items = items.take(MAX_ITEMS).chain(more);
    items.map(|item| format!("{indent}- {item}")).collect::<Vec<_>>().join("\n")
}

fn code(name: &str) -> String {
    let longest = name.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", text::plain(name))
}

/// Several lines, within a block that ends whatever they leave open.
fn quote(words: &str) -> String {
    let plain = text::plain(words);
    let lines = plain.lines().map(|line| format!("> {}", defused(line)).trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}

/// One line, whose simple code spans stay as they are.
fn inline(words: &str) -> String {
    let line = text::one_line(words, usize::MAX);
    let is_simple =
        line.matches('`').count().is_multiple_of(2) && !line.contains("``") && !line.contains('\\');
    let pieces = line.split('`').enumerate();
    let pieces = pieces
        .map(|(n, piece)| if is_simple && n % 2 == 1 { piece.into() } else { defused(piece) });
    pieces.collect::<Vec<_>>().join("`")
}

fn defused(words: &str) -> String {
    words.replace('<', "&lt;").replace("](", "]&#40;").replace("]:", "]&#58;")
}
