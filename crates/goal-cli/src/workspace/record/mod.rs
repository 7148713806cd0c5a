//! The recorded states of a workspace: taking one, comparing two, and returning to one.
//!
//! A state is a tree of objects that are named by their content, as in git. It also names what it
//! leaves out, so that a later undo can tell a file that was ignored from one that did not exist.

mod archive;
mod capture;
mod compare;
mod import;
mod lines;
mod patch;
mod prune;
mod recorder;
mod repository;
mod restore;
mod rewrite;
mod room;
#[cfg(test)]
mod tests;
mod tree;

pub use self::archive::Archive;
pub use self::compare::{Comparison, FileChange, Gap};
pub use self::patch::{Binaries, Patch, display_path};
pub use self::recorder::{Recorder, Taken};
pub use self::repository::Origin;
pub use self::restore::{Restoration, Spared};
pub use self::room::Limits;
pub use self::tree::Omission;
