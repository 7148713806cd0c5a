//! Each cell of the table of sends: one column for the recursion budget, one for the session cap.

use goal_core::admission::SendKind::{
    GoalTurn, Retry, Steering, StopHookHop, ToolContinuation, UserPrompt,
};
use goal_core::admission::{Denied, Scope, SendKind, Session};
use goal_core::{Budget, Command, Failure, PauseKind};

use crate::rig::Rig;

fn capped(turns: u32) -> Session {
    Session::default().with_turn_cap(turns.try_into().ok())
}

/// Nests sends of one kind until one is denied. Returns how many went, and the denial.
fn nest(session: &mut Session, kind: SendKind, mut scope: Scope) -> (u32, Denied) {
    for sent in 0..1_000 {
        match session.admit(kind, scope) {
            Ok(inner) => scope = inner,
            Err(denied) => return (sent, denied),
        }
    }
    panic!("{kind:?} was never denied");
}

fn assert_spends_the_recursion_budget(kind: SendKind) {
    for (asked, allowed) in [(0, 0), (3, 3), (100, 100), (101, 100)] {
        let scope = Scope::with_budget(asked);
        assert_eq!(scope.budget(), allowed);
        assert_eq!(
            nest(&mut Session::default(), kind, scope),
            (allowed, Denied::SendBudget),
            "{kind:?}"
        );
    }
}

#[test]
fn prompts_tool_continuations_and_steering_spend_the_recursion_budget() {
    [UserPrompt, ToolContinuation, Steering]
        .into_iter()
        .for_each(assert_spends_the_recursion_budget);
}

#[test]
fn prompts_tool_continuations_and_steering_are_counted_and_refused_past_the_cap() {
    for kind in [UserPrompt, ToolContinuation, Steering] {
        let mut session = capped(4).with_turns(1);
        assert_eq!(nest(&mut session, kind, Scope::default()), (3, Denied::SessionTurns));
        assert_eq!(session.turns(), 4);
    }
}

#[test]
fn a_retry_spends_the_recursion_budget() {
    assert_spends_the_recursion_budget(Retry);
}

#[test]
fn a_retry_is_not_counted() {
    let mut session = capped(1);
    let prompt = session.admit(UserPrompt, Scope::default()).unwrap();
    let retry = session.admit(Retry, prompt).unwrap();
    assert_eq!(
        (session.turns(), session.admit(ToolContinuation, retry)),
        (1, Err(Denied::SessionTurns))
    );
}

#[test]
fn a_goal_turn_has_no_exemption_from_the_recursion_budget() {
    assert_spends_the_recursion_budget(GoalTurn);
}

#[test]
fn goal_turns_are_never_counted_and_steering_is_admitted_inside_them() {
    let (mut rig, mut session) = (Rig::running(), capped(1));
    for _ in 0..75 {
        let turn = session.admit(rig.turn().kind().into(), Scope::default()).unwrap();
        let inner = [ToolContinuation, Steering, Retry, Steering].into_iter();
        inner.fold(turn, |scope, kind| session.admit(kind, scope).unwrap());
        rig.finish("work", 1);
    }
    assert_eq!((rig.used(Budget::Turns), session.turns()), (75, 0));

    let turn = session.with_turns(1).admit(GoalTurn, Scope::default()).unwrap();
    assert_eq!(capped(1).with_turns(1).admit(UserPrompt, turn), Err(Denied::SessionTurns));
}

#[test]
fn a_hook_hop_does_not_spend_the_recursion_budget() {
    let mut session = Session::default();
    let prompt = session.admit(UserPrompt, Scope::with_budget(1)).unwrap();
    assert_eq!(nest(&mut session, StopHookHop, prompt), (7, Denied::HookCap));
    assert_eq!(session.admit(StopHookHop, Scope::with_budget(0)), Err(Denied::SendBudget));
}

#[test]
fn a_cap_of_two_cuts_a_seven_hop_chain_at_hop_two() {
    let mut session = capped(2);
    let prompt = session.admit(UserPrompt, Scope::default()).unwrap();
    assert_eq!(nest(&mut session, StopHookHop, prompt), (1, Denied::SessionTurns));
}

#[test]
fn a_chain_ends_at_its_cap_or_at_fifty_hops_and_tool_calls_do_not_restart_it() {
    for (cap, expected) in
        [(1, (0, Denied::HookCap)), (51, (50, Denied::HookCap)), (500, (50, Denied::HookChain))]
    {
        assert_eq!(
            nest(&mut Session::default().with_hook_cap(cap), StopHookHop, Scope::default()),
            expected
        );
    }
    let mut session = Session::default().with_turn_cap(None);
    let late = Scope::default().after_hops(7);
    let tool = session.admit(ToolContinuation, late).unwrap();
    assert_eq!(session.admit(StopHookHop, tool), Err(Denied::HookCap));
    let prompt = session.admit(UserPrompt, late).unwrap();
    assert!(session.admit(StopHookHop, prompt).is_ok());
}

#[test]
fn a_goal_send_with_no_budget_calls_no_model_pauses_and_frees_its_permit() {
    let mut rig = Rig::running();
    let permit = rig.permit();
    let denied =
        Session::default().admit(rig.turn().kind().into(), Scope::with_budget(0)).unwrap_err();
    rig.send(Command::fail_turn(permit, Failure::Denied(denied)));
    assert_eq!((rig.pause_kind(), rig.used(Budget::Turns)), (Some(PauseKind::SendBudget), 0));
    assert!(!rig.state.holds(permit) && rig.stop().reason().contains("nested model calls"));
}

#[test]
fn a_denied_user_turn_keeps_its_message_and_the_end_of_a_chain_pauses_nothing() {
    let mut rig = Rig::running();
    rig.say("hello");
    rig.finish("work", 1);
    assert_eq!(SendKind::from(rig.turn().kind()), UserPrompt);
    for (denied, kind) in
        [(Denied::SessionTurns, PauseKind::SessionTurns), (Denied::HookCap, PauseKind::HookCap)]
    {
        rig.act(|permit| Command::fail_turn(permit, Failure::Denied(denied)));
        assert_eq!(rig.pause_kind(), Some(kind));
        rig.resume();
    }
    rig.act(|permit| Command::fail_turn(permit, Failure::Denied(Denied::HookChain)));
    assert!(rig.prompt().contains("hello"));
}
