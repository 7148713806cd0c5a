//! A summary as Markdown for a pull request.

use goal_core::delivery::without_triggers;
use goal_core::view::GoalView;
use goal_core::{Assurance, Budget, ScoreOutcome, Status, TurnKind};

use super::attention::{Attention, AttentionKind};
use super::turns::TurnSummary;
use super::view::SummaryView;
use crate::ops::markdown::{code, folded, inline, list, prose, quote, section};
use crate::ops::record::view::ChangedFile;

impl SummaryView {
    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("# {}", inline(&self.title))];
        for earlier in &self.earlier {
            parts.extend(earlier.account(Some(&earlier.own_title)));
        }
        parts.extend(self.account((!self.earlier.is_empty()).then_some(&self.own_title)));
        let goals = || self.earlier.iter().chain([self]);
        parts.extend(attention_section(goals().flat_map(|it| &it.attention)));
        parts.extend(section(
            "Evidence",
            &list(self.goal.evidence.iter().map(|line| inline(line)), ""),
        ));
        let is_unknown = self.goal.changes.is_none()
            || self.attention.iter().any(|it| it.kind == AttentionKind::NotRecorded);
        if !self.files.is_empty() || !is_unknown {
            parts.extend(changes_section(&self.files));
        }
        parts.extend(section(
            "Hand-off",
            &self.goal.hand_off.as_deref().map(quote).unwrap_or_default(),
        ));
        let history: Vec<String> = goals().map(Self::history).collect();
        parts.push(folded("Objective, turns and spend", &history.join("\n\n")));
        without_triggers(&parts.join("\n\n"))
    }

    /// What was done and how it ended, under a heading if it is one Goal of a chain.
    fn account(&self, heading: Option<&String>) -> Vec<String> {
        let goal = &self.goal;
        let was_given_up = self.is_previous && goal.status != Status::Complete;
        let parts = [
            heading.map(|heading| format!("## {}", inline(heading))),
            self.note.as_deref().map(prose),
            Some(if was_given_up {
                "**Cleared or replaced before it was complete.**".to_owned()
            } else {
                outcome(goal)
            }),
            goal.score.as_ref().map(|score| format!("Score: {score}.")),
        ];
        parts.into_iter().flatten().collect()
    }

    fn history(&self) -> String {
        let turns: Vec<String> = self.turns.iter().map(turn).collect();
        let parts = [
            quote(&self.goal.objective),
            turns.join("\n"),
            format!("Spent: {}.", spend(&self.goal)),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}

pub fn attention_section<'a>(points: impl Iterator<Item = &'a Attention>) -> Option<String> {
    section("Deserves a look", &points.map(point).collect::<Vec<_>>().join("\n"))
}

pub fn changes_section(files: &[ChangedFile]) -> Option<String> {
    if files.is_empty() {
        return section("Changes", "No file has changed.");
    }
    section(
        "Changes",
        &format!("{}\n\n{}", ChangedFile::total(files), list(files.iter().map(file), "")),
    )
}

fn outcome(goal: &GoalView) -> String {
    let standing = match (goal.status, goal.assurance) {
        (_, Some(Assurance::Checks)) => "Complete, verified by its checks",
        (_, Some(Assurance::Judge)) => "Complete, verified by a judge",
        (Status::Complete, _) => "Complete, but unverified",
        (Status::UsageLimited, _) => "Stopped",
        (Status::Blocked, _) => "Blocked",
        (Status::Paused, _) => "Paused",
        _ => "Not finished yet",
    };
    let reason = goal.last_reason.as_deref().unwrap_or_default();
    // The reason of a completion begins by repeating `standing`, so that part is dropped.
    let reason = if goal.status == Status::Complete {
        reason.split_once(": ").map_or(reason, |(_, why)| why)
    } else {
        reason
    };
    if let Some(rest) = reason.strip_prefix(standing) {
        return format!("**{standing}** {}", inline(rest));
    }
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
