//! Quiet turns and empty proposals.

use goal_core::{Command, Grant, PauseKind, Progress, Rule, Streak, TurnEnd, Verdict};

use crate::rig::{COMPLETE, Rig};

const WARNING: &str = "Warning:";

#[test]
fn the_turn_before_a_pause_is_warned_and_the_pause_says_what_was_repeated() {
    let mut rig = Rig::running();
    rig.finish("Still thinking", 0);
    assert!(rig.prompt().contains("the agent only talked") && !rig.prompt().contains(WARNING));
    rig.finish("Still thinking", 0);
    assert!(rig.prompt().contains("Warning: if this turn also makes no progress"));
    rig.restart();
    rig.finish("Still thinking", 0);
    assert_eq!(
        rig.stop().reason(),
        "No progress in 3 turns: the agent gave the same reply (\"Still thinking\") and changed \
         nothing. Send a hint or edit the objective, then resume."
    );
    rig.resume();
    assert!(!rig.prompt().contains(WARNING));
    rig.finish("work", 1);
    assert!(!rig.prompt().contains("made no progress"));
}

#[test]
fn the_limit_is_a_rule() {
    for (closing, described) in [("Shall I go on?", "asked a question"), ("", "showed no work")] {
        let mut rig = Rig::with(|goal| goal.rule(Rule::NoProgressLimit(1)));
        rig.finish(closing, 0);
        assert!(rig.stop().reason().starts_with("No progress in 1 turn: "));
        assert!(rig.stop().reason().contains(described), "{}", rig.stop().reason());
        let zero = Command::set_rule(rig.goal().reference(), Rule::NoProgressLimit(0));
        assert!(rig.refusal(zero).contains("must be from 1"));
    }
}

#[test]
fn reported_progress_adds_up_and_measures_an_unmeasured_turn() {
    let mut rig = Rig::running();
    let unmeasured = || TurnEnd::new("talk", Progress::unmeasured());
    rig.act(|permit| Command::report_progress(permit, 0));
    rig.end(unmeasured());
    assert_eq!(rig.goal().streak(Streak::NoProgress), 1);
    rig.end(unmeasured());
    assert_eq!(rig.goal().streak(Streak::NoProgress), 1);
    rig.act(|permit| Command::report_progress(permit, 1));
    rig.act(|permit| Command::report_progress(permit, 0));
    rig.finish("talk", 0);
    assert_eq!(rig.goal().streak(Streak::NoProgress), 0);
}

fn claim_in_vain(rig: &mut Rig, progress: u64) {
    rig.finish(COMPLETE, progress);
    rig.verdict(Verdict::failed_check("make test", "1 failed"));
}

#[test]
fn three_empty_proposals_pause_and_quiet_turns_between_them_do_not_help() {
    let mut rig = Rig::running();
    claim_in_vain(&mut rig, 0);
    assert!(!rig.prompt().contains(WARNING));
    rig.finish("talk", 0);
    claim_in_vain(&mut rig, 0);
    assert!(rig.prompt().contains("Warning: one more proposal"));
    rig.restart();
    claim_in_vain(&mut rig, 0);
    assert_eq!(rig.pause_kind(), Some(PauseKind::EmptyProposals));
    assert_eq!(
        rig.stop().reason(),
        "The agent made 3 proposals with no new work behind them. The last was complete (\"it \
         works\"). The check `make test` failed. 1 failed. Send a hint or edit the objective, then resume."
    );
    rig.resume();
    assert_eq!(rig.goal().streak(Streak::EmptyProposals), 0);
}

#[test]
fn progress_a_user_turn_and_an_edit_clear_the_empty_proposals() {
    let clearers: [fn(&mut Rig); 3] = [
        |rig| claim_in_vain(rig, 1),
        |rig| rig.edit("Something else"),
        |rig| {
            rig.say("hint");
            rig.end(TurnEnd::new("talk", Progress::unmeasured()));
            claim_in_vain(rig, 0);
        },
    ];
    for clear in clearers {
        let mut rig = Rig::running();
        claim_in_vain(&mut rig, 0);
        claim_in_vain(&mut rig, 0);
        clear(&mut rig);
        assert_eq!((rig.goal().streak(Streak::EmptyProposals), rig.next()), (0, "continuation"));
    }
}

#[test]
fn a_newly_worded_blocker_each_turn_is_an_empty_proposal() {
    let mut rig = Rig::running();
    for wording in ["it is down", "it seems down", "it remains down"] {
        assert_eq!(rig.next(), "continuation");
        rig.finish(&format!("GOAL BLOCKED: {wording}"), 0);
    }
    assert_eq!(rig.pause_kind(), Some(PauseKind::EmptyProposals));
}

#[test]
fn a_streak_at_its_limit_pauses_only_right_after_a_turn_that_added_to_it() {
    let mut rig = Rig::with(|goal| goal.grant(Grant::turns(3).unwrap()));
    (0..3).for_each(|_| claim_in_vain(&mut rig, 0));
    assert_eq!(rig.next(), "wind_down");
    rig.set_ceiling(goal_core::Budget::Turns, 0);
    claim_in_vain(&mut rig, 0);
    assert_eq!((rig.goal().streak(Streak::EmptyProposals), rig.next()), (3, "continuation"));
    claim_in_vain(&mut rig, 0);
    assert_eq!(rig.pause_kind(), Some(PauseKind::EmptyProposals));
}

#[test]
fn a_refusal_in_the_streak_makes_the_pause_about_permission() {
    let refused =
        |progress| TurnEnd::new("May I?", Progress::counted(progress)).refused("allow the shell");
    let mut rig = Rig::running();
    rig.end(refused(0));
    rig.finish("I cannot", 0);
    rig.finish("I cannot", 0);
    assert_eq!(rig.pause_kind(), Some(PauseKind::Permission));
    assert_eq!(
        rig.stop().reason(),
        "No progress in 3 turns, for want of permission: allow the shell."
    );

    rig.resume();
    (0..3).for_each(|_| drop(rig.finish("talk", 0)));
    assert_eq!(rig.pause_kind(), Some(PauseKind::NoProgress));
}
