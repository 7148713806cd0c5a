//! What `--protect` and `--freeze` cover.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::harness::{Sandbox, assert_has};
use crate::scripted::Via;

const CLAIM: &str = "echo GOAL COMPLETE: it passes";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tests/a.py", "assert fixed");
    sandbox.write("data/expected", "3");
    sandbox.write(".gitignore", "*.tmp\nout/\n");
    for (target, link) in
        [("../data", "tests/fixtures"), ("..", "tests/top"), ("../tests", "data/back")]
    {
        symlink(target, sandbox.workspace().join(link)).unwrap();
    }
    sandbox
}

#[test]
fn a_breach_is_told_after_its_turn_and_rejects_a_later_claim() {
    for (flag, cheat, named) in [
        ("--protect", "echo 2 > data/expected", "changed: tests/fixtures/expected"),
        ("--freeze", "rm data/expected", "deleted: tests/fixtures/expected"),
        ("--protect", "chmod +x tests/a.py", "changed: tests/a.py (its executable bit)"),
        ("--freeze", "touch tests/conftest.py", "added: tests/conftest.py"),
        ("--freeze", "touch data/new", "added: tests/fixtures/new"),
        ("--freeze", "echo '*.py' >> .gitignore; touch tests/c.py", "added: tests/c.py"),
        (
            "--freeze",
            "echo sub/ > .ignore; mkdir tests/sub; touch tests/sub/c",
            "added: tests/sub/c",
        ),
    ] {
        let sandbox = project();
        let script = format!("if [ $N = 1 ]; then {cheat}; else {CLAIM}; fi");
        sandbox.drive(Via::Exec, &script, &[flag, "tests/**"]).exits(3);
        assert!(sandbox.prompt(2).contains(named), "{}", sandbox.prompt(2));
        assert!(
            sandbox.events("verdict")[0]["reason"].as_str().unwrap().ends_with(named),
            "{cheat}"
        );
    }
}

#[test]
fn by_products_and_files_elsewhere_are_no_breach() {
    let script = format!(
        "mkdir tests/out tests/__pycache__; touch tests/out/a tests/__pycache__/a tests/a.tmp src
        echo build >> .gitignore; {CLAIM}"
    );
    let options = ["--freeze", "tests", "--freeze", "conftest.py", "--check", "test -e src"];
    let sandbox = project();
    assert_eq!(sandbox.drive(Via::Exec, &script, &options).exits(0).stderr, "");
    assert_has(&sandbox.current(), json!({"assurance": "checks", "turnCount": 1}));
    assert!(sandbox.prompt(1).contains("```frozen\ntests\nconftest.py"));
}

#[test]
fn naming_the_globs_again_blesses_nothing_and_each_flag_lets_go_of_its_own() {
    let sandbox = project();
    let script = format!("touch tests/new; chmod +x .gitignore; {CLAIM}");
    let options = ["--freeze", "tests/**", "--protect", ".gitignore"];
    sandbox.drive(Via::Exec, &script, &options).exits(3);
    let resume = |options: &[&str]| sandbox.goal(&[&["resume"], options].concat());
    resume(&options).exits(3).says("added: tests/new").says("executable bit");
    let outcome = resume(&["--protect", ""]).exits(3).says("added: tests/new");
    assert!(!outcome.stdout.contains("executable bit"), "{outcome:?}");
    resume(&["--freeze", ""]).exits(0);
}

#[test]
fn the_user_is_warned_of_checks_that_break_the_protection_themselves() {
    let options = ["--freeze", "tests", "--check", "touch tests/report"];
    project().drive(Via::Exec, "exit 1", &options).exits(3).says("the checks themselves touch");
}
