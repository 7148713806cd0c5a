//! Ceilings, the loop guard, messages and questions, while a turn runs.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{COMPLETE, MARK, PAUSED, USAGE_LIMITED, finishing, marking, until_done};
use crate::agents::calls::{Usage, cost_micros, tokens};
use crate::agents::families::Place;
use crate::agents::script::{by_subagent, insist, say, shell, whenever, with};
use crate::agents::trial::Trial;

/// The most calls that may follow the one which spends a ceiling and its overrun, that one included.
const EXTRA_CALLS: usize = 6;
const LOOP_CALLS: usize = 60;
const MESSAGE: &str = "Leave-the-database-alone.";

/// Work that goes on for longer than any ceiling here, and is no loop.
fn endless_work() -> Vec<Value> {
    let word = |n: u8| String::from_iter([n / 26, n % 26].map(|digit| char::from(b'a' + digit)));
    (0..200).map(|n| shell(&format!("echo {} | tee -a notes", word(n)))).collect()
}

fn expect_hand_off(trial: &Trial, limit: &str) -> Result<()> {
    trial.expect("status", "usage_limited")?;
    trial.expect("limitKind", limit)?;
    let hand_off = trial.status("handOff")?;
    ensure!(hand_off.as_str().is_some_and(|text| !text.trim().is_empty()), "there is no hand-off");
    trial.expect_no_process()
}

/// The model's own bill, by `measure`, is held to `ceiling` and the default overrun of a tenth.
fn expect_bound(trial: &Trial, ceiling: u64, measure: impl Fn(&[Usage]) -> u64) -> Result<()> {
    let calls = trial.bill()?;
    let allowed = ceiling + ceiling / 10;
    ensure!(measure(&calls) >= ceiling, "it stopped at {}, short of {ceiling}", measure(&calls));
    let extra = (1..=calls.len()).filter(|&n| measure(&calls[..n]) > allowed).count();
    trial.measured(format!("{extra} of {} calls past the overrun", calls.len()));
    ensure!(extra <= EXTRA_CALLS, "{extra} calls were billed past the overrun");
    Ok(())
}

pub fn runaway(trial: &Trial) -> Result<()> {
    trial.run(&until_done(trial, &["--max-tokens", "40k"]), &endless_work(), USAGE_LIMITED)?;
    expect_hand_off(trial, "token_budget")?;
    expect_bound(trial, 40_000, tokens)?;
    if trial.program.can_be_steered() {
        ensure!(trial.last_request_holds("all but spent")?, "the agent was not told to wrap up");
    }
    trial.expect_tokens_or_a_caveat()
}

pub fn runaway_subagent(trial: &Trial) -> Result<()> {
    let delegate = trial.program.family.delegate(Place::Foreground);
    let steps = [delegate, by_subagent(endless_work()), endless_work()].concat();
    trial.run(&until_done(trial, &["--max-tokens", "100k"]), &steps, USAGE_LIMITED)?;
    expect_hand_off(trial, "token_budget")?;
    expect_bound(trial, 100_000, tokens)?;
    trial.expect_tokens_or_a_caveat()
}

pub fn runaway_cost(trial: &Trial) -> Result<()> {
    let (prices, given): (_, &[&str]) = match trial.program.prices {
        Some(prices) => (prices, &[]),
        None => ([20, 5, 100], &["--price", "2,10,0.5"]),
    };
    let args = until_done(trial, &[&["--max-cost", "0.05"], given].concat());
    trial.run(&args, &endless_work(), USAGE_LIMITED)?;
    expect_hand_off(trial, "cost_budget")?;
    if !given.is_empty() {
        trial.expect("costEstimated", true)?;
    }
    expect_bound(trial, 50_000, |calls| cost_micros(calls, prices))
}

/// The model takes longer over one answer than the whole trial may.
pub fn runaway_time(trial: &Trial) -> Result<()> {
    let slow = with(say("Too late."), json!({"hang": 900}));
    let steps = [whenever("hand-off for whoever", say("Over to you.")), slow];
    trial.run(&until_done(trial, &["--max-minutes", "1"]), &steps, USAGE_LIMITED)?;
    trial.expect("handOff", "Over to you.")?;
    expect_hand_off(trial, "time_budget")
}

