//! What is recorded of checks, and what the check that tests the objective does to a turn's end.

use super::{Draft, reasons};
use crate::command::{CheckStep, FinishLine};
use crate::limits::EVIDENCE_ITEM_BYTES;
use crate::state::RunningTurn;
use crate::{Actor, Budget, Event, Evidence, Goal, TurnEnd, TurnKind, text};

impl Draft {
    pub(super) fn check_step(&mut self, goal: &Goal, step: CheckStep) {
        let finished = goal.meter(Budget::Turns).used();
        match step {
            CheckStep::MarkOrigin(workspace) if finished == 0 && goal.checks.origin.is_none() => {
                self.emit(Actor::Runtime, Event::OriginMarked { workspace });
            }
            CheckStep::Baseline(run) if !goal.has_baseline(&run.check) => {
                let result = goal.checks.baseline_of(&run, finished);
                self.emit(Actor::Runtime, Event::CheckRan { result });
                if !run.check.is_hidden()
                    && let Some(rejection) = run.rejection()
                {
                    let failure = format!("Before this turn: {}", rejection.reason());
                    self.give_feedback(goal.briefing.feedback.as_deref(), Some(&failure));
                }
            }
            CheckStep::Run(run) => {
                if let Some(evidence) = run.evidence() {
                    self.record_evidence(Actor::Runtime, evidence);
                }
                let turn = goal.turn().map_or(finished, |turn| turn.number);
                let result = goal.checks.result_of(&run, turn);
                self.emit(Actor::Runtime, Event::CheckRan { result });
            }
            CheckStep::OldTests(run) if !run.passed() && !run.check.is_hidden() => {
                let command = format!("{} # with the start's tests", run.check.command());
                self.record_evidence(Actor::Runtime, Evidence::failed_check(&command, &run.output));
            }
            CheckStep::Proof(proof) if proof != *goal.proof => {
                self.emit(Actor::Runtime, Event::ProofSet { proof });
            }
            CheckStep::Doubts(doubts) if !doubts.is_empty() || !goal.checks.doubts.is_empty() => {
                self.emit(Actor::Runtime, Event::DoubtsSet { doubts });
            }
            CheckStep::MarkOrigin(_)
            | CheckStep::Baseline(_)
            | CheckStep::OldTests(_)
            | CheckStep::Doubts(_)
            | CheckStep::Proof(_) => {}
        }
    }

    /// Gives the next prompt either text, or both.
    pub(super) fn give_feedback(&mut self, first: Option<&str>, second: Option<&str>) {
        let parts: Vec<&str> = first.into_iter().chain(second).collect();
        if !parts.is_empty() {
            let text = text::bounded(&parts.join("\n\n"), EVIDENCE_ITEM_BYTES * parts.len());
            self.emit(Actor::Runtime, Event::FeedbackGiven { text });
        }
    }
}

/// What the host's test of the objective comes to. `has_claim` is whether the agent proposed.
pub(super) fn finish_line(
    (goal, turn): (&Goal, &RunningTurn),
    end: &TurnEnd,
    words: &str,
    has_claim: bool,
) -> Option<FinishLine> {
    let Some(run) = &end.objective_check else { return end.finish_line.clone() };
    if let Some(rejection) = run.rejection() {
        return Some(FinishLine::Missed(rejection.reason));
    }
    // A check that passed from the start cannot tell when the work is done; only the agent can.
    let proposes = !goal.checks.passed_from_the_start(&run.check)
        || (!has_claim && has_come_to_rest(turn, end, words));
    proposes.then(|| FinishLine::Crossed(run.check.passes()))
}

/// Whether the agent did nothing more because it had nothing more to do.
fn has_come_to_rest(turn: &RunningTurn, end: &TurnEnd, words: &str) -> bool {
    let is_quiet = end.progress.count == Some(0) && turn.reported_progress.unwrap_or(0) == 0;
    let is_waiting = turn.wait.is_some() || end.background.is_some();
    let is_held_up = is_waiting || end.refused.is_some() || reasons::is_question(words);
    let was_cut = turn.assignment.as_ref().is_some_and(|it| it.cut.is_some());
    turn.kind == TurnKind::Continuation && is_quiet && !is_held_up && !was_cut
}
