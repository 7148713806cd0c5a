//! The end of a turn: its proposal, its progress, and what they do to the streaks.

use super::background::implied_wait;
use super::gate::LastTurn;
use super::{Draft, checks, reasons, scoring};
use crate::command::FinishLine;
use crate::limits::{
    MAX_HAND_OFF_BYTES, MAX_IDLE_WAITS, MAX_PAUSE_REASON_CHARS, REPEATED_BLOCKER_TURNS,
};
use crate::state::RunningTurn;
use crate::{
    Actor, BlockerKind, CancelCause, CutCause, Event, Evidence, Goal, Prompt, Proposal, Status,
    Streak, TurnEnd, TurnKind, Wait, WaitKind, text,
};

/// What a finished turn amounts to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Yield {
    /// New evidence, or a user's message.
    Progress,
    /// A wind-down, which may not work, or a turn that was not measured.
    Unknown,
    /// Nothing new, but a proposal.
    EmptyProposal,
    /// Nothing new, while it waits for a job.
    Waiting,
    Quiet,
}

impl Draft {
    /// `goal` and `turn` are as they were before this command.
    pub(super) fn finish_turn(
        &mut self,
        goal: &Goal,
        turn: &RunningTurn,
        end: TurnEnd,
    ) -> LastTurn {
        let closing = text::plain(&end.closing);
        let interrupted =
            turn.assignment.as_ref().is_some_and(|it| it.is_cut_for(CutCause::Message));
        if interrupted && turn.usage.is_unknown() && closing.trim().is_empty() {
            // The agent may never have read its prompt, so what that held is carried over.
            self.cancel_work(Actor::User, CancelCause::Control);
            self.gather_messages();
            return LastTurn::default();
        }
        let (words, proposed) = read_closing(goal, turn, &closing);
        if !words.is_empty() {
            self.record_evidence(Actor::Agent, Evidence::agent_text(words));
        }
        let has_claim = turn.proposal.is_some() || proposed.is_some();
        let finish_line = checks::finish_line((goal, turn), &end, words, has_claim);
        let end = TurnEnd { finish_line, ..end };
        let end = match &goal.scoring {
            Some(score) => scoring::by_score(score, turn.number, end),
            None => end,
        };
        let proposal = self.settle_proposal(turn, proposed, end.finish_line.as_ref());

        let proposal = scoring::admit(goal, proposal, end.finish_line.as_ref());

        let reported = if goal.scoring.is_none() { turn.reported_progress } else { None };
        let counts = [end.progress.count, reported];
        let progress = counts.into_iter().flatten().reduce(u64::saturating_add);
        let RunningTurn { number, kind, usage, permit, .. } = *turn;
        self.emit(Actor::Agent, Event::TurnFinished { number, kind, progress, usage });
        if interrupted {
            self.gather_messages();
        }
        if let Some(sightings) = end.progress.sightings {
            self.emit(Actor::Runtime, Event::Sighted { sightings });
        }
        self.give_feedback(
            end.violation.as_deref(),
            end.finish_line.as_ref().and_then(FinishLine::miss),
        );
        if kind == TurnKind::WindDown {
            self.hand_off(goal, words);
        }

        let background = if proposal.is_none() { end.background.as_ref() } else { None };
        let wait = turn.wait.clone().or_else(|| implied_wait(goal, kind, background?, progress));
        let turn = &RunningTurn { wait, ..turn.clone() };
        let outcome = self.count_streaks(turn, progress, proposal.is_some());
        if matches!(outcome, Yield::Quiet | Yield::EmptyProposal) {
            let repeated = end.progress.repeated.unwrap_or_else(|| reasons::only_talk(goal, words));
            // An agent that was refused once often stops asking, so the refusal is carried along.
            let earlier = goal.briefing.stall.as_ref().and_then(|stall| stall.refused.clone());
            let refused = end.refused.map(|why| text::one_line(&why, MAX_PAUSE_REASON_CHARS));
            self.emit(Actor::Runtime, Event::Stalled { repeated, refused: refused.or(earlier) });
        }

        let empty = outcome == Yield::EmptyProposal;
        let has_evidence = turn.has_evidence || !words.is_empty();
        let may_checkpoint = (has_evidence && proposal.is_none()).then_some(permit);
        if let Some(proposal) = self.audit_blocker(goal, proposal) {
            self.emit(Actor::Runtime, Event::VerificationStarted { permit, proposal, empty });
        } else if empty {
            self.extend_streak(Streak::EmptyProposals);
        }
        let wait = turn.wait.clone().map(|(duration, reason)| Wait {
            kind: WaitKind::Agent,
            until: self.now.after(duration),
            reason,
        });
        LastTurn { quiet: outcome == Yield::Quiet, empty_proposal: empty, may_checkpoint, wait }
    }

