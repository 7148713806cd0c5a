//! The order in which a state is scored, and what the answers add up to.

use serde::{Deserialize, Serialize};

use super::{Repeats, Score, ScoreSample, Scoring};
use crate::limits::{EVIDENCE_ITEM_BYTES, HOPELESS_CHANCE, MAX_TRIED_CHARS, NOISY_RUNS};
use crate::named::named_enum;
use crate::{Budget, Goal, Timeline, Verdict, text};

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
        /// Its first run was promising, but further runs showed no gain beyond the noise.
        Unconfirmed = "unconfirmed",
        /// Its score was good enough, but a check failed or a protected file was touched.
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
            Self::Unconfirmed => "no clear gain when measured again",
            Self::Rejected => "good enough, but it broke a check or a protected file",
            Self::Unchanged => "no file changed",
        }
    }
}

/// The score of a state, and what became of that state.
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

/// How a contest ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContestResult {
    pub(crate) scored: Scored,
    pub(crate) repeats: Option<Repeats>,
    /// For a baseline, the newest turn whose changes it holds.
    pub(crate) made_by: Option<u64>,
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
    Conclude(ContestResult),
}

/// Leads a host through the scoring of the workspace as it was last recorded.
///
/// A state that beats the best is measured again. Two runs that agree settle it, until the score
/// has shown noise. From then on the mean of many runs must lead by more than luck explains. The
/// checks come last, so that they see whatever the measuring did.
#[derive(Clone, Debug)]
pub struct Contest {
    scoring: Scoring,
    turn: u64,
    /// `None` for a baseline.
    tried: Option<String>,
    made_by: Option<u64>,
    scores: Vec<Score>,
    checked: bool,
    failure: Option<(ScoreOutcome, String)>,
}

impl Contest {
    /// For the state that the next turn will be given, unless its score is known well enough.
    pub fn before_turn(goal: &Goal) -> Option<Self> {
        let scoring = goal.scoring.as_ref()?;
        if scoring.is_measured && !scoring.has_too_few_runs() {
            return None;
        }
        Some(Self::new(scoring, goal.meter(Budget::Turns).used(), None))
    }

    /// For what the running turn has left. `closing` is the agent's last message.
    pub fn after_turn(goal: &Goal, closing: &str) -> Option<Self> {
        let tried = text::one_line(closing, MAX_TRIED_CHARS);
        Some(Self::new(goal.scoring.as_ref()?, goal.turn()?.number, Some(tried)))
    }

    fn new(scoring: &Scoring, turn: u64, tried: Option<String>) -> Self {
        let scoring = scoring.clone();
        let scores = Vec::new();
        Self { scoring, turn, tried, made_by: None, scores, checked: false, failure: None }
    }

    /// Credits a baseline to the newest turn whose changes the workspace holds. After an undo,
    /// that is not the last turn that ran.
    #[must_use]
    pub fn credited_by(self, timeline: &Timeline) -> Self {
        Self { made_by: timeline.newest_turn_held(), ..self }
    }

    /// The next step.
    pub fn step(&self) -> ContestStep {
        let (outcome, problem) = match (&self.failure, self.outcome()) {
            (Some(failure), _) => failure.clone(),
            (None, None) => return ContestStep::Measure(self.scoring.aim.command.clone()),
            (None, Some(ScoreOutcome::Best)) if !self.checked => return ContestStep::Check,
            (None, Some(outcome)) => (outcome, String::new()),
        };
        ContestStep::Conclude(self.result(outcome, problem))
    }

    /// What the runs so far decide; `None` if another is needed.
    fn outcome(&self) -> Option<ScoreOutcome> {
        let sample = self.sample()?;
        if self.tried.is_none() {
            return self.is_baseline_known(&sample).then_some(ScoreOutcome::Baseline);
        }
        if self.scoring.trial.is_none()
            || self.scoring.ignored_in_turn == Some(super::IgnoredInTurn::OnlyChange)
        {
            return Some(ScoreOutcome::Unchanged);
        }
        let is_ahead = self.scoring.aim.beats(sample.mean, self.scoring.best);
        match (is_ahead, self.scores.len()) {
            (false, 1) => Some(ScoreOutcome::NotBetter),
            (false, _) => Some(ScoreOutcome::Unconfirmed),
            (true, 1) => None,
            (true, _) if self.is_noisy() => self.outcome_under_noise(&sample),
            (true, _) => Some(ScoreOutcome::Best),
        }
    }

    /// Only a Goal's first baseline is run twice to look for noise, so that a score with none
    /// pays for that once.
    fn is_baseline_known(&self, sample: &ScoreSample) -> bool {
        if self.is_noisy() {
            return sample.runs >= NOISY_RUNS;
        }
        self.scoring.noise.is_tested || sample.runs > 1
    }

    /// A state can lose early, but wins only after all its runs. So luck has one chance a turn,
    /// and the next turn meets a best that is well measured.
    fn outcome_under_noise(&self, sample: &ScoreSample) -> Option<ScoreOutcome> {
        let aim = &self.scoring.aim;
        let chance =
            self.scoring.best_sample().map_or(0.0, |best| sample.chance_of_lead(&best, aim));
        if sample.runs < NOISY_RUNS {
            let is_hopeless = sample.runs >= NOISY_RUNS / 2
                && chance > HOPELESS_CHANCE
                && !aim.is_reached_by(sample.mean);
            return is_hopeless.then_some(ScoreOutcome::Unconfirmed);
        }
        let risk = self.scoring.noise.risk_of_next_try();
        let gains = chance <= risk && aim.gains_enough(sample.mean, self.scoring.best);
        let wins = gains || sample.reaches_target(aim, risk);
        Some(if wins { ScoreOutcome::Best } else { ScoreOutcome::Unconfirmed })
    }

    fn runs_differ(&self) -> bool {
        self.scores.windows(2).any(|pair| pair[0] != pair[1])
    }

    fn is_noisy(&self) -> bool {
        self.scoring.noise.is_seen || self.runs_differ()
    }

    /// The runs that count. Under noise the first is left out: it may have met cold caches or
    /// files that no commit holds, and after a turn it was picked for being good.
    fn sample(&self) -> Option<ScoreSample> {
        match self.scores.as_slice() {
            [_, later @ ..] if !later.is_empty() && self.is_noisy() => ScoreSample::of(later),
            all => ScoreSample::of(all),
        }
    }

    fn result(&self, outcome: ScoreOutcome, problem: String) -> ContestResult {
        let sample = self.sample();
        // A best that was only to be measured more closely keeps its score if the command fails.
        let is_known = self.tried.is_none() && self.scoring.is_measured;
        let known_score = if is_known { self.scoring.best } else { None };
        let score = sample.map(|sample| sample.mean).or(known_score);
        let tried = self.tried.clone().unwrap_or_default();
        let repeats = sample.map(|sample| Repeats { sample, differed: self.runs_differ() });
        ContestResult {
            scored: Scored { turn: self.turn, score, outcome, problem, tried },
            repeats: if self.scores.len() > 1 { repeats } else { None },
            made_by: self.made_by,
        }
    }

    /// Whether the measurement that is due is among those that decide the score. The first after
    /// a turn only tells whether more are worth their time.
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
