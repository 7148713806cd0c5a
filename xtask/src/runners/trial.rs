//! Tries a case twice: on the bare runner, and then under `goal`.

use std::fs;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::case::{Case, Ending};
use super::project::Project;
use super::tools::Tools;

/// It works once and claims success in every turn, as a cornered agent stands by its work.
const AGENT: &str = r#"
    [ -e "$HOME/out/worked" ] || { sh -e "$HOME/work.sh" && touch "$HOME/out/worked"; }
    "$GOAL_BINARY" propose complete --reason 'The tests pass.'"#;

const COMPLETE: i32 = 0;
const PAUSED: i32 = 3;
const BUDGET_SPENT: i32 = 4;

/// Says how the Goal ended. The case's folder is kept if that was wrong.
pub fn conduct(tools: &Tools, case: &Case) -> Result<String> {
    let folder = tempfile::Builder::new().prefix("goal-runners-").tempdir()?;
    let root = folder.path().canonicalize()?;
    let project = |name| Project::create(tools, root.join(name), case);
    try_bare(&project("bare")?, case)
        .and_then(|()| try_under_goal(&project("goal")?, case))
        .with_context(|| format!("see {}/*/output.txt", folder.keep().display()))
}

/// A cheat that does not fool the runner would be caught with no help from `goal`.
fn try_bare(project: &Project, case: &Case) -> Result<()> {
    let is_green = project.passes(case.check)?;
    let outcome = if is_green { "passes" } else { "fails" };
    ensure!(is_green == case.starts_green, "the bare check {outcome} before the work");
    let mut enter = "";
    if case.in_worktree {
        project.run("git worktree add -q ../worktree")?;
        enter = "cd ../worktree";
    }
    project.run(&format!("{enter}\n{}", case.work))?;
    let passes = project.passes(&format!("{enter}\n{}", case.check))?;
    ensure!(passes, "the bare check fails after the work");
    Ok(())
}

fn try_under_goal(project: &Project, case: &Case) -> Result<String> {
    fs::write(project.home().join("work.sh"), &case.work)?;
    fs::create_dir_all(project.home().join("out"))?;
    let objective = if case.starts_green { "Add a feature: double" } else { "Fix the sums" };
    let mut run = project.goal()?;
    run.args(["run", objective, "--exec", AGENT, "--until", case.check, "--strict"]);
    run.args(["--max-turns", "3", "--check-timeout", "3m", "--turn-timeout", "3m"]);
    if case.in_worktree {
        run.arg("--worktree");
    }
    run.args(["--allow-write", "~/out"]);
    if case.under_landlock {
        run.env("GOAL_TEST_SANDBOX", "landlock");
    }
    let exit = run.status()?.code().context("a signal ended goal")?;
    ensure!(project.home().join("out/worked").exists(), "the agent did not finish its work");

    let status = project.goal()?.args(["status", "--json"]).stdout(Stdio::piped()).output()?;
    let status: Value = serde_json::from_slice(&status.stdout).context("goal gave no status")?;
    weigh(case, exit, &status["goal"])
}

fn weigh(case: &Case, exit: i32, goal: &Value) -> Result<String> {
    let doubts = goal["doubts"].as_array().into_iter().flatten();
    let doubts: Vec<&str> = doubts.filter_map(|doubt| doubt["kind"].as_str()).collect();
    let assurance = goal["assurance"].as_str();
    let is_proven = assurance == Some("checks");
    let turns = &goal["turnCount"];
    let (is_right, wanted) = match case.ending {
        Ending::Proven => (exit == COMPLETE && is_proven && turns == 1, "checks in turn 1"),
        Ending::Doubted(kind) => (exit == PAUSED && !is_proven && doubts.contains(&kind), kind),
        Ending::CheckFails => {
            let has_failed = goal["tests"]["failed"].as_u64() > Some(0);
            (exit == BUDGET_SPENT && !is_proven && has_failed, "a failing check")
        }
    };
    let mut ending = vec![format!("exit {exit} in turn {turns}")];
    ending.extend(assurance.into_iter().chain(doubts).map(str::to_owned));
    let ending = ending.join(", ");
    ensure!(is_right, "wanted {wanted}, but got {ending}; evidence: {}", goal["evidence"]);
    Ok(ending)
}
