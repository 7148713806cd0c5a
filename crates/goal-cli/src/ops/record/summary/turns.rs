//! The summary's account of each turn.

use goal_core::{Changes, ScoreOutcome, TestCounts, Timeline, TurnKind};
use schemars::JsonSchema;
use serde::Serialize;

use crate::ops::turns::{Attempt, Ending, Turns};

/// One turn of a Goal.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnSummary {
    /// Its number, from 1.
    pub turn: u64,
    /// If an attempt at it was undone before another ran: which attempt this is, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<usize>,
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

impl TurnSummary {
    /// Every turn that finished or left changes.
    pub(super) fn all(turns: &Turns, timeline: &Timeline) -> Vec<Self> {
        let attempts = turns.marked(timeline);
        let by_turn = attempts.chunk_by(|one, next| one.number == next.number);
        let all = by_turn.flat_map(|attempts| Self::of_turn(attempts, timeline));
        all.filter(|turn| turn.finished || turn.changes.is_some_and(|it| it.files > 0)).collect()
    }

    fn of_turn(attempts: &[Attempt], timeline: &Timeline) -> Vec<Self> {
        let Some((last, earlier)) = attempts.split_last() else { return Vec::new() };
        let recorded = timeline.turns().get(&last.number).map(Vec::as_slice).unwrap_or_default();
        let starts_anew = recorded.windows(2).any(|pair| pair[0].to != pair[1].from);
        if !starts_anew || !attempts.iter().any(|attempt| attempt.is_undone) {
            let is_undone =
                last.is_undone || earlier.iter().any(|it| it.is_undone && last.changes.is_none());
            return vec![Self { undone: is_undone, ..Self::new(last, timeline) }];
        }
        let apart = |attempt: &Attempt| {
            let place = attempt.recorded_as?;
            let changes = Some(recorded.get(place)?.changes);
            Some(Self { attempt: Some(place + 1), changes, ..Self::new(attempt, timeline) })
        };
        attempts.iter().filter_map(apart).collect()
    }

    /// A turn is told by its `last` attempt, but with the changes of all its attempts.
    fn new(last: &Attempt, timeline: &Timeline) -> Self {
        let runs = timeline.turns().get(&last.number);
        Self {
            turn: last.number,
            attempt: None,
            kind: last.kind,
            finished: matches!(last.ending, Ending::Finished { .. }),
            said: last.said.clone(),
            changes: runs.map(|runs| runs.iter().map(|run| run.changes).sum()),
            undone: last.is_undone,
            score: last.score.and_then(|(score, _)| score),
            score_outcome: last.score.map(|(_, outcome)| outcome),
            tests: last.tests(),
        }
    }
}
