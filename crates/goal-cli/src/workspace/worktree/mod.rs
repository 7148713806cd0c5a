//! A git worktree that a Goal works in.

mod checkout;
mod leftovers;
mod merge;
mod record;
mod removal;
mod repository;

pub use self::checkout::Worktree;
pub use self::record::{Conflict, Merged, create_private_folder};
pub use self::repository::{Repository, Tip};
