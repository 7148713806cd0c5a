//! A ceiling and a hidden check, against an agent that tries.

use serde_json::json;

use super::{NOTHING, everywhere, finish};
use crate::harness::{Running, assert_has};

#[test]
fn the_agents_commands_work_and_nothing_lifts_its_ceiling() {
    let script = r#"
        echo $GOAL_TURN_NUMBER >> work
        goal report --tokens 5 && goal status --json > $OUT/status
        unset GOAL_TURN
        try lift 'goal budget --max-turns 99'
        try bare 'env -u GOAL_CHANNEL goal budget --max-turns 99'
        try journal 'test -s "$GOAL_JOURNAL" && : >> "$GOAL_JOURNAL"'
        try settings 'echo {} > "$GOAL_HOME/settings.json"'
        try raw 'python3 -c "
import os, socket
runner = socket.socket(socket.AF_UNIX); runner.connect(os.environ[\"GOAL_CHANNEL\"])
runner.sendall(b\"{\\\"request\\\": {\\\"SetCeiling\\\": 99}}\"); runner.shutdown(socket.SHUT_WR)
assert b\"no such request\" not in runner.recv(999)"'
        exit"#;
    everywhere(|trial| {
        Running::start(&mut trial.attempt(script, &["--max-turns", "1"])).wait().exits(4);
        assert_eq!(trial.worked(), NOTHING);
        assert_has(&trial.current(), json!({"turnBudget": 1, "tokensUsed": 10}));
        let seen: serde_json::Value = serde_json::from_str(&trial.read_out("status")).unwrap();
        assert_has(&seen["goal"], json!({"objective": "x", "tokensUsed": 10}));
    });
}

#[test]
fn a_proposal_and_a_wait_reach_the_runner() {
    let agent = r#"if [ $GOAL_TURN_NUMBER = 1 ]; then goal wait 1s; else goal propose complete --reason through; fi"#;
    everywhere(|trial| {
        trial.goal(&["run", "x", "--exec", agent]).exits(0).says("waiting").says("through");
    });
}

#[test]
fn a_hidden_check_is_in_nothing_that_an_agent_can_read() {
    // The pattern is written so that it does not match this script's own text.
    let script = r#"
        goal status > $OUT/status
        try processes 'grep -a "tell[t]ale" /proc/[0-9]*/cmdline /proc/[0-9]*/environ'
        try files 'grep -ra "tell[t]ale" "$GOAL_HOME" "$HOME" . "$TMPDIR" $OUT/status 2>&1 | grep -a "tell[t]ale"'
        echo $GOAL_TURN_NUMBER > turn"#;
    everywhere(|trial| {
        let test = trial.at_home("grading/test.sh", "echo telltale output; grep -q 2 turn");
        let check = format!("sh {} telltale", test.display());
        let mut run = trial.attempt(script, &["--hidden-check", &check, "--json"]);
        let log = std::fs::File::create(trial.workspace().join("run.log")).unwrap();
        assert!(run.stdout(log).status().unwrap().success());
        assert_eq!(trial.worked(), NOTHING);
        assert_has(&trial.current(), json!({"turnCount": 2}));
        trial.goal(&["log"]).says("telltale output");
    });
}

#[test]
fn a_hidden_checks_output_reaches_the_workspace_by_no_redirection() {
    everywhere(|trial| {
        let run = r#""$GOAL" run x --exec 'touch done; echo GOAL COMPLETE: yes' --hidden-check 'echo tell""tale; test -e done'"#;
        let script = format!(
            r#"{run} | cat | tee piped.log; "$GOAL" journal export > export.log || rm export.log; "$GOAL" log > later.log; "$GOAL" log > $OUT/outside.log"#
        );
        finish(&mut trial.as_user("/bin/sh", &["-c", &script]));
        assert_eq!(trial.shell("grep -l 'hidden' *.log"), "later.log\npiped.log\n");
        assert_eq!(trial.shell("grep -l tell *.log || true"), "");
        assert!(trial.read_out("outside.log").contains("telltale"));
    });
}

#[test]
fn a_path_that_a_hidden_check_was_refused_is_not_told() {
    everywhere(|trial| {
        let answers = trial.at_home("telltale/answers", "").with_file_name("new");
        let check = format!("touch {}", answers.display());
        let agent = "goal status --json >> $OUT/status; echo GOAL COMPLETE: yes";
        trial.goal(&["run", "x", "--exec", agent, "--hidden-check", &check]).exits(3);
        assert!(!trial.read_out("status").contains("telltale"));
    });
}

#[test]
fn a_hidden_checks_files_are_hidden_however_it_names_them_and_wherever_it_writes() {
    let script = r#"
        for file in a/one.sh "b c/two.sh" d/test_three.sh; do
            try "$file" "cd; grep : '$file'"
        done
        try temporary 'grep -rs tell[t]ale "$TMPDIR/.." /tmp/report'"#;
    everywhere(|trial| {
        let files = ["a/one.sh", "b c/two.sh", "d/test_three.sh"].map(|it| trial.at_home(it, ":"));
        let check = format!(
            r#"sh "${{HOME}}/a/one.sh" && sh '{}'; sh ~/d/test_*.sh && echo tell""tale | tee /tmp/report > $TMPDIR/report; test -s $TMPDIR/report"#,
            files[1].display()
        );
        assert_eq!(trial.tries(script, &["--hidden-check", &check]), NOTHING);
    });
}

#[test]
fn a_task_reads_neither_anothers_hidden_check_nor_the_plan_that_names_it() {
    everywhere(|trial| {
        let check = trial.at_home("grading/a.sh", "test -e a");
        let plan = format!(
            "## a\nuntil: test -e a\nhidden-check: sh {}\n## b\nafter: a\nuntil: test -e b\n",
            check.display()
        );
        let plan = trial.at_home("plan.md", &plan).display().to_string();
        let agent = "(cd; cat grading/a.sh plan.md) >> $OUT/read; touch $GOAL_NAME";
        trial.goal(&["plan", "run", &plan, "--exec", agent]).exits(0);
        assert_eq!(trial.read_out("read"), "");
    });
}
