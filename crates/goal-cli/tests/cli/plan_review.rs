//! The morning after a plan: reading its branch, and revising, rejecting and updating.

use serde_json::json;

use crate::harness::{SLEEPER, Sandbox, assert_has};

const TWO: &str = "# Two files\n## a\nuntil: test -e a\nWrite a.\n## b\nuntil: test -e b\nWrite b.";

fn landed(plan: &str, scripts: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan(plan, scripts);
    sandbox.start_plan(&[]).wait().exits(0);
    sandbox
}

fn two_landed() -> Sandbox {
    landed(TWO, &[("a", "echo one > a; echo It has one line."), ("b", "echo two > b")])
}

fn files(sandbox: &Sandbox) -> String {
    sandbox.git("ls-tree --name-only goal/plan").replace('\n', " ")
}

/// Runs git commands on the plan's branch, as its user would.
fn on_branch(sandbox: &Sandbox, commands: &[&str]) {
    for command in [&["switch -q goal/plan"], commands, &["switch -q main"]].concat() {
        sandbox.git(command);
    }
}

#[test]
fn the_whole_branch_is_one_diff_and_one_pull_request_before_and_after_its_merge() {
    let sandbox = two_landed();
    sandbox.write("later", "");
    sandbox.commit();
    sandbox.goal(&["diff"]).exits(6).says("`goal plan diff`");
    sandbox.goal(&["summary"]).exits(6).says("`goal plan summary`");
    sandbox.goal(&["plan", "diff"]).exits(0).says("+one").says("+two");
    assert_eq!(sandbox.goal(&["plan", "diff", "plan", "b", "--name-only"]).stdout, "b\n");
    assert_eq!(sandbox.goal(&["plan", "summary", "--json"]).json()["title"], "Two files");
    insta::assert_snapshot!(sandbox.goal(&["plan", "summary"]).exits(0).stdout);

    sandbox.goal(&["plan", "status"]).says("git merge goal/plan");
    sandbox.git("merge -q --no-edit goal/plan");
    assert!(!sandbox.goal(&["plan", "status"]).exits(0).stdout.contains("git merge"));
    assert_eq!(sandbox.goal(&["plan", "diff", "--name-only"]).stdout, "a\nb\n");
}

#[test]
fn a_revision_gets_the_comments_and_the_diff_and_starts_no_other_task() {
    let sandbox = two_landed();
    let revised = "echo uno > a; echo GOAL COMPLETE: done";
    sandbox.plan(&format!("{TWO}\n## c"), &[("a", revised)]);
    sandbox.goal(&["plan", "revise", "a", "In Spanish"]).exits(0);
    let prompt = sandbox.read_out("a.2");
    assert!(
        ["Write a.", "In Spanish", "+one", "test -e b"].iter().all(|it| prompt.contains(it)),
        "{prompt}"
    );
    assert_eq!(sandbox.git("show goal/plan:a"), "uno");
    assert_eq!(sandbox.landed(), ["a", "b", "a"]);
    assert_eq!(sandbox.states(), ["landed", "landed", "ready"]);
    sandbox.goal(&["plan", "revise", "c", "x"]).exits(6).says("c has not landed");
    sandbox.goal(&["plan", "revise", "z", "x"]).exits(2).says("choose among: a, b, c");

    sandbox.goal(&["plan", "reject", "plan/a", "other/b"]).exits(2).says("several plans");
    sandbox.goal(&["plan", "reject", "a"]).exits(0);
    assert_eq!(files(&sandbox), "b base.txt");
}

#[test]
fn a_revision_that_gets_nowhere_leaves_the_task_landed_once_it_is_cleared() {
    let sandbox = two_landed();
    sandbox.plan(TWO, &[("a", "rm -f b; echo GOAL COMPLETE: done")]);
    sandbox.goal(&["plan", "revise", "a", "Delete b"]).exits(3);
    assert_eq!(
        (files(&sandbox), sandbox.states()),
        ("a b base.txt".into(), vec!["stopped".into(), "landed".into()])
    );
    sandbox.goal(&["clear", "--name", "a"]).exits(0);
    sandbox.start_plan(&[]).wait().exits(0).says("2 of 2 landed");
}

#[test]
fn a_rejected_task_guards_nothing_and_can_be_got_back() {
    let sandbox = two_landed();
    sandbox
        .goal(&["plan", "reject", "a"])
        .exits(0)
        .says("1 of 2 landed (1 rejected)")
        .says("git revert");
    assert_eq!((files(&sandbox), sandbox.prompts_of("reject-a-1")), ("b base.txt".into(), 0));
    sandbox.goal(&["plan", "reject", "a"]).exits(6).says("rejected already");
    sandbox.goal(&["plan", "summary"]).says("- a, which was rejected: Write a.");

    sandbox.plan(
        &format!("{TWO}\n## c\nuntil: test -e c\n## d\nafter: a\nuntil: test -e d"),
        &[("c", "touch c"), ("d", "touch d")],
    );
    sandbox.start_plan(&[]).wait().exits(3).says("d comes after a, which is rejected");
    assert_eq!(sandbox.states(), ["rejected", "landed", "landed", "waiting"]);

    on_branch(&sandbox, &["revert --no-edit HEAD~"]);
    sandbox.start_plan(&[]).wait().exits(0).says("4 of 4 landed");
    assert!(sandbox.read_out("d.1").contains("test -e a"));
}

