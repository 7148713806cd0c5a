//! What a score does to a turn's progress and to its proposal.

use super::Draft;
use crate::command::FinishLine;
use crate::scoring::Scoring;
use crate::state::RunningTurn;
use crate::{
    Actor, Aim, Budget, CancelCause, ContestResult, Event, Goal, Progress, Proposal, ScoreOutcome,
    Status, TurnEnd, TurnKind,
};

impl Draft {
    pub(super) fn set_aim(&mut self, goal: &Goal, aim: Option<Aim>) {
        if goal.aim() != aim.as_ref() {
            self.emit(Actor::Runtime, Event::AimSet { aim });
        }
    }

    /// A baseline that reaches the target needs no turn, unless the user has asked for this one.
    pub(super) fn score(&mut self, turn: &RunningTurn, result: ContestResult) {
        let ContestResult { scored, repeats, made_by } = result;
        let needs_no_turn = scored.outcome == ScoreOutcome::Baseline && turn.kind != TurnKind::User;
        self.emit(Actor::Runtime, Event::Scored { result: scored });
        if let Some(repeats) = repeats {
            self.emit(Actor::Runtime, Event::ScoreRepeated { repeats });
        }
        let credited = self.state.goal().and_then(|goal| Some(goal.scoring.as_ref()?.best_turn));
        if made_by != credited
            && let Some(turn) = made_by
        {
            self.emit(Actor::Runtime, Event::BestCredited { turn });
        }
        let reached = self.state.goal().and_then(|goal| goal.scoring.as_ref()?.reached());
        if needs_no_turn && let Some(reason) = reached {
            self.cancel_work(Actor::Runtime, CancelCause::Unneeded);
            let permit = turn.permit;
            let proposal = Proposal::complete_by_host(&reason);
            self.emit(
                Actor::Runtime,
                Event::VerificationStarted { permit, proposal, empty: false },
            );
        }
    }
}

/// The end of turn `number` as the score has it: only a new best is progress, and a target is the
/// finish line, beside any of the host's own.
pub(super) fn by_score(scoring: &Scoring, number: u64, end: TurnEnd) -> TurnEnd {
    let result = scoring.last.as_ref().filter(|last| last.turn == number);
    let outcome = result.map_or(ScoreOutcome::NoScore, |result| result.outcome);
    let progress = Progress {
        count: Some((outcome == ScoreOutcome::Best).into()),
        repeated: Some(format!("no new best score ({})", outcome.words())),
        ..end.progress
    };
    let finish_line = match (end.finish_line, scoring.reached()) {
        (Some(FinishLine::Missed(feedback)), _) => Some(FinishLine::Missed(feedback)),
        (_, Some(reason)) => Some(FinishLine::Crossed(reason)),
        (crossed, None) if scoring.aim.target.is_none() => crossed,
        (_, None) => None,
    };
    TurnEnd { progress, finish_line, ..end }
}

/// With a score there is always more to gain, so the agent's word that it is done counts for nothing.
pub(super) fn admit(
    goal: &Goal,
    proposal: Option<Proposal>,
    finish_line: Option<&FinishLine>,
) -> Option<Proposal> {
    let may_complete =
        goal.scoring.is_none() || matches!(finish_line, Some(FinishLine::Crossed(_)));
    proposal.filter(|proposal| may_complete || proposal.status() != Status::Complete)
}

pub(super) fn plateau(scoring: &Scoring, turns: u32) -> String {
    format!(
        "The score is on a plateau: no new best in {}. {} Send a hint, then resume.",
        Budget::Turns.describe(turns.into()),
        scoring.standing()
    )
}
