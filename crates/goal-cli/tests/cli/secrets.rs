//! The user's secrets, which are made up here, in all that `goal` stores, shows and commits.

use std::process::Command;

use serde_json::json;

use crate::harness::{Outcome, Running, Sandbox, assert_has};
use crate::scripted::Via;

const IN_VARIABLE: &str = "mAdeUp7Variable9Value";
const IN_FILE: &str = "mAdeUp7File9Value";
const HASH: &str = "1255b09c3f5e8a7d6b4c2e1f0a9b8c7d6e5f4a3b";

fn shaped() -> String {
    format!("ghp_{}", "mAdeUp7".repeat(6))
}

fn with_secrets() -> Sandbox {
    let sandbox = Sandbox::with_base_commit().with_variable("SERVICE_TOKEN", IN_VARIABLE);
    sandbox.write(".gitignore", ".env\n");
    sandbox.commit();
    sandbox.write(".env", format!("\u{feff}MODE=development\r\nexport STRIPE=\"{IN_FILE}\"\r\n"));
    sandbox
}

#[track_caller]
fn assert_clean(sandbox: &Sandbox, outcomes: &[Outcome]) {
    let mut search = Command::new("grep");
    // The record holds files as they are, so that an undo can bring a `.env` back.
    search
        .args(["-rail", "--exclude-dir=goal.record", "mAdeUp7"])
        .args([sandbox.home(), sandbox.out().join("told")]);
    assert_eq!(String::from_utf8_lossy(&search.output().unwrap().stdout), "");
    let commands =
        ["journal export", "log --full", "log --json", "summary", "status", "list --json"];
    let shown = commands.map(|words| sandbox.goal(&Vec::from_iter(words.split(' '))));
    let texts = shown.iter().chain(outcomes).map(|it| format!("{}{}", it.stdout, it.stderr));
    for text in texts.chain([sandbox.git("log --all --format=%B%d")]) {
        assert!(!text.to_lowercase().contains("madeup7"), "{text}");
    }
}

