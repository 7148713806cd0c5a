//! opencode, through the HTTP interface of `opencode serve`.
//!
//! Its ACP mode reports only a turn's last call. `opencode run` hides subagents and retries, and
//! serves only for arguments that the server has nothing like.

mod client;
mod options;
mod parts;
mod profile;
mod run;
mod server;
mod session;
mod settings;
#[cfg(test)]
mod tests;
mod turn;

use self::options::Options;
pub use self::profile::PROFILE;
use self::profile::WIDENING;
use super::attempt::Transport;
use super::live::Live;
use super::setup::Setup;

pub fn open(setup: Setup) -> Box<dyn Transport> {
    match Options::read(&setup.user_args(WIDENING), setup.role) {
        Ok(options) => Box::new(Live::new(options, setup)),
        Err(argument) => Box::new(run::EachTurn::new(setup, argument)),
    }
}
