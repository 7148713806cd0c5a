//! What only a whole runner can show about its processes and its own output.

#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::harness::{Running, SLEEPER, Sandbox, assert_ends};

/// `program ARGS` in the sandbox's surroundings, with `goal` as `$GOAL`.
fn beside_goal(sandbox: &Sandbox, program: &str, args: &[&str]) -> Running {
    let goal = sandbox.command(&[]);
    let mut command = Command::new(program);
    command.args(args).current_dir(sandbox.workspace()).env_clear().env("GOAL", goal.get_program());
    command.envs(goal.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Running::start(command.stdin(std::process::Stdio::null()))
}

#[test]
fn killing_the_runners_whole_group_ends_even_a_daemon_of_an_earlier_turn() {
    let sandbox = Sandbox::new();
    let daemon = r#"(env -i setsid sh -c 'trap "" TERM; echo $$ > $0.new; mv $0.new $0; exec sleep 600' "$OUT/daemon" &)"#;
    let agent = format!(
        r#"if [ $GOAL_TURN_NUMBER = 1 ]; then {daemon}; else echo $PPID > "$OUT/runner"; {SLEEPER}; fi"#
    );
    let _runner = Running::start(sandbox.command(&["run", "x", "--exec", &agent]).process_group(0));
    let pids = ["pid", "daemon"].map(|name| sandbox.read_out(name));
    assert!(pids.iter().all(|pid| fs::exists(format!("/proc/{}/fd/0", pid.trim())).unwrap()));

    let group = Pid::from_raw(sandbox.read_out("runner").trim().parse().unwrap()).unwrap();
    kill_process_group(group, Signal::KILL).unwrap();
    pids.iter().for_each(|pid| assert_ends(pid));
}

#[test]
fn a_command_that_asks_the_terminal_fails_instead_of_stopping() {
    let sandbox = Sandbox::new();
    let run = r#"true </dev/tty && "$GOAL" run x --exec 'read answer </dev/tty || exit 9'"#;
    beside_goal(&sandbox, "script", &["-qec", run, "/dev/null"]).wait().exits(3).says("status 9");
}

#[test]
fn the_runners_own_log_in_the_workspace_is_not_progress() {
    for redirection in ["> log 2>&1", "2>&1 | cat | tee log"] {
        let sandbox = Sandbox::new();
        // Each turn waits until the log has grown during it.
        let agent = r#"until grep -qi "turn $GOAL_TURN_NUMBER" log; do sleep 0.02; done"#;
        let wait_for_log = "until test -e log; do sleep 0.02; done";
        let run = format!(
            r#"{{ {wait_for_log}; "$GOAL" run x --max-turns 6 --exec '{agent}'; }} {redirection}"#
        );
        beside_goal(&sandbox, "sh", &["-c", &run]).wait();
        let goal = sandbox.current();
        assert_eq!((&goal["pauseKind"], &goal["turnCount"]), (&"no_progress".into(), &3.into()));
    }
}
