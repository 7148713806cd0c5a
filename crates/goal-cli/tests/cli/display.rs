//! What `run`, `log` and `status` print.

use std::process::Command;

use crate::harness::{Running, Sandbox, WORKER, eventually};

/// Without times, dates and durations.
fn steady(output: &str) -> String {
    let line = |line: &str| match line.as_bytes() {
        [_, _, b':', _, _, b':', ..] => format!("00:00:00{}", &line[8..]),
        [_, _, _, _, b'-', _, _, b'-', _, _] => "0000-00-00".to_owned(),
        _ if line.starts_with("Used") => {
            let figures: Vec<&str> = line.split(" · ").collect();
            format!("{} · TIME · {}", figures[0], figures[2..].join(" · "))
        }
        _ => line.to_owned(),
    };
    output.lines().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_demo_rejects_a_false_done_hands_off_and_completes() {
    let sandbox = Sandbox::new();
    sandbox.write(".goal/settings.json", "not JSON");
    let demo = sandbox.goal(&["demo"]).exits(0);
    insta::assert_snapshot!(steady(&demo.stdout));
    assert!(!sandbox.home().exists());
}

#[test]
fn the_demo_works_under_any_name_of_the_program() {
    let sandbox = Sandbox::new();
    let goal = sandbox.command(&[]);
    let renamed = sandbox.out().join("goal-linux-x64");
    // By another process: a file that this one had open for writing could not be run at once.
    assert!(Command::new("cp").arg(goal.get_program()).arg(&renamed).status().unwrap().success());
    let mut demo = Command::new(renamed);
    demo.env_clear().envs(goal.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Running::start(demo.arg("demo")).wait().exits(0).says("verified by its checks");
}

#[test]
fn json_mode_prints_the_events_that_the_log_has_and_nothing_else() {
    let sandbox = Sandbox::new();
    let run =
        sandbox.run(WORKER, &["--max-turns", "1", "--json", "--on-stop", "echo stopped"]).exits(4);
    assert_eq!(run.json_lines(), sandbox.goal(&["log", "--json"]).json_lines());
    assert_eq!(run.stderr, "stopped\n");
}

#[test]
fn the_log_shows_the_last_events_and_follows_new_ones() {
    let sandbox = Sandbox::new();
    sandbox.run(WORKER, &["--max-turns", "1"]).exits(4);
    let all = sandbox.goal(&["log", "--json"]).json_lines();
    assert_eq!(sandbox.goal(&["log", "--json", "-n", "3"]).json_lines(), all[all.len() - 3..]);
    assert_eq!(sandbox.goal(&["log", "--json", "-n", "1000"]).json_lines(), all);
    assert_eq!(sandbox.goal(&["log", "-n", "0"]).exits(0).stdout, "");

    let follower = sandbox.spawn(&["log", "--follow", "-n", "1"]);
    eventually("the backlog", || follower.stdout().contains("usage limited").then_some(()));
    sandbox.goal(&["say", "hello"]).exits(0);
    eventually("the new event", || follower.stdout().contains("hello").then_some(()));
    insta::assert_snapshot!(steady(&follower.stdout()), @"
    0000-00-00
    00:00:00  runtime  usage limited: The budget of 1 turn is spent. Resume to allow another 1 turn.
    00:00:00  user     message: hello
    ");
}

#[test]
fn no_control_sequence_reaches_the_terminal() {
    let sandbox = Sandbox::new();
    let nasty = "\x1b]0;title\x07\x1b[2Jtext\u{9b}\r";
    let agent = r"printf '\033[31mred\033]52;c;AAAA\007\n'";
    let check = format!("printf '%s' '{nasty}'; false");
    let run = sandbox
        .goal(&["run", nasty, "--exec", agent, "--until", &check, "--max-turns", "1"])
        .exits(4);
    let others = [&["status"][..], &["log", "--full"], &["set", "y"], &["set", "y", "-C", nasty]];
    for outcome in others.map(|args| sandbox.goal(args)).into_iter().chain([run]) {
        let printed = outcome.stdout + &outcome.stderr;
        assert!(
            printed.contains("text") && !printed.contains(['\x1b', '\x07', '\r', '\u{9b}']),
            "{printed:?}"
        );
    }
}
