//! `goal trust`, and what a workspace's settings may do with it and without.

use serde_json::json;

use crate::harness::{Sandbox, assert_has};

const FILE: &str = ".goal/settings.json";
const SETTINGS: &str = r#"{"run": {"until": "test -f done", "protect": ["theirs"]}}"#;

fn with_settings() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, SETTINGS);
    sandbox
}

fn has_check(sandbox: &Sandbox) -> bool {
    sandbox.goal(&["config", "get", "run.until"]).exits(0).stdout.contains("test -f done")
}

#[test]
fn a_trusted_file_gives_its_checks_until_it_changes() {
    let sandbox = with_settings();
    sandbox.goal(&["config", "get", "run.until"]).says("`goal trust`");
    assert!(!has_check(&sandbox));

    sandbox.goal(&["trust"]).exits(0).says(r#"run.until = "test -f done""#);
    sandbox.run("touch done", &[]).exits(0);
    assert_has(&sandbox.current(), json!({"assurance": "checks"}));

    sandbox.write(FILE, format!("{SETTINGS} "));
    sandbox.goal(&["config", "list"]).says("has changed since you trusted it");
    assert!(!has_check(&sandbox));

    sandbox.goal(&["trust"]).exits(0);
    assert!(has_check(&sandbox));
    sandbox.goal(&["trust", "--revoke"]).exits(0);
    assert!(!has_check(&sandbox));
}

#[test]
fn trust_is_for_one_folder_and_keeps_the_users_own_protection() {
    let sandbox = with_settings();
    sandbox.goal(&["config", "set", "run.protect", "mine"]).exits(0);
    sandbox.goal(&["trust"]).exits(0);
    let protected = sandbox.goal(&["config", "get", "run.protect", "--json"]).json();
    assert_eq!(protected["value"], json!(["mine", "theirs"]));

    sandbox.write(format!("inner/{FILE}"), SETTINGS);
    let inner = sandbox.goal(&["-C", "inner", "config", "get", "run.until"]);
    assert!(!inner.stdout.contains("test -f done"));
}

#[test]
fn an_agent_cannot_give_it() {
    for sandbox in [with_settings(), with_settings().unconfined()] {
        let agent = r#"goal trust --yes; echo $? > "$OUT/status"; echo GOAL COMPLETE: x"#;
        sandbox.run(agent, &[]).exits(0);
        assert_eq!(sandbox.read_out("status").trim(), "6");
        assert!(!has_check(&sandbox));
    }
}

#[test]
fn a_value_cannot_hide_from_whoever_is_asked() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["trust"]).exits(2).says("has no .goal/settings.json");
    sandbox.write(FILE, r#"{"run": {"until": 3}}"#);
    sandbox.goal(&["trust"]).exits(2).says("run.until must be");
    sandbox.write(FILE, r#"{"run": {"onStop": "true\nrm x"}}"#);
    sandbox.goal(&["trust"]).exits(0).says(r#""true\nrm x""#);
}
