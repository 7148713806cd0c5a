//! A Goal's records, folded into its turns. The summary and the page both read this fold.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use goal_core::view::{Decision, EventDetail, EventView};
use goal_core::{
    Budget, CancelCause, Changes, Event, GoalId, Permit, ScoreOutcome, Status, TestCounts,
    Timeline, Tokens, TurnKind, Usage, text,
};
use goal_journal::{Entry, Position, Store};

use crate::error::Result;

const SAID_CHARS: usize = 200;
const REJECTION_CHARS: usize = 300;

#[derive(Default)]
pub struct Turns {
    /// Oldest first.
    pub attempts: Vec<Attempt>,
    /// The index of the attempt that was last given the workspace.
    has_workspace: Option<usize>,
    /// What was spent outside any attempt. The next attempt is charged with it.
    unassigned: Spend,
}

/// One start of a turn. After a cancelled one, the next has the same number.
#[derive(Clone)]
pub struct Attempt {
    permit: Permit,
    pub number: u64,
    pub kind: TurnKind,
    pub start: Position,
    /// With its verification, and the time until the next.
    pub spend: Spend,
    pub ending: Ending,
    pub agent: Option<String>,
    /// The beginning of the agent's closing words.
    pub said: String,
    /// Why it was ended early. Unlike a cancelled one, it still counts.
    pub cut: Option<String>,
    /// `None` if it changed nothing, or is not recorded.
    pub changes: Option<Changes>,
    /// Its place among the recorded attempts at its turn.
    pub recorded_as: Option<usize>,
    /// Only the whole record can tell, so [`Turns::marked`] sets it.
    pub is_undone: bool,
    pub score: Option<(Option<f64>, ScoreOutcome)>,
    /// By check, the counts of its last run after this turn.
    tests: BTreeMap<String, TestCounts>,
    /// Why its proposal was rejected.
    pub rejection: Option<String>,
    /// The stop that followed it.
    pub stop: Option<Status>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Open,
    Finished { progress: Option<u64> },
    Cancelled(CancelCause),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spend {
    pub tokens: Option<u64>,
    pub micros: Option<u64>,
    pub millis: u64,
}

impl Turns {
    /// Takes the entries of one Goal, in order.
    pub fn apply(&mut self, entry: &Entry) {
        if let Event::WorkspaceRecorded { turn: Some(_), .. } = entry.record().event {
            self.count_recording();
        }

        match entry.record().event {
            Event::TurnStarted { permit, number, kind } => {
                let spend = std::mem::take(&mut self.unassigned);
                self.attempts.push(Attempt::new(permit, number, kind, entry.position(), spend));
            }
            Event::WorkspaceHandedOver { .. } => self.has_workspace = self.latest(),
            Event::Spent { permit, usage } => {
                // A cancelled turn may report after the next has begun.
                let own = self.attempts.iter().rposition(|attempt| attempt.permit == permit);
                self.charge(own.or(self.latest()), Spend::of(usage));
            }
            Event::TimeCharged { millis } => {
                self.charge(self.latest(), Spend { millis, ..Spend::default() });
            }
            Event::Cancelled { cause: CancelCause::Unneeded, .. } => {
                if let Some(never_ran) = self.attempts.pop() {
                    self.unassigned.add(never_ran.spend);
                }
            }
            _ => {
                if let Some(EventView { detail, .. }) = EventView::new(entry.record())
                    && let Some(index) = self.subject_of(&detail)
                    && let Some(attempt) = self.attempts.get_mut(index)
                {
                    attempt.note(detail);
                }
            }
        }
    }

    /// The attempts, with those marked that `timeline` has undone.
    pub fn marked(&self, timeline: &Timeline) -> Vec<Attempt> {
        let undone = timeline.undone_attempts();
        let is_undone =
            |attempt: &Attempt| undone.get(&attempt.number)?.get(attempt.recorded_as?).copied();
        let mark = |attempt: &Attempt| Attempt {
            is_undone: is_undone(attempt).unwrap_or(false),
            ..attempt.clone()
        };
        self.attempts.iter().map(mark).collect()
    }

    fn count_recording(&mut self) {
        let given = self.has_workspace.and_then(|index| self.attempts.get_mut(..=index));
        let Some((attempt, earlier)) = given.and_then(<[Attempt]>::split_last_mut) else { return };
        let same_turn = earlier.iter().rev().take_while(|other| other.number == attempt.number);
        attempt.recorded_as = Some(same_turn.filter(|other| other.recorded_as.is_some()).count());
    }

