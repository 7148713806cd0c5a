//! Takes apart the output of turbo, nx, pnpm and docker compose, which put the name of a task or a
//! container before each of its lines.
//!
//! Any line may have a colon in it, so a name counts as a prefix only if the tool announces it.

use std::collections::{BTreeMap, HashSet};

use super::tally::leading_number;

pub struct Split<'a> {
    pub unprefixed: Vec<&'a str>,
    /// Each task's lines without their prefix. The order of the names is the same in every run.
    pub tasks: BTreeMap<&'a str, Vec<&'a str>>,
}

pub fn split(lines: Vec<&str>) -> Split<'_> {
    let mut announced = HashSet::new();
    for line in &lines {
        announced.extend(turbo_task(line));
        announced.extend(pnpm_task(line));
        announced.extend(nx_project(line));
        if let Some(containers) = line.strip_prefix("Attaching to ") {
            announced.extend(containers.split(", "));
        }
    }
    let mut split = Split { unprefixed: Vec::new(), tasks: BTreeMap::new() };
    for line in lines {
        let of_container =
            at_bar(line).filter(|(name, _)| announced.contains(name) || is_numbered(name));
        let of_task = || line.split_once(": ").filter(|(name, _)| announced.contains(name));
        match of_container.or_else(of_task) {
            Some((name, rest)) => split.tasks.entry(name).or_default().push(rest),
            None => split.unprefixed.push(line),
        }
    }
    split
}

/// The task, from `web:test: cache miss, executing 1a2b`.
fn turbo_task(line: &str) -> Option<&str> {
    let (task, status) = line.split_once(": ")?;
    (is_turbo_status(status) && !task.contains(' ')).then_some(task)
}

pub fn is_turbo_status(words: &str) -> bool {
    ["cache miss", "cache hit", "cache bypass"].iter().any(|start| words.starts_with(start))
}

/// The folder and the script, from `packages/web test$ jest`.
fn pnpm_task(line: &str) -> Option<&str> {
    let (task, _command) = line.split_once("$ ")?;
    (task.split(' ').count() == 2 && !task.contains(": ")).then_some(task)
}

/// The project, from `> nx run web:test`.
pub fn nx_project(line: &str) -> Option<&str> {
    let (project, _target) = line.strip_prefix("> nx run ")?.split_once(':')?;
    Some(project)
}

/// The container and the rest, from `web-1  | ok`.
fn at_bar(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_once(' ')?;
    let rest = rest.trim_start_matches(' ').strip_prefix("| ")?;
    Some((name, rest))
}

/// `docker compose logs` announces nothing, but numbers the containers of a service.
fn is_numbered(name: &str) -> bool {
    name.rsplit_once(['-', '_']).is_some_and(|(_, number)| leading_number(number).is_some())
}
