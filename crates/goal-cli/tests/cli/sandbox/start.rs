//! Proving the sandbox, saying which it is, and who may widen it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Mechanism, NOTHING, Trial, everywhere, finish};
use crate::harness::{PRETENCE, Running, assert_ends};

#[test]
fn the_doctor_the_status_and_the_prompt_tell_of_it() {
    everywhere(|trial| {
        let kind = if trial.mechanism == Mechanism::Namespaces { "namespaces" } else { "landlock" };
        assert_eq!(trial.goal(&["doctor", "--json"]).exits(0).json()["sandbox"]["kind"], kind);
        let script = "cat > $OUT/prompt; echo $TMPDIR > $OUT/temporary";
        finish(&mut trial.attempt(script, &[])).says(&format!("Sandbox   {kind}"));
        assert_eq!(trial.current()["sandbox"]["kind"], kind);
        assert!(trial.read_out("prompt").contains("You are in a sandbox"));
        assert!(!fs::exists(trial.read_out("temporary").trim()).unwrap());

        finish(&mut trial.attempt(script, &["--sandbox=false"])).says("Sandbox   none");
        assert!(!trial.read_out("prompt").contains("sandbox"));
    });
}

#[test]
fn with_none_nothing_runs_and_nothing_is_made() {
    let trial = Trial::new(Mechanism::Landlock, false);
    let without_any =
        |args: &[&str]| Running::start(trial.command(args).env(PRETENCE, "landlock-0")).wait();
    let run = ["run", "x", "--exec", "echo GOAL COMPLETE: ran", "--worktree"];
    without_any(&run).exits(2).says("there is no sandbox here").says("--sandbox=false");
    trial.plan("## a", &[]);
    without_any(&["plan", "run", "../out/plan.md", "--exec", "true"])
        .exits(2)
        .says("--sandbox=false");
    without_any(&["doctor"]).exits(2).says("--sandbox=false");
    assert!(trial.current().is_null() && trial.worktrees().is_empty());
    without_any(&[&run[..], &["--sandbox=false"]].concat()).exits(0);
}

#[test]
fn landlock_refuses_a_home_that_it_could_not_hide() {
    for (mechanism, code) in [(Mechanism::Landlock, 2), (Mechanism::Namespaces, 0)] {
        let trial = Trial::new(mechanism, false);
        let mut run = trial.attempt("try read 'cat state/workspaces/*/*.journal'", &[]);
        Running::start(run.env("GOAL_HOME", trial.workspace().join("state"))).wait().exits(code);
        assert_eq!(fs::read_to_string(trial.out().join("worked")).unwrap_or_default(), "");
    }
}

#[test]
fn neither_a_workspaces_file_nor_a_plan_can_widen_it() {
    let trial = Trial::new(Mechanism::Namespaces, false);
    trial.write(
        ".goal/settings.json",
        json!({"run": {"sandbox": false, "allowRead": ["~/.ssh"]}}).to_string(),
    );
    trial.at_home(".ssh/id", "made-up");
    assert_eq!(trial.tries("try read 'cat ~/.ssh/id'", &[]), NOTHING);
    for option in
        ["sandbox: false", "allow-write: /", "allow-read: ~", "allow-env: A", "network: a"]
    {
        trial.plan(&format!("## a\n{option}"), &[]);
        trial.goal(&["plan", "check", "../out/plan.md"]).exits(2).says("a plan may not set");
    }
}

#[test]
fn a_stop_names_the_path_and_the_flag_that_mend_it() {
    everywhere(|trial| {
        let data = trial.at_home("data/old", "").with_file_name("");
        let data = data.to_str().unwrap().trim_end_matches('/');
        let run = ["run", "x", "--exec", "touch ~/data/new; true", "--until", "test -e ~/data/new"];
        trial
            .goal(&run)
            .exits(3)
            .says(&format!("refused a write to {data}; --allow-write allows it"));
        assert_eq!(trial.current()["sandbox"]["denied"], json!([{"write": data}]));
        trial.goal(&["resume", "--allow-write", "/made/up"]).exits(2).says("there is no /made/up");
        let resumed = trial.goal(&["resume", "--allow-write", data]).exits(0);
        assert!(!resumed.stdout.contains("refused"), "{}", resumed.stdout);
    });
}

#[test]
fn an_allowance_that_is_set_during_a_run_holds_from_the_next_turn() {
    let trial = Trial::new(Mechanism::Namespaces, false);
    let agent = r#"touch $OUT/turn; until test -e $OUT/go; do sleep 0.01; done; touch ~/new; true"#;
    let runner = Running::start(&mut trial.command(&[
        "run",
        "x",
        "--exec",
        agent,
        "--until",
        "test -e ~/new",
    ]));
    trial.read_out("turn");
    trial.goal(&["set", "--allow-write", "~"]).exits(0);
    trial.signal_file("go");
    runner.wait().exits(0);
    assert_eq!(trial.current()["turnCount"], 2);
}

#[test]
fn the_machine_is_kept_awake_while_the_run_lasts() {
    let trial = Trial::new(Mechanism::Namespaces, false);
    let program = trial.out().join("systemd-inhibit");
    fs::write(&program, "#!/bin/sh\necho $$ > $OUT/new; mv $OUT/new $OUT/inhibitor; exec cat")
        .unwrap();
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", trial.out().display());
    finish(trial.attempt("sleep 0.2", &["--keep-awake=false"]).env("PATH", &path));
    assert!(!trial.out().join("inhibitor").exists());

    let runner = Running::start(trial.attempt("exec sleep 600", &[]).env("PATH", &path));
    let inhibitor = trial.read_out("inhibitor");
    assert!(crate::harness::is_running(&inhibitor));
    drop(runner);
    assert_ends(&inhibitor);
}
