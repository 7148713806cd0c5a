//! Frees what only some Goals need.

use std::collections::HashSet;
use std::time::Duration;

use goal_core::GoalId;

use super::archive::{Archive, PIECE_BYTES, pieces};
use crate::error::{OrLog, Result};
use crate::workspace::object_id::ObjectId;

/// What a pruning takes.
#[derive(Debug, Default)]
pub struct Unneeded {
    goals: Vec<String>,
    objects: Vec<i64>,
    pub bytes: u64,
}

impl Unneeded {
    pub const fn goals(&self) -> usize {
        self.goals.len()
    }
}

impl Archive {
    /// Drops the states of every Goal that has recorded nothing for `age` and is not among the
    /// `current`. That is asked while no state can be added, so a Goal that has just begun is seen.
    pub fn prune(
        &self,
        age: Duration,
        current: impl FnOnce() -> Result<Vec<GoalId>>,
        dry_run: bool,
    ) -> Result<Unneeded> {
        let transaction = self.begin()?;
        let current: Vec<String> = current()?.iter().map(GoalId::to_string).collect();
        let old =
            "SELECT goal FROM states GROUP BY goal HAVING unixepoch() - max(recorded_at) >= ?";
        let age = i64::try_from(age.as_secs()).unwrap_or(i64::MAX);
        let mut goals: Vec<String> = self
            .database
            .prepare(old)?
            .query_map([age], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        goals.retain(|goal| !current.contains(goal));
        if goals.is_empty() {
            return Ok(Unneeded::default());
        }
        let unneeded = self.needed_only_by(goals)?;
        if dry_run {
            return Ok(unneeded);
        }
        for goal in &unneeded.goals {
            self.database.execute("DELETE FROM states WHERE goal = ?", [goal])?;
            self.database.execute("DELETE FROM origins WHERE goal = ?", [goal])?;
        }
        for row in &unneeded.objects {
            self.database.prepare_cached("DELETE FROM objects WHERE rowid = ?")?.execute([row])?;
        }
        transaction.commit()?;
        // It needs room for a copy. Without that, the freed pages still serve later states.
        self.database
            .execute_batch("VACUUM; PRAGMA wal_checkpoint(PASSIVE);")
            .or_log("shrink the record");
        Ok(unneeded)
    }

    fn needed_only_by(&self, goals: Vec<String>) -> Result<Unneeded> {
        let mut folders = Vec::new();
        for state in self
            .database
            .prepare("SELECT goal, tree FROM states")?
            .query_map([], |row| row.try_into())?
        {
            let (goal, tree): (String, _) = state?;
            if !goals.contains(&goal) {
                folders.push(ObjectId(tree));
            }
        }
        let mut needed = HashSet::new();
        while let Some(folder) = folders.pop() {
            if !needed.insert(folder) {
                continue;
            }
            for (_, item) in self.tree(folder)?.0 {
                folders.extend(item.folder().map(|(inner, _)| inner));
                needed.extend(item.blob().map(|blob| blob.id));
            }
        }
        let mut long = self.database.prepare("SELECT id, body FROM objects WHERE size > ?")?;
        for object in long.query_map([PIECE_BYTES], |row| row.try_into())? {
            let (id, body): (_, Vec<u8>) = object?;
            if needed.contains(&ObjectId(id)) {
                needed.extend(pieces(&body));
            }
        }
        let mut unneeded = Unneeded { goals, ..Unneeded::default() };
        let mut all = self.database.prepare("SELECT rowid, id, length(body) FROM objects")?;
        for object in all.query_map([], |row| row.try_into())? {
            let (row, id, bytes): (i64, _, u64) = object?;
            if !needed.contains(&ObjectId(id)) {
                unneeded.objects.push(row);
                unneeded.bytes += bytes;
            }
        }
        Ok(unneeded)
    }
}
