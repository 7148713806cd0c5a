//! Journals what an agent does as it happens, so that a crash loses none of it.

use goal_core::{Command, Permit};
use parking_lot::Mutex;

use super::monitor::Monitor;
use super::turn::OpenTurn;
use crate::agent::driver::{Conversation, Observer, Signal};
use crate::process::Cancel;

/// Hears an agent in a turn, or after the turn with this permit.
pub struct Listener<'a> {
    pub monitor: &'a Monitor<'a>,
    pub permit: Permit,
    pub cancel: Cancel,
    pub conversation_note: String,
    /// `None` between turns.
    pub turn: Mutex<Option<OpenTurn>>,
}

impl Listener<'_> {
    fn report(&self, commands: impl IntoIterator<Item = Command>) {
        let journal = self.monitor.journal;
        journal.defer(journal.report(commands));
    }

    fn keep(&self, conversation: Option<Conversation>) -> Option<Command> {
        let id = self.permit.goal().id();
        // A note on a Goal that is gone would be refused, and take the spend beside it along.
        let is_current = self.monitor.journal.state().goal().is_some_and(|goal| goal.id() == id);
        let conversation = conversation.filter(|_| is_current)?;
        Some(Command::note(id, &self.conversation_note, Some(conversation.0)))
    }
}

impl Observer for Listener<'_> {
    fn signal(&self, signal: Signal) {
        let sink = self.monitor.sink;
        // A notice may be about the agent's silence.
        if !matches!(signal, Signal::Notice(_)) {
            self.monitor.tell_timer(|timeouts, now| timeouts.heard(now));
        }
        match signal {
            Signal::Alive
            | Signal::Abilities(_)
            | Signal::ModelCalled
            | Signal::Delivered(_)
            | Signal::Uncounted(_) => {}
            Signal::Said(line) | Signal::ToolStarted(line) => sink.doing(&line),
            Signal::Notice(message) => sink.notice(message),
            Signal::Conversation(conversation) => self.report(self.keep(Some(conversation))),
            Signal::Spent(usage, conversation) => {
                let spend = Command::spend(self.permit, usage);
                self.report([spend].into_iter().chain(self.keep(conversation)));
            }
            Signal::ToolFinished(call) => {
                let evidence = self.turn.lock().as_mut().map(|turn| turn.observe(call));
                self.report(evidence);
            }
            Signal::Refused(call) => {
                sink.notice(format!("the agent was refused {call}; see --permissions"));
                if let Some(turn) = &mut *self.turn.lock() {
                    turn.refuse(call);
                }
            }
        }
    }

    fn allows(&self, request: &str) -> bool {
        if self.turn.lock().is_none() || !self.monitor.sink.can_ask() {
            return false;
        }
        self.monitor.tell_timer(|timeouts, now| timeouts.set_asking(now, true));
        let allowed = self.monitor.sink.allows(request, &self.cancel);
        self.monitor.tell_timer(|timeouts, now| timeouts.set_asking(now, false));
        allowed
    }
}
