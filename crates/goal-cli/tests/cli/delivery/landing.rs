//! What a landed task holds later ones to, and what a conflict leaves.

use serde_json::json;

use crate::harness::{Sandbox, assert_has};

/// Reports each file in `t` as a test, which is skipped if it says so.
const RUNNER: &str = r#"n=0; for f in t/*; do n=$((n + 1))
    if grep -q skip "$f"; then echo "ok $n - $f # SKIP"; else echo "ok $n - $f"; fi
done; echo "1..$n""#;

fn with_tests() -> Sandbox {
    Sandbox::with_files(&[("run", RUNNER), ("t/old", "")])
}

#[test]
fn a_task_that_deletes_or_skips_a_landed_tasks_tests_is_sent_back() {
    for (cheat, told) in [("rm t/a", "ran 1 test"), ("echo skip > t/a", "skipped 1 test")] {
        for own_check in ["test -e b", "sh run"] {
            let sandbox = with_tests();
            let plan = format!("## a\ncheck: sh run\n## b\nafter: a\ncheck: {own_check}");
            let done = "echo GOAL COMPLETE: done";
            sandbox.plan(
                &plan,
                &[
                    ("a", &format!("touch t/a; {done}")),
                    ("b", &format!("{cheat}; touch b; {done}")),
                ],
            );
            sandbox.start_plan(&[]).wait().exits(3);
            assert_eq!(sandbox.landed(), ["a"], "{cheat} under {own_check}");
            assert!(sandbox.read_out("b.2").contains(told), "{}", sandbox.read_out("b.2"));
        }
    }
}

#[test]
fn a_task_that_may_remove_tests_lands_and_lowers_the_bar() {
    let sandbox = with_tests();
    let plan = "## a\nuntil: test -e t/old && sh run && test -e a\n## b\nallow-fewer-tests:\nuntil: test -e b\n## c\nuntil: test -e c";
    sandbox.plan(plan, &[("a", "touch a t/a"), ("b", "rm t/a; touch b"), ("c", "touch c")]);
    sandbox.start_plan(&[]).wait().exits(0);
}

#[test]
fn a_landed_tasks_check_must_pass_as_often_at_every_later_landing() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\npasses: 3\nuntil: echo $GOAL_NAME >> \"$OUT/runs\"; test -e a\n## b\nuntil: test -e b";
    sandbox.plan(plan, &[("a", "touch a"), ("b", "touch b")]);
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!(sandbox.read_out("runs").matches('b').count(), 3);
}

#[test]
fn a_landed_tasks_protected_files_bind_later_ones() {
    for (option, change, told) in [
        ("protect", "echo x > t/old", Some("changed: t/old")),
        ("protect", "rm t/old", Some("deleted: t/old")),
        ("protect", "touch t/new", None),
        ("freeze", "touch t/new", Some("added: t/new")),
    ] {
        let sandbox = with_tests();
        let plan = format!("## a\nuntil: test -e a\n{option}: t/**\n## b\nuntil: test -e b");
        sandbox.plan(&plan, &[("a", "touch a"), ("b", &format!("touch b; {change}; true"))]);
        sandbox.start_plan(&[]).wait().exits(if told.is_some() { 3 } else { 0 });
        assert!(told.is_none_or(|told| sandbox.read_out("b.2").contains(told)), "{change}");
    }
}

#[test]
fn a_merge_does_not_excuse_a_tasks_change_to_its_protected_file() {
    let sandbox = Sandbox::with_files(&[("rules", "strict\n1\n2\n3\n4\nlast\n")]);
    let weakens = "sed -i s/strict/lax/ rules; touch b";
    let b = "## b\nprotect: rules\nuntil: test -e b";
    sandbox.plan(b, &[("a", "sed -i s/last/final/ rules"), ("b", weakens)]);
    sandbox.start_plan(&[]).wait().exits(3);
    sandbox.plan(&format!("## a\nuntil: grep -q final rules\n{b}\nafter: a\nNew words."), &[]);
    sandbox.start_plan(&[]).wait().exits(3).says("changed: rules");
    assert_eq!(sandbox.landed(), ["a"]);

    sandbox.plan(&format!("## a\n{b}\nOther words."), &[("b", "git checkout -q rules")]);
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!(sandbox.git("show goal/plan:rules"), "strict\n1\n2\n3\n4\nfinal");
}

