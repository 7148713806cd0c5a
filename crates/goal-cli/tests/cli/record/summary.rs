//! `goal summary`.

use serde_json::{Value, json};

use crate::harness::{Sandbox, WORKER};

impl Sandbox {
    /// The files that the summary points out under `kind`; null if it has no such point.
    fn pointed_out(&self, kind: &str) -> Value {
        let summary = self.goal(&["summary", "--json"]).exits(0).json();
        let mut all = summary["attention"].as_array().unwrap().iter();
        all.find(|it| it["kind"] == kind).map_or(Value::Null, |it| it["files"].clone())
    }
}

#[test]
fn it_tells_the_outcome_the_changes_the_turns_the_spend_and_the_hand_off() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("goal report --tokens 700 > /dev/null; {WORKER}"), &["--max-turns", "1"])
        .exits(4);
    sandbox.goal(&["undo"]).exits(0);
    let summary = sandbox.goal(&["summary"]).exits(0);
    [
        "# x\n",
        "**Stopped.** The budget of 1 turn",
        "- `work.txt` (added, +1 -0)",
        "- Turn 1 (1 file, +1 -0): did turn 1",
        "- Turn 2 (hand-off; 1 file, +1 -0; undone)",
        "400 tokens",
        "## Hand-off\n\n> did turn 2",
    ]
    .into_iter()
    .fold(summary, |summary, words| summary.says(words));
}

#[test]
fn it_names_the_uncommitted_work_that_the_agent_removed_and_no_other() {
    let sandbox = Sandbox::repository(
        "echo .env > .gitignore; for f in reset rewritten extended clean; do echo $f > $f; done",
    );
    sandbox.shell(
        "for f in reset rewritten extended untracked moved .env; do echo mine in $f >> $f; done",
    );
    sandbox.turns(&[
        "git checkout -q reset rewritten; echo theirs | tee -a rewritten extended; mv moved away",
        "rm untracked clean .env",
    ]);
    assert_eq!(sandbox.pointed_out("lost_work"), json!(["reset", "rewritten", "untracked"]));
    assert_eq!(sandbox.pointed_out("changed_ignored"), json!([".env"]));
    sandbox.goal(&["summary"]).says("## Deserves a look\n\n- The agent removed uncommitted work");
    assert!(sandbox.pointed_out("undone_since_verified").is_null());

    sandbox.goal(&["undo", "--to", "0"]).exits(0);
    assert!(sandbox.pointed_out("lost_work").is_null());
    assert_eq!(sandbox.pointed_out("undone_since_verified"), json!([]));
}

#[test]
fn the_status_says_so_while_verified_work_is_undone() {
    let sandbox = Sandbox::new();
    sandbox.run("touch done; echo 'GOAL COMPLETE: done'", &["--until", "test -e done"]).exits(0);
    let undone = || sandbox.goal(&["status", "--json"]).exits(0).json()["goal"]["undone"].clone();
    assert!(undone().is_null());

    sandbox.goal(&["undo"]).exits(0);
    assert_eq!(undone(), true);
    sandbox.goal(&["status"]).says("checks), but an undo has changed its files since");

    sandbox.goal(&["redo"]).exits(0);
    assert!(undone().is_null());
}

#[test]
fn what_the_user_wrote_between_turns_is_theirs_too() {
    let sandbox = Sandbox::new();
    sandbox.write("dropped by the user", "x");
    sandbox.run("echo x > own", &["--max-turns", "1", "--until", "date > report; false"]).exits(4);
    sandbox.shell("rm dropped*; echo mine > notes");
    sandbox.goal(&["resume", "--exec", "rm -f notes own"]).exits(4);
    assert_eq!(sandbox.pointed_out("lost_work"), json!(["notes"]));
}

#[test]
fn what_an_agent_wrote_stays_text() {
    let sandbox = Sandbox::new();
    let agent = r"touch '`<b>'; printf '\033[2J<img src=x> ![a](x) `Vec<T>`\n'";
    sandbox.run(agent, &["--max-turns", "1"]).exits(4);
    let summary = sandbox.goal(&["summary"]).says("- `` `<b> `` (added").says("`Vec<T>`").stdout;
    assert!(["\u{1b}", "<img", "](x"].iter().all(|it| !summary.contains(it)), "{summary}");
}
