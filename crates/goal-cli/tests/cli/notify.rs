//! `--notify`.

use crate::harness::{Sandbox, WORKER};
use crate::supervision::beside_goal;

const RECORD: [&str; 2] = ["--notify", r#"{ pwd; cat; echo; } >> "$OUT/notices""#];

fn notices(sandbox: &Sandbox) -> Vec<String> {
    let folder = format!("{}\n", sandbox.workspace().display());
    let all = sandbox.read_out("notices");
    all.split_terminator("\n\n").map(|it| it.strip_prefix(&folder).unwrap().to_owned()).collect()
}

#[test]
fn it_runs_in_the_project_once_for_each_stop_with_a_few_plain_lines() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.run(WORKER, &[&RECORD[..], &["--worktree", "--max-turns", "1"]].concat()).exits(4);
    sandbox.goal(&["run"]).exits(4);
    sandbox.goal(&["resume", "--until", "test -s work.txt"]).exits(0);
    let [limited, complete] = &notices(&sandbox)[..] else { panic!("{:?}", notices(&sandbox)) };
    let labels: Vec<&str> = limited.lines().map(|line| line.split_once(": ").unwrap().0).collect();
    assert_eq!(labels, ["Status", "Goal", "Reason", "Used", "Next"]);
    assert!(limited.starts_with("Status: usage limited") && limited.ends_with("Next: goal resume"));
    assert!(complete.starts_with("Status: complete") && complete.ends_with("git merge goal/x"));
}

#[test]
fn its_failure_changes_nothing() {
    let sandbox = Sandbox::new();
    let options = [
        "--until",
        "test -s work.txt",
        "--json",
        "--notify",
        "echo chatter; exit 9",
        "--on-stop",
        "touch stopped",
    ];
    assert!(
        !sandbox
            .run(WORKER, &options)
            .exits(0)
            .says("--notify command failed")
            .json_lines()
            .is_empty()
    );
    assert!(sandbox.workspace().join("stopped").exists());
}

#[test]
fn a_plan_tells_of_each_task_that_stops_and_of_its_end() {
    let sandbox = Sandbox::with_base_commit();
    let scripts = [("a", "touch a"), ("b", "echo 'GOAL BLOCKED (external): no key'")];
    sandbox.plan("## a\nuntil: test -e a\n## b", &scripts);
    for _ in 0..2 {
        sandbox.start_plan(&RECORD).wait().exits(5);
    }
    let [task, end] = &notices(&sandbox)[..] else { panic!("{:?}", notices(&sandbox)) };
    assert!(
        task.starts_with("Status: blocked") && task.ends_with("Next: goal --name b resume"),
        "{task}"
    );
    assert!(end.starts_with("Status: stopped, 1 of 2 landed") && end.contains("no key"), "{end}");
}

#[test]
fn it_tells_of_a_question_while_that_waits() {
    let sandbox = Sandbox::new();
    crate::acp::write_agent(&sandbox, "turn() { ask 'make clean' && touch done; finish; }");
    let script = r#"until [ -e done ]; do grep -qs question "$OUT/notices" && echo y; sleep 0.2; done |
        GOAL_NOTIFY=$0 script -qec '"$GOAL" run x --acp "sh $OUT/agent.sh" --until "test -e done"' /dev/null"#;
    beside_goal(&sandbox, "sh", &["-c", script, RECORD[1]]).wait().exits(0);
    let [question, end] = &notices(&sandbox)[..] else { panic!("{:?}", notices(&sandbox)) };
    assert!(question.starts_with("Status: a question waits") && question.contains("make clean"));
    assert!(end.starts_with("Status: complete"), "{end}");
}
