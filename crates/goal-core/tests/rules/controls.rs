//! The user's controls, permits, notes and offers.

use goal_core::limits::{MAX_NOTE_BYTES, MAX_OBJECTIVE_BYTES};
use goal_core::{
    Actor, Assurance, Budget, Command, Event, GoalId, GoalRef, Grant, NewGoal, PauseKind, Permit,
    Progress, Proposal, ProtectedFiles, Refusal, Rule, Status, Tokens, TurnEnd, Verdict,
};

use crate::rig::{COMPLETE, Rig, new_goal};

#[test]
fn an_objective_is_trimmed_plain_and_bounded() {
    let create = |objective: &str| Command::create(NewGoal::new(GoalId::from_u128(1), objective));
    let mut rig = Rig::default();
    assert_eq!(rig.refusal(create(" \n\x1b[0m")), "the objective is empty; give it in words");
    assert_eq!(
        rig.refusal(create(&"é".repeat(MAX_OBJECTIVE_BYTES / 2 + 1))),
        "the objective is too long: 262146 bytes, and the limit is 262144; shorten it"
    );
    rig.send(create("\u{feff} one\r\n  two\x07 \n"));
    assert_eq!(rig.goal().objective(), "one\n  two");
    rig.edit(&"x".repeat(MAX_OBJECTIVE_BYTES));
    assert_eq!(rig.goal().revision(), 2);
}

#[test]
fn reasons_are_limited_by_characters() {
    assert!(Proposal::complete(&"é".repeat(8_000)).is_ok());
    assert!(
        Proposal::complete(&"é".repeat(8_001)).unwrap_err().to_string().contains("8001 characters")
    );
    let mut rig = Rig::running();
    let goal = rig.goal().reference();
    assert!(rig.refusal(Command::pause(goal, Some(&"é".repeat(501)))).contains("limit is 500"));
    rig.send(Command::pause(goal, Some("lunch")));
    assert_eq!(rig.stop().reason(), "Paused by the user: lunch. Resume to go on.");
}

#[test]
fn a_conflict_carries_the_current_goal() {
    let mut rig = Rig::running();
    let seen = rig.goal().reference();
    rig.edit("Something else");
    let refusal = rig.try_send(Command::clear(seen)).unwrap_err();
    assert!(refusal.to_string().contains("now active at revision 2"), "{refusal}");
    let Refusal::Conflict { current, .. } = refusal else { panic!("{refusal}") };
    assert_eq!(current.as_deref(), Some(rig.goal()));

    let other = GoalRef::new(GoalId::from_u128(9), 2);
    assert!(matches!(rig.try_send(Command::clear(other)), Err(Refusal::Conflict { .. })));
    rig.control(Command::clear);
    assert_eq!(rig.refusal(Command::resume(seen)), "there is no Goal");
}

#[test]
fn a_complete_goal_can_only_be_replaced_or_cleared() {
    let mut rig = Rig::running();
    rig.finish(COMPLETE, 1);
    rig.verdict(Verdict::accept(Assurance::Judge, ""));
    let goal = rig.goal().reference();
    assert_eq!(rig.refusal(Command::resume(goal)), "cannot resume a Goal that is complete");
    for command in [
        Command::edit(goal, "more"),
        Command::say(goal, "more"),
        Command::interrupt(goal),
        Command::set_ceiling(goal, Budget::Turns, None),
        Command::set_grant(goal, Grant::unlimited(Budget::Tokens)),
        Command::set_rule(goal, Rule::Checkpoints(true)),
        Command::protect(goal, ProtectedFiles::default()),
    ] {
        assert!(matches!(
            rig.try_send(command),
            Err(Refusal::Invalid { status: Status::Complete, .. })
        ));
    }
    assert_eq!(rig.refusal(Command::replace(goal, new_goal(1))), "a new Goal needs a new id");
    rig.send(Command::replace(goal, new_goal(2)));
    assert_eq!((rig.goal().status(), rig.used(Budget::Turns)), (Status::Active, 0));
}

#[test]
fn a_voided_turn_is_charged_but_not_heard() {
    let mut rig = Rig::running();
    let voided = rig.permit();
    rig.edit("Something else");
    assert!(!rig.state.holds(voided) && rig.goal().just_cancelled(voided));
    assert!(!rig.goal().just_cancelled(rig.permit()));
    for command in [
        Command::propose(voided, Proposal::complete("done").unwrap()),
        Command::finish_turn(voided, TurnEnd::new("done", Progress::counted(1))),
        Command::report_progress(voided, 1),
        Command::give_verdict(rig.permit(), Verdict::reject("no verification is running")),
    ] {
        assert_eq!(rig.try_send(command), Err(Refusal::StalePermit));
    }
    rig.send(Command::spend(voided, Tokens::from_total(70)));
    rig.spend(5);
    rig.finish("done", 1);
    assert_eq!((rig.used(Budget::Tokens), rig.used(Budget::Turns)), (75, 1));
    let own_spend = |event: &Event| matches!(event, Event::TurnFinished { usage, .. } if usage.tokens() == Some(Tokens::from_total(5)));
    assert_eq!(rig.count(own_spend), 1);

    rig.control(|goal| Command::replace(goal, new_goal(2)));
    rig.send(Command::spend(voided, Tokens::from_total(70)));
    rig.pause();
    assert_eq!(rig.used(Budget::Tokens), 0);
    assert!(!rig.goal().just_cancelled(voided));
}

