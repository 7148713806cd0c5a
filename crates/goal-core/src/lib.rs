//! The rules of a Goal.

mod budget;
mod named;
mod time;
mod usage;

pub use budget::{Budget, Grant, GrantOutOfRange, Meter};
pub use named::UnknownName;
pub use time::Timestamp;
pub use usage::{Tokens, Usage};
