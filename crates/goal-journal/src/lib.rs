//! A crash-safe journal for [`goal_core`], and the [`Store`] that a host dispatches commands to.

mod codec;
mod draft;
mod entry;
mod error;
mod file;
mod fold;
mod frame;
mod history;
#[cfg(feature = "index")]
pub mod index;
mod lease;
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

pub use entry::{Entry, Position};
pub use error::Error;
pub use history::History;
pub use log::TornWrite;
pub use repair::{Repaired, repair};
pub use store::{Store, new_goal_id};
pub use transfer::{IfNotEmpty, Imported, import};
pub use verify::{Damage, Findings, verify};
