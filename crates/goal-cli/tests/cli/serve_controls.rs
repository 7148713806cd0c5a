//! The commands, the API and the page carry out a control alike.

use serde_json::{Value, json};

use crate::acp::start;
use crate::acp_in_turn::{STEERABLE, prompts_with};
use crate::harness::{Sandbox, WORKER};
use crate::http::{Server, route};

const MESSAGE: &str = "mind the gap";

fn through_api(sandbox: &Sandbox, mut control: Value) -> Value {
    control["expectedRevision"] = 1.into();
    Server::new(sandbox).post(&route(sandbox), control).json(200)
}

fn through_page(sandbox: &Sandbox, mut submission: Value) -> Value {
    submission["resume"] = false.into();
    let route = route(sandbox).replace("/goals", "/page/controls");
    Server::new(sandbox).post(&route, submission).json(200)
}

/// Calls `say` during an agent's first turn, and tells which prompts held the message. The agent
/// can be steered, and its turn lasts until it is steered or interrupted, or until `$OUT/go` exists.
fn say_during_a_turn(timing: &Value, say: impl FnOnce(&Sandbox)) -> Vec<bool> {
    let first_turn = match timing.as_str() {
        Some("next_turn") => r#"until [ -e "$OUT/go" ]; do sleep 0.05; done; say one; finish"#,
        Some("interrupt") => r#"receive; result '"stopReason":"cancelled"'"#,
        _ => r#"receive; answer '"outcome":"injected"'; say one; finish"#,
    };
    let agent = format!(
        r#"{STEERABLE} turn() {{ case $1 in
          1) touch "$OUT/busy"; {first_turn} ;;
          *) say 'GOAL COMPLETE: yes'; finish ;;
        esac; }}"#
    );
    let sandbox = Sandbox::new();
    let runner = start(&sandbox, &agent, &[]);
    sandbox.read_out("busy");
    say(&sandbox);
    std::fs::write(sandbox.out().join("go"), "").unwrap();
    runner.wait().exits(0);
    let prompts = prompts_with(&sandbox, MESSAGE);
    let steered = sandbox.events("message_delivered").iter().any(|it| it["text"] == MESSAGE);
    assert_ne!(steered, prompts.contains(&true), "the agent must get the message exactly once");
    prompts
}

#[test]
fn a_message_from_the_api_reaches_the_agent_at_the_time_that_it_names() {
    for (timing, delivery, has_own_turn) in [
        (Value::Null, "running_turn", false),
        (json!("now"), "running_turn", false),
        (json!("next_turn"), "next_turn", true),
        (json!("interrupt"), "interrupt", true),
    ] {
        let mut control = json!({"action": "say", "text": MESSAGE});
        if !timing.is_null() {
            control["timing"] = timing.clone();
        }
        let prompts = say_during_a_turn(&timing, |sandbox| {
            assert_eq!(through_api(sandbox, control)["delivery"], delivery);
        });
        assert_eq!(prompts, [false, has_own_turn], "{timing}");
    }
}

#[test]
fn a_message_from_the_page_reaches_the_agent_at_the_time_that_it_names() {
    for (timing, told, has_own_turn) in [
        (Value::Null, "goes to the running turn", false),
        (json!("next_turn"), "queued for the next turn", true),
        (json!("interrupt"), "is being ended", true),
    ] {
        let fields = json!({"text": {"text": MESSAGE, "seen": ""}});
        let prompts = say_during_a_turn(&timing, |sandbox| {
            let submission = json!({"action": "say", "fields": fields, "timing": timing});
            let receipt = through_page(sandbox, submission);
            assert!(receipt["text"].as_str().unwrap().contains(told), "{receipt}");
        });
        assert_eq!(prompts, [false, has_own_turn], "{timing}");
    }
}

#[test]
fn each_way_in_gives_the_same_warning() {
    let spent_with_a_message = || {
        let sandbox = Sandbox::new();
        sandbox.run(WORKER, &["--max-turns", "1"]).exits(4);
        sandbox.goal(&["say", MESSAGE]).exits(0);
        sandbox
    };
    for (command, control, fields, warning) in [
        (
            &["budget", "--max-turns", "2"][..],
            json!({"action": "budget", "turnBudget": 2}),
            json!({"turns": {"text": "2", "seen": "1"}}),
            "the ceiling of 2 turns is spent, with 2 turns used; a resume moves it to 3 turns",
        ),
        (
            &["edit", "second"],
            json!({"action": "edit", "objective": "second"}),
            json!({"text": {"text": "second", "seen": "x"}}),
            "the spent ceiling on turns has moved to 3",
        ),
        (&["clear"], json!({"action": "clear"}), json!({}), "this message never ran: mind the gap"),
    ] {
        let printed = spent_with_a_message().goal(command).exits(0).stderr;
        assert_eq!(printed, format!("warning: {warning}\n"));

        let submission = json!({"action": control["action"], "fields": fields});
        let receipt = through_page(&spent_with_a_message(), submission);
        assert_eq!(receipt["warning"].as_str().unwrap().to_lowercase(), format!("{warning}."));

        assert_eq!(through_api(&spent_with_a_message(), control)["warnings"], json!([warning]));
    }
}
