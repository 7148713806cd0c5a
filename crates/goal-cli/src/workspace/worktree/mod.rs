//! A worktree: the folder in which a Goal works apart from the user's, with a repository of its own.
//!
//! `goal` reads nothing from that repository. It makes commits from the folder's bytes, with an
//! index of its own and with the filters and the objects of the user's repository.

mod candidate;
mod checkout;
mod creation;
mod history;
mod inventory;
mod leaks;
mod listings;
mod merge;
mod own_repository;
mod removal;
mod repository;
mod setup;
mod showing;
mod spare;
mod state;
mod submodule;
mod swap;
mod transfer;
mod trees;
mod unkept;
mod users_copy;

pub use self::candidate::Offer;
pub use self::checkout::{Pin, Spare, Worktree};
pub use self::inventory::CheckOutput;
pub use self::leaks::{Screen, Secret};
pub use self::repository::{Repository, Tip};
pub use self::showing::Showing;
pub use self::state::{Conflict, EXTENSION as STATE_EXTENSION, Merged};
pub use self::swap::ASIDE_EXTENSION;