    /// The agent's first proposal stands, except that a passing test outranks a claimed blocker.
    fn settle_proposal(
        &mut self,
        turn: &RunningTurn,
        in_closing: Option<Proposal>,
        finish_line: Option<&FinishLine>,
    ) -> Option<Proposal> {
        let mut standing = turn.proposal.clone();
        if let (None, Some(proposal)) = (&standing, in_closing) {
            standing = Some(proposal.clone());
            self.emit(Actor::Agent, Event::Proposed { proposal });
        }
        if let Some(FinishLine::Crossed(reason)) = finish_line
            && standing.as_ref().map(Proposal::status) != Some(Status::Complete)
        {
            let proposal = Proposal::complete_by_host(reason);
            standing = Some(proposal.clone());
            self.emit(Actor::Runtime, Event::Proposed { proposal });
        }
        standing
    }

    fn hand_off(&mut self, goal: &Goal, words: &str) {
        if !words.is_empty() {
            let text = text::bounded(words, MAX_HAND_OFF_BYTES);
            self.emit(Actor::Agent, Event::HandedOff { text });
        } else if let Some(memory) = self.state.goal().and_then(|goal| goal.memory.as_ref()) {
            self.emit(Actor::Runtime, Event::HandedOff { text: memory.hand_off() });
        }
        // If the user raised the ceiling meanwhile, the new window still owes its own wind-down.
        if goal.spent_budget().is_some() {
            self.emit(Actor::Runtime, Event::WindDownOwed { owed: false });
        }
    }

    fn count_streaks(
        &mut self,
        turn: &RunningTurn,
        progress: Option<u64>,
        proposed: bool,
    ) -> Yield {
        self.set_streak(Streak::ProviderFaults, 0);
        let was_steered = turn.assignment.as_ref().is_some_and(|it| it.delivered > 0);
        let kind = if was_steered { TurnKind::User } else { turn.kind };
        if kind == TurnKind::User || progress.is_some_and(|count| count > 0) {
            self.set_streak(Streak::EmptyProposals, 0);
            self.set_streak(Streak::Waits, 0);
        }
        let excused = turn.wait.is_some() && self.extend_streak(Streak::Waits) <= MAX_IDLE_WAITS;
        let outcome = match (kind, progress) {
            (TurnKind::User, _) | (TurnKind::Continuation, Some(1..)) => Yield::Progress,
            (TurnKind::WindDown, _) | (_, None) => Yield::Unknown,
            _ if proposed => Yield::EmptyProposal,
            _ if excused => Yield::Waiting,
            _ => Yield::Quiet,
        };
        match outcome {
            Yield::Progress | Yield::EmptyProposal => self.set_streak(Streak::NoProgress, 0),
            Yield::Quiet => _ = self.extend_streak(Streak::NoProgress),
            Yield::Unknown | Yield::Waiting => {}
        }
        outcome
    }

    /// Passes on the proposal if it is to be verified now.
    fn audit_blocker(&mut self, goal: &Goal, proposal: Option<Proposal>) -> Option<Proposal> {
        if proposal.as_ref().and_then(Proposal::blocker_kind) != Some(BlockerKind::Repeated) {
            self.set_streak(Streak::Blocker, 0);
            return proposal;
        }
        if proposal != goal.briefing.last_proposal {
            self.set_streak(Streak::Blocker, 0);
        }
        let turns = self.extend_streak(Streak::Blocker);
        if turns >= REPEATED_BLOCKER_TURNS { proposal } else { None }
    }
}

/// Splits a closing text into the agent's words and its own proposal. A line that merely repeats
/// one of the prompt or of a tool's output is not its own.
fn read_closing<'a>(
    goal: &Goal,
    turn: &RunningTurn,
    closing: &'a str,
) -> (&'a str, Option<Proposal>) {
    let Some((words, proposal)) = Proposal::split_closing(closing) else {
        return (closing.trim(), None);
    };
    let prompt = Prompt::new(goal, turn).for_new_conversation().to_string();
    let echoed = Proposal::quoted_in(&prompt).any(|quoted| quoted == proposal);
    (words.trim(), (!echoed && !turn.quoted.contains(&proposal)).then_some(proposal))
}
