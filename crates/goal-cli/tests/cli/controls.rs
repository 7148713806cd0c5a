//! The user's controls, with and without a runner.

use serde_json::json;

use crate::harness::{Running, SLEEPER, Sandbox, WORKER, assert_ends, assert_has, eventually};

#[test]
fn with_no_goal_status_is_null_and_controls_say_how_to_begin() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.status(), json!({"goal": null, "activity": "idle", "attached": false}));
    sandbox.goal(&["status"]).exits(0).says("goal run \"OBJECTIVE\"");
    for control in [&["pause"][..], &["resume"], &["clear"], &["say", "hi"], &["edit", "y"]] {
        sandbox.goal(control).exits(6).says("there is no Goal");
    }
    sandbox.goal(&["run"]).exits(2).says("goal run \"OBJECTIVE\"");
    assert!(!sandbox.home().exists());
}

#[test]
fn an_unfinished_goal_is_replaced_only_when_asked() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "first"]).exits(0).says("goal run");
    sandbox.goal(&["status"]).exits(0).says("active, not running");
    sandbox.goal(&["resume"]).exits(6).says("cannot resume a Goal that is active");
    sandbox.run(WORKER, &[]).exits(6).says("--replace");
    sandbox.goal(&["set", "--replace", "--max-turns", "1"]).exits(2).says("OBJECTIVE");
    assert_has(&sandbox.current(), json!({"objective": "first", "turnCount": 0}));
    sandbox.goal(&["say", "unheard"]).exits(0);
    sandbox.run("echo 'GOAL COMPLETE: yes'", &["--replace"]).exits(0).says("never ran: unheard");
    sandbox.goal(&["set", "third"]).exits(0);
    assert_eq!(sandbox.events("created").len(), 3);
}

#[test]
fn bad_input_is_refused_before_any_goal_exists() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", " \n"]).exits(2).says("the objective is empty");
    sandbox.goal_with_input(&["set", "-f", "-"], "x".repeat(300_000)).exits(2).says("262144");
    sandbox.goal_with_input(&["set", "-f", "-"], "x".repeat(5_000_000)).exits(2).says("262144");
    sandbox.goal_with_input(&["set", "-f", "-"], b"\xff\xfex\0").exits(2).says("UTF-8");
    sandbox.goal(&["set", "-f", "missing.md"]).exits(2).says("missing.md");
    sandbox.goal(&["set", "x", "--name", "../x"]).exits(2).says("a name starts with");
    sandbox.goal(&["set", "x", "-C", "missing"]).exits(2).says("not a folder");
    sandbox.goal(&["run", "x"]).exits(2).says("--exec CMD");
    sandbox.goal(&["run", "x", "--agent", "qwen"]).exits(2).says("not on PATH");
    sandbox.run(WORKER, &["--max-turns", "0"]).exits(2).says("--max-turns");
    assert_eq!(sandbox.status()["goal"], json!(null));

    sandbox.goal_with_input(&["set", "-f", "-"], "\u{feff}目標\r\nline two \r\n").exits(0);
    assert_eq!(sandbox.current()["objective"], "目標\nline two");
}

#[test]
fn goals_are_told_apart_by_name_and_found_from_subfolders() {
    let sandbox = Sandbox::new();
    sandbox.write("deep/er/file", "");
    sandbox.goal(&["set", "docs", "--name", "docs"]).exits(0).says("goal --name docs run");
    sandbox.goal(&["status"]).exits(0).says("--name among: docs");
    sandbox.goal(&["set", "outer"]).exits(0);
    let objective = |args: &[&str]| {
        sandbox.goal(&[args, &["status", "--json"]].concat()).json()["goal"]["objective"].take()
    };
    assert_eq!(objective(&["-C", "deep/er"]), "outer");
    sandbox.goal(&["-C", "deep", "set", "inner"]).exits(0);
    assert_eq!([objective(&["-C", "deep/er"]), objective(&[])], ["inner", "outer"]);

    let wanderer = r#"pwd > "$OUT/pwd"; cd /; goal propose complete --reason done"#;
    sandbox.goal(&["-C", "deep/er", "--name", "docs", "run", "--exec", wanderer]).exits(0);
    assert_eq!(sandbox.read_out("pwd").trim(), sandbox.workspace().to_str().unwrap());
    assert_eq!(sandbox.current()["status"], "active");
}

fn asleep_in_a_turn(sandbox: &Sandbox) -> (Running, String) {
    (sandbox.start(SLEEPER, &[]), sandbox.read_out("pid"))
}

