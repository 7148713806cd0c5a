//! A plan on a fleet, as any checkout of its repository sends, reads and steers it.

mod link;
mod mirror;
mod sending;

pub use self::link::Link;
pub use self::mirror::{Mirror, Progress};
pub use self::sending::{Sending, send};
