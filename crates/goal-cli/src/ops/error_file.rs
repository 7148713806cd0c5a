//! How a `goal` that another `goal` has started hands back the error that ended it.

use std::fs::{self, File};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Serialize, Deserialize)]
struct Report {
    cause: String,
    hint: Option<String>,
}

/// The file is never created here. The parent removes it once it has stopped waiting, and a run
/// that fails after that must not leave a new one behind.
pub fn write(path: &Path, error: &Error) -> Result {
    let file = File::options().write(true).truncate(true).open(path)?;
    let report = Report { cause: error.cause.clone(), hint: error.hint.clone() };
    Ok(serde_json::to_writer(file, &report)?)
}

pub fn read(path: &Path) -> Result<Error> {
    let Report { cause, hint } = serde_json::from_slice(&fs::read(path)?)?;
    Ok(Error { hint, ..Error::failure(cause) })
}
