//! Healthy work that resembles a loop is left alone.

use serde_json::json;

use crate::harness::{Sandbox, assert_has};
use crate::scripted::Via;

/// Longer than the ledger's memory.
const TURNS: u64 = 10;
const GIT: &str = "git -c user.name=test -c user.email=test@example.com";

/// Runs until the turn budget is spent, and asserts that no turn on the way was quiet.
#[track_caller]
fn goes_on_in(sandbox: &Sandbox, via: Via, script: &str, options: &[&str]) {
    let ceiling = ["--max-turns", &TURNS.to_string(), "--no-progress-limit", "1"];
    sandbox.drive(via, script, &[options, &ceiling].concat()).exits(4);
    assert_has(&sandbox.current(), json!({"limitKind": "turn_budget", "turnCount": TURNS + 1}));
    let turns = sandbox.events("turn_finished");
    assert!(turns.iter().all(|turn| turn["progress"].is_u64()), "unmeasured: {turns:?}");
}

#[track_caller]
fn goes_on(via: Via, script: &str) {
    goes_on_in(&Sandbox::new(), via, script, &[]);
}

#[test]
fn similar_turns_that_change_different_files_outside_any_repository() {
    for via in Via::BOTH {
        goes_on(via, r#"echo same > "file$N"; result edit file ok; echo Converted a file."#);
    }
    goes_on(Via::Exec, "[ $N = 1 ] && touch $(seq 20) || rm $N");
    goes_on(Via::Exec, "[ $N = 1 ] && touch name1 || mv name$((N - 1)) name$N");
}

#[test]
fn the_same_failing_test_after_each_real_edit() {
    let script = r#"echo $N > a.c; tool 'echo 1 failed | tee -a test.log; false'; echo Not yet."#;
    for via in Via::BOTH {
        goes_on(via, script);
    }
    goes_on_in(&Sandbox::new(), Via::Exec, script, &["--until", "echo $$ > report.xml; false"]);
}

#[test]
fn edits_in_one_turn_and_the_test_in_the_next() {
    goes_on(Via::Acp, "if [ $((N % 2)) = 1 ]; then echo $N > a.c; else tool false; fi");
}

#[test]
fn read_only_research_that_keeps_finding_new_things() {
    for script in [
        r#"result read "src/$N.rs" "fn on_error() {}""#,
        r#"result shell ./next-page "row $((1000 + N))""#,
        r#"tool 'grep absent /dev/null'; result grep "name$N" "a.rs:$N: name$N""#,
        r#"failure shell ./migrate "$((900 - N)) rows remaining""#,
        r#"failure shell make "error: $(echo a b c d e f g h i j k | cut -d' ' -f$N)_test""#,
    ] {
        goes_on(Via::Acp, script);
    }
    goes_on(Via::Exec, "goal report --progress 1; echo Read another paper.");
}

#[test]
fn research_beside_a_file_that_the_check_and_the_agent_both_rewrite() {
    let script = r#"echo agent > report.xml; result read "src/$N.rs" text"#;
    goes_on_in(&Sandbox::new(), Via::Acp, script, &["--until", "echo check > report.xml; false"]);
}

#[test]
fn work_that_is_a_log_or_an_agents_skill() {
    goes_on(Via::Acp, "tool 'echo more >> work.log'");
    goes_on(Via::Exec, "echo more >> work.log");
    goes_on(Via::Exec, "mkdir -p .claude/skills; echo more >> .claude/skills/a.md");
}

#[test]
fn work_that_is_committed_each_turn() {
    goes_on(Via::Exec, &format!("git init -q; echo $N > a.c; git add .; {GIT} commit -qm work"));
}

#[test]
fn work_in_a_nested_repository_even_an_ignored_one() {
    for ignored in ["", "inner/"] {
        let sandbox = Sandbox::new();
        sandbox.write(".gitignore", ignored);
        let script = format!(
            "git init -q; git init -q inner; cd inner; echo $N > a.c; git add .; {GIT} commit -qm work"
        );
        goes_on_in(&sandbox, Via::Exec, &script, &[]);
    }
}

#[test]
fn a_declared_wait_on_a_long_job() {
    let script = r#"
        [ $N = 1 ] && { (until [ -e "$OUT/prompt.6" ]; do sleep 0.02; done; touch built) > /dev/null 2>&1 & }
        [ $N = 6 ] && until [ -e built ]; do sleep 0.02; done
        tool 'ls built'
        goal wait 50ms --reason 'the build'"#;
    for via in Via::BOTH {
        let sandbox = Sandbox::new();
        sandbox.drive(via, script, &["--until", "test -e built"]).exits(0);
        assert!(sandbox.events("wait_started").len() >= 5);
        assert!(sandbox.events("stalled").is_empty());
    }
}

#[test]
fn one_turn_of_a_thousand_tool_calls() {
    let sandbox = Sandbox::new();
    let script = r#"[ $N = 1 ] && for i in $(seq 1000); do result read "$i.rs" text; done
        [ $N = 2 ] && echo GOAL COMPLETE: all read"#;
    sandbox
        .drive(Via::Acp, script, &["--check", "true", "--baseline=false", "--judge", "none"])
        .exits(0);
    assert_eq!(sandbox.events("tool_result").len(), 1000);
    assert_has(&sandbox.events("turn_finished")[0], json!({"progress": 1000}));
}

#[test]
fn progress_now_and_then_clears_the_streak() {
    let sandbox = Sandbox::new();
    sandbox.drive(Via::Exec, "echo $((N / 3)) > a.c", &["--max-turns", "9"]).exits(4);
    assert_eq!(sandbox.events("stalled").len(), 5);
}

/// Holds sparse files, which together are more than one fingerprint reads.
fn too_large() -> Sandbox {
    let sandbox = Sandbox::new();
    for number in 0..40 {
        let file = std::fs::File::create(sandbox.workspace().join(number.to_string())).unwrap();
        file.set_len(60 << 20).unwrap();
    }
    sandbox
}

#[test]
fn a_workspace_that_cannot_be_fingerprinted_is_not_measured() {
    let sandbox = too_large();
    let outcome = sandbox.drive(Via::Exec, "echo hm", &["--max-turns", "5"]).exits(4);
    let said = outcome.stdout + &outcome.stderr;
    assert_eq!(said.matches("progress is not measured").count(), 1, "{said}");
    assert!(said.contains(".gitignore"), "{said}");
    assert!(sandbox.events("turn_finished").iter().all(|turn| turn["progress"].is_null()));
}

#[test]
fn checks_run_again_where_it_is_unknown_whether_they_changed_the_workspace() {
    let checks = ["--check", "test -e fixed", "--check", "rm fixed", "--max-turns", "1"];
    too_large().drive(Via::Exec, "touch fixed; echo GOAL COMPLETE: done", &checks).exits(4);
}
