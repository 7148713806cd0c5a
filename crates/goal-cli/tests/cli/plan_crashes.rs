//! Real kills of a plan's runner.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use std::process::Command;

use rustix::process::Signal;

use crate::harness::{Running, SLEEPER, Sandbox, assert_ends};

/// A `git` that kills the runner which started it: before its `$KILL_AT`th call since
/// `$OUT/armed` was made, or, for the next number, after it.
const KILLING_GIT: &str = r#"#!/bin/sh
PATH=/usr/bin:/bin
count() {
  [ -z "$GOAL_TURN" ] && [ -e "$OUT/armed" ] || return 0
  echo >> "$OUT/calls"
  [ "$(wc -l < "$OUT/calls")" != "$KILL_AT" ] || { kill -9 $PPID; exit 1; }
}
count; git "$@"; status=$?; count; exit $status"#;

fn is_killed_at(sandbox: &Sandbox, mut command: Command, step: usize) -> bool {
    let git = sandbox.out().join("git");
    fs::write(&git, KILLING_GIT).unwrap();
    fs::set_permissions(git, fs::Permissions::from_mode(0o755)).unwrap();
    command.env("PATH", format!("{}:/usr/bin:/bin", sandbox.out().display()));
    Running::start(command.env("KILL_AT", step.to_string())).wait().code.is_none()
}

/// Runs a plan whose second task has to merge. Says whether the kill came before its end.
fn survives_a_kill_at(step: usize) -> bool {
    let sandbox = Sandbox::with_base_commit();
    // The second task goes on once the first has no more use for git.
    let second = r#"await a.done; echo b > b; touch "$OUT/armed""#;
    let plan = r#"## a
        until: test -e a
        on-stop: touch "$OUT/a.done"
        ## b
        until: test -e b"#
        .replace("        ", "");
    sandbox.plan(&plan, &[("a", "await b.1; echo a > a"), ("b", second)]);
    let was_killed = is_killed_at(&sandbox, sandbox.plan_command(&["--jobs", "2"]), step);

    sandbox.start_plan(&["--jobs", "2"]).wait().exits(0);
    assert_eq!(sandbox.landed(), ["a", "b"], "killed at {step}");
    assert_eq!(sandbox.git("ls-tree --name-only goal/plan"), "a\nb\nbase.txt", "killed at {step}");
    assert_eq!((sandbox.prompts_of("a"), sandbox.prompts_of("b")), (1, 1), "killed at {step}");
    assert!(sandbox.worktrees().is_empty(), "killed at {step}");
    was_killed
}

fn kill_at_every_other_step(first: usize) {
    let kills = (first..).step_by(2).take_while(|step| survives_a_kill_at(*step)).count();
    assert!(kills >= 12, "a landing took only {kills} calls of git");
}

#[test]
fn a_kill_before_any_step_of_a_landing_loses_and_repeats_nothing() {
    kill_at_every_other_step(1);
}

#[test]
fn a_kill_after_any_step_of_a_landing_loses_and_repeats_nothing() {
    kill_at_every_other_step(2);
}

/// Kills `goal plan WORDS` ever later, each time in a new plan, and has the same command go on.
/// The branch must then have `files`, in `commits` commits of the plan's.
fn review_survives_kills(words: &[&str], (files, commits): (&str, usize)) {
    let command = [&["plan"], words].concat();
    let survives = |step: usize| {
        let sandbox = Sandbox::with_base_commit();
        let agent = r#"echo a > a; ! grep -q Shorter "$OUT/a.$N" || { touch revised; echo GOAL COMPLETE: done; }"#;
        sandbox.plan(
            "## a\nuntil: test -e a\n## b\nuntil: test -e b",
            &[("a", agent), ("b", "touch b"), ("update-1", "echo both > a")],
        );
        let pair =
            ["--setup", r#"mkdir "$OUT/database""#, "--teardown", r#"rmdir "$OUT/database""#];
        sandbox.start_plan(&pair).wait().exits(0);
        sandbox.write("a", "main\n");
        sandbox.commit();
        sandbox.signal_file("armed");
        let was_killed = is_killed_at(&sandbox, sandbox.command(&command), step);
        sandbox.start_plan(&[]).wait().exits(0);
        let count = || sandbox.git("rev-list --count --first-parent main..goal/plan");
        if count() == "2" {
            sandbox.goal(&command).exits(0);
        }
        assert_eq!(count(), commits.to_string(), "killed at {step}");
        assert_eq!(
            sandbox.git("ls-tree --name-only goal/plan").replace('\n', " "),
            files,
            "killed at {step}"
        );
        assert_eq!(
            sandbox.git("branch --format='%(refname:short)'"),
            "goal/plan\nmain",
            "killed at {step}"
        );
        assert!(
            sandbox.worktrees().is_empty() && !sandbox.out().join("database").exists(),
            "killed at {step}"
        );
        was_killed
    };
    // An odd stride meets both the moments before a call and those after one.
    let stride = std::env::var("GOAL_TEST_KILL_STRIDE").map_or(13, |it| it.parse().unwrap());
    let kills = (1..).step_by(stride).take_while(|step| survives(*step)).count();
    assert!(kills >= 4, "it took only {kills} kills");
}

#[test]
fn a_kill_during_a_rejection_loses_and_repeats_nothing() {
    review_survives_kills(&["reject", "a"], ("b base.txt", 3));
}

#[test]
fn a_kill_during_a_revision_loses_and_repeats_nothing() {
    review_survives_kills(&["revise", "a", "Shorter"], ("a b base.txt revised", 3));
}

#[test]
fn a_kill_during_an_update_loses_and_repeats_nothing() {
    review_survives_kills(&["update"], ("a b base.txt", 3));
}

#[test]
fn after_a_signal_the_same_command_goes_on_with_the_work_that_was_there() {
    for (signal, code) in
        [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::KILL, None)]
    {
        let sandbox = Sandbox::with_base_commit();
        let halfway = format!("if [ $N = 1 ]; then touch half; {SLEEPER}; fi; mv half b");
        let plan = "## a\nuntil: test -e a\n## b\nuntil: test -e b\n## c\nuntil: test -e c";
        sandbox.plan(plan, &[("a", "touch a"), ("b", &halfway), ("c", "touch c")]);
        let runner = sandbox.start_plan(&[]);
        let agent = sandbox.read_out("pid");
        runner.signal(signal);
        assert_eq!(runner.wait().code, code);
        assert_ends(&agent);
        assert_eq!(sandbox.prompts_of("c"), 0);
        sandbox.start_plan(&[]).wait().exits(0);
        assert_eq!(
            (sandbox.landed(), sandbox.prompts_of("a")),
            (["a", "b", "c"].map(String::from).to_vec(), 1)
        );
    }
}

#[test]
fn a_torn_last_line_of_the_log_is_dropped_and_damage_above_it_is_reported() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("## a\nuntil: test -e a", &[("a", "touch a"), ("b", "touch b")]);
    sandbox.start_plan(&[]).wait().exits(0);
    let log = sandbox.append_to_plan_log("0badc0de [{\"Sta");
    sandbox.plan("## a\n## b\nuntil: test -e b", &[]);
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!(sandbox.states(), ["landed", "landed"]);

    fs::write(&log, fs::read_to_string(&log).unwrap().replacen("Landed", "Handed", 1)).unwrap();
    sandbox.start_plan(&[]).wait().exits(1).says("is damaged at line").says("--replace");
}
