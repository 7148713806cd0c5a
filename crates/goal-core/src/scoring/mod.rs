//! Goals with a score: which state of the workspace is the best, and which turns are taken back.

mod aim;
mod contest;
mod noise;
mod sample;
mod score;
mod student;

use serde::{Deserialize, Serialize};

pub use self::aim::{Aim, Direction, Gain};
pub use self::contest::{Contest, ContestResult, ContestStep, ScoreOutcome, Scored};
pub(crate) use self::noise::Noise;
pub use self::noise::Repeats;
use self::sample::ScoreSample;
pub use self::score::Score;
use crate::command::{Request, Step};
use crate::limits::{NOISY_RUNS, REMEMBERED_LOSSES};
use crate::{CancelCause, Command, Event, Goal, Permit, Restore, RestoreKind, TreeId};

/// Where a Goal with a score stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Scoring {
    pub(crate) aim: Aim,
    pub(crate) baseline: Option<Score>,
    pub(crate) best: Option<Score>,
    pub(crate) best_turn: u64,
    pub(crate) last: Option<Scored>,
    /// The latest turns that lost, oldest first, without their problems.
    pub(crate) lost: Vec<Scored>,
    /// Whether `best` stands for the files that the next turn would be given.
    is_measured: bool,
    /// Whatever changes now is no by-product of scoring or checking.
    is_between_turns: bool,
    /// What takes back a turn whose changes are in the workspace and have not won.
    trial: Option<Restore>,
    #[serde(skip)]
    pub(crate) ignored_in_turn: Option<IgnoredInTurn>,
    #[serde(skip)]
    pub(crate) noise: Noise,
}

/// What the last turn did to ignored files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum IgnoredInTurn {
    Changed,
    /// It changed nothing else. So it is undone, but can be no new best.
    OnlyChange,
}

impl Scoring {
    /// Whether the target was out of reach before the work.
    pub(crate) fn began_short(&self) -> bool {
        self.baseline.is_none_or(|baseline| !self.aim.is_reached_by(baseline))
    }

    /// Scores are kept for as long as they mean the same.
    pub(crate) fn with_aim(earlier: Option<Self>, aim: Aim) -> Self {
        let measure = |aim: &Aim| (aim.command.clone(), aim.direction);
        match earlier {
            Some(earlier) if measure(&earlier.aim) == measure(&aim) => Self { aim, ..earlier },
            _ => Self {
                aim,
                baseline: None,
                best: None,
                best_turn: 0,
                last: None,
                lost: Vec::new(),
                is_measured: false,
                is_between_turns: false,
                trial: None,
                ignored_in_turn: None,
                noise: Noise::default(),
            },
        }
    }

    /// That the best reaches the target, as a clause, if it does so by more than luck explains.
    pub(crate) fn reached(&self) -> Option<String> {
        if self.has_too_few_runs() {
            return None;
        }
        let risk = self.noise.risk_of_best();
        let best = self.best_sample().filter(|best| best.reaches_target(&self.aim, risk))?.mean;
        Some(format!("the best score, {best}, reaches the target of {}", self.aim.target?))
    }

    /// The standard deviation of the runs behind the best score, if they differ.
    pub(crate) fn deviation(&self) -> Option<Score> {
        Some(self.noise.best?.deviation).filter(|deviation| *deviation != Score::ZERO)
    }

    fn best_sample(&self) -> Option<ScoreSample> {
        self.noise.best.or(self.best.map(ScoreSample::single))
    }

    /// A best from before any noise was seen rests on too few runs to be relied on.
    fn has_too_few_runs(&self) -> bool {
        self.noise.is_seen && self.best_sample().is_some_and(|best| best.runs < NOISY_RUNS)
    }

    /// `latest` is the newest recorded state.
    pub(crate) fn apply(&mut self, event: &Event, latest: Option<&TreeId>) {
        match event {
            Event::Scored { result } => self.add(result),
            Event::ScoreRepeated { repeats } => {
                if let Some(last) = &self.last {
                    self.noise.add(repeats, last.outcome);
                }
            }
            Event::BestCredited { turn } => self.best_turn = *turn,
            Event::WorkspaceHandedOver { turn } => {
                let kind = RestoreKind::Discard(*turn);
                self.trial = latest.map(|to| Restore { kind, to: to.clone() });
                self.is_between_turns = false;
                self.ignored_in_turn = None;
            }
            Event::IgnoredFilesChanged { changes }
                if changes.replaced > 0 && self.ignored_in_turn.is_none() =>
            {
                self.ignored_in_turn = Some(IgnoredInTurn::Changed);
            }
            Event::WorkspaceRecorded { recording, turn } => {
                match (turn, recording.since_last.files) {
                    (Some(_), 0) if self.ignored_in_turn.is_none() => self.trial = None,
                    (Some(_), 0) => self.ignored_in_turn = Some(IgnoredInTurn::OnlyChange),
                    (None, 1..) if self.is_between_turns => self.is_measured = false,
                    _ => {}
                }
            }
            Event::RestoreStarted { restore } if restore.kind.is_by_user() => {
                self.trial = None;
                self.is_measured = false;
            }
            Event::RestoreFinished { .. } => self.trial = None,
            Event::VerificationStarted { .. } => self.is_between_turns = false,
            Event::TurnFinished { .. }
            | Event::VerdictGiven { .. }
            | Event::Cancelled { cause: CancelCause::HostGone, .. }
            | Event::Stopped { .. } => self.is_between_turns = true,
            _ => {}
        }
    }

    fn add(&mut self, result: &Scored) {
        match result.outcome {
            ScoreOutcome::Baseline => {
                let is_start_again =
                    self.is_measured && self.best_turn == 0 && self.best == self.baseline;
                if self.last.is_none() || is_start_again {
                    self.baseline = result.score;
                }
                if self.best != result.score {
                    self.best = result.score;
                    self.best_turn = result.turn;
                }
                self.is_measured = true;
                self.is_between_turns = false;
                self.noise.best = None;
            }
            ScoreOutcome::Best => {
                self.best = result.score;
                self.best_turn = result.turn;
                self.trial = None;
                self.noise.best = None;
            }
            ScoreOutcome::Unchanged => {}
            _ => {
                self.lost.push(Scored { problem: String::new(), ..result.clone() });
                self.lost.drain(..self.lost.len().saturating_sub(REMEMBERED_LOSSES));
            }
        }
        self.last = Some(result.clone());
    }
}

#[doc(hidden)]
impl Goal {
    /// How its states are scored, if they are.
    pub fn aim(&self) -> Option<&Aim> {
        self.scoring.as_ref().map(|scoring| &scoring.aim)
    }

    /// What takes back the last turn, unless that left a new best or changed nothing. Ask once the
    /// agent has stopped working, its work is recorded, and any contest is over.
    pub fn due_discard(&self) -> Option<&Restore> {
        self.scoring.as_ref()?.trial.as_ref()
    }
}

/// What a host that scores the workspace reports. It must record the workspace too.
#[doc(hidden)]
impl Command {
    /// From the running turn on, only a new best is progress, and only the target or the host's
    /// own test completes the Goal. Send it before handing the workspace over.
    pub fn set_aim(permit: Permit, aim: Option<Aim>) -> Self {
        Self(Request::Work(permit, Step::SetAim(aim)))
    }

    /// The end of a [`Contest`].
    pub fn score(permit: Permit, result: ContestResult) -> Self {
        Self(Request::Work(permit, Step::Score(result)))
    }
}
