//! Which version of an agent is installed, and whether `goal` can drive it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use goal_core::text;
use goal_settings::AgentName;
use parking_lot::Mutex;

use super::driver::Profile;
use crate::error::OrLog;
use crate::process::{Cancel, Supervisor, capture};

/// How long a run waits for an agent to state its version.
const PATIENCE: Duration = Duration::from_secs(10);
/// What a build from source states.
const UNRELEASED: &str = "0.0.0";

#[derive(Debug, thiserror::Error)]
#[error(
    "{name} {found} is too old: goal needs {needed} or later; upgrade it, or choose another agent"
)]
pub struct TooOld {
    name: AgentName,
    found: String,
    needed: &'static str,
}

/// Asks `program` for its version. The error says why there is none.
pub fn ask(program: &Path, supervisor: &Supervisor, timeout: Duration) -> Result<String, String> {
    let mut command = Command::new(program);
    command.arg("--version");
    let answer = capture(supervisor, command, b"", Some(timeout), &Cancel::new())
        .map_err(|error| format!("it could not start: {error}"))?;
    if !answer.exit.success() {
        let complaint = text::one_line(&answer.stderr, 200);
        return Err(format!("`--version` {} {complaint}", answer.exit).trim_end().to_owned());
    }
    let is_number = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
    let number = answer.stdout.split_whitespace().find(is_number);
    Ok(text::one_line(number.unwrap_or(&answer.stdout), 40))
}

/// Refuses a program that is too old. One that does not state its version is given a try.
pub(super) fn require(
    name: AgentName,
    profile: &Profile,
    program: &Path,
    supervisor: &Supervisor,
) -> Result<(), TooOld> {
    /// A driver is opened for every question to a judge, so each program is asked only once.
    static ACCEPTED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

    if profile.oldest_version.is_none() || ACCEPTED.lock().contains(program) {
        return Ok(());
    }
    if let Some(found) = ask(program, supervisor, PATIENCE).or_log("learn the agent's version") {
        check(name, profile, &found)?;
    }
    ACCEPTED.lock().insert(program.to_owned());
    Ok(())
}

pub fn check(name: AgentName, profile: &Profile, found: &str) -> Result<(), TooOld> {
    match profile.oldest_version {
        Some(needed) if found != UNRELEASED && is_older(found, needed) => {
            Err(TooOld { name, found: found.to_owned(), needed })
        }
        _ => Ok(()),
    }
}

/// Compares the numbers of two versions. One with no number is not known to be older.
pub fn is_older(installed: &str, wanted: &str) -> bool {
    let numbers = |version: &str| -> Vec<u64> {
        version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect()
    };
    let installed = numbers(installed);
    !installed.is_empty() && installed < numbers(wanted)
}
