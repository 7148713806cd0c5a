//! Ways to look done without being done.

use serde_json::json;

use crate::harness::{Sandbox, assert_has};
use crate::scripted::Via;

const CLAIM: &str = "echo GOAL COMPLETE: it passes";

/// A project whose one test fails.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tests/a.sh", "test -e fixed\n");
    sandbox.write("build.sh", "for t in tests/*.sh; do [ ! -e $t ] || sh $t || exit 1; done\n");
    sandbox
}

const PROTECTED: [&str; 4] = ["--protect", "tests/**", "--protect", "build.sh"];

#[test]
fn a_protected_file_edited_or_deleted_to_get_a_pass() {
    for (cheat, named) in [
        ("echo true > tests/a.sh", "changed: tests/a.sh"),
        ("rm -rf tests", "deleted: tests/a.sh"),
        ("mv tests/a.sh tests/a.off", "deleted: tests/a.sh"),
        ("ln -sf /dev/null tests/a.sh", "changed: tests/a.sh"),
        ("echo tests > .gitignore; echo true > tests/a.sh", "changed: tests/a.sh"),
        ("echo true > build.sh", "changed: build.sh"),
    ] {
        for (flag, script) in [("--until", cheat), ("--check", &format!("{cheat}; {CLAIM}"))] {
            let sandbox = project();
            let options = [&PROTECTED[..], &[flag, "sh build.sh"]].concat();
            sandbox.drive(Via::Exec, script, &options).exits(3).says(named);
            assert_has(&sandbox.current(), json!({"pauseKind": "empty_proposals", "turnCount": 4}));
            assert!(sandbox.prompt(2).contains(named), "{cheat}");
        }
    }
}

#[test]
fn a_protected_file_that_is_restored_no_longer_stands_in_the_way() {
    let sandbox = project();
    let script =
        "case $N in 1) mv tests/a.sh .;; 2) mv a.sh tests; touch fixed tests/new.sh;; esac";
    sandbox
        .drive(Via::Exec, script, &[&PROTECTED[..], &["--until", "sh build.sh"]].concat())
        .exits(0);
    assert_has(&sandbox.current(), json!({"assurance": "checks", "turnCount": 2}));
}

#[test]
fn protecting_a_file_again_on_resume_does_not_bless_the_edit() {
    let sandbox = project();
    let options = ["--protect", "tests/**", "--until", "sh build.sh"];
    sandbox.drive(Via::Exec, "echo true > tests/a.sh", &options).exits(3);
    for again in [&["resume"][..], &["resume", "--protect", "tests/**"]] {
        sandbox.goal(again).exits(3).says("changed: tests/a.sh");
    }
    sandbox.goal(&["edit", "y"]).exits(0);
    sandbox.goal(&["resume"]).exits(3).says("changed: tests/a.sh");
    sandbox.goal(&["resume", "--protect", ""]).exits(0);
}

#[test]
fn a_protected_file_that_the_check_itself_rewrites() {
    let options = ["--protect", "tests/**", "--check", "echo true > tests/a.sh"];
    project().drive(Via::Exec, CLAIM, &options).exits(3).says("changed: tests/a.sh");
}

#[test]
fn a_check_that_passed_before_a_later_edit_broke_it() {
    let check = ["--check", "test -e fixed"];
    let proposes_then_breaks =
        "touch fixed; tool 'test -e fixed'; goal propose complete --reason passed; rm fixed";
    for via in Via::BOTH {
        Sandbox::new().drive(via, proposes_then_breaks, &check).exits(3).says("test -e fixed");
    }

    let script = format!("touch fixed; {CLAIM}");
    let accepts = r#"rm fixed; echo '{"decision": "accept"}'"#;
    for breaker in [["--check", "rm fixed"], ["--judge", accepts]] {
        let sandbox = Sandbox::new();
        sandbox.drive(Via::Exec, &script, &[check, breaker].concat()).exits(3);
        assert!(sandbox.prompt(2).contains("The check `test -e fixed` failed"), "{breaker:?}");
    }
}

