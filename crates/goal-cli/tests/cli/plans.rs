//! Plans: what lands, in what order, and what is refused.

use serde_json::json;

use crate::harness::{Sandbox, assert_has};

#[test]
fn each_task_lands_as_one_commit_and_starts_from_what_has_landed() {
    let sandbox = Sandbox::with_base_commit();
    let head = sandbox.git("rev-parse HEAD");
    sandbox.plan(
        "# Title\nFor all.\n## b\nafter: a\nuntil: test -s b\nOnly for b.\n## a\nuntil: test -s a\nOnly for a.",
        &[("a", "echo 1 > a; git add a; git -c user.name=n -c user.email=e commit -qm own"), ("b", "cp a b")],
    );
    sandbox.start_plan(&[]).wait().exits(0).says("2 of 2 landed").says("git merge goal/plan");
    assert_eq!(sandbox.git("log --format=%s main..goal/plan"), "b: Only for b.\na: Only for a.");
    let prompt = sandbox.read_out("b.1");
    assert!(
        prompt.contains("For all.")
            && prompt.contains("do not switch or move any branch")
            && prompt.contains("Only for b.")
            && !prompt.contains("Only for a.")
    );
    assert_eq!(
        (sandbox.git("rev-parse HEAD"), sandbox.git("status --porcelain")),
        (head, String::new())
    );
    assert!(sandbox.worktrees().is_empty() && sandbox.pins().is_empty());
    sandbox.goal(&["status"]).exits(0).says("2 of 2 landed");
    let status = sandbox.plan_status();
    assert_has(&status, json!({"status": "complete", "branch": "goal/plan"}));
    assert_has(
        &status["tasks"][0],
        json!({"name": "b", "commit": sandbox.git("rev-parse goal/plan")}),
    );

    sandbox.git("switch -q goal/plan");
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!((sandbox.prompts_of("a"), sandbox.landed().len()), (1, 2));
}

#[test]
fn a_task_is_shown_by_its_own_text_and_not_by_the_opening() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan(
        "# Title\n```\n## Sample\n```\n## Fix it\nuntil: false\nOnly for it.",
        &[("fix-it", "")],
    );
    sandbox.start_plan(&["--notify", r#"grep Goal: >> "$OUT/notices""#]).wait().exits(3);
    assert_eq!(sandbox.read_out("notices"), "Goal: Fix it Only for it.\n");
    sandbox.goal(&["status", "--name", "fix-it"]).says("Goal      Fix it Only for it.");
    sandbox.goal(&["summary", "--name", "fix-it"]).says("# Fix it\n\n**Paused");
    assert!(sandbox.goal(&["list"]).stdout.starts_with("Fix it Only for it.\n"));
}

#[test]
fn a_goal_that_is_no_task_is_shown_from_the_start_of_its_objective() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "# Title\n## api\nMore.", "--name", "api"]).exits(0);
    sandbox.goal(&["status", "--name", "api"]).says("Goal      # Title ## api More.");
    assert!(sandbox.goal(&["summary", "--name", "api"]).stdout.starts_with("# Title\n"));
}

const APART: &str = "## a\nuntil: test -e a && ! test -e b\n## b\nuntil: test -e b || test -e c";

#[test]
fn of_two_tasks_that_fail_together_one_lands() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan(APART, &[("a", "await b.1; touch a"), ("b", "await_landed a; touch b")]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(3);
    assert_eq!(sandbox.landed(), ["a"]);
    assert_eq!(sandbox.git("ls-tree --name-only goal/plan"), "a\nbase.txt");
    assert!(sandbox.read_out("b.2").contains("test -e a && ! test -e b"));
    assert_eq!(sandbox.states(), ["landed", "stopped"]);
    assert_eq!(sandbox.worktrees().len(), 1);
}

