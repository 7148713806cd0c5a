//! Claude Code, through one `claude -p` with JSON streams in both directions.

mod calls;
mod command;
mod faults;
mod meter;
mod protocol;
mod session;
mod tasks;
#[cfg(test)]
mod tests;
mod tools;
mod turn;
mod wire;

pub use self::calls::{Calls, MessageUsage};
pub use self::command::{READING_TOOLS, set_defaults};
pub use self::faults::{Faults, error};
pub use self::meter::Meter;
use super::attempt::Transport;
use super::driver::Profile;
use super::live::Live;
use super::setup::Setup;

pub const PROFILE: Profile = Profile {
    version_tried: "2.1.358",
    oldest_version: Some("2.1.287"),
    abilities: protocol::ABILITIES,
};

pub fn open(setup: Setup) -> Box<dyn Transport> {
    Box::new(Live::new(session::Claude, setup))
}
