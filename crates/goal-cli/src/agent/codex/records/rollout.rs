//! Finds the rollout in which Codex records a thread.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use crate::agent::files;

/// When a thread or a turn was made: its id is a version 7 UUID.
pub fn created(id: &str) -> Option<Timestamp> {
    let millis = i64::from_str_radix(&id.get(..13)?.replace('-', ""), 16).ok()?;
    Timestamp::from_millisecond(millis).ok()
}

/// `home` is Codex's own folder, where threads are filed by the local day of their creation.
pub fn find_rollout(home: &Path, thread: &str) -> Option<PathBuf> {
    let created = created(thread)?;
    let suffix = format!("{thread}.jsonl");
    [0, -24, 24].into_iter().find_map(|hours| {
        let day = created.checked_add(SignedDuration::from_hours(hours)).ok()?;
        let folder = home.join("sessions").join(day.strftime("%Y/%m/%d").to_string());
        files::entries(&folder).find(|path| path.to_string_lossy().ends_with(&suffix))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rollout_is_found_in_any_time_zone() {
        // It was made on 26 December 2026, UTC.
        let thread = "01a2b266-3636-7511-b3a9-18cc4d5310f5";
        for (day, is_found) in [(24, false), (25, true), (26, true), (27, true)] {
            let home = tempfile::tempdir().unwrap();
            let path = home.path().join(format!("sessions/2026/12/{day}/rollout-{thread}.jsonl"));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, "").unwrap();
            assert_eq!(find_rollout(home.path(), thread), is_found.then_some(path), "{day}");
        }
    }
}
