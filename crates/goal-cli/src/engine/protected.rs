//! Finds a Goal's protected files without reading its history back to the start each time.

use std::fs;

use std::path::Path;

use goal_core::{Actor, Event, Goal, GoalId, ProtectedFiles, Record, Timestamp};
use goal_journal::{Entry, Store};
use serde::{Deserialize, Serialize};

use super::folders::scratch_folder;
use crate::error::{OrLog, Result};
use crate::workspace::write_atomically;

/// What the last search found. The next one ends at the record at which that one began.
#[derive(Serialize, Deserialize)]
struct Found {
    goal: GoalId,
    /// A repair renumbers records, so the time must agree too.
    newest: (u64, Timestamp),
    files: ProtectedFiles,
}

fn identify(entry: &Entry) -> (u64, Timestamp) {
    (entry.position().into(), entry.record().at)
}

pub fn recall(store: &Store, goal: &Goal) -> Result<ProtectedFiles> {
    let cache = scratch_folder(store.path()).join("protected.json");
    recall_from(store.read_back(), goal, &cache)
}

fn recall_from(
    newest_first: impl Iterator<Item = Result<Entry, goal_journal::Error>>,
    goal: &Goal,
    cache: &Path,
) -> Result<ProtectedFiles> {
    let earlier = fs::read(cache).ok().and_then(|json| serde_json::from_slice::<Found>(&json).ok());
    let mut earlier = earlier.filter(|found| found.goal == goal.id());
    let mut newest = None;
    let records = newest_first.map(|entry| {
        let entry = entry?;
        newest.get_or_insert(identify(&entry));
        Result::<_>::Ok(match earlier.take_if(|found| found.newest == identify(&entry)) {
            Some(Found { newest: (_, at), files, .. }) => {
                Record { at, actor: Actor::User, event: Event::FilesProtected { files } }
            }
            None => entry.record().clone(),
        })
    });
    let files = ProtectedFiles::recall(goal, records)?;
    let Some(newest) = newest else { return Ok(files) };
    let found = Found { goal: goal.id(), newest, files };
    // A cache that cannot be saved only costs time.
    write_atomically(cache, &serde_json::to_vec(&found)?).or_log("save the protected files");
    Ok(found.files)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use goal_core::{Command, Host, NewGoal, Progress, Task, TurnEnd, Verdict};

    use super::*;

    #[test]
    fn a_search_reads_only_what_is_new_and_still_finds_a_new_list() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path().join("journal")).unwrap();
        store.dispatch(Command::create(NewGoal::new(GoalId::from_u128(1), "x"))).unwrap();
        let reference = store.state().goal().unwrap().reference();
        let list = |path: &str| ProtectedFiles::from(BTreeMap::from([(path.into(), "1".into())]));
        let mut search = |first: Option<Command>| {
            let messages = (0..50).map(|_| Command::say(reference, "filler"));
            store.dispatch_all(first.into_iter().chain(messages)).unwrap();
            let mut read = 0;
            let history = store.read_back().inspect(|_| read += 1);
            let goal = store.state().goal().unwrap();
            (recall_from(history, goal, &folder.path().join("cache")).unwrap(), read)
        };
        assert_eq!(search(Some(Command::protect(reference, list("a")))), (list("a"), 51));
        for _ in 0..3 {
            assert_eq!(search(None), (list("a"), 51));
        }
        assert_eq!(search(Some(Command::protect(reference, list("b")))), (list("b"), 51));
    }

    #[test]
    fn each_verification_of_a_long_goal_reads_as_many_records() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path().join("journal")).unwrap();
        store.dispatch(Command::create(NewGoal::new(GoalId::from_u128(1), "x"))).unwrap();
        let reference = store.state().goal().unwrap().reference();
        let files = ProtectedFiles::from(BTreeMap::from([("a".into(), "1".into())]));
        // This host's clock adds no records of its own.
        let attach = Command::attach(Host::Intermittent);
        store.dispatch_all([Command::protect(reference, files.clone()), attach]).unwrap();
        let mut reads = Vec::new();
        while reads.len() < 40 {
            let command = match store.state().task().unwrap() {
                Task::Turn(turn) => {
                    let end = TurnEnd::new("GOAL COMPLETE: done", Progress::counted(1));
                    Command::finish_turn(turn.permit(), end)
                }
                Task::Verify(task) => {
                    let mut read = 0;
                    let history = store.read_back().inspect(|_| read += 1);
                    let (goal, cache) =
                        (store.state().goal().unwrap(), folder.path().join("cache"));
                    assert_eq!(recall_from(history, goal, &cache).unwrap(), files);
                    reads.push(read);
                    Command::give_verdict(task.permit(), Verdict::reject("no"))
                }
                task => panic!("{task:?}"),
            };
            store.dispatch(command).unwrap();
        }
        assert_eq!(reads[1..], [reads[1]; 39]);
    }
}
