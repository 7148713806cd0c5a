//! A client for version 1 of the Agent Client Protocol.
//!
//! It reads frames as loose JSON instead of through the protocol's crate, because a run has to
//! survive unknown updates, stop reasons and requests, and a line of any length.

mod reply;
mod session;
#[cfg(test)]
mod tests;
mod tool;
mod updates;

use std::io;
use std::path::Path;
use std::process::Command;

use self::session::Session;
use super::attempt::{Agent, Attempt, Outcome};
use super::claude;
use super::driver::Ending;
use super::relay::Relay;
use super::role::Role;
use super::setup::{Env, Setup};
use crate::process::shell;

const NUDGE: &str = "That was refused: here you may only read. Answer now, in the form asked for.";
const NUDGES: usize = 3;

/// How to start one agent.
pub trait Preset: Send {
    /// Whether the command itself takes from a read-only conversation all means of changing things.
    const CONFINES: bool;

    /// `scratch` is a private folder that lasts as long as the process.
    fn command(&self, setup: &Setup, env: &Env, scratch: &Path) -> io::Result<Command>;
}

/// The agent that `line` starts.
pub fn open(line: String, setup: Setup) -> Box<dyn Agent> {
    Box::new(Acp::new(setup, Custom(line)))
}

/// The command line given to `--acp`.
struct Custom(String);

impl Preset for Custom {
    const CONFINES: bool = false;

    fn command(&self, setup: &Setup, env: &Env, _scratch: &Path) -> io::Result<Command> {
        let mut command = setup.place(shell(&self.0), env);
        claude::set_defaults(&mut command);
        Ok(command)
    }
}

pub struct Acp<P> {
    setup: Setup,
    preset: P,
    /// The process that served the last turn.
    idle: Option<Session>,
}

impl<P> Acp<P> {
    pub fn new(setup: Setup, preset: P) -> Self {
        Self { setup, preset, idle: None }
    }
}

impl<P: Preset> Agent for Acp<P> {
    fn attempt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
        if let Some(session) = self.idle.take_if(|session| !session.can_serve(attempt)) {
            session.retire();
        }
        let idle = self.idle.take();
        let opened =
            idle.map_or_else(|| Session::open(&self.setup, &self.preset, attempt, relay), Ok);
        let mut session = match opened {
            Ok(session) => session,
            Err(outcome) => return outcome,
        };
        let mut outcome = session.prompt(attempt, relay);
        let finished =
            |outcome: &Outcome| matches!(outcome, Outcome::Ended(Ending::Finished { .. }));
        if self.setup.role == Role::ReadOnly {
            // Some agents end their turn at a refusal, and this conversation gets no other.
            for _ in 0..NUDGES {
                if finished(&outcome) && session.stopped_at_a_refusal() {
                    relay.next_prompt();
                    outcome = session.prompt(&Attempt { prompt: NUDGE, ..*attempt }, relay);
                }
            }
        } else if finished(&outcome)
            || matches!(outcome, Outcome::Ended(Ending::PassingFault { .. }))
        {
            self.idle = Some(session);
        }
        outcome
    }
}
