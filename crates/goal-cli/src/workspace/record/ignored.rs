//! Chooses the ignored files that a state keeps: the smallest first, and never at the work's cost.

use std::path::Path;

use crate::workspace::object_id::ObjectId;
use crate::workspace::walk::{Folder, Found, FoundFile, Role, Skipped};

/// About what a file takes in the record beside its content.
const OVERHEAD_BYTES: u64 = 128;

pub struct Allowance<'a> {
    pub file_bytes: u64,
    /// For all the ignored files of one state.
    pub state_bytes: u64,
    /// What the record can still take.
    pub room: u64,
    pub is_stored: &'a dyn Fn(ObjectId) -> bool,
    /// Whether the state before has kept a path. Newcomers must not crowd that out.
    pub was_kept: &'a dyn Fn(&Path) -> bool,
}

impl Allowance<'_> {
    /// Leaves only a name of each ignored file that does not fit.
    pub fn apply(&self, folders: &mut [Folder]) {
        let mut work_bytes = 0;
        let mut ignored = Vec::new();
        for Folder { path, entries, .. } in folders {
            for (name, found) in entries.iter_mut().flatten() {
                let Found::File(file) = found else { continue };
                if file.role == Role::Kept {
                    ignored.push((&**path, &**name, *file, found));
                } else if file.digest.is_none() && file.bytes <= self.file_bytes {
                    work_bytes += cost(file);
                }
            }
        }
        // Half stays free, so that ignored files never fill the record.
        let mut room = self.room.saturating_sub(work_bytes) / 2;
        let mut budget = self.state_bytes;
        let fitting = ignored.iter().filter(|(.., file, _)| file.bytes <= self.file_bytes);
        let is_tight = fitting.map(|(.., file, _)| cost(file)).sum::<u64>() > room.min(budget);
        if is_tight {
            ignored.sort_by_cached_key(|(folder, name, file, _)| {
                let path = folder.join(name);
                (!(self.was_kept)(&path), file.bytes, path)
            });
        }
        for (.., file, found) in ignored {
            let is_stored = || file.digest.and_then(|it| it.id).is_some_and(self.is_stored);
            let growth = if is_tight && is_stored() { 0 } else { cost(&file) };
            if file.bytes <= self.file_bytes && cost(&file) <= budget && growth <= room {
                budget -= cost(&file);
                room -= growth;
            } else {
                *found = Found::Skipped(Skipped::Unkept(file.trace()));
            }
        }
    }
}

const fn cost(file: &FoundFile) -> u64 {
    file.bytes.saturating_add(OVERHEAD_BYTES)
}
