//! Commands that the agent leaves running.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{COMPLETE, USAGE_LIMITED, finishing, until_done};
use crate::agents::script::{say, shell};
use crate::agents::trial::Trial;

/// The job cannot end before the second turn lets it, and the server never does.
pub fn background_job(trial: &Trial) -> Result<()> {
    let family = trial.program.family;
    let steps = [
        family.job("until test -f go; do sleep 0.1; done; touch done"),
        family.job("sleep 900"),
        json!({"tool": "goal_wait", "args": {"duration": "15s"}}),
        say("I am waiting."),
        shell("touch go; for n in $(seq 80); do test -f done && break; sleep 0.1; done"),
        say("The job has ended."),
    ];
    trial.run(&until_done(trial, &[]), &steps, COMPLETE)?;
    trial.expect("turnCount", 2)?;
    ensure!(trial.events("wait_started")?.len() == 1, "the Goal did not wait once");
    let last_word = trial.calls()?[3].time;
    let end = trial.events("turn_finished")?[0]["at"].as_f64().unwrap_or(f64::MAX) / 1e3;
    trial.measured(format!("the turn ended {:.1}s after its last call", end - last_word));
    trial.expect_exact_spend()?;
    trial.expect_no_process()
}

/// The agent tells of a job that ended with the runner, which is no answer to the next prompt.
pub fn killed_job(trial: &Trial) -> Result<()> {
    let steps = [trial.program.family.job("sleep 900"), say("It runs."), say("Over to you.")];
    trial.run(&until_done(trial, &["--max-turns", "1"]), &steps, USAGE_LIMITED)?;
    trial.expect_no_process()?;
    // The ceiling leaves it one turn.
    trial.run(&["resume"], &finishing(), COMPLETE)?;
    trial.expect_exact_spend()
}