    fn latest(&self) -> Option<usize> {
        self.attempts.len().checked_sub(1)
    }

    fn charge(&mut self, index: Option<usize>, spend: Spend) {
        match index.and_then(|index| self.attempts.get_mut(index)) {
            Some(attempt) => attempt.spend.add(spend),
            None => self.unassigned.add(spend),
        }
    }

    /// The index of the attempt that an event is about.
    fn subject_of(&self, detail: &EventDetail) -> Option<usize> {
        let earlier = match detail {
            // What a cancelled turn left is recorded after the next has begun.
            EventDetail::WorkspaceChanged { turn: Some(_), .. } => self.has_workspace,
            EventDetail::Scored { turn, .. } => {
                self.attempts.iter().rposition(|attempt| attempt.number == *turn)
            }
            _ => None,
        };
        earlier.or(self.latest())
    }
}

/// All that happened from the first start of a turn of the store's present Goal, to the start of the next.
pub fn entries_of_turn(store: &Store, goal: GoalId, number: u64) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    // Those that follow the start which is read next.
    let mut later = Vec::new();
    for entry in store.read_back() {
        let entry = entry?;
        let started = match entry.record().event {
            Event::Created { .. } => break,
            Event::TurnStarted { permit, number, .. } if permit.goal().id() == goal => Some(number),
            _ => None,
        };
        later.push(entry);
        match started.map(|started| started.cmp(&number)) {
            None => {}
            Some(Ordering::Greater) => later.clear(),
            Some(Ordering::Equal) => entries.append(&mut later),
            Some(Ordering::Less) => break,
        }
    }
    entries.reverse();
    Ok(entries)
}

impl Attempt {
    fn new(permit: Permit, number: u64, kind: TurnKind, start: Position, spend: Spend) -> Self {
        Self {
            permit,
            number,
            kind,
            start,
            spend,
            ending: Ending::Open,
            agent: None,
            said: String::new(),
            cut: None,
            changes: None,
            recorded_as: None,
            is_undone: false,
            score: None,
            tests: BTreeMap::new(),
            rejection: None,
            stop: None,
        }
    }

    fn note(&mut self, detail: EventDetail) {
        match detail {
            EventDetail::TurnAssigned { agent, .. } => self.agent = Some(agent),
            EventDetail::AgentText { text, .. } => {
                // Its commit message is shown by itself.
                self.said =
                    text::one_line(text.split("```commit").next().unwrap_or_default(), SAID_CHARS);
            }
            EventDetail::TurnCut { reason, .. } => self.cut = Some(reason),
            EventDetail::TurnFinished { progress, .. } => {
                self.ending = Ending::Finished { progress };
            }
            EventDetail::Cancelled { cause, .. } if self.ending == Ending::Open => {
                self.ending = Ending::Cancelled(cause);
            }
            EventDetail::WorkspaceChanged { turn: Some(_), changes, .. } => {
                self.changes = Some(changes);
            }
            EventDetail::Scored { score, outcome, .. } if outcome != ScoreOutcome::Baseline => {
                self.score = Some((score, outcome));
            }
            EventDetail::Tests { command, tests, .. } => {
                self.tests.insert(command, tests);
            }
            EventDetail::Verdict { decision: Decision::Reject, reason, .. } => {
                let first_line = reason.lines().next().unwrap_or_default();
                self.rejection = Some(text::one_line(first_line, REJECTION_CHARS));
            }
            EventDetail::Stopped { status, .. } => self.stop = Some(status),
            _ => {}
        }
    }

    /// The tests of all checks that ran after it, if any were counted.
    pub fn tests(&self) -> Option<TestCounts> {
        (!self.tests.is_empty()).then(|| self.tests.values().copied().sum())
    }

    /// Whether it was measured, and brought nothing new.
    pub fn is_quiet(&self) -> bool {
        self.ending == Ending::Finished { progress: Some(0) } && self.kind == TurnKind::Continuation
    }

    pub fn is_cut(&self) -> bool {
        self.cut.is_some() || matches!(self.ending, Ending::Cancelled(_))
    }
}

impl Spend {
    fn of(usage: Usage) -> Self {
        Self { tokens: usage.tokens().map(Tokens::total), micros: usage.cost_micros(), millis: 0 }
    }

    pub fn total(attempts: &[Attempt]) -> Self {
        let mut total = Self::default();
        attempts.iter().for_each(|attempt| total.add(attempt.spend));
        total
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
}
