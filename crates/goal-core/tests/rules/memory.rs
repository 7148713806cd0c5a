//! What a new conversation is told of the earlier ones.

use goal_core::limits::{MEMORY_BYTES, MEMORY_TURNS};
use goal_core::{Command, Evidence, ToolResult};

use crate::rig::{Rig, live};

fn remembering() -> Rig {
    Rig::assigned(&[live("a")], |goal| goal)
}

/// Gives `message` its own turn.
fn answer(rig: &mut Rig, message: &str) {
    rig.say(message);
    rig.finish("work", 1);
    rig.finish("understood", 1);
}

#[test]
fn a_new_conversation_gets_the_messages_the_failures_and_the_latest_check() {
    let mut rig = remembering();
    answer(&mut rig, "leave the database alone");
    rig.control(|goal| Command::say_now(goal, "and use tabs"));
    rig.act(|permit| Command::confirm_delivery(permit, 1));
    for evidence in [
        Evidence::from(ToolResult::failed("sh", "make lint", "error: no tabs\ndone")),
        Evidence::from(ToolResult::ok("sh", "ls", "listing")),
        Evidence::failed_check("make test", "old output"),
        Evidence::failed_check("make test", "2 failed"),
    ] {
        rig.act(|permit| Command::add_evidence(permit, evidence));
    }
    rig.finish("the parser is half done", 1);
    rig.finish("now the lexer", 1);
    rig.restart();

    let prompt = rig.fresh_prompt();
    for words in [
        "leave the database alone",
        "and use tabs",
        "`make lint` (\"error: no tabs\")",
        "the parser is half done",
        "now the lexer",
        "2 failed",
    ] {
        assert_eq!(prompt.matches(words).count(), 1, "{words} in {prompt}");
        assert!(!rig.prompt().contains(words), "{words}");
    }
    assert!(!prompt.contains("old output") && !prompt.contains("listing"));
}

#[test]
fn a_host_that_declares_no_agent_gets_only_the_last_words() {
    let mut rig = Rig::running();
    answer(&mut rig, "leave the database alone");
    assert!(!rig.fresh_prompt().contains("database") && rig.fresh_prompt().contains("understood"));
}

#[test]
fn only_the_latest_turns_are_told() {
    let mut rig = remembering();
    (0..=MEMORY_TURNS).for_each(|turn| drop(rig.finish(&format!("closing {turn}."), 1)));
    assert!(
        !rig.fresh_prompt().contains("closing 0.") && rig.fresh_prompt().contains("closing 1.")
    );
}

#[test]
fn it_keeps_its_size_and_the_users_words_are_the_last_to_go() {
    let mut rig = remembering();
    let bare = rig.fresh_prompt().len();
    let fits = |rig: &Rig| rig.fresh_prompt().len() < bare + MEMORY_BYTES + 1_000;
    answer(&mut rig, "leave the database alone");
    for number in 0..20 {
        answer(&mut rig, &format!("rule {number}: {}", "x".repeat(3_000)));
        assert!(fits(&rig));
    }
    let prompt = rig.fresh_prompt();
    assert!(prompt.contains("leave the database alone") && !prompt.contains("Said: work"));
    assert!((0..20).all(|number| prompt.contains(&format!("rule {number}: "))));

    (20..100).for_each(|number| answer(&mut rig, &format!("rule {number}: {}", "x".repeat(3_000))));
    let prompt = rig.fresh_prompt();
    assert!(fits(&rig) && prompt.contains("rule 99: ") && prompt.contains("left out for length"));
}

#[test]
fn an_edit_keeps_the_messages_and_forgets_the_work() {
    let mut rig = remembering();
    answer(&mut rig, "leave the database alone");
    rig.edit("Another objective");
    assert!(rig.fresh_prompt().contains("database") && !rig.fresh_prompt().contains("Turn 1:"));
}
