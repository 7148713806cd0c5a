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

#[test]
fn a_turn_is_told_by_its_latest_three_failures_each_once() {
    let mut rig = remembering();
    for command in ["one", "two", "three", "four", "three"] {
        rig.act(|permit| Command::add_evidence(permit, ToolResult::failed("sh", command, "")));
    }
    rig.finish("", 1);
    let prompt = rig.fresh_prompt();
    assert!(
        prompt.contains("Turn 1:\nFailed: `two`\nFailed: `four`\nFailed: `three`\n"),
        "{prompt}"
    );
}

#[test]
fn a_check_is_remembered_in_brief_and_a_pass_without_its_output() {
    let mut rig = remembering();
    let bare = rig.fresh_prompt().len();
    let (command, output) = ("c".repeat(1_900), "o".repeat(6_000));
    rig.act(|permit| Command::add_evidence(permit, Evidence::failed_check(&command, &output)));
    assert!((2_000..2_500).contains(&(rig.fresh_prompt().len() - bare)));
    rig.act(|permit| Command::add_evidence(permit, Evidence::passed_check("make", "all is well")));
    assert!(rig.fresh_prompt().contains("`make` passed.\n```"));
}

#[test]
fn old_turns_make_room_before_the_check_does_and_that_before_any_message() {
    let mut rig = remembering();
    let message = "m".repeat(MEMORY_BYTES - 3_000);
    answer(&mut rig, &message);
    rig.act(|permit| Command::add_evidence(permit, Evidence::failed_check("make", "2 failed")));
    (0..4).for_each(|turn| drop(rig.finish(&format!("closing {turn}: {}", "x".repeat(900)), 1)));
    let prompt = rig.fresh_prompt();
    assert!(prompt.contains(&message) && prompt.contains("2 failed"));
    assert!(prompt.contains("closing 2:") && !prompt.contains("closing 0:"));
}

#[test]
fn a_message_is_remembered_only_once_its_turn_is_over() {
    let mut rig = remembering();
    rig.say("use tabs");
    rig.finish("work", 1);
    assert_eq!(rig.fresh_prompt().matches("use tabs").count(), 1);
    rig.finish("understood", 1);
    assert!(rig.fresh_prompt().contains("(earlier) use tabs"));
}
