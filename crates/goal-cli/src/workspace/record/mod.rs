//! The recorded states of a workspace: taking one, comparing two, and returning to one.
//!
//! A state is a tree of objects that are named by their content, as in git. It keeps ignored files
//! apart from the work, and names what it leaves out,
//! so that a later undo can tell a file that was ignored from one that did not exist.

mod archive;
mod capture;
mod care;
mod compare;
mod damage;
mod database;
mod detour;
mod excerpt;
mod gap;
mod ignored;
mod import;
mod lines;
mod patch;
mod prune;
mod recorder;
mod renames;
mod repository;
mod restore;
mod rewrite;
mod room;
#[cfg(test)]
mod tests;
mod tree;
mod way_back;

pub use self::archive::Archive;
pub use self::care::{Circumstances, Spared};
pub use self::compare::{Comparison, FileChange};
#[cfg(feature = "cli")]
pub use self::detour::put_back_unattended;
pub use self::detour::{Detour, Placement, is_under_way, put_back, put_back_if_abandoned};
pub use self::gap::Gap;
pub use self::patch::{Binaries, Patch, display_path, display_paths};
pub use self::recorder::{Recorder, Taken};
pub use self::renames::ShownChange;
pub use self::repository::{Committed, Origin};
pub use self::restore::Restoration;
pub use self::rewrite::is_on_disk;
pub use self::room::Limits;
pub use self::tree::{Blob, Omission};
pub use self::way_back::{Delay, Route, Surroundings};
