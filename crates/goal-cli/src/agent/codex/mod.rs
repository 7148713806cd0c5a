//! Codex, through `codex app-server`, and through `codex exec` for what the server cannot do.

mod config;
mod exec;
mod failure;
mod item;
mod nesting;
mod records;
mod server;
#[cfg(test)]
#[cfg(unix)]
mod tests;

pub use self::records::{Answer, Reading, TokenUsage, call_input, find_rollout, has_usage};
use self::server::{AppServer, Options};
use super::attempt::Transport;
use super::driver::{Abilities, Profile, Support};
use super::headless::Headless;
use super::live::Live;
use super::role::Role;
use super::setup::Setup;

pub const PROFILE: Profile = Profile {
    version_tried: "0.177.3",
    oldest_version: Some("0.150"),
    abilities: Abilities {
        tokens: Support::Yes,
        cost: Support::No,
        each_call: Support::Yes,
        steering: Support::Yes,
    },
};

pub fn open(setup: Setup) -> Box<dyn Transport> {
    let setup = nesting::adapt(setup);
    // A user's rules let commands out of the sandbox, and only `exec` can be told to ignore them.
    if setup.role == Role::ReadOnly {
        return Box::new(Headless::<exec::Run>::new(setup));
    }
    match Options::read(&setup.args) {
        Ok(options) => Box::new(Live::new(AppServer { options }, setup)),
        Err(why) => {
            let notice = format!(
                "Running `codex exec` for each turn, as {why}. Messages wait for the next turn, \
                 and background commands and subagents end with their turn."
            );
            Box::new(Headless::<exec::Run>::in_place_of_server(setup, PROFILE.abilities, notice))
        }
    }
}
