//! Messages that go into a running turn, and questions that come out of one.

use goal_core::view::StatusView;
use goal_core::{Budget, Command, Event, Grant, Host, Streak};

use crate::rig::{COMPLETE, Rig, live};

fn steerable() -> Rig {
    Rig::assigned(&[live("a")], |goal| goal)
}

fn say_now(rig: &mut Rig, message: &str) {
    rig.control(|goal| Command::say_now(goal, message));
}

fn numbers(rig: &Rig, after: u64) -> Vec<u64> {
    rig.turn().messages_after(after).map(|(number, _)| number).collect()
}

fn unanswered(rig: &Rig) -> Vec<&str> {
    rig.goal().unanswered_messages().collect()
}

#[test]
fn a_delivered_message_gets_no_turn_of_its_own_and_the_judge_sees_it() {
    let mut rig = steerable();
    say_now(&mut rig, "leave the database alone");
    let (number, words) = rig.turn().messages_after(0).next().unwrap();
    assert!(words.contains("leave the database alone"));
    rig.act(|permit| Command::confirm_delivery(permit, number));
    assert_eq!(rig.act(|permit| Command::confirm_delivery(permit, number)), []);
    assert_eq!((unanswered(&rig), numbers(&rig, 0)), (vec![], vec![]));
    rig.finish(COMPLETE, 1);
    assert!(rig.judge_json().to_string().contains("leave the database alone"));
}

#[test]
fn messages_are_numbered_through_the_turn_and_may_arrive_in_any_order() {
    let mut rig = steerable();
    say_now(&mut rig, "one");
    say_now(&mut rig, "two");
    rig.act(|permit| Command::confirm_delivery(permit, 2));
    say_now(&mut rig, "three");
    assert_eq!((numbers(&rig, 0), numbers(&rig, 1)), (vec![1, 3], vec![3]));
    assert_eq!(unanswered(&rig), ["one", "three"]);
}

#[test]
fn a_message_that_did_not_arrive_gets_the_next_turn_even_after_a_crash() {
    for end in [Rig::restart, |rig: &mut Rig| drop(rig.finish("work", 1))] {
        let mut rig = steerable();
        say_now(&mut rig, "are you there");
        end(&mut rig);
        assert_eq!((rig.next(), numbers(&rig, 0)), ("user", vec![]));
        assert!(rig.prompt().contains("are you there"));
    }
}

#[test]
fn a_message_waits_where_no_running_turn_can_take_it() {
    let tokens = |goal: goal_core::NewGoal| goal.grant(Grant::tokens(100).unwrap());
    let mut cut = Rig::assigned(&[live("a")], tokens);
    cut.spend(200);
    let mut winding_down = Rig::assigned(&[live("a")], tokens);
    winding_down.spend(100);
    winding_down.finish("", 1);
    let mut hook = Rig::hosted(Host::Intermittent, |goal| goal);
    hook.send(Command::declare_agents([live("a")]));
    let deaf = Rig::assigned(&[live("a").steerable(false)], |goal| goal);
    for mut rig in [Rig::running(), deaf, cut, winding_down, hook] {
        say_now(&mut rig, "hello");
        assert_eq!((numbers(&rig, 0), unanswered(&rig)), (vec![], vec!["hello"]));
    }
    let mut rig = steerable();
    rig.say("later");
    assert!(numbers(&rig, 0).is_empty());
}

#[test]
fn an_interruption_ends_the_turn_and_the_message_gets_the_next() {
    let mut rig = steerable();
    rig.spend(10);
    rig.control(|goal| Command::interrupt_to_say(goal, "stop that"));
    assert!(rig.turn().is_cut());
    rig.finish("", 1);
    assert_eq!((rig.next(), rig.used(Budget::Turns)), ("user", 1));

    // A host that cannot interrupt has the turn cancelled.
    let mut rig = Rig::running();
    rig.control(|goal| Command::interrupt_to_say(goal, "stop that"));
    assert_eq!((rig.next(), rig.used(Budget::Turns)), ("user", 0));
}

#[test]
fn an_interrupting_message_does_not_queue_behind_older_ones() {
    for (mut rig, tokens) in [(steerable(), 10), (steerable(), 0), (Rig::running(), 10)] {
        rig.say("older");
        if tokens > 0 {
            rig.spend(tokens);
        }
        rig.control(|goal| Command::interrupt_to_say(goal, "stop that"));
        if rig.turn().is_cut() {
            rig.finish("", 1);
        }
        assert!(rig.prompt().contains("older") && rig.prompt().contains("stop that"));
        rig.finish("done", 1);
        assert_eq!((rig.next(), unanswered(&rig)), ("continuation", vec![]));
    }
}

#[test]
fn a_turn_interrupted_before_it_did_anything_has_not_answered_its_message() {
    let mut rig = steerable();
    rig.say("first");
    rig.finish("work", 1);
    rig.control(|goal| Command::interrupt_to_say(goal, "second"));
    rig.finish("", 0);
    assert_eq!(unanswered(&rig), ["first", "second"]);
}

#[test]
fn a_turn_that_got_a_message_is_not_quiet() {
    let mut rig = steerable();
    rig.finish("talk", 0);
    assert_eq!(rig.goal().streak(Streak::NoProgress), 1);
    say_now(&mut rig, "try the other branch");
    rig.act(|permit| Command::confirm_delivery(permit, 1));
    rig.finish("talk", 0);
    assert_eq!(rig.goal().streak(Streak::NoProgress), 0);
}

#[test]
fn a_question_shows_until_it_is_answered_or_its_runner_is_gone() {
    let mut rig = steerable();
    rig.act(|permit| Command::set_question(permit, Some("May I\x1b[2J push?")));
    rig.act(|permit| Command::set_question(permit, Some("May I push?")));
    assert_eq!(rig.count(|event| matches!(event, Event::QuestionSet { .. })), 1);
    assert_eq!(rig.view().question.as_deref(), Some("May I push?"));
    assert_eq!(StatusView::new(&rig.state, rig.now, false).question, None);
    rig.act(|permit| Command::set_question(permit, None));
    assert_eq!(rig.view().question, None);
}
