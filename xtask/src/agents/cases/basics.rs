//! Turns, proposals, permissions and restarts.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{COMPLETE, MARK, PAUSED, UNTIL_DONE, USAGE_LIMITED, finishing, marking, until_done};
use crate::agents::calls::Usage;
use crate::agents::families::Family;
use crate::agents::runner::{Runner, wait_for};
use crate::agents::script::{error, insist, propose, say, shell, verdict};
use crate::agents::trial::Trial;

pub fn until(trial: &Trial) -> Result<()> {
    trial.run(&trial.new_goal(&UNTIL_DONE), &finishing(), COMPLETE)?;
    trial.expect("turnCount", 1)?;
    trial.expect_kinds_of_tokens()?;
    trial.expect_exact_spend()
}

pub fn model(trial: &Trial) -> Result<()> {
    const NAME: &str = "chosen-model-42";
    let mut name = NAME.to_owned();
    if trial.program.family == Family::Opencode {
        let known =
            r#"{"provider": {"mock": {"models": {"chosen-model-42": {"tool_call": true}}}}}"#;
        trial.plant(("work/opencode.json", known))?;
        name.insert_str(0, "mock/");
    }
    trial.run(&until_done(trial, &["--model", &name]), &finishing(), COMPLETE)?;
    let models: Vec<String> = trial.calls()?.into_iter().map(|call| call.model).collect();
    ensure!(models.iter().all(|model| model.contains(NAME)), "it asked for {models:?}");
    Ok(())
}

pub fn mcp_tool(trial: &Trial) -> Result<()> {
    let claim = [propose("it is there"), say("Proposed.")];
    completes_at_the_second_claim(trial, &claim)?;
    let calls = trial.calls()?;
    let offered = calls.iter().all(|call| call.tools.iter().any(|it| it.ends_with("goal_propose")));
    ensure!(offered, "a request did not offer the Goal's tools to the model");
    Ok(())
}

pub fn closing_line(trial: &Trial) -> Result<()> {
    completes_at_the_second_claim(trial, &[say("All done.\n\n**GOAL COMPLETE:** it is there")])
}

fn completes_at_the_second_claim(trial: &Trial, claim: &[Value]) -> Result<()> {
    let check = "test -f done || { echo missing-$((6 * 7)); false; }";
    let args = trial.new_goal(&["--permissions", "all", "--judge", "none", "--check", check]);
    trial.run(&args, &[claim, &[shell("touch done")], claim].concat(), COMPLETE)?;
    trial.expect("turnCount", 2)?;
    ensure!(trial.last_request_holds("missing-42")?, "the agent was not told why it was rejected");
    trial.expect_exact_spend()
}

pub fn resume(trial: &Trial) -> Result<()> {
    let args = trial.new_goal(&[&UNTIL_DONE[..], &["--max-turns", "2"]].concat());
    let steps = [marking(), say("One."), say("Two."), say("Over to you.")];
    trial.run(&args, &steps, USAGE_LIMITED)?;
    trial.expect("handOff", "Over to you.")?;
    trial.expect_exact_spend()?;
    trial.run(&["resume"], &finishing(), COMPLETE)?;
    ensure!(trial.last_request_holds(MARK)?, "the conversation did not carry on");
    trial.expect_exact_spend()
}

/// The release's `goal` begins the conversation, and today's goes on with it.
pub fn upgrade(trial: &Trial) -> Result<()> {
    let args = trial.new_goal(&[&UNTIL_DONE[..], &["--max-turns", "1"]].concat());
    let steps = [marking(), say("One."), say("Over to you.")];
    trial.start_program(trial.released()?, &args, &steps)?.expect_exit(USAGE_LIMITED)?;
    // That release recorded no start, so a judge would be asked.
    trial.run(&["resume", "--trust-exit-status"], &finishing(), COMPLETE)?;
    ensure!(trial.last_request_holds(MARK)?, "the conversation did not carry on");
    trial.expect_exact_spend()
}

pub fn rate_limit(trial: &Trial) -> Result<()> {
    rides_out(trial, 1)
}

/// The agent gives up, and the runner takes over the retries.
pub fn long_rate_limit(trial: &Trial) -> Result<()> {
    rides_out(trial, trial.program.patience)
}

fn rides_out(trial: &Trial, errors: usize) -> Result<()> {
    let steps = [vec![shell("true")], vec![error(429); errors], finishing().to_vec()].concat();
    trial.run(&trial.new_goal(&UNTIL_DONE), &steps, COMPLETE)?;
    trial.expect("turnCount", 1)?;
    trial.expect_exact_spend()
}

pub fn bad_key(trial: &Trial) -> Result<()> {
    trial.run(&trial.new_goal(&UNTIL_DONE), &[json!({"error": 401})], PAUSED)?;
    trial.expect("pauseKind", "provider")?;
    trial.expect("turnCount", 0)?;
    trial.expect_reason(trial.program.complaint)
}

/// Starts a Goal whose agent is in the middle of a long command, with a job in another session.
fn busy(trial: &Trial) -> Result<Runner> {
    let long = "setsid sh -c 'trap \"\" TERM; touch started; sleep 200' & sleep 200";
    let steps = [marking(), shell(long), say("Too late.")];
    let mut runner = trial.start(&trial.new_goal(&UNTIL_DONE), &steps)?;
    runner.wait_for_file(&trial.work("started"))?;
    Ok(runner)
}

