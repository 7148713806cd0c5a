//! That what lands is what was checked, and that nothing else in a task's worktree is lost.

use serde_json::json;

use crate::harness::{Sandbox, assert_has};

#[test]
fn files_that_change_under_the_checks_are_checked_again_and_land_as_checked() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nuntil: test -e a && ls > base.txt\n## b\nuntil: test -e b";
    sandbox.plan(plan, &[("a", "touch a"), ("b", "touch b")]);
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!(sandbox.git("show goal/plan:base.txt"), "a\nb\nbase.txt");

    let plan = format!("{plan}\n## c\nuntil: test -e c && ! grep -qx c base.txt");
    sandbox.plan(&plan, &[("c", "touch c")]);
    sandbox.start_plan(&[]).wait().exits(3);
    assert_eq!(sandbox.landed(), ["a", "b"]);
}

#[test]
fn what_changes_after_the_last_check_is_set_aside() {
    let sandbox = Sandbox::with_base_commit();
    let plan =
        "## a\nuntil: test -e a && { ! test -e b || echo more >> b; }\n## b\nuntil: test -e b";
    sandbox.plan(plan, &[("a", "touch a"), ("b", "touch b")]);
    let aside = sandbox.start_plan(&[]).wait().exits(0).set_aside();
    assert_eq!(sandbox.git("show goal/plan:b"), "more");
    assert_eq!(std::fs::read_to_string(aside.join("b")).unwrap(), "more\nmore\n");
}

#[test]
fn a_submodule_that_another_task_moved_is_checked_and_kept_there() {
    let sandbox = Sandbox::with_submodule();
    let older = sandbox.git("-C lib rev-parse HEAD~");
    let plan = "## a\nuntil: test -e a && ! test -e lib/new\n## b\nuntil: test -e b";
    let first = "await b.1; git -C lib checkout -q HEAD~; touch a";
    sandbox.plan(plan, &[("a", first), ("b", "await_landed a; touch b")]);
    let setup = "git -c protocol.file.allow=always submodule update --init";
    sandbox.start_plan(&["--jobs", "2", "--setup", setup]).wait().exits(0);
    assert_eq!(sandbox.git("rev-parse goal/plan:lib"), older);
}

#[test]
fn a_task_at_its_target_score_may_resolve_a_conflict_that_gains_nothing() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nuntil: grep -q x base.txt\n## b\nmaximize: cat score || echo 1\ntarget: 5";
    let scores = "await_landed a; case $N in 1) echo 0 > score; touch lost;; \
                  2) echo 5 > score; echo y > base.txt;; 3) echo xy > base.txt;; esac";
    sandbox.plan(plan, &[("a", "await b.1; echo x > base.txt"), ("b", scores)]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(0);
    assert_eq!(sandbox.git("ls-tree --name-only goal/plan"), "base.txt\nscore");
    assert_eq!(sandbox.git("show goal/plan:base.txt"), "xy");

    sandbox.plan("## c\nmaximize: cat score", &[]);
    sandbox.goal(&["plan", "check", "../out/plan.md"]).exits(0).says("can never land");
}

#[test]
fn a_task_that_landed_on_its_agents_word_is_shown_as_such() {
    let sandbox = Sandbox::with_base_commit();
    let scripts = [("a", "touch a"), ("b", "touch b; echo GOAL COMPLETE: done")];
    sandbox.plan("## a\nuntil: test -e a\n## b", &scripts);
    sandbox.start_plan(&[]).wait().exits(0).says("2 of 2 landed (1 unverified)");
    let tasks = &sandbox.plan_status()["tasks"];
    assert_has(&tasks[0], json!({"assurance": "checks"}));
    assert_has(&tasks[1], json!({"assurance": "unverified"}));
}
