//! Making a worktree with a repository of its own, against git making a linked one.

use std::process::Command;

use anyhow::Result;

use super::fingerprint::{git, populate_with};
use super::measure::{medians, stdout};
use super::{Context, Row};

const FILES: usize = 20_000;
const ROUNDS: usize = 7;

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let scratch = context.scratch()?;
    let workspace = scratch.path().join("workspace");
    populate_with(&workspace, FILES)?;

    let mut goal = Command::new(context.goal()?);
    goal.current_dir(&workspace).env("GOAL_HOME", scratch.path().join("home"));
    goal.args(["set", "x", "--worktree", "--replace"]);
    let mut made = 0;
    let mut linked = || {
        made += 1;
        // `goal` also reads the status, to say which changes stay behind.
        git(&workspace, &["status"])?;
        git(&workspace, &["worktree", "add", "--quiet", &format!("../linked-{made}")]).map(drop)
    };
    let [ours, theirs] = medians(ROUNDS, [&mut || stdout(&mut goal).map(drop), &mut linked])?;
    let name = "Making a worktree of 20,000 files, to `git status && git worktree add`";
    Ok(vec![Row::ratio(name, ours, theirs, 1.1)])
}
