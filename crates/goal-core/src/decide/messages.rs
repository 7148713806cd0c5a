//! The user's messages, and the agent's questions.

use super::Draft;
use crate::command::Urgency;
use crate::limits::{
    EVIDENCE_ITEM_BYTES, MAX_MESSAGE_BYTES, MAX_WAITING_MESSAGE_BYTES, MAX_WAITING_MESSAGES,
};
use crate::refusal::Limit;
use crate::state::RunningTurn;
use crate::{
    Actor, CancelCause, CutCause, Event, Evidence, Goal, InputError, Refusal, TurnKind, text,
};

impl Draft {
    pub(super) fn say(
        &mut self,
        goal: &Goal,
        message: &str,
        urgency: Urgency,
    ) -> Result<(), Refusal> {
        let text = Limit::Bytes(MAX_MESSAGE_BYTES).admit("the message", message)?;
        let waiting_bytes: usize = goal.unanswered_messages().map(str::len).sum();
        if goal.unanswered_messages().count() >= MAX_WAITING_MESSAGES
            || waiting_bytes + text.len() > MAX_WAITING_MESSAGE_BYTES
        {
            return Err(InputError(format!(
                "the queue of messages is full ({MAX_WAITING_MESSAGES} messages or \
                 {MAX_WAITING_MESSAGE_BYTES} bytes); let the Goal run, then send this again"
            ))
            .into());
        }
        self.emit(Actor::User, Event::MessageQueued { text });

        // A Stop hook is not there while its turn runs.
        if !self.state.needs_lease() {
            return Ok(());
        }
        let Some(turn) = goal.turn() else { return Ok(()) };
        // A wind-down may do no work, and one that is cut would count as given.
        let assignment =
            if turn.kind == TurnKind::WindDown { None } else { turn.assignment.as_ref() };
        match (urgency, assignment) {
            (Urgency::Now, Some(it)) if it.terms.steerable && it.cut.is_none() => {
                self.emit(Actor::User, Event::MessageSent { number: it.next_message_number() });
            }
            (Urgency::Now | Urgency::NextTurn, _) => {}
            (Urgency::Interrupting, Some(_)) => {
                self.cut_turn(
                    Actor::User,
                    CutCause::Message,
                    "the user interrupted it with a message",
                );
            }
            (Urgency::Interrupting, None) => {
                self.cancel_work(Actor::User, CancelCause::Control);
                self.gather_messages();
            }
        }
        Ok(())
    }

    /// Puts every waiting message into the next turn, so that one which interrupted does not queue
    /// behind the others.
    pub(super) fn gather_messages(&mut self) {
        for _ in 1..self.state.goal().map_or(0, |goal| goal.inbox.waiting.len()) {
            self.emit(Actor::Runtime, Event::MessageDeferred);
        }
    }

    pub(super) fn confirm_delivery(&mut self, turn: &RunningTurn, number: u64) {
        if let Some(message) = turn.assignment.as_ref().and_then(|it| it.undelivered.get(&number)) {
            self.emit(
                Actor::Runtime,
                Event::MessageDelivered { number, text: message.to_string() },
            );
            self.record_evidence(Actor::User, Evidence::user_input(message));
        }
    }

    pub(super) fn set_question(&mut self, turn: &RunningTurn, question: Option<&str>) {
        let question = question.map(|words| text::bounded(words, EVIDENCE_ITEM_BYTES));
        if turn.assignment.as_ref().is_some_and(|it| it.question != question) {
            self.emit(Actor::Agent, Event::QuestionSet { question });
        }
    }
}
