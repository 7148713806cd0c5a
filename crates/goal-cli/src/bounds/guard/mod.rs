//! Puts back hooks and settings that the sandbox could not keep from being changed, since they
//! would later run outside it. The changed version is set aside, as it may be the user's own.

mod copy;
mod item;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::copy::Original;
pub use self::item::{Item, Watch};
use crate::error::{Error, OrLog, Result};
use crate::workspace::write_atomically;

/// In the sandbox's folder: what the watchdog is to restore if the runner is killed.
const ORDERS_FILE: &str = "guarded.json";
/// In the folder for what is set aside: what was restored while nobody could be told.
const UNTOLD_FILE: &str = "untold.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Places {
    /// For the originals. Runs that may guard the same files must share it.
    pub originals: PathBuf,
    /// For the changed versions.
    pub aside: PathBuf,
}

/// Restores once more when it is dropped.
#[derive(Default)]
pub struct Guard {
    originals: Vec<Original>,
    aside: PathBuf,
    /// What was restored, and nobody has been told of yet.
    untold: Vec<PathBuf>,
    orders: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Orders {
    items: Vec<Item>,
    places: Places,
}

impl Guard {
    pub(super) fn begin(items: Vec<Item>, places: Places, sandbox_folder: &Path) -> Result<Self> {
        let mut guard = Self::over(&items, &places)?;
        let file = sandbox_folder.join(ORDERS_FILE);
        let orders =
            serde_json::to_vec(&Orders { items, places }).or_log("word the guard's orders");
        fs::write(&file, orders.unwrap_or_default()).map_err(Error::io("write", &file))?;
        guard.orders = Some(file);
        Ok(guard)
    }

    fn over(items: &[Item], Places { originals, aside }: &Places) -> Result<Self> {
        let mut guard = Self::default();
        guard.aside.clone_from(aside);
        let untold_file = aside.join(UNTOLD_FILE);
        if let Ok(untold) = fs::read(&untold_file) {
            guard.untold = serde_json::from_slice(&untold).unwrap_or_default();
            fs::remove_file(untold_file).or_log("remove the list of restored files");
        }
        for item in items {
            let (original, restored) = Original::keep(item, originals, aside)?;
            guard.originals.push(original);
            guard.untold.extend(restored);
        }
        Ok(guard)
    }

    /// Returns the paths that have been restored since the last call.
    pub fn restore(&mut self) -> Result<Vec<PathBuf>> {
        self.restore_untold()?;
        Ok(std::mem::take(&mut self.untold))
    }

    /// Goes on past a failure, so that one file cannot keep the others in place.
    fn restore_untold(&mut self) -> Result {
        let mut outcome = Ok(());
        for original in &self.originals {
            match original.restore(&self.aside) {
                Ok(restored) => self.untold.extend(restored),
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        outcome
    }

    pub fn aside_folder(&self) -> &Path {
        &self.aside
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.restore_untold().or_log("restore hooks and settings");
        if let Some(orders) = &self.orders {
            fs::remove_file(orders).or_log("call off the guard's orders");
        }
        if !self.untold.is_empty()
            && let Some(list) = serde_json::to_vec(&self.untold).or_log("list the restored files")
        {
            write_atomically(&self.aside.join(UNTOLD_FILE), &list)
                .or_log("note the restored files");
        }
    }
}

pub(super) fn restore_for_dead_runner(sandbox_folder: &Path) -> Result {
    let Ok(orders) = fs::read(sandbox_folder.join(ORDERS_FILE)) else { return Ok(()) };
    let Orders { items, places } = serde_json::from_slice(&orders)?;
    Guard::over(&items, &places).map(drop)
}
