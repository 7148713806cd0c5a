//! What a Goal's history says of each turn, and of what happened between them.

use std::collections::BTreeMap;

use goal_core::view::{EventDetail, EventView};
use goal_core::{
    Changes, Event, GoalId, Host, Record, ScoreOutcome, TestCounts, Timeline, TreeId, TurnKind,
    text,
};
use goal_journal::Store;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;

const SAID_CHARS: usize = 200;

/// One turn of a Goal.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnSummary {
    /// Its number, from 1.
    pub turn: u64,
    /// Why it ran.
    pub kind: TurnKind,
    /// False if it was cancelled, or still runs.
    pub finished: bool,
    /// The beginning of the agent's closing words.
    pub said: String,
    /// What it changed; absent if it was not recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// Its changes have been taken back.
    pub undone: bool,
    /// The score of what it left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// What came of that score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score_outcome: Option<ScoreOutcome>,
    /// The tests of the checks that ran after it, if any were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
}

#[derive(Default)]
pub(super) struct Story {
    pub timeline: Timeline,
    /// The states before and after each edit that the user made between two turns.
    pub users_edits: Vec<(TreeId, TreeId)>,
    /// The same for each time that a check changed files.
    pub by_products: Vec<(TreeId, TreeId)>,
    /// The same for what the agent of a Stop hook did before its first turn.
    pub head_start: Option<(TreeId, TreeId)>,
    /// The state that the first undo or redo since the last verdict led away from.
    pub verified_state: Option<TreeId>,
    turns: BTreeMap<u64, TurnSummary>,
    /// The last counts of each check in the latest turn.
    tests: BTreeMap<String, TestCounts>,
    latest: Option<TreeId>,
    author: Author,
}

/// Whose work a change is that is recorded now, and belongs to no turn.
#[derive(Clone, Copy, Default)]
enum Author {
    #[default]
    User,
    Check,
    HookedAgent,
}

impl Story {
    pub fn read(store: &Store, goal: GoalId) -> Result<Self> {
        let mut story = Self::default();
        for record in super::super::history(store, goal)? {
            story.apply(&record?);
        }
        Ok(story)
    }

    pub fn has_turns(&self) -> bool {
        !self.turns.is_empty()
    }

    pub fn turns(&self) -> Vec<TurnSummary> {
        let undone = self.timeline.undone_turns();
        let complete = |turn: &TurnSummary| TurnSummary {
            changes: self
                .timeline
                .turns()
                .get(&turn.turn)
                .map(|runs| runs.iter().map(|run| run.changes).sum()),
            undone: undone.contains(&turn.turn),
            ..turn.clone()
        };
        let all = self.turns.values().map(complete);
        all.filter(|turn| turn.finished || turn.changes.is_some_and(|it| it.files > 0)).collect()
    }

    fn apply(&mut self, record: &Record) {
        self.timeline.apply(&record.event);
        match &record.event {
            Event::WorkspaceRecorded { recording, turn } => {
                let before = self.latest.replace(recording.tree().clone());
                let change = before.filter(|_| turn.is_none()).zip(self.latest.clone());
                match self.author {
                    Author::User => self.users_edits.extend(change),
                    Author::Check => self.by_products.extend(change),
                    Author::HookedAgent => self.head_start = change,
                }
            }
            Event::Attached { host: Host::Intermittent } if self.latest.is_none() => {
                self.author = Author::HookedAgent;
            }
            Event::RestoreFinished { recording, .. } => {
                self.latest = Some(recording.tree().clone())
            }
            Event::RestoreStarted { .. } if self.verified_state.is_none() => {
                self.verified_state = self.latest.clone();
            }
            Event::VerdictGiven { .. } => (self.verified_state, self.author) = (None, Author::User),
            Event::WorkspaceHandedOver { .. }
            | Event::TurnFinished { .. }
            | Event::Cancelled { .. }
            | Event::Stopped { .. } => self.author = Author::User,
            _ => {}
        }
        if let Some(view) = EventView::new(record) {
            self.tell(view.detail, matches!(record.event, Event::TurnFinished { .. }));
        }
    }

    fn tell(&mut self, detail: EventDetail, finishes_turn: bool) {
        if let EventDetail::TurnStarted { turn, kind, .. } = detail {
            let (said, changes, score, score_outcome) = (String::new(), None, None, None);
            let (finished, undone) = (false, false);
            let begun = TurnSummary {
                turn,
                kind,
                finished,
                said,
                changes,
                undone,
                score,
                score_outcome,
                tests: None,
            };
            self.tests.clear();
            self.turns.insert(turn, begun);
        }
        let Some(turn) = self.turns.values_mut().next_back() else { return };
        turn.finished |= finishes_turn;
        match detail {
            EventDetail::AgentText { text, .. } => turn.said = text::one_line(&text, SAID_CHARS),
            EventDetail::Scored { score, outcome, .. } if outcome != ScoreOutcome::Baseline => {
                (turn.score, turn.score_outcome) = (score, Some(outcome));
                self.author = Author::Check;
            }
            EventDetail::Tests { command, tests, .. } => {
                self.tests.insert(command, tests);
                turn.tests = Some(self.tests.values().copied().sum());
            }
            EventDetail::Scored { .. }
            | EventDetail::Check { .. }
            | EventDetail::Baseline { .. }
            | EventDetail::HiddenCheck { .. } => self.author = Author::Check,
            _ => {}
        }
    }
}
