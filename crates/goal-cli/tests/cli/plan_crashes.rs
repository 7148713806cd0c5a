//! Real kills of a plan's runner.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::harness::{Running, SLEEPER, Sandbox, assert_ends};

/// A `git` that kills the runner which started it: before its `$KILL_AT`th call since the second
/// task asked to land, or, for the next number, after it.
const KILLING_GIT: &str = r#"#!/bin/sh
PATH=/usr/bin:/bin
count() {
  [ -z "$GOAL_TURN" ] && [ -e "$OUT/armed" ] || return 0
  echo >> "$OUT/calls"
  [ "$(wc -l < "$OUT/calls")" != "$KILL_AT" ] || { kill -9 $PPID; exit 1; }
}
count; git "$@"; status=$?; count; exit $status"#;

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
    let git = sandbox.out().join("git");
    fs::write(&git, KILLING_GIT).unwrap();
    fs::set_permissions(git, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = sandbox.plan_command(&["--jobs", "2"]);
    command
        .env("PATH", format!("{}:/usr/bin:/bin", sandbox.out().display()))
        .env("KILL_AT", step.to_string());
    let was_killed = Running::start(&mut command).wait().code.is_none();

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
