//! The engine of a plan: its file, its log, and the loop that starts its tasks. It does not know
//! where a task runs; [`Workers`] do that.

mod book;
mod director;
pub mod file;
pub mod inbox;
pub mod log;
mod oversight;
mod station;

pub use self::book::{Book, Pages, Scribe};
pub use self::director::{Workers, direct, forget_pause, pause, refuse_inside_turn};
pub use self::oversight::{Oversight, spend};
pub use self::station::Station;