#[test]
fn none_is_stored_shown_or_committed_and_the_rest_of_the_text_stays() {
    for via in Via::BOTH {
        let sandbox = with_secrets();
        let all = format!("{IN_VARIABLE} {IN_FILE} {} development {HASH}", shaped());
        let script = format!(
            "tool 'echo {all}'; echo $N > work; goal propose complete --reason '{all}'; echo {all}"
        );
        let [flag, agent] = sandbox.scripted(via, &script);
        let check = format!("echo {all}; grep -q 2 work");
        let judge =
            format!(r#"cat >> $OUT/told; echo '{{"decision": "accept", "reason": "{all}"}}'"#);
        let objective = format!("{IN_FILE} is the key");
        let options =
            ["--check", &check, "--judge", &judge, "--notify", "cat >> $OUT/told", "--worktree"];
        let set = sandbox.goal(&[&["set", &objective, &flag, &agent], &options[..]].concat());
        let said = sandbox.goal(&["say", &all]).exits(0);
        let ran = sandbox.goal(&["run"]).exits(0);
        let ran = ran.says(&format!(
            "[secret:SERVICE_TOKEN] [secret:STRIPE] [secret:key] development {HASH}"
        ));
        assert_clean(&sandbox, &[set.exits(0).says("holds a secret"), said, ran]);
    }
}

#[test]
fn a_command_runs_as_it_was_typed_after_a_resume_without_the_variable() {
    let sandbox = with_secrets();
    let typed = format!("{IN_VARIABLE} {}", shaped());
    let note = |name: &str| format!("echo '{typed}' > $OUT/{name}");
    let options =
        ["--until", &format!("{}; test -e done", note("check")), "--on-stop", &note("stop")];
    let first = sandbox.run(&format!("{}; exit 1", note("agent")), &options).exits(3);
    for name in ["agent", "check", "stop"] {
        std::fs::remove_file(sandbox.out().join(name)).unwrap();
    }
    sandbox.write("done", "");
    let agent = note("agent");
    let mut resume = sandbox.command(&["resume", "--exec", &agent]);
    let second = Running::start(resume.env_remove("SERVICE_TOKEN")).wait().exits(0);
    for name in ["agent", "check", "stop"] {
        assert_eq!(sandbox.read_out(name).trim(), typed);
    }
    assert_clean(&sandbox, &[first, second]);
}

#[test]
fn a_failure_that_is_cut_short_keeps_no_part_of_one() {
    let sandbox = with_secrets();
    let outcome = sandbox.run("echo $SERVICE_TOKEN $(printf '%0281d' 0) >&2; exit 1", &[]).exits(3);
    assert!(!outcome.stdout.contains("Variable9"), "{}", outcome.stdout);
}

#[test]
fn a_plan_keeps_none_and_its_landed_checks_still_run() {
    let sandbox = with_secrets();
    let plan = format!(
        "Use {IN_FILE}.\n## a\nuntil: test -e a -a {IN_VARIABLE} = $SERVICE_TOKEN\n## b\nuntil: test -e b"
    );
    sandbox.plan(&plan, &[("a", "touch a"), ("b", "touch b")]);
    let setup = format!("test {IN_VARIABLE} = $SERVICE_TOKEN");
    let ran = sandbox.start_plan(&["--setup", &setup]).wait().exits(0);
    assert_clean(&sandbox, &[ran, sandbox.goal(&["plan", "status", "--json"])]);
}

#[test]
fn a_candidate_that_adds_one_goes_back_with_the_files_name() {
    let sandbox = with_secrets();
    let script = r#"if [ $N = 1 ]; then echo "key = $SERVICE_TOKEN"; else echo "key = env"; fi > settings.py"#;
    sandbox.drive(Via::Exec, script, &["--worktree", "--until", "test -e settings.py"]).exits(0);
    assert!(sandbox.prompt(2).contains("settings.py holds one of the user's secrets"));
    assert_has(&sandbox.current(), json!({"turnCount": 2}));
    assert_eq!(sandbox.git("show goal/x:settings.py"), "key = env");
    assert_no_object_has_one(&sandbox);
}

#[track_caller]
fn assert_no_object_has_one(sandbox: &Sandbox) {
    let mut all = Command::new("git");
    all.args(["cat-file", "--batch-all-objects", "--batch"]).current_dir(sandbox.workspace());
    let objects = String::from_utf8_lossy(&all.output().unwrap().stdout).into_owned();
    assert!(objects.contains(".gitignore") && !objects.contains("mAdeUp7"));
}

#[test]
fn neither_a_files_name_nor_a_scored_turn_takes_one_into_the_repository() {
    let by_name = ("touch work key-$SERVICE_TOKEN", ["--until", "test -e work"]);
    let scored = ("echo $SERVICE_TOKEN > work", ["--maximize", "ls | wc -l"]);
    for (agent, aim) in [by_name, scored] {
        let sandbox = with_secrets();
        sandbox.run(agent, &[&aim[..], &["--worktree", "--max-turns", "1"]].concat()).exits(4);
        assert_no_object_has_one(&sandbox);
    }
}

#[test]
fn an_imported_command_gets_its_secret_from_the_variable_or_is_refused() {
    let sandbox = with_secrets();
    let other = with_secrets();
    let check = format!("test -e work -a {IN_VARIABLE} = $SERVICE_TOKEN");
    sandbox.goal(&["set", "x", "--until", &check, "--exec", "touch work"]).exits(0);
    other.write("export", sandbox.goal(&["journal", "export"]).stdout);
    other.goal(&["journal", "import", "export"]).exits(0);
    let mut without = other.command(&["run"]);
    Running::start(without.env_remove("SERVICE_TOKEN")).wait().exits(2).says("SERVICE_TOKEN");
    other.goal(&["run"]).exits(0);
}

#[test]
fn a_draft_shows_none() {
    for agent in ["echo $SERVICE_TOKEN", "echo $SERVICE_TOKEN >&2; exit 1"] {
        with_secrets().goal(&["draft", "x", "--exec", agent]).says("[secret:SERVICE_TOKEN]");
    }
}

#[test]
fn one_that_a_check_writes_into_the_candidate_is_not_committed_either() {
    let sandbox = with_secrets();
    let check = "test -e work && echo $SERVICE_TOKEN > work";
    sandbox
        .run(
            "touch work; echo GOAL COMPLETE: yes",
            &["--worktree", "--check", check, "--max-turns", "1"],
        )
        .exits(4);
    assert_eq!(sandbox.git("diff HEAD goal/x"), "");
    assert_no_object_has_one(&sandbox);
}

#[test]
fn a_value_that_is_committed_already_is_no_secret() {
    let sandbox = with_secrets();
    sandbox.write(".env.example", format!("STRIPE={IN_FILE}"));
    sandbox.commit();
    sandbox.run("cp .env.example copy", &["--worktree", "--until", "test -e copy"]).exits(0);
}
