//! How much longer a plan takes than its tasks, and how that grows with their number.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::measure::{median, stdout};
use super::{Context, Row};

const JOBS: u32 = 8;
const TASKS: u32 = 40;
const ROUNDS: usize = 3;
/// Each task rewrites the file that its name ends in, so the repository does not grow with the plan.
const WORK: &str = r#"echo $GOAL_NAME > "${GOAL_NAME#*-}""#;
const SHARED_CHECK: &str = r#"grep -qx $GOAL_NAME "${GOAL_NAME#*-}""#;

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let goal = context.goal()?;
    let slow_work = format!("sleep 1; {WORK}");
    let mut times = [(); 3].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        for ((tasks, agent), times) in
            [(TASKS, &*slow_work), (TASKS, WORK), (10 * TASKS, WORK)].into_iter().zip(&mut times)
        {
            times.push(land(goal, context.scratch()?.path(), tasks, agent)?);
        }
    }
    let [slow, few, many] = times.map(median);
    let ideal = Duration::from_secs((TASKS / JOBS).into());
    Ok(vec![
        Row::ratio(
            "A plan of 40 tasks of one second on 8 jobs, against the ideal",
            slow,
            ideal,
            1.5,
        ),
        Row::ratio("A plan of 400 tasks that take no time, against one of 40", many, few, 12.0),
    ])
}

/// How long it takes to land `tasks` tasks.
fn land(goal: &Path, scratch: &Path, tasks: u32, agent: &str) -> Result<Duration> {
    let workspace = scratch.join("workspace");
    fs::create_dir(&workspace)?;
    let shell = |script| stdout(Command::new("sh").args(["-ec", script]).current_dir(&workspace));
    let plan: String = (0..tasks).map(|task| format!("## {task}-f{}\n", task % TASKS)).collect();
    fs::write(scratch.join("plan.md"), plan)?;
    (0..TASKS).try_for_each(|file| fs::write(workspace.join(format!("f{file}")), ""))?;
    shell(
        "git init -q; git config user.name n; git config user.email e; git add .; git commit -qm base",
    )?;

    let mut command = Command::new(goal);
    command.current_dir(&workspace).env("GOAL_HOME", scratch.join("home"));
    command.args(["plan", "run", "../plan.md", "--jobs", &JOBS.to_string()]);
    let began = Instant::now();
    stdout(command.args(["--exec", agent, "--until", SHARED_CHECK]))?;
    let time = began.elapsed();
    let landed = shell("git rev-list --count HEAD..goal/plan")?;
    ensure!(landed.trim() == tasks.to_string(), "{landed} of {tasks} tasks landed");
    Ok(time)
}
