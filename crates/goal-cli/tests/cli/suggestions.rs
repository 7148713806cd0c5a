//! `goal draft` and `goal approve`.

use goal_core::Command;
use goal_journal::Store;
use serde_json::json;

use crate::harness::{Running, Sandbox, assert_has};

const DRAFTER: &str = r#"cat > "$OUT/prompt"; cat <<'END'
Outcome: it's fast; $(touch planted) stays text
Done when: the benchmark passes
**Check:** `make bench`
- Protect: bench/**
Protect: none
Budget: --max-turns 20
Budget: --max-minutes 30
Budget: --max-tokens -1
Budget: --permissions all
END"#;

#[test]
fn a_draft_is_a_command_line_that_sets_what_it_says() {
    let sandbox = Sandbox::new();
    sandbox.write("bench/a", "");
    let draft =
        sandbox.goal(&["draft", "make it fast", "--exec", DRAFTER, "--max-turns", "5"]).exits(0);
    assert!(sandbox.read_out("prompt").contains("```intent\nmake it fast\n```"));
    assert_eq!(sandbox.status()["goal"], json!(null));

    let words = shlex::split(&draft.stdout).unwrap();
    let objective =
        "Outcome: it's fast; $(touch planted) stays text\nDone when: the benchmark passes";
    let flags = [
        "--check",
        "make bench",
        "--protect",
        "bench/**",
        "--max-minutes",
        "30",
        "--exec",
        DRAFTER,
    ];
    assert_eq!(words, [&["goal", "run", objective][..], &flags, &["--max-turns", "5"]].concat());
}

#[test]
fn a_failed_or_empty_draft_is_an_error() {
    let sandbox = Sandbox::new().unconfined();
    sandbox.goal(&["draft", "x", "--exec", "echo no key >&2; exit 1"]).exits(1).says("no key");
    sandbox.goal(&["draft", "x", "--exec", "touch edited"]).exits(1).says("workspace changed");
}

fn with_offer(objective: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .goal(&["set", "first", "--exec", "echo 'GOAL COMPLETE: yes'", "--check", "false"])
        .exits(0);
    let journal = sandbox.goal(&["journal", "path"]).exits(0).stdout;
    Store::open(journal.trim()).unwrap().dispatch(Command::suggest(objective)).unwrap();
    sandbox
}

#[test]
fn approve_shows_the_whole_offer_and_sets_it_with_the_same_agent() {
    let objective = "a long line\n".repeat(500) + "the end";
    let sandbox = with_offer(&objective);
    sandbox.goal(&["status"]).exits(0).says("goal approve");
    assert_eq!(sandbox.current()["objective"], "first");
    sandbox
        .goal(&["approve", "--max-turns", "4"])
        .exits(0)
        .says(&objective)
        .says("It would replace");
    assert_has(&sandbox.current(), json!({"objective": objective, "turnBudget": 4}));
    sandbox.goal(&["approve"]).exits(6).says("no agent has suggested");
    sandbox.goal(&["run"]).exits(0);
}

#[test]
fn an_offer_is_refused_inside_a_turn_when_disabled_and_once_the_goal_has_changed() {
    let sandbox = with_offer("second");
    let approve_with =
        |name, value: &str| Running::start(sandbox.command(&["approve"]).env(name, value)).wait();
    approve_with("GOAL_TURN", &format!("{}.1.1", "0".repeat(32))).exits(6).says("only the user");
    approve_with("GOAL_MODEL_PROPOSED", "disabled").exits(6).says("goals.modelProposed");
    sandbox.goal(&["edit", "changed"]).exits(0);
    sandbox.goal(&["approve"]).exits(6).says("has changed");
    sandbox.goal(&["approve", "--decline"]).exits(0);
    assert_has(&sandbox.status(), json!({"offer": null}));
    assert_eq!(sandbox.current()["objective"], "changed");
}
