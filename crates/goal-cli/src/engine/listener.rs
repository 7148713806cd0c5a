//! Journals what an agent does as it happens, so that a crash loses none of it, and so that the
//! rules can act on it before the agent goes on.

use std::sync::Arc;

use goal_core::facts::Fact;
use goal_core::{Command, LoopAdvice, Permit, TurnKind};
use goal_journal::Mask;
use goal_settings::Settings;
use parking_lot::Mutex;

use super::agents::{self, Available};
use super::board::{Board, Posting};
use super::monitor::Monitor;
use super::steering::Steering;
use super::turn::OpenTurn;
use crate::agent::driver::{Abilities, Conversation, Observer, Signal, ToolCall};
use crate::process::Cancel;
use crate::secrets::Secrets;

/// Hears an agent in a turn, or after the turn with this permit.
pub struct Listener<'a> {
    pub monitor: &'a Monitor<'a>,
    pub permit: Permit,
    pub cancel: Cancel,
    pub conversation_key: String,
    pub secrets: Arc<Secrets>,
    /// `None` between turns.
    pub turn: Mutex<Option<HeardTurn<'a>>>,
}

pub struct HeardTurn<'a> {
    pub open: OpenTurn,
    pub kind: TurnKind,
    pub steering: Arc<Steering>,
    pub settings: &'a Settings,
    /// All the declared agents, and the index of the one that has this turn.
    pub agents: (&'a mut [Available], usize),
    pub model_calls: u32,
    /// Is shown each tool's output.
    pub look_for_denials: &'a (dyn Fn(&str) + Sync),
    pub board: Board,
    /// The tool calls that are running, each as the agent announced it, oldest first.
    pub running_tools: Vec<(String, Posting)>,
}

impl HeardTurn<'_> {
    fn learn(&mut self, abilities: Abilities) -> Option<Command> {
        let (agents, index) = &mut self.agents;
        agents.get_mut(*index)?.abilities = abilities;
        Some(agents::declare(agents, self.settings))
    }

    /// Only a wind-down counts its calls, so no other turn pays a commit for each.
    fn expect_call(&self, permit: Permit, ahead: u32) -> Option<Command> {
        let number = self.model_calls.saturating_add(ahead);
        (self.kind == TurnKind::WindDown).then(|| Command::expect_model_call(permit, number))
    }

    fn start_tool(&mut self, line: String) {
        let posted = self.board.post(&line);
        self.running_tools.push((line, posted));
    }

    /// Some agents word a call's input differently at its end, and some tell only of the end.
    fn end_tool(&mut self, line: &str) {
        let tool = line.split(':').next().unwrap_or(line);
        let started = || self.running_tools.iter().map(|(started, _)| started);
        let exact = started().position(|it| it == line);
        if let Some(place) = exact.or_else(|| started().position(|it| it.starts_with(tool))) {
            drop(self.running_tools.remove(place));
        }
    }

    fn finish_call(&mut self, permit: Permit, call: ToolCall) -> Vec<Command> {
        (self.look_for_denials)(&call.output);
        let advice = self.settings.loop_guard().then(|| self.open.guard(&call));
        let mut commands = vec![self.open.observe(call)];
        match advice {
            Some(LoopAdvice::Warn(words)) => self.steering.tell(words),
            Some(LoopAdvice::Cut(reason)) => commands.push(Command::cut_loop(permit, reason)),
            _ => {}
        }
        commands.extend(self.expect_call(permit, 1));
        commands
    }
}

impl<'a> Listener<'a> {
    fn report(&self, commands: impl IntoIterator<Item = Command>) {
        let mut commands = commands.into_iter().peekable();
        if commands.peek().is_some() {
            let journal = self.monitor.journal;
            journal.defer(journal.report(commands));
            self.monitor.steer();
        }
    }

