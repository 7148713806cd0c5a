//! The benchmarks of a fleet: what it adds to the time of its tasks, and how near it comes to Temporal's limits.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::world::{Process, World};

/// Each task rewrites the file that its name ends in, so the repository does not grow with the plan.
const WORK: &str = r#"echo $GOAL_NAME > "${GOAL_NAME#*-}""#;
const CHECK: &str = r#"grep -qx $GOAL_NAME "${GOAL_NAME#*-}""#;
const FILES: usize = 100;
const SLOTS: usize = 20;
/// Temporal ends a workflow at these.
const MAX_EVENTS: u64 = 51_200;
const MAX_BYTES: u64 = 50 << 20;

/// How long it takes two workers to land `tasks` tasks.
fn land(world: &mut World, tasks: usize, agent: &str) -> Result<Duration> {
    let plan: String = (0..tasks).map(|task| format!("## {task}-f{}\n", task % FILES)).collect();
    world.begin(&plan, "")?;
    let jobs = (SLOTS / 2).to_string();
    let start = |name| world.worker(name, &["--jobs", &jobs, "--exec", agent]);
    let _workers: [Process; 2] = [start("one")?, start("two")?];
    let began = Instant::now();
    let mut sender = world.send(&["--jobs", &SLOTS.to_string(), "--until", CHECK])?;
    while !sender.has_ended() {
        std::thread::sleep(Duration::from_millis(100));
    }
    let time = began.elapsed();
    sender.wait()?.exits(0)?;
    let landed = world.on_remote("git rev-list --count main..goal/night")?;
    ensure!(landed == tasks.to_string(), "{landed} of {tasks} tasks landed");
    world.expect_tidy_remote().map(|()| time)
}

pub fn speed(world: &mut World) -> Result<()> {
    const TASKS: usize = 200;
    let time = land(world, TASKS, &format!("sleep 5; {WORK}"))?;
    let ideal = Duration::from_secs((TASKS / SLOTS * 5) as u64);
    let ratio = time.div_duration_f64(ideal);
    let figure = format!("{ratio:.2}× the ideal ({time:.1?} against {ideal:?})");
    ensure!(ratio <= 1.5, "{figure}, and the target is 1.5×");
    world.figures.push(figure);
    Ok(())
}

pub fn size(world: &mut World) -> Result<()> {
    let time = land(world, 2_000, WORK)?;
    let listed = world.temporal(r#"workflow list -o json -q 'WorkflowType="goal plan"'"#)?;
    let histories: Vec<Value> = serde_json::from_str(&listed)?;
    let most = |field: &str| {
        histories.iter().filter_map(|it| it[field].as_str()?.parse::<u64>().ok()).max().unwrap_or(0)
    };
    let events = most("historyLength");
    let bytes = most("historySizeBytes");
    let figure = format!(
        "{time:.0?}, in {} histories of up to {events} events and {bytes} bytes",
        histories.len()
    );
    ensure!((1..MAX_EVENTS).contains(&events) && (1..MAX_BYTES).contains(&bytes), "{figure}");
    world.figures.push(figure);
    Ok(())
}
