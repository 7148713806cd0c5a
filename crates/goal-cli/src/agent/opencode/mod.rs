//! opencode, through the HTTP interface of `opencode serve`.
//!
//! Its ACP mode reports only a turn's last call. `opencode run` hides subagents and retries, and
//! serves only for arguments that the server has nothing like.

mod client;
mod options;
mod parts;
mod run;
mod server;
mod session;
mod settings;
#[cfg(test)]
mod tests;
mod turn;

use self::options::Options;
use super::attempt::Agent;
use super::driver::{Abilities, Profile, Support};
use super::live::Live;
use super::setup::Setup;

pub const PROFILE: Profile = Profile {
    version_tried: "1.19.5",
    abilities: Abilities {
        tokens: Support::Yes,
        cost: Support::Maybe,
        each_call: Support::Yes,
        steering: Support::Yes,
    },
};

/// The arguments that a read-only conversation does not get.
const WIDENING: &[&str] =
    &["--agent", "--attach", "--auto", "--command", "--dangerously-skip-permissions", "--yolo"];

pub fn open(setup: Setup) -> Box<dyn Agent> {
    match Options::read(&setup.user_args(WIDENING), setup.role) {
        Ok(options) => Box::new(Live::new(options, setup)),
        Err(argument) => Box::new(run::EachTurn::new(setup, argument)),
    }
}
