//! One agent process and the one session that it serves.

use std::io;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::client::Client;
use super::connection::Connection;
use super::dialects;
use super::opening::Opening;
use crate::agent::attempt::{Attempt, Outcome};
use crate::agent::driver::Ending;
use crate::agent::link::Link;
use crate::agent::live::{Session, Vendor};
use crate::agent::relay::Relay;
use crate::agent::role::Role;
use crate::agent::setup::{Env, Setup};
use crate::process::Cancel;

const NUDGE: &str = "That was refused: here you may only read. Answer now, in the form asked for.";
const NUDGES: usize = 3;

/// How to start one agent.
pub trait Preset: Send {
    /// Whether the command itself takes from a read-only conversation all means of changing things.
    const CONFINES: bool;

    /// `scratch` is a private folder that lasts as long as the process.
    fn command(&self, setup: &Setup, env: &Env, scratch: &Path) -> io::Result<Command>;
}

pub struct Acp<P>(pub P);

impl<P: Preset> Vendor for Acp<P> {
    type Session = Process;

    fn open(
        &self,
        setup: &Setup,
        attempt: &Attempt,
        relay: &mut Relay,
    ) -> Result<Process, Outcome> {
        let scratch = tempfile::Builder::new().prefix("goal-agent-").tempdir()?;
        let command = self.0.command(setup, &attempt.turn.session_env, scratch.path())?;
        let client = Client::new(dialects::unknown(), setup.workspace_inside());
        let supervisor = setup.supervisor.sharing(scratch.path());
        let mut connection = Connection::new(Link::spawn(&supervisor, command)?, client);
        let opening = Opening { connection: &mut connection, setup, attempt, relay };
        opening.run(P::CONFINES, scratch.path())?;
        Ok(Process { connection, _scratch: scratch })
    }
}

pub struct Process {
    connection: Connection,
    _scratch: TempDir,
}

impl Process {
    fn id(&self) -> &str {
        &self.connection.client.context.peer.session
    }
}

impl Session for Process {
    fn can_serve(&self, attempt: &Attempt) -> bool {
        attempt.resume == Some(self.id()) && self.connection.link.child.try_wait().is_none()
    }

    fn prompt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
        // A conversation that never got its first prompt is not one to go on with.
        if !attempt.control.must_end() {
            relay.begin(self.id());
        }
        let mut outcome = self.connection.run_turn(attempt.prompt, attempt.control, relay);
        // Some agents end their turn at a refusal, and a read-only conversation gets no other.
        for _ in 0..NUDGES {
            if relay.role() == Role::ReadOnly
                && matches!(outcome, Outcome::Ended(Ending::Finished { .. }))
                && self.connection.client.calls.silent_since_refusal
            {
                outcome = self.connection.run_turn(NUDGE, attempt.control, relay);
            }
        }
        outcome
    }

    fn watch_between_turns(&mut self, relay: &mut Relay, over: &Cancel) {
        self.connection.watch(over, relay);
    }

    fn settle(&mut self, relay: &mut Relay) {
        self.connection.client.dialect.settle(relay);
    }

    fn retire(self) {
        self.connection.link.retire();
    }
}
