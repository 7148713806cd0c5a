//! What only a whole runner can show about its processes and its own output.

#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::harness::{Running, SLEEPER, Sandbox, assert_ends, eventually, is_running};
use crate::scripted::Via;

/// `program ARGS` in the sandbox's surroundings, with `goal` as `$GOAL`.
pub fn beside_goal(sandbox: &Sandbox, program: &str, args: &[&str]) -> Running {
    let goal = sandbox.command(&[]);
    let mut command = Command::new(program);
    command.args(args).current_dir(sandbox.workspace()).env_clear().env("GOAL", goal.get_program());
    command.envs(goal.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Running::start(command.stdin(std::process::Stdio::null()))
}

#[test]
fn killing_the_runners_whole_group_ends_even_a_daemon_of_an_earlier_turn() {
    let sandbox = Sandbox::new();
    let daemon = r#"(env -i setsid sh -c 'trap "" TERM; $1 $$ > $0.new; mv $0.new $0; exec sleep 600' "$OUT/daemon" "$IDENTIFY" &)"#;
    let agent = format!(r#"if [ $GOAL_TURN_NUMBER = 1 ]; then {daemon}; else {SLEEPER}; fi"#);
    let runner = Running::start(sandbox.command(&["run", "x", "--exec", &agent]).process_group(0));
    let pids = ["pid", "daemon"].map(|name| sandbox.read_out(name));
    assert!(pids.iter().all(|pid| is_running(pid)));

    let group = Pid::from_raw(runner.id().cast_signed()).unwrap();
    kill_process_group(group, Signal::KILL).unwrap();
    pids.iter().for_each(|pid| assert_ends(pid));
}

/// Shell functions. `serve NAME` leaves a process with no parent, group, session or variable of
/// ours, and `running NAME` says whether it is still there.
const SERVERS: &str = r#"
serve() {
  rm -f "$OUT/$1"
  (env -i setsid sh -c 'echo $$ > $0; exec sleep 600' "$OUT/$1" > /dev/null 2>&1 &)
  until test -s "$OUT/$1"; do sleep 0.01; done
}
running() { test -s "$OUT/$1" && test -e "/proc/$(cut -d@ -f1 "$OUT/$1")/fd/0"; }
"#;

/// Keeps a job from its first turn on, and notes at each turn which servers run.
const OBSERVER: &str = r#"
[ -e "$OUT/job" ] || serve job
for name in job server; do if running $name; then printf '%s ' $name; fi; done >> "$OUT/seen"
echo "$GOAL_TURN_NUMBER" >> work.txt
printf '%s\n' 'GOAL COMPLETE: it works'
"#;

const REJECTION: &str = r#"echo '{"decision": "reject", "reason": "not yet"}'"#;

#[test]
fn a_server_ends_with_the_command_that_started_it_and_the_agents_job_goes_on() {
    for (option, ending) in [("--check", "false"), ("--until", "false"), ("--judge", REJECTION)] {
        let sandbox = Sandbox::new().unconfined();
        let command = format!("{SERVERS} serve server; {ending}");
        sandbox.run(&format!("{SERVERS}{OBSERVER}"), &[option, &command, "--max-turns", "2"]);
        assert!(sandbox.out().join("server").exists(), "{option} never ran");
        assert!(sandbox.read_out("seen").starts_with("job job "), "{option}");
        assert!(!sandbox.read_out("seen").contains("server"), "{option}");
    }
}

#[test]
fn a_server_ends_with_the_read_only_agent_that_started_it() {
    for via in Via::BOTH {
        let sandbox = Sandbox::new().unconfined();
        let agent =
            format!("{SERVERS} if [ $N = 2 ]; then serve server; {REJECTION}; else {OBSERVER} fi");
        sandbox.drive(via, &agent, &["--judge", "agent", "--max-turns", "2"]);
        assert!(sandbox.out().join("server").exists(), "{via:?}");
        assert!(sandbox.read_out("seen").starts_with("job job "), "{via:?}");
        assert!(!sandbox.read_out("seen").contains("server"), "{via:?}");
    }
}

/// Waits until `runner` has a watchdog other than `former`.
fn watchdog_of(runner: &Running, former: Option<Pid>) -> Pid {
    eventually("a watchdog", || {
        let parent = runner.id().to_string();
        let listing = Command::new("ps").args(["-o", "pid=,comm=", "--ppid", &parent]).output();
        let listing = String::from_utf8(listing.unwrap().stdout).unwrap();
        let ids = listing.lines().filter_map(|line| line.strip_suffix("agent-watchdog"));
        ids.filter_map(|id| Pid::from_raw(id.trim().parse().unwrap()))
            .find(|id| Some(*id) != former)
    })
}

/// Leaves nobody to clear up, as a power cut does.
pub fn kill_with_watchdog(runner: Running) {
    let watchdog = watchdog_of(&runner, None);
    // Frozen, so that it cannot replace its watchdog.
    runner.signal(Signal::STOP);
    let stat = format!("/proc/{}/stat", runner.id());
    eventually("a stop", || fs::read_to_string(&stat).unwrap().contains(") T ").then_some(()));
    kill_process(watchdog, Signal::KILL).unwrap();
    drop(runner);
}

#[test]
fn a_dead_watchdog_is_replaced() {
    let sandbox = Sandbox::new();
    let runner = sandbox.start(SLEEPER, &[]);
    let agent = sandbox.read_out("pid");
    let mut watchdog = watchdog_of(&runner, None);
    for _ in 0..2 {
        kill_process(watchdog, Signal::KILL).unwrap();
        watchdog = watchdog_of(&runner, Some(watchdog));
    }
    assert!(is_running(&agent));
    runner.signal(Signal::KILL);
    assert_ends(&agent);
}

#[test]
fn the_next_run_first_ends_an_agent_that_outlived_runner_and_watchdog() {
    let sandbox = Sandbox::new().unconfined();
    let agent = format!(
        r#"{SERVERS}
        if [ ! -e "$OUT/pid" ]; then serve job; {SLEEPER}; fi
        if running pid || running job; then echo two; else echo one; fi > "$OUT/agents""#
    );
    let runner = sandbox.start(&agent, &["--until", "true", "--baseline=false"]);
    let old_agent = sandbox.read_out("pid");
    kill_with_watchdog(runner);

    assert!(is_running(&old_agent));

    sandbox.goal(&["run"]).exits(0);
    assert_eq!(sandbox.read_out("agents"), "one\n");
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