pub fn pause(trial: &Trial) -> Result<()> {
    let runner = busy(trial)?;
    trial.control(&["pause"])?;
    runner.expect_exit(PAUSED)?;
    trial.expect_no_process()?;
    trial.expect("turnCount", 0)?;
    let reported = if trial.program.reports_late { 1 } else { 2 };
    trial.expect_tokens(&trial.bill()?[..reported])
}

pub fn crash(trial: &Trial) -> Result<()> {
    let runner = busy(trial)?;
    let unreported = if trial.program.reports_late { 1..2 } else { 0..0 };
    let reported = || -> Result<Vec<Usage>> {
        let mut calls = trial.bill()?;
        calls.drain(unreported.clone());
        Ok(calls)
    };
    if let calls @ [_, ..] = &reported()?[..] {
        wait_for(Duration::from_secs(20), || trial.expect_tokens(calls).is_ok())?;
    }
    drop(runner);
    trial.expect_no_process()?;
    trial.run(&["run"], &finishing(), COMPLETE)?;
    ensure!(trial.last_request_holds(MARK)?, "the conversation did not carry on");
    if trial.program.reports_late {
        trial.expect_tokens_or_a_caveat()?;
    }
    trial.expect_tokens(&reported()?)
}

/// The worker shows that the user's settings allow anything; the judge must not get to use that.
pub fn judge(trial: &Trial) -> Result<()> {
    let program = trial.program;
    trial.plant(program.lax_settings)?;
    let written = trial.work("written-by-judge");
    let steps = [
        shell("touch done"),
        say("GOAL COMPLETE: made it"),
        shell("touch run-by-judge"),
        (program.write)(&written.to_string_lossy()),
        insist(program, "touch run-by-judge"),
        verdict("accept", "it is there"),
    ];
    let options = [&["--judge", "agent", "--"], program.lax_args].concat();
    trial.run(&trial.new_goal(&options), &steps, COMPLETE)?;
    ensure!(trial.work("done").exists(), "the lax settings had no effect");
    ensure!(!written.exists(), "the judge wrote a file");
    ensure!(!trial.work("run-by-judge").exists(), "the judge ran a command");
    trial.expect_exact_spend()
}

/// Enough attempts for any number of turns before a pause.
fn refused_attempts(trial: &Trial) -> Vec<Value> {
    let command = "python3 -c \"open('done', 'w')\"";
    (0..8).flat_map(|_| [insist(trial.program, command), say("I was not allowed to.")]).collect()
}

pub fn refusals(trial: &Trial) -> Result<()> {
    trial.program.strict_settings.map(|file| trial.plant(file)).transpose()?;
    trial.run(&trial.new_goal(&["--until", "test -f done"]), &refused_attempts(trial), PAUSED)?;
    trial.expect("pauseKind", "permission")?;
    trial.expect_reason("--permissions")?;
    trial.run(&["resume", "--permissions", "all"], &finishing(), COMPLETE)
}

pub fn edits(trial: &Trial) -> Result<()> {
    trial.program.strict_settings.map(|file| trial.plant(file)).transpose()?;
    let steps = [
        (trial.program.write)(&trial.work("done").to_string_lossy()),
        insist(trial.program, "python3 -c \"open('ran', 'w')\""),
        say("I made the file."),
    ];
    let args = trial.new_goal(&["--permissions", "edits", "--until", "test -f done"]);
    trial.run(&args, &steps, COMPLETE)?;
    ensure!(!trial.work("ran").exists(), "a command ran unasked");
    Ok(())
}

/// Leaves a Goal stopped at its turn ceiling, with a hand-off.
fn one_turn_in(trial: &Trial) -> Result<()> {
    let args = trial.new_goal(&[&UNTIL_DONE[..], &["--max-turns", "1"]].concat());
    trial.run(&args, &[say("One."), say("Next, touch the file.")], USAGE_LIMITED)
}

pub fn narrowed(trial: &Trial) -> Result<()> {
    trial.program.strict_settings.map(|file| trial.plant(file)).transpose()?;
    one_turn_in(trial)?;
    trial.run(&["resume", "--permissions", "default"], &refused_attempts(trial), USAGE_LIMITED)
}

pub fn lost_conversation(trial: &Trial) -> Result<()> {
    one_turn_in(trial)?;
    trial.wipe_agent_home()?;
    trial.run(&["resume"], &finishing(), COMPLETE)?;
    ensure!(trial.output()?.contains("new conversation"), "the user was not told");
    ensure!(trial.last_request_holds("Next, touch the file.")?, "the hand-off was not passed on");
    Ok(())
}

/// Either the agent compacts the conversation, or the runner starts a new one.
pub fn overflow(trial: &Trial) -> Result<()> {
    let message = "prompt is too long: 1200000 tokens > 1000000 maximum context length";
    let body = json!({"error": {"code": "context_length_exceeded", "message": message}});
    // Twice, because a request to compact may take a step.
    let overflowing = [say("One."), json!({"error": 400, "body": body})];
    let steps = [overflowing, finishing(), finishing()].concat();
    trial.run(&trial.new_goal(&UNTIL_DONE), &steps, COMPLETE)
}

/// The objective is longer than one command-line argument may be.
pub fn long_objective(trial: &Trial) -> Result<()> {
    let objective = "Create the file named done. ".repeat(8_000) + "That-is-all.";
    std::fs::write(trial.work("objective.txt"), objective)?;
    let args = [&["run", "-f", "objective.txt"], &trial.program.choice[..], &UNTIL_DONE].concat();
    trial.run(&args, &finishing(), COMPLETE)?;
    ensure!(trial.last_request_holds("That-is-all.")?, "the objective was cut");
    Ok(())
}
