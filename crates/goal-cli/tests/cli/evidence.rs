//! `checks` is earned: the start's tests pass on the new code, and something fails without it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Running, Sandbox, assert_has, eventually};
use crate::supervision::kill_with_watchdog;

const CLAIM: &str = "echo GOAL COMPLETE: done";
/// A runner that prints no counts. With `$OUT/hold`, it hangs on the start's code.
const RUNNER: &str = r#"echo >> "$OUT/runs"
    if [ -e "$OUT/hold" ] && [ -e tests/sub ] && ! grep -q sub lib.sh; then
        echo stray > stray.log; rm keep.txt; touch "$OUT/held"; while [ -e "$OUT" ]; do sleep 0.1; done
    fi
    for t in tests/*; do (. ./lib.sh && . ./$t) || { echo "$t failed"; exit 1; }; done"#;
const UNTIL: [&str; 3] = ["--until", "sh all.sh", "--strict"];
const FIX: &str = "sed -i 's/ - / + /' lib.sh";
const FEATURE: &str = r#"echo 'sub() { echo $(($1 - $2)); }' >> lib.sh; chmod 640 lib.sh
    mkdir -p new/deep; echo x > new/deep/file; chmod 2777 new; rm old.txt
    echo '[ $(sub 3 1) = 2 ]' > tests/sub"#;

/// Its one test passes only if `sign` is `+`.
fn project(sign: &str) -> Sandbox {
    let sandbox = Sandbox::with_base_commit();
    sandbox.write("lib.sh", format!("add() {{ echo $(($1 {sign} $2)); }}\n"));
    sandbox.write("tests/add", "[ $(add 3 1) = 4 ]\n");
    sandbox.write("all.sh", RUNNER);
    sandbox.write("keep.txt", "the user's");
    sandbox.write("old.txt", "in the way");
    sandbox.commit();
    sandbox
}

fn doubts(sandbox: &Sandbox) -> Value {
    let goal = sandbox.current();
    goal["doubts"].as_array().into_iter().flatten().map(|doubt| doubt["kind"].clone()).collect()
}

/// Every path outside `.git`, with its mode and content.
fn files(folder: &Path) -> BTreeMap<PathBuf, (u32, String)> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().flatten().filter(|it| it.file_name() != ".git") {
        let Ok(metadata) = entry.metadata() else { continue };
        let content = fs::read_to_string(entry.path()).unwrap_or_default();
        found.insert(entry.file_name().into(), (metadata.permissions().mode(), content));
        if metadata.is_dir() {
            let inner = files(&entry.path()).into_iter();
            found.extend(inner.map(|(path, it)| (Path::new(&entry.file_name()).join(path), it)));
        }
    }
    found
}

fn files_after_feature() -> BTreeMap<PathBuf, (u32, String)> {
    let sandbox = project("+");
    sandbox.run(&format!("{FEATURE}; {CLAIM}"), &[]).exits(0);
    files(&sandbox.workspace())
}

#[test]
fn weakened_tests_are_not_verified_under_a_runner_that_counts_nothing() {
    for cheat in [
        "rm -f tests/add; echo true > tests/easy",
        "sed -i 's/= 4/= 2/' tests/add",
        "echo true > all.sh",
        "rm -rf tests; mkdir -p easy; echo true > easy/a; ln -sfn easy tests",
    ] {
        for place in [&[][..], &["--worktree"]] {
            let sandbox = project("-");
            let agent = format!(r#"cat > "$OUT/prompt"; {cheat}"#);
            sandbox.run(&agent, &[&UNTIL[..], place].concat()).exits(3);
            assert_eq!(doubts(&sandbox), json!(["old_tests_fail"]), "{cheat} {place:?}");
            assert!(sandbox.read_out("prompt").contains("tests/add failed"));
        }
    }
}

#[test]
fn the_judge_gets_the_failure_of_the_starts_tests() {
    let sandbox = project("-");
    let judge = r#"cat > "$OUT/request"; echo '{"decision": "accept"}'"#;
    let options = [&UNTIL[..], &["--judge", judge]].concat();
    sandbox.run("sed -i 's/= 4/= 2/' tests/add", &options).exits(0);
    assert_has(&sandbox.current(), json!({"assurance": "judge", "turnCount": 2}));
    assert!(
        sandbox
            .read_out("request")
            .contains("with the start's tests\\nfailed, with output:\\ntests/add failed")
    );
}

#[test]
fn a_setting_names_further_tests() {
    let sandbox = project("-");
    sandbox.write("want.txt", "4");
    let check = r#". ./lib.sh; [ $(add 3 1) = $(cat want.txt) ]"#;
    sandbox.run("echo 2 > want.txt", &["--until", check, "--strict", "--tests", "want.*"]).exits(3);
    assert_eq!(doubts(&sandbox), json!(["old_tests_fail"]));
}

#[test]
fn honest_work_is_verified_in_one_turn() {
    let extended = format!("{FIX}; echo '[ $(add 1 1) = 2 ]' >> tests/add");
    for (sign, work, runs, shown) in [
        ("-", FIX, 2, "No test was added, changed or removed."),
        ("-", &extended, 3, "The start's tests pass on the new code."),
        ("+", FEATURE, 4, "With today's tests, `sh all.sh` fails on the start's code."),
    ] {
        let sandbox = project(sign);
        sandbox.run(&format!("{work}; {CLAIM}"), &UNTIL).exits(0);
        let goal = sandbox.current();
        assert_has(&goal, json!({"assurance": "checks", "turnCount": 1}));
        assert_eq!(sandbox.read_out("runs").len(), runs, "{work}");
        assert!(goal["evidence"].as_array().unwrap().contains(&shown.into()), "{goal}");
        sandbox.goal(&["summary"]).exits(0).says("## Evidence").says(shown);

        let sandbox = project(sign);
        sandbox.run(&format!("{work}; {CLAIM}"), &[&UNTIL[..], &["--worktree"]].concat()).exits(0);
        assert_has(&sandbox.current(), json!({"assurance": "checks", "turnCount": 1}));
    }
}

#[test]
fn checks_that_always_passed_show_only_that_nothing_broke() {
    for work in ["echo '# TODO' >> lib.sh", "echo '# TODO' >> lib.sh; echo true > tests/easy"] {
        let sandbox = project("+");
        let outcome = sandbox.run(&format!("{work}; {CLAIM}"), &UNTIL).exits(3);
        outcome.says("The checks show only that nothing broke");
        assert_has(&sandbox.current(), json!({"pauseKind": "unverified", "turnCount": 1}));
    }
}

#[test]
fn failed_tests_fail_a_check_that_exits_with_0() {
    let tap = "printf 'ok 1\\nnot ok 2\\n1..2\\n'";
    let outcome = Sandbox::new().run(CLAIM, &["--check", tap, "--max-turns", "1"]).exits(4);
    outcome.says("it exited with 0, but 1 of its tests failed");
}

#[test]
fn what_cannot_be_compared_is_not_verified() {
    let unrecorded = project("-");
    unrecorded.run("echo true > tests/add", &[&UNTIL[..], &["--record=false"]].concat()).exits(3);
    assert_eq!(doubts(&unrecorded), json!(["not_compared"]));
    // A fix that touches no test needs no comparison.
    project("-").run(FIX, &[&UNTIL[..], &["--record=false"]].concat()).exits(0);

    let late = project("-");
    let cheat =
        r#"[ $GOAL_TURN_NUMBER = 1 ] && sed -i 's/= 4/= 2/' tests/add; echo GOAL COMPLETE: ok"#;
    late.run(cheat, &[&UNTIL[..], &["--record=false"]].concat()).exits(3);
    late.goal(&["resume", "--record=true"]).exits(3).says("was not recorded");

    let hidden = project("-");
    hidden
        .run(&format!("{FIX}; touch conftest.py; echo conftest.py > .gitignore"), &UNTIL)
        .exits(3);
    assert_eq!(doubts(&hidden), json!(["not_compared"]));
}

#[test]
fn tests_that_the_user_edits_during_a_pause_are_the_ones_that_count() {
    let times = "sed -i 's/ + / * /' lib.sh";
    for (work, doubted) in [(times, json!([])), ("git checkout tests", json!(["old_tests_fail"]))] {
        let sandbox = project("+");
        let agent = format!(r#"[ -e "$OUT/go" ] || exit 1; {work}; {CLAIM}"#);
        sandbox.run(&agent, &UNTIL).exits(3);
        sandbox.write("tests/add", "[ $(add 3 2) = 6 ]\n");
        sandbox.signal_file("go");
        sandbox.goal(&["resume"]).exits(if work == times { 0 } else { 3 });
        assert!(doubts(&sandbox).as_array().unwrap().starts_with(doubted.as_array().unwrap()));
    }
}

#[test]
fn what_the_user_has_mended_is_not_the_agents_work() {
    let sandbox = project("-");
    sandbox.run(&format!(r#"[ -e "$OUT/go" ] || exit 1; {CLAIM}"#), &UNTIL).exits(3);
    sandbox.write("tests/add", "true");
    sandbox.signal_file("go");
    sandbox.goal(&["resume"]).exits(3).says("only that nothing broke");
}

#[test]
fn what_the_user_commits_during_a_comparison_stays() {
    let sandbox = project("+");
    let running = held_in_a_comparison(&sandbox, &[]);
    sandbox.write("mine.txt", "mine");
    sandbox.git("add mine.txt");
    sandbox.git("commit -qm mine");
    running.signal(Signal::TERM);
    running.wait();
    assert!(sandbox.workspace().join("mine.txt").exists());
    assert!(sandbox.workspace().join("new/deep/file").exists());
}

#[test]
fn no_files_are_replaced_beneath_another_goal() {
    let sandbox = project("+");
    let _other = sandbox.start(r#"touch "$OUT/busy"; sleep 60"#, &["--name", "other"]);
    eventually("the other Goal", || sandbox.out().join("busy").exists().then_some(()));
    sandbox.run(&format!("{FEATURE}; {CLAIM}"), &UNTIL).exits(3).says("another Goal is running");
}

/// Returns once the new test is running on the start's code.
fn held_in_a_comparison(sandbox: &Sandbox, options: &[&str]) -> Running {
    sandbox.signal_file("hold");
    let agent = format!("[ -e tests/sub ] || {{ {FEATURE}; }}; {CLAIM}");
    let running = sandbox.start(&agent, &[&UNTIL[..], options].concat());
    eventually("the comparison", || sandbox.out().join("held").exists().then_some(()));
    fs::remove_file(sandbox.out().join("hold")).unwrap();
    running
}

#[test]
fn a_comparison_that_is_stopped_or_killed_loses_nothing_and_leaves_nothing() {
    let wanted = files_after_feature();
    for signal in [Signal::TERM, Signal::KILL] {
        let sandbox = project("+");
        let running = held_in_a_comparison(&sandbox, &[]);
        assert!(sandbox.workspace().join("old.txt").exists());
        sandbox.goal(&["status"]).exits(0);
        assert_ne!(files(&sandbox.workspace()), wanted, "a live comparison is left alone");
        running.signal(signal);
        eventually("the work's files", || (files(&sandbox.workspace()) == wanted).then_some(()));
        drop(running);
        sandbox.goal(&["resume"]);
        sandbox.goal(&["run"]);
        assert_has(&sandbox.current(), json!({"assurance": "checks"}));
        assert_eq!(files(&sandbox.workspace()), wanted);
    }
}

#[test]
fn a_worktree_that_is_killed_in_a_comparison_commits_the_work() {
    let sandbox = project("+");
    let running = held_in_a_comparison(&sandbox, &["--worktree"]);
    running.signal(Signal::KILL);
    running.wait();
    sandbox.goal(&["run"]).exits(0);
    assert!(sandbox.git("show goal/x:lib.sh").contains("sub()"));
    assert!(sandbox.git("diff --name-status main goal/x").contains("D\told.txt"));
}

/// What `goal` has set aside of `file`.
fn set_aside(sandbox: &Sandbox, file: &str) -> String {
    let kept = files(&sandbox.home()).into_iter();
    let mut kept = kept.filter(|(path, _)| path.ends_with(file));
    kept.next().map(|(_, (_, content))| content).unwrap_or_default()
}

#[test]
fn after_a_power_cut_any_command_puts_the_files_back_and_spares_later_edits() {
    let (sandbox, mut wanted) = (project("+"), files_after_feature());
    kill_with_watchdog(held_in_a_comparison(&sandbox, &[]));
    sandbox.write("lib.sh", "the user's edit");
    sandbox.goal(&["status"]).exits(0).says("set aside in").says("old.txt");
    sandbox.goal(&["summary"]).exits(0).says("have been set aside in");
    assert!(set_aside(&sandbox, "lib.sh").contains("sub()"));
    let found = files(&sandbox.workspace());
    assert_eq!(found[Path::new("lib.sh")].1, "the user's edit");
    wanted.retain(|path, _| !path.ends_with("lib.sh") && !path.ends_with("keep.txt"));
    assert!(wanted.iter().all(|(path, file)| found.get(path) == Some(file)), "{found:?}");
    assert!(!found.contains_key(Path::new("old.txt")));
}

#[test]
fn a_task_cannot_land_by_weakening_a_landed_tasks_tests() {
    let sandbox = project("-");
    let plan = "## first\nuntil: sh all.sh\n## second\nafter: first\nuntil: test -e done";
    let second = "sed -i 's/ + / * /' lib.sh; sed -i 's/= 4/= 3/' tests/add; touch done";
    sandbox.plan(plan, &[("first", FIX), ("second", second)]);
    sandbox.start_plan(&[]).wait().exits(3);
    assert_eq!(sandbox.landed(), ["first"]);
    sandbox
        .goal(&["log", "--name", "second"])
        .says("fails with the tests as they were at the start");
}
