//! Each start of a turn with all that it spent, finished or not, so that they add up to the meters.

use std::collections::BTreeMap;

use goal_core::TestCounts;
use goal_core::view::GoalView;
use goal_core::{
    Budget, Changes, Permit, ScoreOutcome, Status, Timeline, Tokens, TurnKind, Usage, text,
};
use goal_journal::Position;

use super::address::Address;
use super::paging::window;
use super::parts::{Badge, Content, Link, Note, Row, Section, row, sentence};
use crate::ui::meters;
use crate::ui::words::{Tone, spaced};

const TABLE_ROWS: usize = 100;
const LATEST_REJECTIONS: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spend {
    pub tokens: Option<u64>,
    pub micros: Option<u64>,
    pub millis: u64,
}

impl Spend {
    pub fn of(usage: Usage) -> Self {
        Self { tokens: usage.tokens().map(Tokens::total), micros: usage.cost_micros(), millis: 0 }
    }

    pub fn total<'a>(attempts: impl IntoIterator<Item = &'a Attempt>) -> Self {
        let mut total = Self::default();
        attempts.into_iter().for_each(|attempt| total.add(attempt.spend));
        total
    }

    /// What the meters of `goal` have beyond `attempts`: the running time, and what a cancelled
    /// turn reported after its Goal had ended.
    pub fn beyond(attempts: &[Attempt], goal: &GoalView) -> Self {
        let counted = Self::total(attempts);
        let rest = |all: Option<u64>, counted: Option<u64>| {
            all?.checked_sub(counted.unwrap_or(0)).filter(|rest| *rest > 0)
        };
        Self {
            tokens: rest(goal.tokens_used, counted.tokens),
            micros: rest(goal.cost_usd.map(meters::micros), counted.micros),
            millis: goal.active_time_ms.saturating_sub(counted.millis),
        }
    }

    pub fn add(&mut self, other: Self) {
        let sum = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
        self.tokens = sum(self.tokens, other.tokens);
        self.micros = sum(self.micros, other.micros);
        self.millis = self.millis.saturating_add(other.millis);
    }

    pub fn get(self, budget: Budget) -> Option<u64> {
        match budget {
            Budget::Tokens => self.tokens,
            Budget::Cost => self.micros,
            _ => Some(self.millis),
        }
    }

    fn amount(self, budget: Budget) -> Option<String> {
        Some(meters::amount(budget, self.get(budget)?))
    }

    /// Its amounts of `budgets`, as far as they are known.
    pub fn words(self, budgets: &[Budget]) -> String {
        row(budgets.iter().map(|&budget| Some(meters::quantity(budget, self.get(budget)?))))
    }
}

pub const MEASURES: [Budget; 3] = [Budget::Tokens, Budget::Cost, Budget::Time];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Open,
    Finished { progress: Option<u64> },
    Cancelled(&'static str),
}

/// One start of a turn. After a cancelled one, the next has the same number.
#[derive(Clone)]
pub struct Attempt {
    pub permit: Permit,
    pub number: u64,
    pub kind: TurnKind,
    pub start: Position,
    /// With its verification, and the time until the next.
    pub spend: Spend,
    pub ending: Ending,
    pub agent: Option<String>,
    /// Why it was ended early. Unlike a cancelled one, it still counts.
    pub cut: Option<String>,
    /// `None` if it changed nothing, or is not recorded.
    pub changes: Option<Changes>,
    pub is_undone: bool,
    pub score: Option<(Option<f64>, ScoreOutcome)>,
    /// By check, the counts of its last run after this turn.
    pub tests: BTreeMap<String, TestCounts>,
    /// Why its proposal was rejected.
    pub rejection: Option<String>,
    /// The stop that followed it.
    pub stop: Option<Status>,
}

