//! Loops that get nowhere are paused, after a warning, with what was repeated.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Sandbox, assert_has};
use crate::scripted::Via;

/// A loop that is missed ends in a failed assertion, not in a hang.
const CEILING: [&str; 2] = ["--max-turns", "12"];

struct Pause<'a> {
    turns: u64,
    kind: &'a str,
    /// Both the warning and the pause say this.
    repeated: &'a str,
}

fn no_progress(turns: u64, repeated: &str) -> Pause<'_> {
    Pause { turns, kind: "no_progress", repeated }
}

impl Pause<'_> {
    #[track_caller]
    fn ends(&self, via: Via, script: &str, options: &[&str]) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.drive(via, script, &[options, &CEILING].concat()).exits(3);
        self.assert_in(&sandbox, self.turns);
        sandbox
    }

    #[track_caller]
    fn assert_in(&self, sandbox: &Sandbox, prompts: u64) {
        let goal = sandbox.current();
        assert_has(&goal, json!({"pauseKind": self.kind, "turnCount": self.turns}));
        assert!(goal["lastReason"].as_str().unwrap().contains(self.repeated), "{goal:#}");
        let last = sandbox.prompt(prompts);
        assert!(last.contains("Warning: ") && last.contains(self.repeated), "{last}");
        assert!(!sandbox.prompt(self.turns - 1).contains("Warning: "));
    }
}