    /// Reports what `hear` makes of a signal, if a turn is running.
    fn in_turn<C>(&self, hear: impl FnOnce(&mut HeardTurn<'a>) -> C)
    where
        C: IntoIterator<Item = Command>,
    {
        let commands = self.turn.lock().as_mut().map(hear);
        self.report(commands.into_iter().flatten());
    }

    fn keep(&self, conversation: Option<Conversation>) -> Option<Command> {
        let id = self.permit.goal().id();
        // A fact about a Goal that is gone would be refused, and take the spend beside it along.
        let is_current = self.monitor.journal.state().goal().is_some_and(|goal| goal.id() == id);
        if !is_current {
            return None;
        }
        let conversation = conversation?;
        let agent = self.conversation_key.clone();
        Some(Command::set_fact(id, Fact::Conversation { agent, bookmark: conversation.0 }))
    }

    /// `signal` with no secret in it. A text is masked here, before anything shortens it.
    fn masked(&self, mut signal: Signal) -> Signal {
        match &mut signal {
            Signal::Said(text)
            | Signal::ToolStarted(text)
            | Signal::ToolEnded(text)
            | Signal::Refused(text)
            | Signal::Notice(text)
            | Signal::Retrying(text)
            | Signal::Uncounted(text) => self.secrets.mask(text),
            Signal::ToolFinished(ToolCall { input, output, .. }) => {
                self.secrets.mask(input);
                self.secrets.mask(output);
            }
            _ => {}
        }
        signal
    }

    fn set_question(&self, question: Option<&str>) {
        self.monitor.tell_timer(|timeouts, now| timeouts.set_asking(now, question.is_some()));
        self.report([Command::set_question(self.permit, question)]);
    }
}

impl Observer for Listener<'_> {
    fn signal(&self, signal: Signal) {
        let sink = self.monitor.sink;
        let permit = self.permit;
        // A notice may be about the agent's silence.
        if !matches!(signal, Signal::Notice(_) | Signal::Retrying(_)) {
            self.monitor.tell_timer(|timeouts, now| timeouts.heard(now));
        }
        match self.masked(signal) {
            Signal::Alive => {}
            Signal::Said(line) => sink.doing(&line),
            Signal::Notice(message) => sink.notice(message),
            Signal::Retrying(cause) => sink.notice(format!("The agent is retrying: {cause}")),
            Signal::Abilities(abilities) => self.in_turn(|turn| turn.learn(abilities)),
            Signal::Conversation(conversation) => self.report(self.keep(Some(conversation))),
            Signal::Delivered(id) => self.in_turn(|turn| turn.steering.delivered(id)),
            Signal::Uncounted(what) => self.report([Command::note_uncounted(permit, what)]),
            Signal::Spent(usage, conversation) => {
                self.report(
                    [Command::spend(permit, usage)].into_iter().chain(self.keep(conversation)),
                );
            }
            Signal::ModelCalled => self.in_turn(|turn| {
                turn.model_calls = turn.model_calls.saturating_add(1);
                turn.expect_call(permit, 0)
            }),
            Signal::ToolStarted(line) => {
                sink.doing(&line);
                self.in_turn(|turn| {
                    turn.start_tool(line);
                    // The tool's result will go to the model.
                    turn.expect_call(permit, 1)
                });
            }
            Signal::ToolEnded(line) => {
                if let Some(turn) = &mut *self.turn.lock() {
                    turn.end_tool(&line);
                }
            }
            Signal::ToolFinished(call) => self.in_turn(|turn| turn.finish_call(permit, call)),
            Signal::Refused(call) => {
                sink.notice(format!("the agent was refused {call}; see --permissions"));
                if let Some(turn) = &mut *self.turn.lock() {
                    turn.end_tool(&call);
                    turn.open.refuse(call);
                }
            }
        }
    }

    fn allows(&self, request: &str) -> bool {
        let request = &self.secrets.masked(request);
        let interrupt =
            self.turn.lock().as_ref().map(|turn| turn.steering.control.interrupt.clone());
        let Some(interrupt) = interrupt else { return false };
        if !self.monitor.sink.can_ask() {
            return false;
        }
        let over = Cancel::new();
        let _endings = [&self.cancel, &interrupt].map(|ending| over.follow(ending));
        self.set_question(Some(&format!("The agent asks to use {request}")));
        let allowed = self.monitor.sink.allows(request, &over);
        self.set_question(None);
        allowed
    }
}
