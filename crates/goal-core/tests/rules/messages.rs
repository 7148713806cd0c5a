//! The user's messages: queued in order, and never lost.

use goal_core::limits::{MAX_MESSAGE_BYTES, MAX_WAITING_MESSAGES};
use goal_core::{Assurance, Command, Event, Failure, Grant, Rule, Status, Verdict};

use crate::rig::{COMPLETE, Rig, SECOND, new_goal};

fn unanswered(rig: &Rig) -> Vec<&str> {
    rig.goal().unanswered_messages().collect()
}

#[test]
fn messages_run_in_order_across_pause_edit_and_restart_even_past_a_ceiling() {
    let mut rig = Rig::with(|goal| goal.grant(Grant::turns(1).unwrap()));
    rig.say("first");
    rig.pause();
    rig.say("second");
    rig.edit("Something else");
    rig.restart();
    rig.resume();
    for message in ["first", "second"] {
        assert!(rig.prompt().contains(&format!("```message\n{message}\n```")));
        rig.finish("done", 0);
    }
    assert_eq!((rig.next(), unanswered(&rig)), ("wind_down", vec![]));
}

#[test]
fn a_message_whose_turn_met_an_accident_gets_another() {
    let mut rig = Rig::running();
    rig.say("hello");
    rig.finish("work", 1);
    rig.restart();
    assert_eq!(rig.next(), "user");
    rig.control(Command::interrupt);
    rig.resume();
    rig.act(|permit| Command::fail_turn(permit, Failure::Agent("crashed".into())));
    rig.resume();
    assert_eq!((rig.next(), unanswered(&rig)), ("user", vec!["hello"]));
}

#[test]
fn a_message_whose_turn_was_cut_short_rides_along_until_a_turn_finishes() {
    let mut rig =
        Rig::with(|goal| goal.grant(Grant::tokens(5).unwrap()).rule(Rule::Grace(Some(SECOND))));
    rig.say("paused");
    rig.say("out of grace");
    rig.finish("work", 1);
    rig.pause();
    rig.resume();
    rig.spend(5);
    rig.tick_after(SECOND);
    assert_eq!((rig.next(), unanswered(&rig)), ("wind_down", vec!["paused", "out of grace"]));
    assert!(rig.prompt().contains("cut short:\n```message\npaused\n```"));
    rig.finish("hand-off", 0);
    assert_eq!(unanswered(&rig), [""; 0]);
}

#[test]
fn a_message_that_never_ran_is_reported_once_when_its_goal_ends() {
    let dropped = |rig: &Rig| rig.count(|event| matches!(event, Event::MessageDropped { .. }));
    let mut rig = Rig::running();
    rig.finish(COMPLETE, 1);
    rig.say("too late");
    rig.verdict(Verdict::accept(Assurance::Judge, ""));
    assert_eq!(
        (rig.goal().status(), unanswered(&rig), dropped(&rig)),
        (Status::Complete, vec!["too late"], 1)
    );
    rig.control(|goal| Command::replace(goal, new_goal(2)));
    assert_eq!((unanswered(&rig), dropped(&rig)), (vec![], 1));
    rig.say("cleared away");
    rig.control(Command::clear);
    assert_eq!(dropped(&rig), 2);
}

#[test]
fn the_queue_is_bounded_by_bytes_and_by_count() {
    let mut rig = Rig::running();
    let goal = rig.goal().reference();
    assert!(
        rig.refusal(Command::say(goal, "x".repeat(MAX_MESSAGE_BYTES + 1))).contains("too long")
    );
    let mut fill = |message: &str, times| {
        (0..times).for_each(|_| rig.state.apply(&queued(message)));
        rig.say(message);
        assert!(rig.refusal(Command::say(goal, "x")).contains("queue of messages is full"));
        rig.control(Command::clear);
        rig.send(Command::create(new_goal(1)));
    };
    fill(&"x".repeat(MAX_MESSAGE_BYTES), 31);
    fill("x", MAX_WAITING_MESSAGES - 1);
}

fn queued(text: &str) -> goal_core::Record {
    let event = Event::MessageQueued { text: text.to_owned() };
    goal_core::Record { at: goal_core::Timestamp::default(), actor: goal_core::Actor::User, event }
}
