//! The table of turns: each start of one with all that it spent, so that they add up to the meters.

use goal_core::view::GoalView;
use goal_core::{Budget, ScoreOutcome, Timeline, TurnKind, text};

use super::address::Address;
use super::paging::window;
use super::parts::{Badge, Content, Link, Note, Row, Section, row, sentence};
use crate::ops::turns::{Attempt, Ending, Spend, Turns};
use crate::ui::meters;
use crate::ui::passages::cancel_cause;
use crate::ui::words::{Tone, spaced};

const TABLE_ROWS: usize = 100;
const LATEST_REJECTIONS: usize = 5;

/// The attempts, made to add up to the meters of `goal`, and marked where `record` has undone them.
pub fn settled(turns: &Turns, goal: &GoalView, record: &Timeline) -> Vec<Attempt> {
    let mut settled = turns.marked(record);
    if let Some(last) = settled.last_mut() {
        last.spend.add(spend_beyond(turns, goal));
    }
    settled
}

/// What the meters of `goal` have beyond `turns`: the running time, and what a cancelled turn
/// reported after its Goal had ended.
pub fn spend_beyond(turns: &Turns, goal: &GoalView) -> Spend {
    let counted = Spend::total(&turns.attempts);
    let rest = |all: Option<u64>, counted: Option<u64>| {
        all?.checked_sub(counted.unwrap_or(0)).filter(|rest| *rest > 0)
    };
    Spend {
        tokens: rest(goal.tokens_used, counted.tokens),
        micros: rest(goal.cost_usd.map(meters::micros), counted.micros),
        millis: goal.active_time_ms.saturating_sub(counted.millis),
    }
}

/// The amounts of `budgets` in `spend`, as far as they are known.
pub fn spend_words(spend: Spend, budgets: &[Budget]) -> String {
    row(budgets.iter().map(|&budget| Some(meters::quantity(budget, spend.get(budget)?))))
}

fn amount(attempt: &Attempt, budget: Budget) -> Option<String> {
    Some(meters::amount(budget, attempt.spend.get(budget)?))
}

/// What sets an attempt apart, in a word or two each.
fn badges(attempt: &Attempt) -> Vec<Badge> {
    let badges = [
        (attempt.kind == TurnKind::WindDown, "hand-off", Tone::Faint),
        (attempt.kind == TurnKind::User, "your message", Tone::Faint),
        (attempt.ending == Ending::Open, "unfinished", Tone::Active),
        (matches!(attempt.ending, Ending::Cancelled(_)), "cancelled", Tone::Warning),
        (attempt.cut.is_some(), "cut", Tone::Warning),
        (attempt.is_quiet(), "no progress", Tone::Warning),
        (matches!(attempt.score, Some((_, ScoreOutcome::Best))), "new best", Tone::Good),
        (attempt.is_undone, "undone", Tone::Faint),
        (attempt.rejection.is_some(), "proposal rejected", Tone::Bad),
    ];
    let badges = badges.into_iter().filter(|(holds, ..)| *holds);
    let stop = |status| Badge::new(format!("then {}", spaced(status)), Tone::of(status));
    badges.map(|(_, text, tone)| Badge::new(text, tone)).chain(attempt.stop.map(stop)).collect()
}

/// Why an attempt was cut, or its proposal rejected.
fn remark(attempt: &Attempt) -> Option<String> {
    let cancelled = match attempt.ending {
        Ending::Cancelled(cause) => Some(cancel_cause(cause)),
        _ => None,
    };
    let causes = attempt.cut.as_deref().into_iter().chain(cancelled).map(sentence);
    causes.chain(attempt.rejection.clone()).reduce(|all, next| format!("{all} {next}"))
}

/// A column's title, and its cell for an attempt that has one.
type Column = (&'static str, fn(&Attempt) -> Option<String>);

const COLUMNS: &[Column] = &[
    ("agent", |it| it.agent.as_deref().map(text::plain)),
    ("changes", |it| Some(it.changes?.to_string())),
    ("score", |it| Some(it.score?.0.map_or("none".to_owned(), |score| score.to_string()))),
    ("tests", |it| Some(it.tests()?.to_string())),
    ("tokens", |it| amount(it, Budget::Tokens)),
    ("cost", |it| amount(it, Budget::Cost)),
    ("time", |it| amount(it, Budget::Time)),
];

/// A row for each of `attempts`, newest first.
pub fn table(title: &str, attempts: &[Attempt], address: &Address) -> Section {
    let (range, links) = window(address, attempts.len(), TABLE_ROWS);
    let row = |attempt: &Attempt| Row {
        name: attempt.number.to_string(),
        to: address.turn.is_none().then(|| address.turn(attempt.number)),
        cells: COLUMNS.iter().map(|(_, cell)| cell(attempt).unwrap_or_default()).collect(),
        badges: badges(attempt),
        remark: remark(attempt),
    };
    let rows = attempts[range].iter().rev().map(row).collect();
    let titles: Vec<_> = ["turn"].into_iter().chain(COLUMNS.iter().map(|it| it.0)).collect();
    Section::new("turns", title, Content::table(&titles, rows)).links(links)
}

pub fn rejections(attempts: &[Attempt], address: &Address) -> Option<Section> {
    let all = attempts.iter().rev().filter_map(|attempt| {
        let link = Link::new(format!("turn {}", attempt.number), address.turn(attempt.number));
        Some(Note { link: Some(link), ..Note::new(attempt.rejection.as_ref()?) })
    });
    let count = attempts.iter().filter(|attempt| attempt.rejection.is_some()).count();
    let section = Section::notes("rejections", "Rejected proposals", all.take(LATEST_REJECTIONS))?;
    Some(match count > LATEST_REJECTIONS {
        true => section.aside(format!("the latest of {count}")),
        false => section,
    })
}
