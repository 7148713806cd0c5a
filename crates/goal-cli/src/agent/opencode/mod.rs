//! opencode, through the HTTP interface of `opencode serve`.
//!
//! Its ACP mode reports only a turn's last call. `opencode run` hides subagents and retries, and
//! serves only for arguments that the server has nothing like.

mod ask_rules;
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

use self::ask_rules::AskRules;
use self::options::Options;
pub use self::profile::PROFILE;
use self::profile::WIDENING;
use super::attempt::Transport;
use super::headless::Headless;
use super::live::Live;
use super::setup::Setup;

pub fn open(setup: Setup) -> Box<dyn Transport> {
    match Options::read(&setup.user_args(WIDENING), setup.role) {
        Ok(mut options) => {
            options.ask_rules = AskRules::read(&setup.workspace);
            Box::new(Live::new(options, setup))
        }
        Err(argument) => {
            let notice = format!(
                "Because of `{argument}`, each turn is an `opencode run`: it takes no message in a \
                 turn, and reports neither its subagents nor when a plan limit lifts."
            );
            Box::new(Headless::<run::Run>::in_place_of_server(setup, PROFILE.abilities, notice))
        }
    }
}
