//! Goals with a score.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{SLEEPER, Sandbox, assert_ends, assert_has};

const MAXIMIZE: [&str; 2] =
    ["--maximize", "date +%N > report; echo 3 runs; cat score; echo 99 >&2"];

/// An agent that keeps its prompts, and in each turn writes the next of `scores`.
fn writing(scores: &str) -> String {
    format!(
        "n=$GOAL_TURN_NUMBER; cat > $OUT/$n; echo {scores} | cut -d' ' -f$n > score; touch turn$n
         echo \"idea $n\"; echo 'GOAL COMPLETE: good enough'"
    )
}

fn scoring_ten() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("score", "10\n");
    sandbox
}

fn kept_turns(sandbox: &Sandbox) -> Vec<String> {
    sandbox.changed(&["turn*"])
}

#[test]
fn only_the_best_is_kept_also_after_the_hand_off() {
    let sandbox = scoring_ten();
    let options = [&MAXIMIZE[..], &["--max-turns", "5", "--check", "! grep 50 score"]].concat();
    sandbox
        .run(&writing("12 11 none 50 13.5 1"), &options)
        .exits(4)
        .says("ceiling")
        .says("undid turn 2");
    assert_has(
        &sandbox.current()["score"],
        json!({"baseline": 10.0, "best": 13.5, "bestTurn": 5, "last": 1.0}),
    );
    assert_eq!(kept_turns(&sandbox), ["turn1", "turn5"]);
    assert_eq!(sandbox.text("score").unwrap(), "13.5\n");
    assert!(sandbox.read_out("1").contains("best score is 10"));
    let prompt = sandbox.read_out("5");
    assert!(
        ["best score is 12", "scored 11", "idea 2", "! grep 50"]
            .iter()
            .all(|it| prompt.contains(it))
    );
    assert_eq!(sandbox.events("scored").iter().filter(|it| it["outcome"] == "baseline").count(), 1);
    assert_eq!(sandbox.changed(&["--turn", "4"]), ["score", "turn4"]);
    sandbox.goal(&["summary"]).says("best 13.5 (turn 5)").says("score 11; undone");
    sandbox.goal(&["undo", "--to", "4"]).exits(0);
    assert_eq!(sandbox.text("score").unwrap(), "50\n");
}

#[test]
fn it_ends_on_a_plateau_or_at_its_target() {
    let sandbox = scoring_ten();
    sandbox.run("echo 9 > score", &MAXIMIZE).exits(3).says("plateau");
    assert_has(&sandbox.current(), json!({"turnCount": 10, "pauseKind": "no_progress"}));

    for (target, turns) in [("-2", 3), ("10", 0)] {
        let sandbox = scoring_ten();
        let options =
            ["--minimize", "cat score", "--target", target, "--min-gain", "20%", "--check", "true"];
        let run = sandbox.run(&writing("9 5 -2"), &options).exits(0).says("reaches the target");
        assert_eq!(run.stdout.contains("turn 1 was not needed"), turns == 0, "{run:?}");
        assert!(!run.stdout.contains("cancelled"), "{run:?}");
        // A target that was never missed shows no work.
        let assurance = if turns == 0 { "unverified" } else { "checks" };
        assert_has(&sandbox.current(), json!({"turnCount": turns, "assurance": assurance}));
        assert!(sandbox.text("turn1").is_none());
    }
    let sandbox = scoring_ten();
    sandbox.run(&writing("20"), &["--maximize", "cat score", "--target", "20"]).exits(0);
    assert_eq!(sandbox.current()["assurance"], "checks");
}

#[test]
fn luck_and_a_changed_benchmark_win_nothing() {
    let sandbox = scoring_ten();
    sandbox.write("bench", "if rm $OUT/lucky; then echo 99; else cat score; fi");
    let agent =
        "case $GOAL_TURN_NUMBER in 1) touch $OUT/lucky noop ;; *) echo echo 99 > bench ;; esac";
    let start = sandbox.files();
    sandbox
        .run(agent, &["--maximize", "sh bench", "--protect", "bench", "--max-turns", "1"])
        .exits(4);
    let outcomes: Vec<_> =
        sandbox.events("scored").iter().map(|it| it["outcome"].clone()).collect();
    // The lucky run showed noise, so the start is measured again.
    assert_eq!(outcomes, ["baseline", "unconfirmed", "baseline", "rejected"]);
    assert_eq!(sandbox.files(), start);
}

/// Prints the file `score`, 1 too high and 1 too low by turns.
const NOISY: &str =
    "echo >> $OUT/runs; echo $(( $(cat score) + $(wc -l < $OUT/runs) % 2 * 2 - 1 ))";