#[test]
fn a_second_runner_is_refused_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let (_runner, _) = asleep_in_a_turn(&sandbox);
    let before = sandbox.current()["goalId"].take();
    sandbox.goal(&["run"]).exits(6).says("another runner");
    sandbox.run(WORKER, &["--replace"]).exits(6).says("another runner");
    assert_has(&sandbox.status(), json!({"activity": "running", "attached": true}));
    assert_eq!(sandbox.current()["goalId"], before);
}

#[test]
fn pause_and_clear_end_the_turn_and_the_run() {
    for (control, status) in [("pause", json!("paused")), ("clear", json!(null))] {
        let sandbox = Sandbox::new();
        let (runner, agent) = asleep_in_a_turn(&sandbox);
        sandbox.goal(&[control]).exits(0);
        runner.wait().exits(3);
        assert_ends(&agent);
        assert_eq!(sandbox.current()["status"], status);
        assert_eq!(sandbox.events("turn_finished").len(), 0);
    }
}

#[test]
fn resume_right_after_pause_waits_for_the_old_runner() {
    let sandbox = Sandbox::new();
    let (runner, _) = asleep_in_a_turn(&sandbox);
    sandbox.goal(&["pause", "--reason", "lunch"]).exits(0);
    sandbox.goal(&["resume", "--exec", "echo 'GOAL COMPLETE: yes'"]).exits(0);
    runner.wait().exits(3).says("lunch");
}

#[test]
fn an_edit_cancels_the_turn_and_the_next_is_told() {
    let sandbox = Sandbox::new();
    let agent = format!(
        r#"tee "$OUT/prompt" | grep -q 'new plan' && {{ echo 'GOAL COMPLETE: yes'; exit; }}; {SLEEPER}"#
    );
    let runner = sandbox.start(&agent, &[]);
    let first = sandbox.read_out("pid");
    sandbox.goal(&["edit", "the new plan"]).exits(0);
    runner.wait().exits(0);
    assert_ends(&first);
    assert!(sandbox.read_out("prompt").contains("The objective has changed"));
    assert_has(&sandbox.current(), json!({"revision": 2, "turnCount": 1}));
}

#[test]
fn a_runner_takes_up_a_replacement_with_its_own_options() {
    let sandbox = Sandbox::new();
    let (runner, agent) = asleep_in_a_turn(&sandbox);
    sandbox
        .goal(&["set", "y", "--replace", "--exec", "touch done", "--until", "test -f done"])
        .exits(0);
    runner.wait().exits(0);
    assert_ends(&agent);
    assert_has(&sandbox.current(), json!({"objective": "y", "assurance": "checks"}));
}

#[test]
fn messages_get_turns_in_order_until_the_session_cap() {
    let sandbox = Sandbox::new();
    let agent = r#"echo "$GOAL_TURN_KIND $(grep '^note')" >> "$OUT/turns""#;
    sandbox.goal(&["set", "x", "--exec", agent, "--max-session-turns", "2"]).exits(0);
    for note in ["one", "two", "three"] {
        sandbox.goal(&["say", "note", note]).exits(0);
    }
    sandbox.goal(&["run"]).exits(53).says("note three");
    assert_has(
        &sandbox.current(),
        json!({"pauseKind": "session_turns", "unansweredMessages": ["note three"]}),
    );
    sandbox.goal(&["run"]).exits(53);
    sandbox.goal(&["resume"]).exits(3);
    let turns =
        "user note one\nuser note two\nuser note three\n".to_owned() + &"continuation \n".repeat(3);
    assert_eq!(sandbox.read_out("turns"), turns);
}

#[test]
fn an_agent_that_only_talks_gets_three_turns_and_three_more_on_resume() {
    let sandbox = Sandbox::new();
    sandbox.run("echo thinking", &[]).exits(3).says("the same reply");
    assert_has(
        &sandbox.current(),
        json!({"pauseKind": "no_progress", "turnCount": 3, "noProgressTurns": 3}),
    );
    sandbox.goal(&["resume"]).exits(3);
    assert_has(&sandbox.current(), json!({"pauseKind": "no_progress", "turnCount": 6}));
}