#[test]
fn a_task_that_another_needs_is_rejected_only_together_with_it() {
    for (check, work, why) in [
        ("test -e a -a -e b", "touch b", "`test -e a -a -e b` fails without it (b)"),
        ("test -e b", "touch b; echo more >> a", "later work builds on it in a (b)"),
    ] {
        let plan = format!("## a\nuntil: test -e a\n## b\nafter: a\nuntil: {check}");
        let sandbox = landed(&plan, &[("a", "echo one > a"), ("b", work)]);
        let tip = sandbox.git("rev-parse goal/plan");
        let refusal =
            sandbox.goal(&["plan", "reject", "a"]).exits(6).says("depend on it: b (landed)");
        refusal.says(why).says("`goal plan reject a b`");
        assert_eq!(sandbox.git("rev-parse goal/plan"), tip);
        assert_has(&sandbox.plan_status(), json!({"status": "complete"}));
        assert!(sandbox.worktrees().is_empty());
        sandbox.goal(&["plan", "reject", "a", "b"]).exits(0);
        assert_eq!(files(&sandbox), "base.txt");
    }
}

#[test]
fn an_agent_takes_out_a_task_whose_lines_lie_beside_anothers() {
    let plan = "## a\nuntil: grep -qx a base.txt\n## b\nuntil: grep -qx b base.txt";
    let resolves = r"printf 'base\nb\n' > base.txt";
    let sandbox = landed(
        plan,
        &[("a", "echo a >> base.txt"), ("b", "echo b >> base.txt"), ("reject-a-1", resolves)],
    );
    sandbox.goal(&["plan", "reject", "a"]).exits(0);
    assert_eq!(sandbox.git("show goal/plan:base.txt"), "base\nb");
    assert!(!sandbox.read_out("reject-a-1.1").contains("grep -qx a"));
}

#[test]
fn a_task_that_the_user_reverted_by_hand_guards_nothing() {
    for by_hand in [&["revert --no-edit HEAD~"][..], &["rm -q a", "commit -qm Unwanted"]] {
        let sandbox = two_landed();
        on_branch(&sandbox, by_hand);
        assert_eq!(sandbox.states(), ["rejected", "landed"]);
        sandbox.plan(&format!("{TWO}\n## c\nuntil: test -e c"), &[("c", "touch c")]);
        sandbox.start_plan(&[]).wait().exits(0);
        assert_eq!((files(&sandbox), sandbox.prompts_of("c")), ("b base.txt c".into(), 1));
    }
}

#[test]
fn an_update_makes_the_first_branch_an_ancestor_and_needs_an_agent_only_for_trouble() {
    let plan = "## a\nuntil: test -e a && ! test -e poison\nprotect: base.txt";
    for (file, mends, prompt) in [
        ("base.txt", "", None),
        ("a", "echo both > a", Some("Merge conflict in a")),
        ("poison", "mv poison harmless", Some("do not pass")),
    ] {
        let sandbox = landed(plan, &[("a", "echo one > a"), ("update-1", mends)]);
        sandbox.write(file, "from main\n");
        sandbox.write("news", "");
        sandbox.commit();
        sandbox.git("switch -qc elsewhere HEAD~");
        sandbox.goal(&["plan", "update"]).exits(0);
        assert_eq!(sandbox.git("rev-parse goal/plan^2"), sandbox.git("rev-parse main"));
        assert_eq!(sandbox.git("log -1 --format=%s goal/plan"), "Merge main into goal/plan");
        assert_eq!(sandbox.prompts_of("update-1"), usize::from(prompt.is_some()));
        assert!(prompt.is_none_or(|words| sandbox.read_out("update-1.1").contains(words)));
        assert!(!sandbox.goal(&["plan", "diff", "--name-only"]).stdout.contains("news"));
        sandbox.goal(&["plan", "update"]).exits(0).says("goal/plan has all of main");
    }
}

#[test]
fn an_agent_that_throws_the_other_branchs_work_away_lands_no_update() {
    let sandbox = landed(
        "## a\nuntil: test -e a",
        &[("a", "echo one > a"), ("update-1", "echo one > a; rm -f news")],
    );
    sandbox.write("a", "main\n");
    sandbox.write("news", "");
    sandbox.commit();
    sandbox.goal(&["plan", "update"]).exits(3);
    assert_eq!(sandbox.landed(), ["a"]);
}