impl Attempt {
    pub fn new(permit: Permit, number: u64, kind: TurnKind, start: Position, spend: Spend) -> Self {
        Self {
            permit,
            number,
            kind,
            start,
            spend,
            ending: Ending::Open,
            agent: None,
            cut: None,
            tests: BTreeMap::new(),
            changes: None,
            is_undone: false,
            score: None,
            rejection: None,
            stop: None,
        }
    }

    /// Whether it was measured, and brought nothing new.
    pub fn is_quiet(&self) -> bool {
        self.ending == Ending::Finished { progress: Some(0) } && self.kind == TurnKind::Continuation
    }

    pub fn is_cut(&self) -> bool {
        self.cut.is_some() || matches!(self.ending, Ending::Cancelled(_))
    }

    /// What sets it apart, in a word or two each.
    pub fn badges(&self) -> Vec<Badge> {
        let badges = [
            (self.kind == TurnKind::WindDown, "hand-off", Tone::Faint),
            (self.kind == TurnKind::User, "your message", Tone::Faint),
            (self.ending == Ending::Open, "unfinished", Tone::Active),
            (matches!(self.ending, Ending::Cancelled(_)), "cancelled", Tone::Warning),
            (self.cut.is_some(), "cut", Tone::Warning),
            (self.is_quiet(), "no progress", Tone::Warning),
            (matches!(self.score, Some((_, ScoreOutcome::Best))), "new best", Tone::Good),
            (self.is_undone, "undone", Tone::Faint),
            (self.rejection.is_some(), "proposal rejected", Tone::Bad),
        ];
        let badges = badges.into_iter().filter(|(holds, ..)| *holds);
        let stop = |status| Badge::new(format!("then {}", spaced(status)), Tone::of(status));
        badges.map(|(_, text, tone)| Badge::new(text, tone)).chain(self.stop.map(stop)).collect()
    }

    /// Why it was cut, or its proposal rejected.
    pub fn remark(&self) -> Option<String> {
        let cancelled = if let Ending::Cancelled(cause) = self.ending { Some(cause) } else { None };
        let causes = self.cut.as_deref().into_iter().chain(cancelled).map(sentence);
        causes.chain(self.rejection.clone()).reduce(|all, next| format!("{all} {next}"))
    }
}

/// `attempts`, made to add up to the meters of `goal`, and marked where `record` has undone them.
pub fn settled(attempts: &[Attempt], goal: &GoalView, record: &Timeline) -> Vec<Attempt> {
    let (mut settled, undone) = (attempts.to_vec(), record.undone_turns());
    settled.iter_mut().for_each(|attempt| attempt.is_undone = undone.contains(&attempt.number));
    if let Some(last) = settled.last_mut() {
        last.spend.add(Spend::beyond(attempts, goal));
    }
    settled
}

/// A column's title, and its cell for an attempt that has one.
type Column = (&'static str, fn(&Attempt) -> Option<String>);

const COLUMNS: &[Column] = &[
    ("agent", |it| it.agent.as_deref().map(text::plain)),
    ("changes", |it| Some(it.changes?.to_string())),
    ("score", |it| Some(it.score?.0.map_or("none".to_owned(), |score| score.to_string()))),
    ("tests", |it| {
        (!it.tests.is_empty()).then(|| it.tests.values().copied().sum::<TestCounts>().to_string())
    }),
    ("tokens", |it| it.spend.amount(Budget::Tokens)),
    ("cost", |it| it.spend.amount(Budget::Cost)),
    ("time", |it| it.spend.amount(Budget::Time)),
];

/// A row for each of `attempts`, newest first.
pub fn table(title: &str, attempts: &[Attempt], address: &Address) -> Section {
    let (range, links) = window(address, attempts.len(), TABLE_ROWS);
    let row = |attempt: &Attempt| Row {
        name: attempt.number.to_string(),
        to: address.turn.is_none().then(|| address.turn(attempt.number)),
        cells: COLUMNS.iter().map(|(_, cell)| cell(attempt).unwrap_or_default()).collect(),
        badges: attempt.badges(),
        remark: attempt.remark(),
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
