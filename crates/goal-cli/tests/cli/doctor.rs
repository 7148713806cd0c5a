//! `goal doctor`, with stand-ins for the agents.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Outcome, Running, Sandbox, WORKER, assert_has};

/// Only `$OUT` is on PATH, so no real agent is started.
fn doctor(sandbox: &Sandbox, options: &[&str]) -> Outcome {
    let mut command = sandbox.command(&[&["doctor"], options].concat());
    Running::start(command.env("PATH", sandbox.out())).wait()
}

#[test]
fn agents_are_listed_with_their_versions() {
    let sandbox = Sandbox::new();
    doctor(&sandbox, &[]).exits(0).says("goal demo").says("none here yet");
    for (name, script) in [("codex", "echo codex-cli 1.2.3"), ("qwen", "echo no node >&2; exit 1")]
    {
        let program = sandbox.out().join(name);
        fs::write(&program, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    }
    doctor(&sandbox, &[]).exits(0).says("1.2.3").says("no node");
    let agents = &doctor(&sandbox, &["--json"]).exits(0).json()["agents"];
    assert_has(&agents[0], json!({"name": "claude", "found": false, "version": null}));
    let reports = json!({"tokens": "yes", "cost": "no", "eachCall": "yes", "steering": "yes"});
    assert_has(&agents[1], json!({"name": "codex", "version": "1.2.3", "reports": reports}));
    assert_has(&agents[2], json!({"name": "qwen", "found": true, "version": null}));
}

#[test]
fn an_agent_older_than_the_one_tried_gets_a_warning() {
    let sandbox = Sandbox::new();
    for (version, warning) in [
        ("0.149.1", Some("codex 0.149.1 is too old: goal needs 0.150 or later; upgrade it")),
        ("0.150.0", Some("goal is tested with")),
        ("0.0.0", Some("goal is tested with")),
        ("0.1000.0-beta.1", None),
        ("nightly", None),
    ] {
        let program = sandbox.out().join("codex");
        fs::write(&program, format!("#!/bin/sh\necho codex-cli {version}\n")).unwrap();
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
        let report = doctor(&sandbox, &[]).exits(0).says("usage comes with each model call");
        match warning {
            Some(warning) => _ = report.says(&format!("warning: {warning}")),
            None => assert!(!report.stdout.contains("warning:"), "{version}"),
        }
    }
}

#[test]
fn broken_settings_and_a_damaged_journal_are_both_reported() {
    let sandbox = Sandbox::new();
    sandbox.run(WORKER, &["--max-turns", "1"]).exits(4);
    let journal = doctor(&sandbox, &["--json"]).exits(0).json()["journal"].take();
    assert!(journal["records"].as_u64() > Some(0));

    let settings = r#"{"model": {"goalMaxTurns": 0, "goalTokenBudget": "many"}}"#;
    fs::write(sandbox.home().join("settings.json"), settings).unwrap();
    doctor(&sandbox, &[]).exits(2).says("goalMaxTurns").says("goalTokenBudget");

    let path = journal["path"].as_str().unwrap();
    let mut bytes = fs::read(path).unwrap();
    let in_a_record = bytes.windows(10).position(|window| window == b"did turn 1").unwrap();
    bytes[in_a_record] ^= 1;
    fs::write(path, bytes).unwrap();
    doctor(&sandbox, &[]).exits(1).says("goalMaxTurns").says("goal journal repair");
}
