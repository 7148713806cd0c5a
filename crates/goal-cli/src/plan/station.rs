//! What a task needs beside its plan's book when it runs on one of several machines.

use goal_core::CommitId;
use goal_core::plan::Definition;
use goal_journal::Store;

use crate::engine::Config;
use crate::error::Result;

/// A worker's link to the other workers, for one task. A plan with stations moves its branch itself.
pub trait Station: Send + Sync {
    /// Gives the task the files and the terms that it is to go on with here.
    fn restore(&self, config: &Config, definition: &Definition, store: &mut Store) -> Result;

    /// The task has a Goal, which is about to be driven.
    fn begin(&self, store: &mut Store) -> Result;

    /// Saves the last turn, and fails unless the plan confirms that the task is still this worker's.
    fn before_turn(&self) -> Result;

    /// Puts the Goal and its files where another worker can go on from them.
    fn save(&self) -> Result;

    /// Brings this machine's copy of the plan's branch up to date.
    fn fetch_branch(&self) -> Result;

    /// Fetches the commit of another task's trial. Says whether that was still to be had.
    fn fetch(&self, commit: &CommitId) -> Result<bool>;

    /// Offers the commit of this task's trial to the others.
    fn publish(&self, commit: &CommitId) -> Result;
}