#[test]
fn the_same_reply_and_no_change() {
    for via in Via::BOTH {
        no_progress(3, r#"the same reply ("I am on it.")"#).ends(via, "echo I am on it.", &[]);
        no_progress(3, "only talked").ends(via, r#"echo "Thinking, take $N.""#, &[]);
        no_progress(3, "showed no work").ends(via, ":", &[]);
    }
}

#[test]
fn a_question_that_nobody_is_there_to_answer() {
    let script = r#"echo "I see $N ways."; echo '**Shall I use Postgres or SQLite?**'"#;
    for via in Via::BOTH {
        no_progress(3, "a question that nobody was there to answer").ends(via, script, &[]);
    }
    let asks_by_tool = r#"result ask_user_question "Is way $N right?" "No answer to way $N""#;
    no_progress(3, "changed nothing").ends(Via::Acp, asks_by_tool, &[]);
}

#[test]
fn every_tool_call_failing_the_same_way() {
    for script in [
        r#"for try in a b c; do failure shell "ls dir-$try$N" "spawn bash ENOENT"; done"#,
        r#"tool "cat guess-$N.txt""#,
        r#"careless_tool "cat guess-$N.txt""#,
        r#"old=$(echo "in to not file for is" | cut -d' ' -f$N)
           failure edit "{\"old\": \"x $old y$N\"}" "String to replace not found in file: x $old y$N""#,
    ] {
        no_progress(4, "kept failing the same way").ends(Via::Acp, script, &[]);
    }
}

#[test]
fn the_same_failing_command_with_noise_in_its_output() {
    let command = r#"echo "[$$] $(date) $(mktemp -u)/x.sock: FAILED in 0.$$s"; exit 1"#;
    for tool in ["tool", "careless_tool"] {
        let script = format!("{tool} '{command}'; echo Attempt $N failed.");
        no_progress(4, "kept failing the same way").ends(Via::Acp, &script, &[]);
    }
    no_progress(3, "changed nothing").ends(Via::Exec, &format!("({command})"), &[]);
}

#[test]
fn the_same_reads_in_any_order() {
    let script =
        r#"[ $N = 2 ] && set -- b a || set -- a b; for f; do result read "$f" "text of $f"; done"#;
    no_progress(4, "kept giving the same result").ends(Via::Acp, script, &[]);
}

#[test]
fn notes_to_itself_do_not_hide_a_loop() {
    let script = r#"
        result TodoWrite "plan $N" "Todos have been modified: plan $N"
        result other "{\"todos\": [\"step $N\"]}" "1 of $N done"
        result think "idea $N" "Noted: idea $N"
        tool 'echo no rule for all; exit 2'"#;
    no_progress(4, r#"("no rule for all")"#).ends(Via::Acp, script, &[]);
}

#[test]
fn looking_at_its_own_goal_is_no_work() {
    let script = "tool 'goal status'; tool 'cd . && goal log 2>&1 | tail -3'; echo Still active.";
    no_progress(3, "the same reply").ends(Via::Acp, script, &[]);
}

#[test]
fn caches_and_an_agents_own_state_do_not_hide_a_loop() {
    let script = r#"
        mkdir -p .qwen/tmp .claude src/__pycache__ target
        echo 'Signature: 8a477f597d28d172789f06886806bc55' > target/CACHEDIR.TAG
        for file in .qwen/tmp/chat .claude/lock .aider.chat.history.md src/__pycache__/a.pyc \
            .coverage target/stamp; do echo $N >> $file; done
        echo still failing"#;
    for via in Via::BOTH {
        no_progress(3, "still failing").ends(via, script, &[]);
    }
}

#[test]
fn the_log_of_a_failing_command_does_not_hide_a_loop() {
    let script = r#"tool 'echo "run $$" >> test.log; echo 1 failed; exit 1'"#;
    no_progress(4, r#"("1 failed")"#).ends(Via::Acp, script, &[]);
    let piped = r#"tool '(echo "1 failed in 0.$$s"; exit 1) | tee test.log'"#;
    no_progress(4, "kept failing the same way").ends(Via::Acp, piped, &[]);
}

#[test]
fn what_a_check_writes_does_not_hide_a_loop() {
    let until = ["--until", "echo $$ >> report.xml; false"];
    no_progress(3, "the same reply").ends(Via::Exec, "echo on it", &until);
    no_progress(5, "undid its edits").ends(Via::Exec, "echo $((N % 2)) > a.c", &until);
    let formats = ["--until", "echo tidy > a.c; false"];
    no_progress(4, "changed nothing").ends(Via::Exec, "echo untidy > a.c", &formats);
}

#[test]
fn edits_undone_in_turn() {
    for (states, via) in [(2, Via::Exec), (2, Via::Acp), (3, Via::Exec), (3, Via::Acp)] {
        let script = format!(
            r#"tool "echo $((N % {states})) > a.c # try $N"; tool 'echo "wrong: $(cat a.c)"; false'"#
        );
        no_progress(states + 3, "undid its edits").ends(via, &script, &[]);
    }
    let adds_and_removes = "if [ -e a.c ]; then rm a.c; else touch a.c; fi";
    no_progress(4, "undid its edits").ends(Via::Exec, adds_and_removes, &[]);
}

#[test]
fn rewriting_a_file_as_it_was() {
    no_progress(4, "the same reply").ends(Via::Exec, "rm -f a.c; echo 1 > a.c; echo fixed", &[]);
}

#[test]
fn complete_claimed_again_and_again_against_a_failing_check() {
    let check = ["--check", "echo $$ >> report.xml; echo 2 tests fail; false"];
    let pause = |turns| Pause { turns, kind: "empty_proposals", repeated: "2 tests fail" };
    for via in Via::BOTH {
        pause(3).ends(via, r#"echo "GOAL COMPLETE: done, take $N""#, &check);
        pause(3).ends(via, r#"tool "goal propose complete --reason 'take $N'""#, &check);
    }
    pause(4).ends(Via::Acp, "tool 'uname'; echo GOAL COMPLETE: done", &check);
}

#[test]
fn a_newly_worded_blocker_each_turn() {
    let pause = Pause { turns: 3, kind: "empty_proposals", repeated: "I am stuck" };
    for via in Via::BOTH {
        pause.ends(via, r#"echo "GOAL BLOCKED: I am stuck, reason $N""#, &[]);
    }
    let judge = r#"echo '{"decision": "reject", "reason": "I am stuck is no proof"}'"#;
    let script = r#"echo "GOAL BLOCKED (external): I am stuck, reason $N""#;
    pause.ends(Via::Exec, script, &["--judge", judge]);
}

#[test]
fn a_restart_does_not_launder_a_streak() {
    let sandbox = Sandbox::new();
    let script =
        r#"[ $N = 3 ] && { touch "$OUT/held"; exec sleep 600; }; tool 'echo broken $$; false'"#;
    let runner = sandbox.start_driving(Via::Acp, script, &CEILING);
    sandbox.read_out("held");
    runner.signal(Signal::KILL);
    runner.wait();
    sandbox.goal(&["run"]).exits(3);
    no_progress(4, "kept failing the same way").assert_in(&sandbox, 5);
}

#[test]
fn a_resume_gives_three_more_turns_and_forgets_no_repeat() {
    let sandbox = no_progress(4, "`false`").ends(Via::Acp, "tool false", &[]);
    fs::write(sandbox.out().join("script"), "tool false; echo Trying afresh.").unwrap();
    sandbox.goal(&["resume"]).exits(3);
    no_progress(7, "`false`").assert_in(&sandbox, 7);
}

#[test]
fn the_limit_is_an_option() {
    no_progress(5, "the same reply").ends(Via::Exec, "echo hm", &["--no-progress-limit", "5"]);
    let sandbox = Sandbox::new();
    sandbox.drive(Via::Exec, "echo hm", &["--no-progress-limit", "1"]).exits(3);
    assert_has(&sandbox.current(), json!({"pauseKind": "no_progress", "turnCount": 1}));
}
