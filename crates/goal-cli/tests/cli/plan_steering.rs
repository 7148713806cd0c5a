//! Changing a plan: by its file, and by the controls of its tasks.

use crate::harness::{SLEEPER, Sandbox, assert_ends};

#[test]
fn an_edited_file_adds_and_changes_only_what_has_not_landed() {
    let sandbox = Sandbox::with_base_commit();
    let obeys = r#"grep -q 'New words' "$OUT/b.$N" && cp c b; touch half"#;
    let scripts = [("a", "touch a"), ("b", obeys), ("c", "touch c")];
    sandbox.plan("## a\nuntil: test -e a\n## b\nuntil: false\nOld words.", &scripts);
    sandbox.start_plan(&[]).wait().exits(3);
    sandbox.plan(
        "## a\nuntil: false\n## b\nafter: c\nuntil: test -e b\nNew words.\n## c\nuntil: test -e c",
        &[],
    );
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!(
        (sandbox.landed(), sandbox.prompts_of("a")),
        (["a", "c", "b"].map(String::from).to_vec(), 1)
    );
    assert_eq!(sandbox.git("diff --name-only goal/plan~ goal/plan"), "b\nhalf");
}

#[test]
fn a_task_is_paused_told_and_resumed_while_its_plan_runs() {
    let sandbox = Sandbox::with_base_commit();
    let listens = format!(r#"if grep -q hint "$OUT/a.$N"; then touch a; else {SLEEPER}; fi"#);
    sandbox.plan(
        "## a\nuntil: test -e a\n## b\nuntil: test -e b",
        &[("a", &listens), ("b", "await_landed a; touch b")],
    );
    let runner = sandbox.start_plan(&["--jobs", "2"]);
    let agent = sandbox.read_out("pid");
    sandbox.start_plan(&[]).wait().exits(6).says("running already");
    sandbox.goal(&["pause", "--name", "a"]).exits(0);
    assert_ends(&agent);
    sandbox.await_states(&["stopped", "running"]);
    sandbox.goal(&["say", "a hint", "--name", "a"]).exits(0);
    sandbox.goal(&["resume", "--name", "a"]).exits(0).says("goes on with it");
    runner.wait().exits(0);
    assert_eq!(sandbox.landed(), ["a", "b"]);
}

#[test]
fn resuming_a_task_goes_on_with_its_plan_so_that_it_lands() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nmax-turns: 1\nuntil: test -e 3\n## b\nafter: a\nuntil: test -e b";
    sandbox.plan(plan, &[("a", "touch $N"), ("b", "touch b")]);
    sandbox.start_plan(&[]).wait().exits(4);
    sandbox.start_plan(&[]).wait().exits(4);
    assert_eq!(sandbox.prompts_of("a"), 2);
    sandbox.goal(&["resume", "--name", "a"]).exits(0);
    assert_eq!(sandbox.landed(), ["a", "b"]);
    sandbox.goal(&["run", "more", "--follow-up", "--name", "a"]).exits(6).says("add a task");
}

#[test]
fn a_cleared_task_starts_anew_and_its_earlier_work_is_kept_on_a_branch() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("## a\nuntil: test -e new", &[("a", "touch old")]);
    sandbox.start_plan(&[]).wait().exits(3);
    sandbox.goal(&["clear", "--name", "a"]).exits(0);
    sandbox.plan("## a\nuntil: test -e new", &[("a", "touch new")]);
    sandbox.start_plan(&[]).wait().exits(0).says("goal/plan-a");
    assert_eq!(sandbox.git("diff --name-only main goal/plan"), "new");
    assert_eq!(sandbox.git("diff --name-only main goal/plan-a"), "old");
}

#[test]
fn a_branch_that_is_gone_comes_back_only_if_it_was_merged() {
    let sandbox = Sandbox::with_base_commit();
    let scripts = [("a", "touch a"), ("b", "touch b")];
    sandbox.plan("## a\nuntil: test -e a", &scripts);
    sandbox.start_plan(&[]).wait().exits(0);
    let landed = sandbox.git("rev-parse goal/plan");
    sandbox.git("branch -D goal/plan");
    sandbox.plan("## a\nuntil: test -e a\n## b\nuntil: test -e b", &[]);
    sandbox.start_plan(&[]).wait().exits(6).says(&format!("git branch goal/plan {landed}"));
    sandbox.git(&format!("merge -q {landed}"));
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!((sandbox.landed(), sandbox.prompts_of("a")), (vec!["b".to_owned()], 1));
}

#[test]
fn an_undo_to_before_a_merge_takes_nothing_off_the_branch() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nuntil: test -e a\n## b\nuntil: test -e b && { ! test -e a || test -e fit; }";
    let late = r#"await_landed a; touch b; if [ -e "$OUT/mend" ]; then touch fit; fi"#;
    sandbox.plan(plan, &[("a", "await b.1; touch a unchecked"), ("b", late)]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(3);
    sandbox.goal(&["undo", "--to", "0", "--name", "b"]).exits(0);
    sandbox.signal_file("mend");
    sandbox.goal(&["resume", "--name", "b"]).exits(0);
    assert_eq!(sandbox.git("diff --name-status goal/plan~ goal/plan"), "A\tb\nA\tfit");
}

#[test]
fn the_branch_follows_the_users_commits_until_a_task_has_landed() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nsetup: test -e mended\nuntil: test -e a";
    sandbox.plan(plan, &[("a", "touch a"), ("b", "touch b")]);
    sandbox.start_plan(&[]).wait().exits(1);
    sandbox.write("mended", "");
    sandbox.commit();
    sandbox.start_plan(&[]).wait().exits(0);

    sandbox.git("merge -q goal/plan");
    sandbox.git("commit -q --allow-empty -m later");
    sandbox.plan(&format!("{plan}\n## b\nuntil: test -e b"), &[]);
    sandbox.start_plan(&[]).wait().exits(0).says("lacks your latest commits");
}

#[test]
fn a_replacement_that_is_refused_forgets_nothing() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("## a\nuntil: test -e a", &[("a", "touch a")]);
    sandbox.start_plan(&[]).wait().exits(0);
    sandbox.git("switch -q goal/plan");
    sandbox.start_plan(&["--replace"]).wait().exits(6);
    assert_eq!(sandbox.states(), ["landed"]);
}

#[test]
fn an_undo_that_stops_short_of_a_merge_does_not_bring_its_conflict_back() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nuntil: grep -q x base.txt\n## b\nuntil: grep -q y base.txt";
    let late = r#"await_landed a; case $N in 1) echo y > base.txt;; 2) touch stray;; esac
        if [ -e "$OUT/mend" ]; then echo xy > base.txt; fi"#;
    sandbox.plan(plan, &[("a", "await b.1; echo x > base.txt"), ("b", late)]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(3);
    sandbox.goal(&["undo", "--name", "b"]).exits(0);
    sandbox.signal_file("mend");
    sandbox.goal(&["resume", "--name", "b"]).exits(0);
    assert_eq!(sandbox.git("diff --name-only goal/plan~ goal/plan"), "base.txt");
}
