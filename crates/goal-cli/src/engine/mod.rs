//! Drives a Goal: does what the state asks for, reports back, and goes on until it stops.
//!
//! [`Engine`] is the loop of a host that runs the agent itself. [`Lifecycle`] is the part that it
//! shares with the Stop hook: how a turn begins and ends, and what happens between turns.

mod agents;
mod baseline;
pub mod board;
mod ceilings;
pub mod channel;
mod checker;
pub mod checks;
mod company;
mod comparing;
mod config;
mod confinement;
pub mod environment;
mod events;
pub mod folders;
mod host_agent;
mod job;
mod journal;
mod landing;
mod lease;
pub mod leaving;
mod lifecycle;
mod listener;
pub mod merging;
mod monitor;
mod on_stop;
mod overseer;
pub mod prompts;
mod protected;
mod protection;
pub mod rebuilding;
mod record;
mod restore;
mod run;
mod runner;
mod scoring;
pub mod setup;
mod showing;
mod shutdown;
mod since_turn;
#[cfg(feature = "cli")]
pub mod start_up;
mod steering;
mod teardown;
pub mod ticket;
mod timeouts;
mod turn;
mod user_command;
mod users_edits;
mod verification;
mod worker;

pub use self::agents::conversation_keys;
pub use self::ceilings::counts;
pub use self::company::Company;
pub(crate) use self::config::Neighbourhood;
pub use self::config::{Config, remembered};
pub use self::events::{Event, Sink};
pub use self::host_agent::{Agent, AgentTurn};
pub use self::journal::Journal;
pub use self::landing::{Landing, Objection, Work};
pub use self::lease::take_lease;
pub use self::lifecycle::Lifecycle;
pub use self::monitor::Monitor;
pub use self::on_stop::OnStop;
pub use self::overseer::Overseer;
pub use self::record::{RecordKeeper, limits};
pub use self::restore::{Restorer, circumstances};
pub use self::runner::{Engine, Stopped};
pub use self::shutdown::{Cause, Shutdown};
pub use self::turn::OpenTurn;
pub use self::user_command::UserCommand;