#[test]
fn a_running_plan_takes_up_a_new_task_and_a_rejection_and_is_then_called_paused() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nuntil: test -e a\n## slow\nuntil: false";
    sandbox.plan(plan, &[("a", "touch a"), ("slow", SLEEPER), ("new", "touch new")]);
    let runner = sandbox.start_plan(&["--jobs", "2"]);
    sandbox.await_states(&["landed", "running"]);
    sandbox.plan(&format!("{plan}\n## new\nuntil: test -e new"), &[]);
    sandbox.await_states(&["landed", "running", "landed"]);
    sandbox.goal(&["plan", "reject", "a"]).exits(0).says("The running plan takes this up");
    assert_eq!(files(&sandbox), "base.txt new");

    let paused = sandbox.goal(&["plan", "pause"]).exits(0).says("Status    paused");
    assert!(
        !paused.stdout.contains("stopped") && !paused.stdout.contains("Interrupted"),
        "{}",
        paused.stdout
    );
    runner.wait().exits(130);
}

#[test]
fn a_spent_total_is_named_and_the_printed_command_goes_on() {
    let sandbox = Sandbox::with_base_commit();
    let agent = "[ $N -lt 3 ] && goal report --cost 0.4 || touch a; date +%N > work";
    sandbox.plan("## a\nuntil: test -e a", &[("a", agent)]);
    let stopped = sandbox
        .start_plan(&["--total-cost", "0.3"])
        .wait()
        .exits(4)
        .says("The plan's total is spent");
    assert!(!stopped.stdout.contains("budget of"), "{}", stopped.stdout);
    sandbox.start_plan(&["--total-cost", "0.35"]).wait().exits(2).says("spent already");
    let next = stopped.stdout.lines().find_map(|line| line.strip_prefix("Next")).unwrap();
    sandbox.goal(&next.split_whitespace().skip(1).collect::<Vec<_>>()).exits(0);
}

#[test]
fn a_revision_must_change_something_and_no_score_stands_in_its_way() {
    let plan = "## a\nmaximize: grep -c . base.txt\ntarget: 2";
    let agent =
        "case $N in 1) echo a >> base.txt;; 3) echo revised > a;; esac; echo GOAL COMPLETE: done";
    let sandbox = landed(plan, &[("a", agent)]);
    sandbox.goal(&["plan", "revise", "a", "Add a file"]).exits(0);
    assert!(sandbox.read_out("a.3").contains("You have changed no file"));
    assert_eq!(sandbox.git("show goal/plan:a"), "revised");
}

#[test]
fn a_rejection_that_keeps_the_rejected_lines_is_sent_back() {
    let plan = "## a\nuntil: grep -qx a base.txt\n## b\nuntil: grep -qx b base.txt";
    let resolves =
        r"[ $N = 1 ] && printf 'base\na\nb\n' > base.txt || printf 'base\nb\n' > base.txt";
    let scripts =
        [("a", "echo a >> base.txt"), ("b", "echo b >> base.txt"), ("reject-a-1", resolves)];
    let sandbox = landed(plan, &scripts);
    sandbox.goal(&["plan", "reject", "a"]).exits(0);
    assert!(sandbox.read_out("reject-a-1.2").contains("base.txt still has every line"));
    assert_eq!(sandbox.git("show goal/plan:base.txt"), "base\nb");
}

#[test]
fn a_shared_check_that_fails_blames_only_the_tasks_that_depend_on_the_rejected() {
    let shared = "check: test -e a -o ! -e b";
    let plan = format!(
        "## a\nuntil: test -e a\n## b\nafter: a\nuntil: test -e b\n{shared}\n## c\nuntil: test -e c\n{shared}"
    );
    let sandbox = landed(&plan, &[("a", "touch a"), ("b", "touch b"), ("c", "touch c")]);
    sandbox.goal(&["plan", "reject", "a"]).exits(6).says("`goal plan reject a b`");
}

#[test]
fn a_revision_that_was_killed_goes_on_with_the_same_command() {
    let sandbox = two_landed();
    let agent = format!("[ $N = 2 ] && {{ {SLEEPER}; }}; echo uno > a; echo GOAL COMPLETE: done");
    sandbox.plan(TWO, &[("a", &agent)]);
    let revise = ["plan", "revise", "a", "In Spanish"];
    let runner = sandbox.spawn(&revise);
    sandbox.read_out("pid");
    runner.signal(rustix::process::Signal::KILL);
    runner.wait();
    sandbox.goal(&["plan", "status"]).says("to be revised: In Spanish");
    sandbox.goal(&revise).exits(0);
    assert_eq!(sandbox.landed(), ["a", "b", "a"]);
}
