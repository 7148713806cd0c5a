//! Tells new evidence from repeats.

mod describe;
mod digest;
mod guard;
mod noise;
mod purpose;
#[cfg(test)]
mod tests;
#[rustfmt::skip]
mod vocabulary;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use self::describe::describe;
pub(crate) use self::describe::describe_failure;
use self::digest::Gist;
pub(crate) use self::digest::{digest_of_paragraphs, digest_without_noise};
pub use self::guard::{LoopAdvice, LoopGuard};
use crate::limits::LEDGER_TURNS;
use crate::{Event, GoalRef, Permit, Record, ToolResult};

/// Results past this many in one turn are not remembered, so that a turn's record stays small.
const MAX_RESULTS_A_TURN: usize = 50_000;

/// How much a turn showed that was new.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub(crate) count: Option<u64>,
    pub(crate) repeated: Option<String>,
    pub(crate) sightings: Option<Sightings>,
}

impl Progress {
    /// The host's own count of evidence-bearing results. A [`Ledger`] leaves repeats out of it.
    pub const fn counted(count: u64) -> Self {
        Self { count: Some(count), repeated: None, sightings: None }
    }

    /// The host could not tell. Such a turn never causes a pause.
    pub const fn unmeasured() -> Self {
        Self { count: None, repeated: None, sightings: None }
    }

    /// The count, if the turn was measured.
    pub const fn count(&self) -> Option<u64> {
        self.count
    }
}

/// What one turn showed a [`Ledger`], as digests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sightings {
    results: BTreeSet<u64>,
    workspaces: BTreeSet<u64>,
    /// The turn left the workspace in a new state, which makes earlier results worth seeing again.
    changed_workspace: bool,
}

/// Counts only what the last few turns of this revision have not shown already.
///
/// A tool result is new unless it differs from a recent one only by noise, such as durations,
/// timestamps, process ids and the order of its lines. An agent's notes to itself are no result. A
/// workspace state is any digest of the host's that follows content; a host with no workspace passes
/// a constant. A turn that puts the workspace back to a recent state counts for nothing.
///
/// ```
/// # use goal_core::{Ledger, Permit, ToolResult};
/// # let permit: Permit = "00000000000000000000000000000001.1.1".parse()?;
/// let mut ledger = Ledger::default();
/// let mut turn = |output: &str| {
///     ledger.begin_turn(permit, Some(7));
///     ledger.observe(&ToolResult::failed("shell", "cargo test", output));
///     ledger.end_turn(Some(7)).count()
/// };
/// assert_eq!(turn("1 failed in 0.52s"), Some(1));
/// assert_eq!(turn("1 failed in 0.61s"), Some(0));
/// # Ok::<(), goal_core::MalformedId>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    goal: Option<GoalRef>,
    /// Newest first.
    turns: VecDeque<Sightings>,
    start: Option<u64>,
    /// This turn's results, each with how often it came.
    results: BTreeMap<u64, u32>,
    /// The commonest failure, or else the commonest result, in words.
    commonest: Option<((bool, u32), String)>,
}

impl Ledger {
    /// The ledger as an earlier process left it, given the history from the newest record back.
    pub fn recall<R: AsRef<Record>, E>(
        newest_first: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<Self, E> {
        let mut ledger = Self::default();
        let mut finished = 0;
        for record in newest_first {
            match &record?.as_ref().event {
                Event::Sighted { sightings } => ledger.turns.push_back(sightings.clone()),
                Event::TurnStarted { permit, .. } => ledger.goal = Some(permit.goal()),
                Event::TurnFinished { .. } => finished += 1,
                Event::Created { .. } | Event::Edited { .. } => break,
                _ => {}
            }
            if finished == LEDGER_TURNS {
                break;
            }
        }
        Ok(ledger)
    }

    /// Starts a turn, and forgets one that never ended. `workspace` is its state now, if known.
    pub fn begin_turn(&mut self, permit: Permit, workspace: Option<u64>) {
        let goal = Some(permit.goal());
        let turns =
            if self.goal == goal { std::mem::take(&mut self.turns) } else { VecDeque::new() };
        *self = Self { goal, turns, start: workspace, ..Self::default() };
    }

    /// Takes in a tool result. Leave out calls of the Goal's own tools.
    pub fn observe(&mut self, result: &ToolResult) {
        if self.results.len() >= MAX_RESULTS_A_TURN {
            return;
        }
        let Some(Gist { digest, failed }) = Gist::of(result) else { return };
        let times = self.results.entry(digest).or_default();
        *times = times.saturating_add(1);
        let rank = (failed, *times);
        if self.commonest.as_ref().is_none_or(|(highest, _)| rank >= *highest) {
            self.commonest = Some((rank, describe(result, failed)));
        }
    }

    /// Ends a turn that `guard` watched. If it cut the turn, the loop's results are not progress,
    /// not even the first of each; nor is a change to the workspace, if every call was one of the
    /// loop's and failed. Otherwise this is [`end_turn`](Self::end_turn).
    pub fn end_guarded_turn(&mut self, workspace: Option<u64>, guard: &LoopGuard) -> Progress {
        let Some(cut) = guard.cut() else { return self.end_turn(workspace) };
        let only_failed = cut.failed && self.results.keys().all(|it| cut.digests.contains(it));
        let progress = self.end_turn_without(workspace, &cut.digests);
        let count = if only_failed { Some(0) } else { progress.count };
        Progress { count, repeated: Some(cut.repeated.clone()), ..progress }
    }

    /// Ends the turn. If either workspace state is unknown, the turn is not measured.
    pub fn end_turn(&mut self, workspace: Option<u64>) -> Progress {
        self.end_turn_without(workspace, &BTreeSet::new())
    }

    fn end_turn_without(&mut self, workspace: Option<u64>, looped: &BTreeSet<u64>) -> Progress {
        let seen = |state| self.turns.iter().any(|turn| turn.workspaces.contains(&state));
        let moved = self.start.zip(workspace).map(|(start, end)| start != end);
        let changed_workspace = moved == Some(true) && !workspace.is_some_and(seen);

        let results: BTreeSet<u64> = std::mem::take(&mut self.results).into_keys().collect();
        let new = results
            .difference(looped)
            .filter(|digest| changed_workspace || !self.remembers(**digest));
        // An edit can be undone in endless wordings, so the calls that did it are not news.
        let went_back = moved == Some(true) && !changed_workspace;
        let count = if went_back { 0 } else { new.count() as u64 + u64::from(changed_workspace) };
        let count = moved.map(|_| count);

        let repeated = if went_back {
            Some(
                "the agent undid its edits, returning the workspace to an earlier state".to_owned(),
            )
        } else {
            self.commonest.take().map(|(_, words)| words)
        };
        let workspaces = self.start.into_iter().chain(workspace).collect();
        let sightings = Sightings { results, workspaces, changed_workspace };
        self.turns.push_front(sightings.clone());
        self.turns.truncate(LEDGER_TURNS);
        Progress { count, repeated, sightings: Some(sightings) }
    }

    /// Looks no further back than the last real change to the workspace.
    fn remembers(&self, digest: u64) -> bool {
        let telling = |turn: &&Sightings| turn.changed_workspace || turn.results.contains(&digest);
        self.turns.iter().find(telling).is_some_and(|turn| turn.results.contains(&digest))
    }
}