#[test]
fn an_agents_commands_work_only_in_a_live_turn() {
    let sandbox = Sandbox::new();
    sandbox.run(r#"echo "$GOAL_TURN" > "$OUT/finished""#, &[]).exits(3);
    let runner = sandbox.spawn(&[
        "resume",
        "--exec",
        &format!(r#"echo "$GOAL_TURN" > "$OUT/voided"; {SLEEPER}"#),
    ]);
    sandbox.read_out("pid");
    sandbox.goal(&["pause"]).exits(0);
    runner.wait().exits(3);

    let within = |turn: &str, args: &[&str]| {
        Running::start(sandbox.command(args).env("GOAL_TURN", turn.trim())).wait()
    };
    let (finished, voided) = (sandbox.read_out("finished"), sandbox.read_out("voided"));
    let propose = ["propose", "complete", "--reason", "late"];
    sandbox.goal(&propose).exits(6).says("GOAL_TURN is not set");
    within("nonsense", &propose).exits(6);
    within(&voided, &propose).exits(6).says("cancelled");
    within(&voided, &["wait", "5m"]).exits(6);
    within(&finished, &["report", "--tokens", "5"]).exits(6);
    within(&voided, &["report", "--tokens", "7"]).exits(0);
    within(&voided, &["report", "--cost", "NaN"]).exits(2);
    assert_has(&sandbox.current(), json!({"tokensUsed": 7, "status": "paused"}));
}

#[test]
fn a_run_goes_on_when_nobody_reads_its_output() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.command(&["run", "x", "--exec", WORKER, "--max-turns", "3"]);
    let mut child = command.stdout(writer).spawn().unwrap();
    assert_eq!(eventually("the run to end", || child.try_wait().unwrap()).code(), Some(4));
}

#[test]
fn text_may_start_with_a_dash_but_a_mistyped_flag_is_no_text() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "--replac"]).exits(2).says("--replace");
    sandbox.goal(&["set", "--untill=cargo test"]).exits(2).says("--until");
    sandbox.goal(&["set", "- one\n- two", "--max-turns", "2"]).exits(0);
    assert_has(&sandbox.current(), json!({"objective": "- one\n- two", "turnBudget": 2}));
    sandbox.goal(&["edit", "--json must print JSON"]).exits(0);
    sandbox.goal(&["say", "-Werror is on"]).exits(0);
    assert_has(
        &sandbox.current(),
        json!({"objective": "--json must print JSON", "unansweredMessages": ["-Werror is on"]}),
    );
}

#[test]
fn hints_lead_to_the_goal_that_was_meant() {
    let sandbox = Sandbox::new();
    sandbox.write("deep/file", "");
    let _runner = sandbox.start(SLEEPER, &["--name", "docs"]);
    sandbox.read_out("pid");
    sandbox.goal(&["run", "--name", "docs"]).exits(6).says("`goal --name docs pause`");
    sandbox.goal(&["set", "y", "--name", "docs"]).exits(6).says("`goal --name docs log --follow`");
    sandbox.goal(&["-C", "deep", "status"]).exits(0).says("--name among: docs");
}

#[test]
fn the_goal_of_a_deleted_workspace_can_be_read_and_cleared() {
    let sandbox = Sandbox::new();
    sandbox.write("gone/file", "");
    sandbox.goal(&["-C", "gone", "set", "left behind"]).exits(0);
    std::fs::remove_dir_all(sandbox.workspace().join("gone")).unwrap();
    sandbox.goal(&["-C", "gone/", "status"]).exits(0).says("left behind");
    sandbox.goal(&["-C", "gone", "clear"]).exits(0);
    sandbox.goal(&["-C", "gone", "set", "again"]).exits(2).says("not a folder");
    sandbox.goal(&["-C", "never", "status"]).exits(2).says("not a folder");
}

#[test]
fn controls_that_race_an_edit_all_take_effect() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "x"]).exits(0);
    let racers: Vec<Running> =
        ["edit", "say"].repeat(12).iter().map(|verb| sandbox.spawn(&[verb, "words"])).collect();
    for racer in racers {
        racer.wait().exits(0);
    }
    assert_has(
        &sandbox.current(),
        json!({"revision": 13, "unansweredMessages": vec!["words"; 12]}),
    );
}

#[test]
fn a_new_goal_in_a_subfolder_says_that_it_leaves_the_enclosing_one() {
    let sandbox = Sandbox::new();
    sandbox.write("deep/file", "");
    assert_eq!(sandbox.goal(&["set", "outer"]).exits(0).stderr, "");
    sandbox.goal(&["-C", "deep", "set", "inner", "--replace"]).exits(0).says("stays as it is");
    assert_eq!(sandbox.current()["objective"], "outer");
}
