//! What the user does to their repository and their branches meanwhile.

use serde_json::json;

use crate::harness::{Running, Sandbox, assert_has};

const TWO: &str = "## a\nuntil: test -e a\n## b\nuntil: test -e b";
const SCRIPTS: [(&str, &str); 3] = [("a", "touch a"), ("b", "touch b"), ("c", "touch c")];

fn with_two_landed() -> Sandbox {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan(TWO, &SCRIPTS);
    sandbox.start_plan(&[]).wait().exits(0);
    sandbox
}

#[test]
fn a_branch_that_was_moved_off_landed_tasks_is_noticed_with_the_way_back() {
    let sandbox = with_two_landed();
    let last = sandbox.git("rev-parse goal/plan");
    let way_back = format!("git branch -f goal/plan {last}");
    for (to, progress) in [("goal/plan~", "1 of 2 landed"), ("main", "0 of 2 landed")] {
        sandbox.git(&format!("branch -f goal/plan {to}"));
        sandbox.goal(&["plan", "status"]).exits(0).says(progress).says(&way_back);
        sandbox.start_plan(&[]).wait().exits(6).says(&way_back);
    }
    assert_has(&sandbox.plan_status(), json!({"status": "stopped", "lostCommit": last}));
    sandbox.plan(&format!("{TWO}\n## c\nuntil: test -e c"), &[]);
    sandbox.start_plan(&[]).wait().exits(6).says(&way_back);

    sandbox.git(&way_back["git ".len()..]);
    sandbox.start_plan(&[]).wait().exits(0).says("3 of 3 landed");
}

#[test]
fn a_branch_that_moves_during_the_run_stops_the_next_landing() {
    let sandbox = Sandbox::with_base_commit().unconfined();
    let moves = r#"touch b; git -C "$GOAL_WORKSPACE" branch -f goal/plan main"#;
    sandbox.plan(TWO, &[("a", "touch a"), ("b", moves)]);
    sandbox.start_plan(&[]).wait().exits(1).says("git branch -f goal/plan");
    assert!(sandbox.landed().is_empty());
}

#[test]
fn a_branch_that_was_rebased_or_squashed_in_has_lost_nothing() {
    let rebased = with_two_landed();
    rebased.git("commit -q --allow-empty -m later");
    rebased.git("rebase -q main goal/plan");
    rebased.git("switch -q main");

    let squashed = with_two_landed();
    squashed.git("merge -q --squash goal/plan");
    squashed.git("commit -q -m all");
    squashed.git("branch -D goal/plan");

    for sandbox in [rebased, squashed] {
        sandbox.goal(&["plan", "status"]).exits(0).says("2 of 2 landed");
        sandbox.plan(&format!("{TWO}\n## c\nuntil: test -e c"), &[]);
        sandbox.start_plan(&[]).wait().exits(0).says("3 of 3 landed");
    }
}

#[test]
fn collecting_garbage_during_a_verification_or_a_landing_loses_nothing() {
    let sandbox = Sandbox::with_base_commit().unconfined();
    let collects = r#"flock "$OUT" git -C "$GOAL_WORKSPACE" gc -q --prune=now"#;
    let plan = format!("## a\nuntil: test -e a\n## b\nuntil: test -e b && {collects}");
    sandbox.plan(&plan, &[("a", "await b.1; echo a > a"), ("b", "await_landed a; echo b > b")]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(0);
    assert_eq!(sandbox.git("show goal/plan:a goal/plan:b"), "a\nb");
}

#[test]
fn verified_work_lands_in_the_next_run_though_its_worktree_is_gone() {
    let sandbox = Sandbox::with_base_commit().unconfined();
    let blocks = r#"echo a > a; git -C "$GOAL_WORKSPACE" switch -q goal/plan"#;
    sandbox.plan("## a\nuntil: test -e a", &[("a", blocks)]);
    sandbox.start_plan(&[]).wait().exits(1);
    std::fs::remove_dir_all(sandbox.only_worktree()).unwrap();
    sandbox.git("switch -q main");
    sandbox.git("gc -q --prune=now");
    sandbox.goal(&["run", "--name", "a"]).exits(0);
    assert_eq!((sandbox.git("show goal/plan:a"), sandbox.prompts_of("a")), ("a".to_owned(), 1));
}

#[test]
fn a_commit_of_the_users_on_a_goals_branch_is_not_overwritten() {
    let sandbox = Sandbox::with_base_commit().unconfined();
    let agent = r#"touch work; cd "$GOAL_WORKSPACE"; touch mine; git add mine
        git -c user.name=n -c user.email=e commit -qm mine; git branch -f goal/x"#;
    sandbox
        .in_worktree(agent, "test -e work", &[])
        .exits(1)
        .says("git branch -m goal/x goal/x-old");
    sandbox.git("branch -m goal/x goal/x-old");
    sandbox.goal(&["run"]).exits(0);
    assert_eq!(sandbox.git("ls-tree --name-only goal/x"), "base.txt\nwork");
}

#[test]
fn a_branch_named_goal_is_named_as_the_cause() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.git("branch goal");
    sandbox.plan(TWO, &SCRIPTS);
    sandbox.start_plan(&[]).wait().exits(6).says("git branch -m goal my-goal");
    sandbox
        .in_worktree("touch work", "test -e work", &[])
        .exits(6)
        .says("while there is one named goal");
    assert!(sandbox.worktrees().is_empty());
}

#[test]
fn a_repository_that_git_distrusts_is_named_as_the_cause() {
    let sandbox = Sandbox::with_base_commit();
    let mut command = sandbox.command(&["run", "x", "--worktree", "--exec", "true"]);
    let outcome = Running::start(command.env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")).wait();
    assert!(!outcome.exits(2).says("safe.directory").stderr.contains("git init"));
}

#[test]
fn tasks_of_two_plans_may_have_one_name() {
    let sandbox = Sandbox::with_base_commit();
    let agent = r#"goal report --tokens 100; touch "$GOAL_NAME-$GOAL_PLAN"; goal status > "$OUT/$GOAL_PLAN""#;
    let run = |plan: &str, until: &str| {
        sandbox.write(plan, format!("## docs\nuntil: {until}\nmax-turns: 1"));
        sandbox.spawn(&["plan", "run", plan, "--exec", agent])
    };
    let runs = [run("one.md", "false"), run("two.md", "test -e docs-two")];
    let [one, two] = runs.map(Running::wait);
    one.exits(4);
    two.exits(0);
    assert!(
        sandbox.read_out("two").contains("goal/two")
            && sandbox.read_out("one").contains("goal/one")
    );

    sandbox.goal(&["plan", "status", "one"]).says("goal --name one/docs resume");
    sandbox
        .goal(&["diff", "--name", "docs"])
        .exits(2)
        .says("--name one/docs")
        .says("--name two/docs");
    for plan in ["one", "two"] {
        let diff = sandbox.goal(&["diff", "--name-only", "--name", &format!("{plan}/docs")]);
        assert_eq!(diff.exits(0).stdout, format!("docs-{plan}\n"));
    }
    let listed = sandbox.goal(&["list", "--json"]).exits(0).json();
    assert!(listed["goals"].as_array().unwrap().iter().map(|it| &it["tenure"]).eq(["current"; 2]));
    sandbox.goal(&["run", "y", "--name", "one/other", "--exec", "true"]).exits(2);
}
