//! Plans that were not written for `goal`, drafts of plans, and a task's model.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Sandbox, assert_has};

#[test]
fn a_checklist_runs_its_open_boxes_in_order_under_its_validation_commands() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## Overview\nBe brief.\n## Validation Commands\n- `test -e base.txt`\n## Tasks\n\
                - [x] 1. Old\n- [ ] 2. Write it\n  until: test -e it\n- [ ] 3. Copy it\n  until: test -e copy";
    sandbox.plan(plan, &[("write-it", "touch it"), ("copy-it", "cp it copy")]);
    let check = ["plan", "check", "../out/plan.md"];
    sandbox
        .goal(&check)
        .exits(0)
        .says("is read as a checklist")
        .says("Passed over 1 task that the file marks as done: Old");
    let tasks = sandbox.goal(&[&check[..], &["--json"]].concat()).json()["tasks"].take();
    assert_has(
        &tasks[1],
        json!({"name": "copy-it", "after": ["write-it"], "checks": ["test -e base.txt", "test -e copy"]}),
    );
    assert!(
        tasks[0]["objective"]
            .as_str()
            .unwrap()
            .starts_with("## Overview\nBe brief.\n\n## Your task: Write it")
    );
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(0);
    assert_eq!(sandbox.landed(), ["Write it", "Copy it"]);

    sandbox.plan(
        &plan.replace("[ ]", "[x]"),
        &[("write-it", "echo more > it; echo GOAL COMPLETE: done")],
    );
    sandbox.goal(&["plan", "revise", "write", "More"]).exits(0);
    assert_eq!(sandbox.git("show goal/plan:it"), "more");
}

#[test]
fn a_file_whose_work_is_all_done_starts_nothing() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("- [x] All\n- [x] Done", &[]);
    sandbox.start_plan(&[]).wait().exits(0).says("No task is left");
    assert_eq!(sandbox.git("branch --list 'goal/*'"), "");
}

#[test]
fn a_plan_that_began_with_a_task_for_each_section_goes_on_so() {
    let sandbox = Sandbox::with_base_commit();
    let done = "touch $GOAL_NAME; echo GOAL COMPLETE: done";
    sandbox.plan("## a\nDo it.", &[("a", done), ("b", done)]);
    sandbox.start_plan(&[]).wait().exits(0);
    sandbox.plan("## a\n- [ ] one\n- [ ] two\n## b\n- [ ] three", &[]);
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!(sandbox.landed(), ["a", "b"]);
}

#[test]
fn the_task_lists_of_two_features_are_two_plans() {
    let sandbox = Sandbox::with_base_commit();
    for feature in ["login", "search"] {
        let file = format!("specs/{feature}/tasks.md");
        sandbox.write(&file, format!("- [ ] Add {feature}"));
        sandbox
            .goal(&["plan", "run", &file, "--exec", "touch $GOAL_NAME; echo GOAL COMPLETE: done"])
            .exits(0);
    }
    assert_eq!(
        sandbox.goal(&["plan", "status", "specs/login/tasks.md", "--json"]).json()["branch"],
        "goal/tasks"
    );
    assert_eq!(sandbox.plan_status()["branch"], "goal/search-tasks");
}

#[test]
fn a_draft_is_mended_once_and_saved_over_no_file() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.write("notes.txt", "Export to CSV");
    sandbox.write("notes-plan.md", "mine");
    let agent = r#"prompt=$(cat); echo "$prompt" | grep -q 'Export to CSV' || exit 1; touch stray 2> /dev/null
        echo "$prompt" | grep -q 'has no check' && check='until: make csv'
        printf 'Here it is:\n```markdown\n# Export\n## csv\n%s\nWrite it.\n```\n' "$check""#;
    let output =
        sandbox.command(&["plan", "draft", "notes.txt", "--exec", agent]).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("goal plan run notes-plan-2.md"),
        "{output:?}"
    );
    let read = |name| fs::read_to_string(sandbox.workspace().join(name)).unwrap();
    assert_eq!(
        (read("notes-plan.md"), read("notes-plan-2.md")),
        ("mine".into(), "# Export\n## csv\nuntil: make csv\nWrite it.\n".into())
    );
    assert_eq!(sandbox.git("status --porcelain").lines().count(), 3);
    sandbox.goal(&["plan", "draft", "words", "--exec", "echo No."]).exits(1).says("is no plan");
    sandbox.goal(&["plan", "draft", "missing.md", "--exec", "true"]).exits(2).says("cannot read");
}

#[test]
fn a_tasks_model_takes_the_place_of_the_users() {
    let sandbox = Sandbox::with_base_commit();
    let agent = sandbox.out().join("qwen");
    fs::write(&agent, "#!/bin/sh\necho \"$@\" >> \"$OUT/$GOAL_NAME.args\"; exit 1").unwrap();
    fs::set_permissions(agent, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", sandbox.out().display());
    let sandbox = sandbox.with_variable("PATH", &path);
    sandbox.plan("## a\nmodel: small\n## b", &[]);
    sandbox
        .goal(&["plan", "run", "../out/plan.md", "--agent", "qwen", "--", "-m", "large"])
        .exits(3);
    assert!(
        sandbox.read_out("a.args").contains("--model small")
            && !sandbox.read_out("a.args").contains("large")
    );
    assert!(sandbox.read_out("b.args").contains("-m large"));
    sandbox.run("true", &["--model", "small"]).exits(2).says("--model works only with --agent");
}

#[test]
#[cfg(not(feature = "fleet"))]
fn without_fleets_their_commands_say_how_to_get_them() {
    let sandbox = Sandbox::with_base_commit();
    for words in ["worker --repository x", "plan run plan.md", "plan status", "say --name a hello"]
    {
        let args: Vec<&str> = words.split(' ').chain(["--queue", "night"]).collect();
        sandbox.goal(&args).exits(2).says("--features fleet");
    }
}
