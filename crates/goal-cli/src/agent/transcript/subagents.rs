//! Follows the transcripts of a conversation's subagents, from one process to the next.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use goal_core::Timestamp;
use goal_core::facts::{SubagentPlace as Place, SubagentPlaces};
use ignore::WalkBuilder;

use super::codex::Lineage;
use super::happening::Happening;
use super::reader::Transcript;
use super::{claude, codex, qwen};
use crate::agent::files::finished_length;
use crate::error::OrLog;

/// Keeps what is stored small, however many subagents there have been.
const PLACES_KEPT: usize = 128;
/// File systems stamp a change with a coarser clock, or with another machine's.
const CLOCK_SLACK: Duration = Duration::from_secs(10 * 60);

/// Reads each subagent's transcript from its stored place, and moves that place forward.
pub struct Subagents<'a>(pub &'a mut SubagentPlaces);

impl Subagents<'_> {
    /// Passes over what the subagents of the conversation at `main` have recorded so far.
    pub fn from_end(main: Option<&Path>, now: Timestamp) -> SubagentPlaces {
        let mut places = SubagentPlaces::default();
        let mut subagents = Subagents(&mut places);
        for path in main.map(|main| subagents.changed(main)).unwrap_or_default() {
            let offset = finished_length(&path).or_log("find a transcript's end").unwrap_or(0);
            subagents.0.places.insert(name(&path), Place { offset, moved_at: now });
        }
        subagents.finish_reading(now);
        places
    }

    /// Their spend and tool results since the last read, oldest first.
    pub fn read(&mut self, main: &Path, now: Timestamp) -> Vec<(Timestamp, Happening)> {
        let mut all = Vec::new();
        for path in self.changed(main) {
            let offset = self.0.places.get(&name(&path)).map(|place| place.offset);
            if finished_length(&path).ok() == offset {
                continue;
            }
            let mut transcript = Transcript::resume(&path, offset.unwrap_or_default());
            let Some(happenings) = transcript.read().or_log("read a subagent's transcript") else {
                continue;
            };
            let timed = happenings.map(|(at, happening)| (at.unwrap_or(now), happening));
            all.extend(timed.filter(|(at, happening)| {
                use Happening::{Spent, ToolFinished, Uncounted};
                (offset.is_some() || *at > self.0.horizon)
                    && matches!(happening, Spent(_) | ToolFinished(_) | Uncounted(_))
            }));
            self.0.places.insert(name(&path), Place { offset: transcript.offset(), moved_at: now });
        }
        self.finish_reading(now);
        all.sort_by_key(|(at, _)| *at);
        all
    }

    fn finish_reading(&mut self, now: Timestamp) {
        self.0.read_at = now;
        let mut times: Vec<_> = self.0.places.values().map(|place| place.moved_at).collect();
        times.sort_unstable();
        if let Some(&forgotten) = times.iter().rev().nth(PLACES_KEPT) {
            self.0.places.retain(|_, place| place.moved_at > forgotten);
            self.0.horizon = self.0.horizon.max(forgotten);
        }
    }

    /// The transcripts that may have changed since the last read.
    fn changed(&self, main: &Path) -> Vec<PathBuf> {
        let since = Duration::from_millis(self.0.read_at.as_millis()).saturating_sub(CLOCK_SLACK);
        let may_have_changed = |path: &PathBuf| {
            let modified = path.metadata().and_then(|file| file.modified());
            modified.is_ok_and(|at| at.duration_since(UNIX_EPOCH).unwrap_or_default() >= since)
        };
        if let Some(sessions) = codex::sessions_folder(main) {
            // Paths sort by the day, and no subagent is older than its conversation.
            let rollouts = transcripts(sessions, main.with_file_name(""));
            let lineage = Lineage::new(main, &rollouts);
            let changed = rollouts.iter().filter(|path| may_have_changed(path));
            return changed.filter(|path| lineage.includes(path)).cloned().collect();
        }
        let folders =
            [claude::subagent_folder(main)].into_iter().chain(qwen::subagent_folder(main));
        let all = folders.flat_map(|folder| transcripts(&folder, PathBuf::new()));
        all.filter(may_have_changed).collect()
    }
}

/// The JSON Lines files under `folder` whose paths do not sort before `first`.
fn transcripts(folder: &Path, first: PathBuf) -> Vec<PathBuf> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false);
    walk.filter_entry(move |entry| entry.path() >= first || first.starts_with(entry.path()));
    let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
    let is_transcript = |path: &PathBuf| path.extension().is_some_and(|it| it == "jsonl");
    paths.filter(|path| is_transcript(path) && path.is_file()).collect()
}

fn name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_forgotten_subagent_that_goes_on_is_charged_for_nothing_twice() {
        let home = tempfile::tempdir().unwrap();
        let main = home.path().join("main.jsonl");
        let mut places = SubagentPlaces::default();
        let mut subagents = Subagents(&mut places);
        let folder = claude::subagent_folder(&main);
        std::fs::create_dir_all(&folder).unwrap();
        for (second, agent) in (1..).zip((0..PLACES_KEPT + 2).chain([0, 1, 0])) {
            let at = jiff::Timestamp::from_second(second).unwrap().to_string();
            let message = serde_json::json!({"usage": {"input_tokens": 5, "output_tokens": 0}});
            let reply =
                serde_json::json!({"type": "assistant", "timestamp": at, "message": message});
            let path = folder.join(format!("agent-{agent}.jsonl"));
            let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
            writeln!(file, "{reply}").unwrap();
            let now = Timestamp::from_millis(second.unsigned_abs() * 1000);
            let spent = Happening::Spent(goal_core::Tokens::new(5, 0, 0));
            assert_eq!(subagents.read(&main, now), [(now, spent)]);
        }
        assert_eq!(subagents.0.places.len(), PLACES_KEPT);
    }
}