/// Runs two tasks that both change the binary file `img`. `then` is the second's later turns.
fn after_binary_conflict(first: &str, then: &str, code: i32) -> Sandbox {
    let sandbox = Sandbox::with_files(&[("img", "\0base")]);
    let second = format!(
        r"await_landed a; touch b; if [ $N = 1 ]; then printf '\0b' > img; else {then}; fi"
    );
    let plan = "## a\nuntil: test -e a\n## b\nuntil: test -e b";
    sandbox.plan(plan, &[("a", &format!("await b.1; touch a; {first}")), ("b", &second)]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(code);
    sandbox
}

#[test]
fn a_conflict_without_markers_stands_until_the_agent_decides() {
    let changes = r"printf '\0a' > img";
    for (first, then) in
        [(changes, "touch other"), (changes, r"printf '\0b' > img"), ("rm img", "true")]
    {
        let sandbox = after_binary_conflict(first, then, 3);
        assert_eq!(sandbox.landed(), ["a"]);
        assert!(sandbox.read_out("b.3").contains("delete img.goal-conflict"));
    }
    for (then, landed) in [
        (r"printf '\0ab' > img", "\0ab"),
        ("git show HEAD:./img > img", "\0a"),
        ("rm img.goal-conflict", "\0b"),
    ] {
        let sandbox = after_binary_conflict(changes, then, 0);
        assert_eq!(sandbox.git("show goal/plan:img"), landed);
        assert_eq!(sandbox.git("ls-tree --name-only goal/plan"), "a\nb\nbase.txt\nimg");
    }
}

#[test]
fn a_task_that_resolves_a_conflict_is_described_by_its_own_commit() {
    let sandbox = Sandbox::with_base_commit();
    let first = "await b.1; echo a > base.txt; seq 9 > of-a";
    let second = r#"await_landed a; touch b; [ $N != 1 ] || echo b > base.txt
        [ ! -e "$OUT/mend" ] || echo both > base.txt"#;
    sandbox
        .plan("## a\nuntil: test -e of-a\n## b\nuntil: test -e b", &[("a", first), ("b", second)]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(3);
    assert_eq!(sandbox.goal(&["diff", "--name-only", "--name", "b"]).stdout, "b\nbase.txt\n");

    sandbox.signal_file("mend");
    sandbox.goal(&["resume", "--name", "b"]).exits(0);
    assert_eq!(
        sandbox.goal(&["diff", "--name", "b"]).stdout.trim_end(),
        sandbox.git("diff goal/plan~ goal/plan")
    );
    let message = sandbox.goal(&["summary", "--name", "b"]).stdout;
    assert!(message.contains("resolved a conflict in base.txt"), "{message}");
    assert!(!message.contains("of-a`") && !message.contains("uncommitted"), "{message}");
    let goal = sandbox.goal(&["status", "--json", "--name", "b"]).json()["goal"].take();
    assert_has(
        &goal,
        json!({"commit": sandbox.git("rev-parse goal/plan"), "plan": "plan", "undelivered": null}),
    );
    assert_eq!(goal["changes"]["files"], 2);
}

#[test]
fn a_landed_file_does_not_take_the_place_of_an_ignored_one_in_silence() {
    let sandbox = Sandbox::with_files(&[(".gitignore", "*.dat\n")]);
    let first = "await b.1; echo a > base.txt; echo '!x.dat' >> .gitignore; echo landed > x.dat";
    let second = "await_landed a; touch b; case $N in 1) echo b > base.txt; echo results > x.dat;; *) echo ab > base.txt;; esac";
    sandbox
        .plan("## a\nuntil: test -e x.dat\n## b\nuntil: test -e b", &[("a", first), ("b", second)]);
    let aside = sandbox.start_plan(&["--jobs", "2"]).wait().exits(0).set_aside();
    assert_eq!(std::fs::read_to_string(aside.join("x.dat")).unwrap(), "results\n");
    assert_eq!(sandbox.git("show goal/plan:x.dat"), "landed");
}

#[test]
fn markers_stand_in_a_file_that_was_renamed() {
    let sandbox = Sandbox::with_base_commit();
    let second =
        "await_landed a; touch b; case $N in 1) echo b > base.txt;; 2) mv base.txt moved;; esac";
    let scripts = [("a", "await b.1; touch a; echo a > base.txt"), ("b", second)];
    sandbox.plan("## a\nuntil: test -e a\n## b\nuntil: test -e b", &scripts);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(3).says("Merge conflict in moved");
}

#[test]
fn a_landing_has_the_packages_that_the_merged_manifest_names() {
    let install =
        "mkdir node_modules; for p in $(cat package.json); do touch node_modules/$p; done";
    let declares = "await b.1; touch a node_modules/new; echo old new > package.json";
    let drops = "await b.1; touch a; echo > package.json";
    for (first, own_check, code) in [(declares, "ls a node_modules/new", 0), (drops, "ls a", 3)] {
        let sandbox = Sandbox::with_files(&[
            (".gitignore", "node_modules/\n"),
            ("package.json", "old"),
            ("install", install),
        ]);
        let plan = format!("## a\nuntil: {own_check}\n## b\nuntil: ls b node_modules/old");
        sandbox.plan(&plan, &[("a", first), ("b", "await_landed a; touch b")]);
        sandbox.start_plan(&["--jobs", "2", "--setup", "sh install"]).wait().exits(code);
    }
}