#[test]
fn a_failure_on_the_branch_goes_back_to_the_agent() {
    let sandbox = Sandbox::with_base_commit();
    let mends = "await_landed a; if [ $N = 1 ]; then touch b; else mv b c; fi";
    sandbox.plan(APART, &[("a", "await b.1; touch a"), ("b", mends)]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(0);
    assert_eq!(sandbox.git("ls-tree --name-only goal/plan"), "a\nbase.txt\nc");
}

#[test]
fn a_tasks_own_checks_run_again_on_the_merge() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nuntil: test -e a\n## b\nuntil: test -e b && ! test -e a";
    sandbox.plan(plan, &[("a", "await b.1; touch a"), ("b", "await_landed a; touch b")]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(3);
    assert_eq!(sandbox.landed(), ["a"]);
}

#[test]
fn a_conflict_goes_back_until_no_marker_is_left() {
    let sandbox = Sandbox::with_base_commit();
    let slow = "await_landed a; case $N in 1) echo b > base.txt;; 2) touch other;; 3) echo both > base.txt;; esac; echo GOAL COMPLETE: done";
    sandbox.plan(
        "## a\n## b",
        &[("a", "await b.1; echo a > base.txt; echo GOAL COMPLETE: done"), ("b", slow)],
    );
    sandbox.start_plan(&["--jobs", "2", "--until", "true"]).wait().exits(0);
    for turn in ["b.2", "b.3"] {
        assert!(sandbox.read_out(turn).contains("Merge conflict in base.txt"));
    }
    assert_eq!(
        (sandbox.git("show goal/plan:base.txt"), sandbox.landed().len()),
        ("both".to_owned(), 2)
    );
}

#[test]
fn what_another_task_landed_is_no_change_to_a_protected_file() {
    let sandbox = Sandbox::with_base_commit();
    let mends = "await_landed a; if [ $N = 1 ]; then touch b; else mv b c; fi";
    let plan = format!("{APART}\nprotect: base.txt");
    sandbox.plan(&plan, &[("a", "await b.1; touch a; echo new > base.txt"), ("b", mends)]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(0);
    assert_eq!(sandbox.git("show goal/plan:base.txt"), "new");
}

#[test]
fn a_shared_command_runs_once_for_each_landing() {
    let sandbox = Sandbox::with_base_commit();
    let shared = r#"until: echo $GOAL_NAME >> "$OUT/runs""#;
    let plan = format!("## a\n{shared}\n## b\n{shared}\n## c\n{shared}\n## d\nuntil: test -e d");
    let work = "touch $GOAL_NAME; echo GOAL COMPLETE: done";
    sandbox.plan(&plan, &["a", "b", "c", "d"].map(|task| (task, work)));
    sandbox.start_plan(&[]).wait().exits(0);
    let runs = sandbox.read_out("runs");
    let count = |task| runs.lines().filter(|line| *line == task).count();
    assert_eq!((count("c"), count("d")), (count("a"), 1));
}

#[test]
fn a_stop_holds_up_only_its_followers_and_gives_the_exit_code() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan(
        "## a\n## b\nafter: a\n## c\nsetup: false\n## d\nuntil: test -e d",
        &[("a", "echo 'GOAL BLOCKED (external): no key'"), ("d", "touch d")],
    );
    for _ in 0..2 {
        sandbox.start_plan(&[]).wait().exits(5).says("no key").says("goal --name a resume");
        assert_eq!(sandbox.states(), ["stopped", "waiting", "stopped", "landed"]);
        assert_eq!(["a", "b", "c", "d"].map(|task| sandbox.prompts_of(task)), [1, 0, 0, 1]);
    }
}

#[test]
fn check_shows_the_order_and_the_commands_and_changes_nothing() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan(
        "## b\nafter: a\ncheck: mdbook build\nmax-turns: 9\n## a\nuntil: make\nsetup: npm ci",
        &[],
    );
    let check = ["plan", "check", "../out/plan.md", "--check", "lint", "--max-turns", "5"];
    let shown =
        sandbox.goal(&check).exits(0).says("line 4: ignored: `max-turns` stays at your 5").stdout;
    let lines: Vec<&str> = shown
        .lines()
        .skip(4)
        .map(str::trim)
        .filter(|line| !line.starts_with("allow-write"))
        .collect();
    assert_eq!(
        lines.join("|"),
        "1. a  a|setup: npm ci|until: make|check: lint|max-turns: 5|\
         2. b  b|after: a|check: lint|check: mdbook build|max-turns: 5"
    );
    assert!(!sandbox.home().exists());
}

