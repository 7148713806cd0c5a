//! `--detach`.

use std::process::Command;

use rustix::process::{Pid, Signal, getsid, kill_process};
use serde_json::json;

use crate::harness::{Outcome, SLEEPER, Sandbox, WORKER, assert_ends, assert_has};

/// A detached runner, which is killed when dropped if the test has failed.
struct Detached(String);

impl Detached {
    fn of(outcome: &Outcome) -> Self {
        Self(outcome.stdout.split_once("process ").unwrap().1.split('.').next().unwrap().to_owned())
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.0.parse().unwrap()).unwrap()
    }
}

impl Drop for Detached {
    fn drop(&mut self) {
        if std::thread::panicking() {
            _ = kill_process(self.pid(), Signal::KILL);
        }
    }
}

/// Reads pipes to their end, as `$(goal …)` does.
fn piped(mut command: Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[test]
fn it_returns_once_the_run_has_begun_and_holds_on_to_nothing() {
    let sandbox = Sandbox::new();
    let run = sandbox.command(&[
        "run",
        "x",
        "--exec",
        SLEEPER,
        "--detach",
        "--name",
        "n",
        "--max-cost",
        "1",
    ]);
    let outcome =
        piped(run).exits(0).says("goal --name n log --follow").says("goal --name n pause");
    let runner = Detached::of(&outcome.says("cost cannot be counted"));
    assert_has(
        &sandbox.goal(&["status", "--json", "--name", "n"]).json(),
        json!({"attached": true}),
    );
    assert_eq!(getsid(Some(runner.pid())).unwrap(), runner.pid());
    sandbox.goal(&["run", "--detach", "--name", "n"]).exits(6).says("another runner");
    sandbox.goal(&["pause", "--name", "n"]).exits(0);
    assert_ends(&runner.0);

    let resume = [
        "resume",
        "--name",
        "n",
        "--detach",
        "--json",
        "--exec",
        WORKER,
        "--until",
        "test -s work.txt",
    ];
    let notify = ["--notify", r#"cat > "$OUT/new"; mv "$OUT/new" "$OUT/notice""#];
    assert!(sandbox.goal(&[&resume[..], &notify].concat()).exits(0).json()["goal"].is_object());
    assert!(sandbox.read_out("notice").contains("complete"));
}

#[test]
fn a_failure_to_begin_is_reported_with_its_code() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.goal(&["run", "x", "--agent", "codex", "--detach"]).exits(2).says("not on PATH");
    sandbox
        .run(WORKER, &["--detach", "--worktree", "--setup", "echo broken; false"])
        .exits(1)
        .says("broken");
    sandbox.goal(&["resume", "--detach"]).exits(6).says("no Goal");
    sandbox.plan("## a\nafter: z", &[]);
    sandbox.start_plan(&["--detach"]).wait().exits(2).says("line 2");
    assert!(sandbox.current().is_null());
}

#[test]
fn the_objective_can_come_from_stdin() {
    let sandbox = Sandbox::new();
    let run = ["run", "-f", "-", "--exec", "echo GOAL COMPLETE: done", "--detach"];
    let runner = Detached::of(&sandbox.goal_with_input(&run, "from a pipe").exits(0));
    assert_ends(&runner.0);
    assert_has(&sandbox.current(), json!({"objective": "from a pipe", "status": "complete"}));
}

#[test]
fn a_detached_plan_is_followed_and_paused() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("## a\nuntil: test -e a\n## b", &[("a", "touch a"), ("b", SLEEPER)]);
    let outcome = piped(sandbox.plan_command(&["--detach"])).exits(0).says("goal plan pause plan");
    let runner = Detached::of(&outcome);
    assert_has(&sandbox.plan_status(), json!({"status": "running"}));
    let follower = sandbox.spawn(&["plan", "status", "--follow"]);
    let agent = sandbox.read_out("pid");
    sandbox.goal(&["plan", "pause", "plan"]).exits(0).says("1 of 2 landed").says("goal plan run");
    assert_ends(&agent);
    assert_ends(&runner.0);
    follower.wait().exits(0).says("1 of 2 landed");
    sandbox.goal(&["plan", "pause"]).exits(6).says("not running");
}

/// Options that each earn a warning, and words of those warnings.
const DOUBTFUL: [&str; 7] =
    ["--detach", "--protect", "nothing/**", "--max-cost", "1", "--check", "sh -c 'true | cat'"];
const WARNINGS: [&str; 3] = ["matches no file", "cost cannot be counted", "may go unseen"];

fn assert_warns(outcome: &Outcome, more: &[&str]) {
    for words in WARNINGS.iter().chain(more) {
        assert!(outcome.stderr.contains(words), "no `{words}` in: {}", outcome.stderr);
    }
}

#[test]
fn run_and_resume_print_their_warnings_before_they_return() {
    for format in [&[][..], &["--json"]] {
        let sandbox = Sandbox::with_base_commit();
        sandbox.write("draft.txt", "not committed");
        let run = ["run", "x", "--exec", SLEEPER, "--worktree", "--until", "true"];
        let outcome = sandbox.goal(&[&run[..], &DOUBTFUL, format].concat()).exits(0);
        sandbox.goal(&["pause"]).exits(0);
        sandbox.status_when(|status| status["attached"] == false);
        assert_warns(&outcome, &["stay behind", "passes already"]);
        assert!(format.is_empty() || outcome.json()["goal"].is_object());

        let outcome = sandbox.goal(&[&["resume"][..], &DOUBTFUL, format].concat()).exits(0);
        sandbox.goal(&["pause"]).exits(0);
        sandbox.status_when(|status| status["attached"] == false);
        assert_warns(&outcome, &[]);
    }
}

#[test]
fn a_plan_prints_the_warnings_of_tasks_that_have_yet_to_start() {
    for format in [&[][..], &["--json"]] {
        let sandbox = Sandbox::with_base_commit();
        sandbox.write("draft.txt", "not committed");
        sandbox.plan("## a\n## b\nafter: a", &[("a", SLEEPER)]);
        let outcome = piped(sandbox.plan_command(&[&DOUBTFUL[..], format].concat())).exits(0);
        sandbox.goal(&["plan", "pause"]).exits(0);
        assert_warns(&outcome, &["stay behind", " a: --protect", "a, b: a failure inside"]);
        assert!(format.is_empty() || outcome.json()["tasks"].is_array());
    }
}