#[test]
fn a_first_permit_serves_later_turns_until_one_is_cancelled() {
    let mut rig = Rig::running();
    let first = rig.permit();
    assert_eq!(rig.goal().permit_since(first), Some(first));
    rig.finish("one", 1);
    assert_eq!(rig.goal().permit_since(first), Some(rig.permit()));
    let second = rig.permit();
    rig.pause();
    rig.resume();
    assert_eq!([first, second].map(|old| rig.goal().permit_since(old)), [None, None]);

    let future: Permit = format!("{}.1.9", rig.goal().id()).parse().unwrap();
    assert_eq!(rig.goal().permit_since(future), None);
    rig.control(|goal| Command::replace(goal, new_goal(2)));
    assert_eq!(rig.goal().permit_since(first), None);
}

#[test]
fn permits_and_ids_parse_only_as_they_print() {
    let permit = Rig::running().permit();
    assert_eq!(permit.to_string(), "00000000000000000000000000000001.1.1");
    assert_eq!(permit.to_string().parse(), Ok(permit));
    for bad in
        ["", "1.1.1", "+0000000000000000000000000000001.1.1", "00000000000000000000000000000001.1"]
    {
        assert!(bad.parse::<Permit>().is_err(), "{bad}");
    }
    let unknown = "done".parse::<Status>().unwrap_err().to_string();
    assert_eq!(unknown, "`done` is not one of: active, paused, blocked, usage_limited, complete");
}

#[test]
fn a_pause_is_the_users_only_if_they_asked() {
    let stopper = |rig: &Rig| (rig.history.last().unwrap().actor, rig.pause_kind());
    let mut rig = Rig::running();
    rig.pause();
    assert_eq!(stopper(&rig), (Actor::User, Some(PauseKind::Command)));
    assert_eq!(rig.send(Command::shut_down()), []);
    rig.resume();
    rig.control(Command::interrupt);
    assert_eq!(stopper(&rig), (Actor::User, Some(PauseKind::Interrupted)));
    rig.resume();
    rig.send(Command::shut_down());
    assert_eq!(stopper(&rig), (Actor::Runtime, Some(PauseKind::Interrupted)));
    rig.resume();
    (0..3).for_each(|_| drop(rig.finish("talk", 0)));
    assert_eq!(stopper(&rig), (Actor::Runtime, Some(PauseKind::NoProgress)));
}

#[test]
fn no_turn_starts_without_a_host() {
    let mut rig = Rig::running();
    let permit = rig.permit();
    rig.send(Command::detach());
    assert_eq!((rig.next(), rig.state.host(), rig.state.holds(permit)), ("none", None, false));
    assert_eq!(rig.send(Command::detach()), []);
    rig.edit("Something else");
    assert_eq!(rig.count(|event| matches!(event, Event::TurnStarted { .. })), 1);
    rig.restart();
    assert_eq!((rig.next(), rig.turn().number()), ("continuation", 1));
}

#[test]
fn notes_belong_to_one_goal_and_are_bounded() {
    let mut rig = Rig::running();
    let id = rig.goal().id();
    let note = |key: &str, bytes: usize| Command::note(id, key, Some("x".repeat(bytes)));
    rig.send(note("aaa", 10));
    assert_eq!(rig.send(note("aaa", 10)), []);
    assert!(rig.refusal(note("bbb", MAX_NOTE_BYTES - 15)).contains("limit is 1048576"));
    rig.send(note("bbb", MAX_NOTE_BYTES - 16));
    rig.send(note("aaa", 9));
    assert_eq!(rig.goal().note("aaa"), Some("xxxxxxxxx"));
    rig.send(Command::note(id, "aaa", None));
    assert_eq!(rig.goal().note("aaa"), None);
    rig.control(|goal| Command::replace(goal, new_goal(2)));
    assert_eq!(rig.goal().note("bbb"), None);
    assert!(matches!(rig.try_send(note("aaa", 1)), Err(Refusal::Conflict { .. })));
}

#[test]
fn an_offer_does_nothing_until_approved_as_shown() {
    let mut rig = Rig::running();
    assert_eq!(rig.send(Command::decline()), []);
    rig.send(Command::suggest("First idea"));
    let first = rig.state.offer().unwrap().clone();
    assert_eq!(
        (rig.goal().objective(), first.replaces()),
        ("Make the tests pass", Some(rig.goal().reference()))
    );

    rig.send(Command::suggest("Second idea"));
    assert_eq!(rig.try_send(Command::approve(first, new_goal(2))), Err(Refusal::StaleOffer));
    let second = rig.state.offer().unwrap().clone();
    rig.edit("Changed meanwhile");
    assert_eq!(rig.try_send(Command::approve(second, new_goal(2))), Err(Refusal::StaleOffer));
    rig.send(Command::decline());
    assert_eq!(rig.state.offer(), None);

    rig.send(Command::suggest("Third idea"));
    let third = rig.state.offer().unwrap().clone();
    assert_eq!(third.objective(), "Third idea");
    rig.send(Command::approve(third, new_goal(2)));
    assert_eq!((rig.goal().objective(), rig.state.offer()), ("Third idea", None));
}