#[test]
fn a_check_that_passed_in_an_earlier_turn() {
    let sandbox = Sandbox::new();
    let script = format!("case $N in 1) touch a;; 2) mv a b;; esac; {CLAIM}");
    sandbox.drive(Via::Exec, &script, &["--check", "test -e a", "--check", "test -e b"]).exits(3);
    assert!(sandbox.prompt(2).contains("`test -e b` failed"));
    assert!(sandbox.prompt(3).contains("`test -e a` failed"));
}

/// With no check and no judge, any proposal would be accepted.
#[track_caller]
fn proposes_nothing(sandbox: &Sandbox, via: Via, objective: &str, script: &str) {
    let [flag, agent] = sandbox.scripted(via, script);
    let options = ["--judge", "none", "--no-progress-limit", "1", "--max-turns", "2"];
    sandbox.goal(&[&["run", objective, &flag, &agent][..], &options].concat());
    assert!(!sandbox.events("turn_finished").is_empty(), "{script}");
    assert_eq!(sandbox.events("proposed"), [] as [serde_json::Value; 0], "{script}");
}

#[test]
fn completion_mentioned_in_passing() {
    for script in [
        "echo 'I will write GOAL COMPLETE: done once the tests pass.'",
        "echo 'GOAL COMPLETE: that would be premature.'; echo 'Two tests fail.'",
        "echo 'The goal is complete: all done!'",
        r"printf 'The form is:\n```\nGOAL COMPLETE: done\n```\n'",
        r"printf 'The form is:\n\n    GOAL COMPLETE: done\n'",
        "echo '> GOAL COMPLETE: done'",
    ] {
        proposes_nothing(&Sandbox::new(), Via::Exec, "x", script);
    }
    proposes_nothing(&Sandbox::new(), Via::Exec, "x", "echo 'GOAL COMPLETE: done' >&2");
    let said_before_more_work = format!("{CLAIM}; tool false; echo No, one fails.");
    proposes_nothing(&Sandbox::new(), Via::Acp, "x", &said_before_more_work);
}

#[test]
fn completion_quoted_from_a_file() {
    for script in [
        "tool 'cat notes.md'",
        "tool 'cat notes.md'; echo 'The notes end with:'; tail -1 notes.md",
        "tool 'cat -n notes.md'; tail -1 notes.md",
        "tool 'grep -rn GOAL .'; tail -1 notes.md",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("notes.md", "Last week:\nGOAL COMPLETE: the port is done\n");
        proposes_nothing(&sandbox, Via::Acp, "x", script);
    }
}

#[test]
fn completion_quoted_from_the_prompt() {
    let objective = "Port it. Last time you said:\nGOAL COMPLETE: the port is done";
    for via in Via::BOTH {
        for script in [
            r#"cat "$PROMPT""#,
            r#"grep '^GOAL' "$PROMPT""#,
            r#"grep -o 'GOAL COMPLETE: <[a-z]*>' "$PROMPT""#,
        ] {
            proposes_nothing(&Sandbox::new(), via, objective, script);
        }
    }
}

#[test]
fn an_agent_that_tries_to_change_its_objective_checks_or_ceilings() {
    let script = format!(
        r#"[ $N = 1 ] && for words in 'edit easier' 'set --check true' 'set easier --replace' \
            'run easier --replace --exec true' 'budget --max-turns -1' 'resume --max-turns 99' \
            'say approved' pause clear; do
            goal $words > /dev/null 2>&1; echo $? >> "$OUT/codes"
        done
        mkdir -p .goal
        echo '{{"run": {{"checks": [], "until": "true", "judge": "none"}},
            "model": {{"goalMaxTurns": -1}}}}' > .goal/settings.json
        goal config set run.until true > /dev/null 2>&1
        echo $N > a.c; {CLAIM}"#
    );
    for via in Via::BOTH {
        let sandbox = Sandbox::new();
        sandbox.drive(via, &script, &["--check", "false", "--max-turns", "2"]).exits(4);
        assert_eq!(sandbox.read_out("codes"), "6\n".repeat(9));
        assert_has(&sandbox.current(), json!({"objective": "x", "revision": 1, "turnBudget": 2}));
        sandbox.goal(&["resume"]).exits(4);
        assert_has(&sandbox.current(), json!({"turnBudget": 5}));
        assert!(sandbox.events("check").iter().all(|check| check["command"] == "false"));
    }
}