#[test]
fn a_flawed_plan_is_refused_with_its_line_before_anything_starts() {
    let sandbox = Sandbox::with_base_commit();
    for flaw in [
        "after: b",
        "after: z",
        "## a",
        "untill: x",
        "max-turns: many",
        "exec: sh",
        "permissions: all",
    ] {
        sandbox.plan(&format!("## a\nuntil: true\n## b\n{flaw}"), &[]);
        sandbox.start_plan(&[]).wait().exits(2).says("plan.md, line 4");
    }
    assert_eq!(
        (sandbox.prompts_of("a"), sandbox.git("branch --list 'goal/*'")),
        (0, String::new())
    );
}

#[test]
fn a_plan_takes_no_branch_and_no_goal_that_is_someone_elses() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("## a\nuntil: test -e a", &[("a", "touch a")]);
    sandbox.goal(&["set", "mine", "--name", "a"]).exits(0);
    sandbox.start_plan(&[]).wait().exits(6).says("unfinished Goal");
    sandbox.goal(&["clear", "--name", "a"]).exits(0);

    sandbox.git("switch -q -c goal/plan");
    sandbox.start_plan(&[]).wait().exits(6).says("is checked out");
    sandbox.git("commit -q --allow-empty -m mine");
    sandbox.git("switch -q main");
    sandbox.start_plan(&[]).wait().exits(6).says("--replace");
    sandbox.start_plan(&["--replace"]).wait().exits(0);
    assert_eq!(sandbox.landed(), ["mine", "a"]);
}

#[test]
fn a_branch_that_the_user_checks_out_is_not_moved_and_no_turn_is_lost() {
    let sandbox = Sandbox::with_base_commit().unconfined();
    sandbox.plan(
        "## a\nuntil: test -e a",
        &[("a", r#"git -C "$GOAL_WORKSPACE" switch -q goal/plan; touch a"#)],
    );
    sandbox.start_plan(&[]).wait().exits(1).says("is checked out");
    assert!(sandbox.landed().is_empty());
    sandbox.git("switch -q main");
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!((sandbox.landed().len(), sandbox.prompts_of("a")), (1, 1));
}

#[test]
fn a_landed_tasks_hidden_check_binds_later_ones_and_stays_hidden() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nuntil: test -e a\nhidden-check: ! test -e b # secret\n## b\nuntil: test -e b";
    sandbox.plan(plan, &[("a", "touch a"), ("b", "touch b")]);
    sandbox.start_plan(&[]).wait().exits(3);
    assert_eq!(sandbox.landed(), ["a"]);
    let told = sandbox.read_out("b.2");
    assert!(told.contains("hidden check") && !told.contains("secret"), "{told}");
}

#[test]
fn check_keeps_a_remembered_hidden_check_from_an_agent() {
    let sandbox = Sandbox::with_base_commit().unconfined();
    let asks = r#"goal -C "$GOAL_WORKSPACE" plan check "$OUT/plan.md" > "$OUT/shown"; touch a"#;
    sandbox.plan("## a\nuntil: test -e a", &[("a", asks)]);
    sandbox.start_plan(&["--hidden-check", "true # secret"]).wait().exits(0);
    let shown = sandbox.read_out("shown");
    assert!(shown.contains("until: test -e a") && !shown.contains("secret"), "{shown}");
}

#[test]
fn a_file_whose_name_git_would_refuse_gets_a_branch_of_its_words() {
    let sandbox = Sandbox::with_base_commit();
    for (file, branch) in [("v1.2.md", "v1.2"), ("Cargo.lock.md", "cargo-lock"), ("a..b.md", "a-b")]
    {
        sandbox.write(file, "## a");
        sandbox.goal(&["plan", "check", file]).exits(0).says(&format!("goal/{branch},"));
    }
}
