//! Codex, through `codex app-server`, and through `codex exec` for what the server cannot do.

mod config;
mod exec;
mod failure;
mod item;
mod records;
mod server;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::sync::Arc;

use parking_lot::Mutex;

pub use self::records::{Answer, call_input, find_rollout, tokens};
use self::server::{AppServer, Options};
use super::attempt::{Attempt, Outcome, Transport};
use super::driver::{Abilities, Profile, Signal, Support};
use super::headless::Headless;
use super::live::Live;
use super::relay::Relay;
use super::role::Role;
use super::setup::Setup;
use crate::process::Cancel;

pub const PROFILE: Profile = Profile {
    version_tried: "0.177.3",
    abilities: Abilities {
        tokens: Support::Yes,
        cost: Support::No,
        each_call: Support::Yes,
        steering: Support::Yes,
    },
};

pub fn open(setup: Setup) -> Box<dyn Transport> {
    let exec = Headless::<exec::Run>::new(setup.clone());
    // A user's rules let commands out of the sandbox, and only `exec` can be told to ignore them.
    if setup.role == Role::ReadOnly {
        return Box::new(exec);
    }
    let options = Options::read(&setup.args);
    let obstacle = Arc::new(Mutex::new(options.as_ref().err().cloned()));
    let server = options.ok().map(|options| AppServer { options, obstacle: Arc::clone(&obstacle) });
    Box::new(Worker { server: server.map(|server| Live::new(server, setup)), exec, obstacle })
}

struct Worker {
    server: Option<Live<AppServer>>,
    exec: Headless<exec::Run>,
    /// Why the server cannot be used, from when that is known until the user is told.
    obstacle: Arc<Mutex<Option<String>>>,
}

impl Transport for Worker {
    fn attempt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
        let outcome = self.server.as_mut().map(|server| server.attempt(attempt, relay));
        let obstacle = self.obstacle.lock().take();
        if let Some(why) = obstacle {
            self.server = None;
            relay.notice(&format!(
                "Running `codex exec` for each turn, as {why}. Messages wait for the next turn, \
                 and background commands and subagents end with their turn."
            ));
            let abilities = Abilities { steering: Support::No, ..PROFILE.abilities };
            relay.signal(Signal::Abilities(abilities));
        } else if let Some(outcome) = outcome {
            return outcome;
        }
        self.exec.attempt(attempt, relay)
    }

    fn watch_between_turns(&mut self, relay: &mut Relay, over: &Cancel) {
        if let Some(server) = &mut self.server {
            server.watch_between_turns(relay, over);
        }
    }
}
