//! The user's wishes on their way into a plan's log, which has one writer.
//!
//! Each is a file until the log has it. The log takes the same wish twice as it does once.

use std::fs;
use std::path::PathBuf;

use goal_core::plan::{Command, Wish};

use super::book::Book;
use crate::error::{Error, OrLog, Result};
use crate::home::PlanPlace;
use crate::process::clock::now;
use crate::workspace::{create_private_folder, remove, write_durably};

const EXTENSION: &str = "json";

/// A wish that has been put into the inbox.
pub struct Posted(PathBuf);

fn folder(place: &PlanPlace) -> PathBuf {
    place.log.with_added_extension("inbox")
}

pub fn post(place: &PlanPlace, wish: &Wish) -> Result<Posted> {
    create_private_folder(&folder(place))?;
    let name = format!("{}-{}.{EXTENSION}", now().as_millis(), std::process::id());
    let file = folder(place).join(name);
    write_durably(&file, &serde_json::to_vec(wish)?).map_err(Error::io("write", &file))?;
    Ok(Posted(file))
}

impl Posted {
    pub fn is_waiting(&self) -> bool {
        self.0.exists()
    }

    pub fn withdraw(&self) -> Result {
        remove(&self.0)
    }
}

/// The files of the wishes, oldest first.
fn waiting(place: &PlanPlace) -> Vec<PathBuf> {
    let files = fs::read_dir(folder(place)).into_iter().flatten().flatten().map(|it| it.path());
    let mut files: Vec<PathBuf> =
        files.filter(|it| it.extension().is_some_and(|it| it == EXTENSION)).collect();
    files.sort();
    files
}

pub fn is_empty(place: &PlanPlace) -> bool {
    waiting(place).is_empty()
}

pub fn take_in(book: &Book) -> Result {
    for file in waiting(&book.place) {
        let json = fs::read(&file).or_log("read a wish").unwrap_or_default();
        book.send(serde_json::from_slice(&json).or_log("understand a wish").map(Command::Ask))?;
        remove(&file)?;
    }
    Ok(())
}

/// For a plan that begins anew.
pub fn forget(place: &PlanPlace) -> Result {
    remove(&folder(place))
}