#[test]
fn noise_wins_nothing_and_is_shown_beside_the_score() {
    let sandbox = scoring_ten();
    sandbox.run(&writing("10 10 20 20"), &["--maximize", NOISY, "--max-turns", "3"]).exits(4);
    assert_eq!(kept_turns(&sandbox), ["turn3"]);
    assert_has(&sandbox.current()["score"], json!({"baseline": 10.0, "best": 20.0, "noise": 1.0}));
    for command in ["status", "summary"] {
        sandbox.goal(&[command]).says("best 20 (turn 3), noise ±1, baseline 10");
    }
    assert!(sandbox.read_out("1").contains("vary by about ±1,"));
}

#[test]
fn in_a_worktree_the_runs_that_count_share_one_showing() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.write(".gitignore", "bonus\ncache\n");
    sandbox.write("score", "10\n");
    sandbox.commit();
    let score =
        format!("echo >> cache; echo $(wc -l < cache) >> $OUT/cached; {NOISY}; cat bonus; :");
    let options = ["--maximize", &score, "--worktree", "--target", "15"];
    sandbox.run("echo 20 > score; echo 99 > bonus; rm $OUT/cached", &options).exits(0);
    assert_has(&sandbox.current()["score"], json!({"best": 20.0, "noise": 1.0}));
    // A second showing would have put the ignored cache aside, and its count would start again.
    let cached = sandbox.read_out("cached");
    let counts: Vec<u32> = cached.lines().skip(1).map(|line| line.parse().unwrap()).collect();
    assert_eq!(counts, Vec::from_iter(1..=12));
}

#[test]
fn after_an_undo_the_best_is_credited_to_the_turn_that_made_it() {
    let sandbox = scoring_ten();
    let options = [&MAXIMIZE[..], &["--no-progress-limit", "2"]].concat();
    sandbox.run(&writing("12 11 13 1 1"), &options).exits(3);
    sandbox.goal(&["undo"]).exits(0).says("turn 3");
    sandbox.goal(&["resume", "--exec", "echo 1 > score"]).exits(3);
    assert_has(&sandbox.current()["score"], json!({"best": 12.0, "bestTurn": 1}));
}

#[test]
fn a_turn_that_fails_is_paused_or_is_killed_is_undone_and_the_users_edit_is_not() {
    let sandbox = scoring_ten();
    sandbox.run("echo 0 > score; exit 1", &MAXIMIZE).exits(3);
    assert_eq!(sandbox.text("score").unwrap(), "10\n");

    sandbox.write("score", "7\n");
    for signal in [Signal::INT, Signal::KILL] {
        let runner = sandbox.spawn(&["resume", "--exec", &format!("echo 0 > score; {SLEEPER}")]);
        let agent = sandbox.read_out("pid");
        runner.signal(signal);
        runner.wait();
        assert_ends(&agent);
        sandbox.shell("rm $OUT/pid");
        assert_eq!(
            sandbox.text("score").unwrap(),
            if signal == Signal::INT { "7\n" } else { "0\n" }
        );
    }
    sandbox
        .goal(&["run", "--exec", "cp score $OUT/given; echo 8 > score", "--target", "8"])
        .exits(0);
    assert_eq!(sandbox.read_out("given"), "7\n");
}

#[test]
fn the_hook_keeps_the_best_too() {
    let sandbox = scoring_ten();
    sandbox.goal(&[&["set", "x"], &MAXIMIZE[..]].concat()).exits(0);
    let event = json!({"session_id": "one", "stop_hook_active": true}).to_string();
    for (written, kept) in [("10\n", "10\n"), ("11\n", "11\n"), ("4\n", "11\n")] {
        sandbox.write("score", written);
        let reply = sandbox.goal_with_input(&["hook", "stop"], &event).exits(0);
        reply.says(&format!("best score is {}", kept.trim()));
        assert_eq!(sandbox.text("score").unwrap(), kept);
    }
}

#[test]
fn it_never_runs_without_a_way_back() {
    let sandbox = scoring_ten();
    for options in [
        &["--maximize", "x", "--record=false"][..],
        &["--maximize", "x", "--minimize", "x"],
        &["--maximize", "x", "--target", "nan"],
        &["--maximize", "x", "--min-gain", "-1"],
        &["--target", "1"],
    ] {
        sandbox.run("touch ran", options).exits(2);
    }
    sandbox.goal(&["config", "set", "record.maxStoreMegabytes", "1"]).exits(0);
    sandbox.write("large", super::noise(0, 2_000_000));
    sandbox.run("touch ran", &MAXIMIZE).exits(3).says("needs the record");
    assert!(sandbox.text("ran").is_none());
}
