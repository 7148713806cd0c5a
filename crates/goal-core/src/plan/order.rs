//! Whether a plan's tasks can be put in order.

use std::collections::{BTreeMap, BTreeSet};

use super::event::Outline;
use super::ids::TaskName;

/// Why tasks have no order. Each number is a position among the tasks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The second task has the name of the first. Case is no difference, as on some file systems.
    Repeated(usize, usize),
    /// The task comes after a name that no task has.
    Unknown(usize, TaskName),
    /// Each of these comes after the next, and the last after the first.
    Cycle(Vec<usize>),
}

/// The positions of the tasks in the order in which one job would take them.
pub fn order(tasks: &[Outline]) -> Result<Vec<usize>, Flaw> {
    let mut folded = BTreeMap::new();
    for (position, task) in tasks.iter().enumerate() {
        if let Some(first) = folded.insert(task.name.as_str().to_lowercase(), position) {
            return Err(Flaw::Repeated(first, position));
        }
    }
    let positions: BTreeMap<&TaskName, usize> = tasks.iter().map(|it| &it.name).zip(0..).collect();
    let mut followers = vec![Vec::new(); tasks.len()];
    for (position, task) in tasks.iter().enumerate() {
        for name in &task.after {
            let earlier =
                positions.get(name).ok_or_else(|| Flaw::Unknown(position, name.clone()))?;
            followers[*earlier].push(position);
        }
    }

    let mut awaited: Vec<usize> = tasks.iter().map(|task| task.after.len()).collect();
    let mut ready: BTreeSet<usize> = (0..tasks.len()).filter(|task| awaited[*task] == 0).collect();
    let mut order = Vec::new();
    while let Some(task) = ready.pop_first() {
        order.push(task);
        for &follower in &followers[task] {
            awaited[follower] -= 1;
            if awaited[follower] == 0 {
                ready.insert(follower);
            }
        }
    }

    // Whatever still waits does so for another that waits, so following those ends in a circle.
    let mut next = awaited.iter().position(|count| *count > 0);
    let mut path = Vec::new();
    while let Some(task) = next {
        if let Some(start) = path.iter().position(|seen| *seen == task) {
            return Err(Flaw::Cycle(path.split_off(start)));
        }
        path.push(task);
        next = tasks[task].after.iter().map(|name| positions[name]).find(|it| awaited[*it] > 0);
    }
    Ok(order)
}
