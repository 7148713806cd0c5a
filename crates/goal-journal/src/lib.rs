//! A crash-safe journal for [`goal_core`], and the [`Store`] that a host dispatches commands to.
//!
//! A command is decided against the newest state and is on disk before it takes effect. Several
//! processes can share a journal, and opening one costs the same at any length.
//!
//! ```
//! use goal_core::{Command, Host, NewGoal, Status, Task};
//! use goal_journal::{Store, new_goal_id};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("journal");
//! let mut host = Store::open(&path)?;
//! host.dispatch(Command::create(NewGoal::new(new_goal_id()?, "Make the tests pass")))?;
//! host.attach(Host::Resident)?;
//! let Some(Task::Turn(turn)) = host.state().task() else { return Err("no turn".into()) };
//!
//! // Another store, as a second terminal would have, pauses the Goal.
//! Store::open(&path)?.dispatch(Command::pause(turn.permit().goal(), None))?;
//!
//! assert!(host.refresh()?);
//! assert!(!host.state().holds(turn.permit()), "the host should now cancel the turn");
//! assert_eq!(host.state().goal().map(|goal| goal.status()), Some(Status::Paused));
//! for entry in host.read_back() {
//!     println!("{:?}", entry?.record().event);
//! }
//! host.detach()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! What a crash leaves of an unfinished write is set aside. Damage is an [error](Error::Damaged),
//! never a shorter history: `goal journal verify` and `goal journal repair` deal with it.
//!
//! The `index` feature, on by default, serves the `goal` command. A host can turn it off.
//! What this reference hides serves that command too, and may change in any release.

mod codec;
mod draft;
mod entry;
mod error;
mod file;
mod fold;
mod frame;
mod history;
#[cfg(feature = "index")]
#[doc(hidden)]
pub mod index;
mod lease;
mod lines;
mod log;
mod platform;
mod reader;
mod repair;
mod storage;
mod store;
#[cfg(any(test, feature = "testing"))]
#[doc(hidden)]
pub mod testing;
#[cfg(test)]
mod tests;
mod transfer;
mod verify;
mod window;

pub use entry::Entry;
pub use error::Error;
pub use history::History;
#[doc(hidden)]
pub use store::Mask;
pub use store::{Store, new_goal_id};
#[doc(hidden)]
pub use {
    entry::Position,
    lease::Lease,
    log::TornWrite,
    repair::{Repaired, repair},
    transfer::{IfNotEmpty, Imported, import},
    verify::{Damage, Findings, verify},
};
