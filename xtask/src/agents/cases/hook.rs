//! The agent runs by itself, and `goal hook stop` drives the Goal from inside it.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::COMPLETE;
use crate::agents::families::Place;
use crate::agents::programs::Program;
use crate::agents::script::{OBJECTIVE, by_subagent, say, shell};
use crate::agents::trial::Trial;

/// Has the agent complete a Goal. Its first call answers the user's own prompt.
fn complete(trial: &Trial, options: &[&str], steps: &[Value]) -> Result<()> {
    let Program { name, alone_with_hook, .. } = trial.program;
    trial.run(&["hook", "install", "--agent", name], &[], COMPLETE)?;
    trial.control(&[&["set", OBJECTIVE], options].concat())?;
    let args = alone_with_hook.unwrap_or_default();
    let steps = [&[say("Hello.")], steps].concat();
    trial.start_program(name.as_ref(), args, &steps)?.expect_exit(0)?;
    trial.expect("status", "complete")?;
    trial.expect_tokens(&trial.bill()?[1..])
}

pub fn stop_hook(trial: &Trial) -> Result<()> {
    let check = "test -f done || { echo missing-$((6 * 7)); false; }";
    let claim = say("GOAL COMPLETE: it is there");
    let steps = [claim.clone(), shell("touch done && echo made-$((6 * 7))"), claim];
    complete(trial, &["--check", check], &steps)?;
    trial.expect("turnCount", 2)?;
    ensure!(trial.last_request_holds("missing-42")?, "the agent was not told why it was rejected");
    trial.tool_result("made-42").map(drop)
}

pub fn subagent(trial: &Trial) -> Result<()> {
    let family = trial.program.family;
    let task = by_subagent([shell("touch done"), family.hand_in()]);
    let steps = [family.delegate(Place::Foreground), task, vec![say("It is made.")]].concat();
    complete(trial, &["--until", "test -f done"], &steps)
}

/// Counted as quiet turns, the stops would pause the Goal before the job ends.
pub fn background_job(trial: &Trial) -> Result<()> {
    let steps = [trial.program.family.job("sleep 20; touch done"), say("The job is running.")];
    complete(trial, &["--until", "test -f done"], &steps)
}
