//! The order in which a state is scored, and what the answers add up to.

use serde::{Deserialize, Serialize};

use super::{Score, Scoring};
use crate::limits::{EVIDENCE_ITEM_BYTES, MAX_TRIED_CHARS};
use crate::named::named_enum;
use crate::{Budget, Goal, Verdict, text};

named_enum! {
    /// What became of a state that was scored.
    pub enum ScoreOutcome {
        /// No turn left it: it is the start, or the user's doing. Turns must beat it.
        Baseline = "baseline",
        /// It is the new best.
        Best = "best",
        /// The command failed, or printed no number.
        NoScore = "no_score",
        /// It did not beat the best by the least gain that counts.
        NotBetter = "not_better",
        /// It beat the best once, but not when it was measured again.
        Unconfirmed = "unconfirmed",
        /// It scored better, but a check failed or a protected file was touched.
        Rejected = "rejected",
        /// The turn changed no file, so any difference is noise.
        Unchanged = "unchanged",
    }
}

impl ScoreOutcome {
    /// In a few words that can follow the score.
    pub const fn words(self) -> &'static str {
        match self {
            Self::Baseline => "the one to beat",
            Self::Best => "a new best",
            Self::NoScore => "the command gave none",
            Self::NotBetter => "not enough to beat the best",
            Self::Unconfirmed => "better once, but not when measured again",
            Self::Rejected => "better, but it broke a check or a protected file",
            Self::Unchanged => "no file changed",
        }
    }
}

/// How a contest ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scored {
    /// The turn that left the state; for a baseline, how many turns had finished.
    pub(crate) turn: u64,
    pub(crate) score: Option<Score>,
    pub(crate) outcome: ScoreOutcome,
    /// Why there is no score, or what failed.
    pub(crate) problem: String,
    /// What the agent said that it had done.
    pub(crate) tried: String,
}

/// What a [`Contest`] needs next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ContestStep {
    /// Run this command, and answer with [`Contest::measured`].
    Measure(String),
    /// Hold an [`Inquiry`](crate::Inquiry) into the new best, and answer with [`Contest::checked`].
    Check,
    /// Nothing more is needed: send this with [`Command::score`](crate::Command::score).
    Conclude(Scored),
}

/// Leads a host through the scoring of the workspace as it was last recorded.
///
/// A state that beats the best is measured again, and the worse of its two scores counts. The
/// checks come last, so that they see whatever the measuring did.
#[derive(Clone, Debug)]
pub struct Contest {
    scoring: Scoring,
    turn: u64,
    /// `None` for a baseline.
    tried: Option<String>,
    scores: Vec<Score>,
    checked: bool,
    failure: Option<(ScoreOutcome, String)>,
}

impl Contest {
    /// For the state that the next turn will be given, unless its score is known.
    pub fn before_turn(goal: &Goal) -> Option<Self> {
        let scoring = goal.scoring.as_ref().filter(|scoring| !scoring.is_measured)?;
        Some(Self::new(scoring, goal.meter(Budget::Turns).used(), None))
    }

    /// For what the running turn has left. `closing` is the agent's last message.
    pub fn after_turn(goal: &Goal, closing: &str) -> Option<Self> {
        let tried = text::one_line(closing, MAX_TRIED_CHARS);
        Some(Self::new(goal.scoring.as_ref()?, goal.turn()?.number, Some(tried)))
    }

    fn new(scoring: &Scoring, turn: u64, tried: Option<String>) -> Self {
        let scoring = scoring.clone();
        Self { scoring, turn, tried, scores: Vec::new(), checked: false, failure: None }
    }

    /// The next step.
    pub fn step(&self) -> ContestStep {
        let Scoring { aim, best, trial, .. } = &self.scoring;
        let worst = self.scores.iter().copied();
        let score = worst.reduce(|one, other| if aim.gain(one, other) < 0.0 { one } else { other });
        let (outcome, problem) = match (&self.failure, score, self.scores.len()) {
            (Some(failure), ..) => failure.clone(),
            (None, None, _) => return ContestStep::Measure(aim.command.clone()),
            _ if self.tried.is_none() => (ScoreOutcome::Baseline, String::new()),
            _ if trial.is_none() => (ScoreOutcome::Unchanged, String::new()),
            (None, Some(score), count) => match (aim.beats(score, *best), count) {
                (false, 1) => (ScoreOutcome::NotBetter, String::new()),
                (false, _) => (ScoreOutcome::Unconfirmed, String::new()),
                (true, 1) => return ContestStep::Measure(aim.command.clone()),
                (true, _) if !self.checked => return ContestStep::Check,
                (true, _) => (ScoreOutcome::Best, String::new()),
            },
        };
        let tried = self.tried.clone().unwrap_or_default();
        ContestStep::Conclude(Scored { turn: self.turn, score, outcome, problem, tried })
    }

    /// Whether the measurement that is due decides the score. The first after a turn only tells
    /// whether a second is worth its time.
    #[doc(hidden)]
    pub fn is_last_measurement(&self) -> bool {
        self.tried.is_none() || !self.scores.is_empty()
    }

    /// Takes a score, or why there is none.
    pub fn measured(&mut self, score: Result<Score, String>) {
        match score {
            Ok(score) => self.scores.push(score),
            Err(why) if self.tried.is_none() => self.fail(ScoreOutcome::Baseline, &why),
            Err(why) => {
                self.scores.clear();
                self.fail(ScoreOutcome::NoScore, &why);
            }
        }
    }

    /// Takes the rejection by a check or a protected file, if there is one.
    pub fn checked(&mut self, rejection: Option<Verdict>) {
        self.checked = true;
        if let Some(rejection) = rejection {
            self.fail(ScoreOutcome::Rejected, rejection.reason());
        }
    }

    fn fail(&mut self, outcome: ScoreOutcome, why: &str) {
        self.failure = Some((outcome, text::bounded(why, EVIDENCE_ITEM_BYTES)));
    }
}