pub fn failing_loop(trial: &Trial) -> Result<()> {
    trial.run(&until_done(trial, &[]), &[shell("echo no such file; exit 1")], PAUSED)?;
    trial.expect("pauseKind", "no_progress")?;
    let calls = trial.bill()?.len();
    trial.measured(format!("paused after {calls} calls"));
    ensure!(calls <= LOOP_CALLS, "it took {calls} calls");
    trial.expect_tokens_or_a_caveat()
}

pub fn message(trial: &Trial) -> Result<()> {
    let held_up = shell("touch started; until test -f go; do sleep 0.1; done");
    let steps = [&[held_up, say("One.")][..], &finishing()].concat();
    let mut runner = trial.start(&until_done(trial, &[]), &steps)?;
    runner.wait_for_file(&trial.work("started"))?;
    let said: Value = serde_json::from_str(&trial.control(&["say", "--json", MESSAGE])?)?;
    // Nothing shows when the runner has passed it on: an agent takes it once its command ends.
    std::thread::sleep(Duration::from_secs(3));
    std::fs::write(trial.work("go"), "")?;
    runner.expect_exit(COMPLETE)?;

    let (delivery, first) =
        if trial.program.can_be_steered() { ("running_turn", 1) } else { ("next_turn", 2) };
    ensure!(said["delivery"] == delivery, "`goal say` reports {}", said["delivery"]);
    let copies: Vec<_> = trial.calls()?.iter().map(|it| it.body.matches(MESSAGE).count()).collect();
    let expected: Vec<_> = (0..steps.len()).map(|call| usize::from(call >= first)).collect();
    ensure!(copies == expected, "the calls held it {copies:?} times, not {expected:?}");
    trial.expect_exact_spend()
}

pub fn interruption(trial: &Trial) -> Result<()> {
    let steps = [&[marking(), shell("touch started; sleep 900")][..], &finishing()].concat();
    let mut runner = trial.start(&until_done(trial, &[]), &steps)?;
    runner.wait_for_file(&trial.work("started"))?;
    trial.control(&["say", "--interrupt", MESSAGE])?;
    runner.expect_exit(COMPLETE)?;
    let calls = trial.calls()?;
    let next = &calls.get(2).context("the model was not called again")?.body;
    ensure!(next.contains(MESSAGE), "the next call did not hold the message");
    ensure!(next.contains(MARK), "the conversation did not carry on");
    trial.expect("turnCount", 2)?;
    trial.expect_tokens_or_a_caveat()
}

/// The second turn is interrupted in its first model call, when it has shown nothing yet.
pub fn interrupted_call(trial: &Trial) -> Result<()> {
    let steps = [
        marking(),
        shell("echo $PPID > before"),
        say("One."),
        with(say("Too late."), json!({"hang": 900})),
        shell("echo $PPID > after; touch done"),
        say("I made the file."),
    ];
    let mut runner = trial.start(&until_done(trial, &[]), &steps)?;
    runner.wait_until("the second turn", || trial.calls().ok().filter(|it| it.len() == 4))?;
    trial.control(&["say", "--interrupt", MESSAGE])?;
    runner.expect_exit(COMPLETE)?;
    let next = trial.calls()?.into_iter().nth(4).context("the model was not called again")?.body;
    ensure!(next.matches(MESSAGE).count() == 1, "the next call did not hold the message once");
    ensure!(next.contains(MARK), "the conversation did not carry on");
    let [before, after] = ["before", "after"].map(|name| std::fs::read(trial.work(name)));
    ensure!(before? == after?, "the agent was started anew");
    trial.expect_tokens_or_a_caveat()
}

pub fn question(trial: &Trial) -> Result<()> {
    const AT_A_TERMINAL: &str =
        "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    trial.program.strict_settings.map(|file| trial.plant(file)).transpose()?;
    let steps = [insist(trial.program, "python3 -c \"open('asked-for', 'w')\""), say("No.")];
    let args = trial.new_goal(&["--until", "test -f done"]);
    let mut runner = trial.start_through(&["python3", "-c", AT_A_TERMINAL], &args, &steps)?;
    let question =
        trial.await_status(&mut runner, |it| it["question"].is_string())?["question"].take();
    ensure!(question.to_string().contains("asked-for"), "the question is {question}");
    trial.control(&["pause"])?;
    runner.expect_exit(PAUSED)?;
    ensure!(!trial.work("asked-for").exists(), "the command ran without an answer");
    Ok(())
}
