//! The record of the workspace: whose work each state is, and where undo and redo lead.

use goal_core::{Changes, Command, Recording, Restore, RestoreKind, Timeline, TreeId};

use crate::rig::Rig;

impl Rig {
    pub fn recording(&self, tree: &str) -> Recording {
        let recorded = self.goal().recorded();
        let differs = |other: Option<&TreeId>| {
            Changes::new(other.is_some_and(|other| other.as_str() != tree).into(), 0, 0)
        };
        Recording::new(TreeId::new(tree), differs(recorded.latest()), differs(recorded.start()))
    }

    pub fn record(&mut self, tree: &str) {
        self.send(Command::record_workspace(self.goal().id(), self.recording(tree)));
    }

    pub fn hand_over(&mut self, tree: &str) {
        self.record(tree);
        self.act(Command::hand_over_workspace);
    }

    fn work(&mut self, from: &str, to: &str) {
        self.hand_over(from);
        self.record(to);
        self.finish("", 1);
    }

    pub fn timeline(&self) -> Timeline {
        let mut timeline = Timeline::default();
        self.history.iter().for_each(|record| timeline.apply(&record.event));
        timeline
    }

    /// Returns the state that it led to.
    pub fn restore(&mut self, restore: Restore) -> String {
        let (id, to) = (self.goal().id(), restore.to().as_str().to_owned());
        self.send(Command::start_restore(id, restore));
        self.send(Command::finish_restore(id, self.recording(&to)));
        to
    }

    fn undo(&mut self) -> String {
        self.restore(self.timeline().undo().unwrap())
    }

    fn redo(&mut self) -> String {
        self.restore(self.timeline().redo().unwrap())
    }
}

/// Paused, with the states `0` to `3` at the start and the ends of three turns.
fn after_three_turns() -> Rig {
    let mut rig = Rig::running();
    [("0", "1"), ("1", "2"), ("2", "3")].into_iter().for_each(|(from, to)| rig.work(from, to));
    rig.pause();
    rig
}

#[test]
fn undo_and_redo_walk_back_and_forth() {
    let mut rig = after_three_turns();
    assert!(rig.timeline().redo().is_err());
    assert_eq!([rig.undo(), rig.undo(), rig.undo()], ["2", "1", "0"]);
    assert!(rig.timeline().undo().is_err());
    assert_eq!(rig.view().goal.unwrap().changes, Some(Changes::default()));
    assert_eq!([rig.redo(), rig.redo()], ["1", "2"]);
    assert_eq!(rig.undone_turns(), [3]);
    assert_eq!([rig.redo(), rig.undo()], ["3", "2"]);
}

#[test]
fn undo_takes_back_the_last_turn_that_changed_files_and_keeps_what_the_user_gave_it() {
    let mut rig = Rig::running();
    rig.work("0", "1");
    rig.work("1 edited", "2");
    rig.work("2", "2");
    rig.pause();
    assert_eq!(rig.timeline().undo().unwrap().kind(), RestoreKind::Undo(Some(2)));
    assert_eq!(rig.undo(), "1 edited");
    assert_eq!(rig.restore(rig.timeline().undo_to(1).unwrap()), "1");
    let missing = rig.timeline().undo_to(4).unwrap_err().to_string();
    assert!(missing.contains("from 0 to 3"), "{missing}");
}

#[test]
fn no_edit_is_out_of_reach_after_an_undo_or_a_redo() {
    let mut rig = after_three_turns();
    rig.record("3 edited");
    assert_eq!(rig.undo(), "2");
    rig.record("2 edited");
    assert_eq!(rig.undo(), "1");
    assert_eq!([rig.redo(), rig.redo()], ["2 edited", "3 edited"]);
    assert!(rig.undone_turns().is_empty());
    assert_eq!([rig.undo(), rig.undo()], ["2 edited", "1"]);
}

#[test]
fn a_redo_outlasts_later_turns() {
    let mut rig = after_three_turns();
    rig.restore(rig.timeline().undo_to(0).unwrap());
    rig.resume();
    rig.work("0", "4");
    rig.pause();
    assert_eq!(rig.undone_turns(), [1, 2, 3]);
    assert_eq!([rig.redo(), rig.undo(), rig.undo()], ["3", "4", "0"]);
}

#[test]
fn an_undo_that_was_cut_short_is_finished_or_taken_back() {
    let mut rig = after_three_turns();
    let first = rig.timeline().undo().unwrap();
    rig.send(Command::start_restore(rig.goal().id(), first.clone()));
    assert_eq!(rig.timeline().undo().unwrap(), first);
    assert_eq!(rig.timeline().redo().unwrap().to().as_str(), "3");

    rig.record("half, edited");
    assert_eq!([rig.undo(), rig.redo(), rig.redo()], ["2", "half, edited", "3"]);
}

#[test]
fn what_a_cancelled_or_crashed_turn_left_is_its_own() {
    let mut rig = Rig::running();
    rig.hand_over("0");
    rig.restart();
    rig.hand_over("crashed");
    rig.pause();
    rig.record("cancelled");
    let timeline = rig.timeline();
    let ends: Vec<&str> = timeline.turns()[&1].iter().map(|run| run.to.as_str()).collect();
    assert_eq!(ends, ["crashed", "cancelled"]);
    assert_eq!(rig.undo(), "0");
}

#[test]
fn turns_that_went_unrecorded_are_no_place_to_return_to() {
    let mut rig = Rig::running();
    rig.finish("", 1);
    rig.hand_over("1");
    rig.finish("", 1);
    rig.finish("", 1);
    rig.work("3", "4");
    let timeline = rig.timeline();
    let known: Vec<u64> = (0..=4).filter(|turn| timeline.undo_to(*turn).is_ok()).collect();
    assert_eq!(known, [1, 4]);
}

#[test]
fn a_restore_is_refused_during_a_turn_and_told_to_the_next() {
    let mut rig = Rig::running();
    rig.work("0", "1");
    let undo = Command::start_restore(rig.goal().id(), rig.timeline().undo().unwrap());
    assert!(rig.refusal(undo).contains("in a turn"));
    rig.pause();
    rig.undo();
    rig.resume();
    assert!(rig.prompt().contains("undid turn 1"), "{}", rig.prompt());
    rig.finish("", 1);
    assert!(!rig.prompt().contains("undid"));
}

#[test]
fn a_redo_from_a_state_that_nobody_edited_adds_nothing_to_undo() {
    let mut rig = after_three_turns();
    rig.restore(rig.timeline().undo_to(1).unwrap());
    rig.record("1");
    assert_eq!([rig.redo(), rig.undo()], ["3", "2"]);

    rig.undo();
    assert_eq!([rig.redo(), rig.redo()], ["2", "3"]);
    assert_eq!(rig.timeline().undo().unwrap().kind(), RestoreKind::Undo(Some(3)));
}

#[test]
fn a_turn_that_runs_again_after_the_users_edit_is_undone_only_as_far_as_that() {
    let mut rig = Rig::running();
    rig.hand_over("0");
    rig.pause();
    rig.record("cancelled");
    rig.resume();
    rig.work("edited", "1");
    rig.pause();
    assert_eq!([rig.undo(), rig.undo()], ["edited", "0"]);
}

#[test]
fn an_undo_that_is_finished_after_an_edit_goes_no_further_back() {
    let mut rig = after_three_turns();
    rig.send(Command::start_restore(rig.goal().id(), rig.timeline().undo().unwrap()));
    rig.record("half, edited");
    assert_eq!([rig.undo(), rig.undo()], ["2", "1"]);
}

#[test]
fn an_undo_that_was_cut_short_is_over_once_a_turn_has_the_workspace() {
    let mut rig = after_three_turns();
    rig.send(Command::start_restore(rig.goal().id(), rig.timeline().undo().unwrap()));
    rig.resume();
    rig.work("half", "4");
    rig.pause();
    assert_eq!(rig.undo(), "half");
}

#[test]
fn a_new_goal_has_a_record_of_its_own() {
    let mut rig = after_three_turns();
    rig.control(|goal| Command::replace(goal, crate::rig::new_goal(2).branch("goal/next")));
    assert!(rig.timeline().undo().is_err() && rig.timeline().begins_after().is_none());
    rig.hand_over("3");
    assert_eq!(rig.goal().recorded().open_turn(), Some(1));
    rig.record("4");
    let recorded = rig.goal().recorded();
    assert_eq!((recorded.start(), recorded.open_turn()), (Some(&TreeId::new("3")), None));
    assert_eq!((recorded.changes().files, rig.goal().branch()), (1, Some("goal/next")));
}

#[test]
fn changes_add_up_and_name_lines_only_if_there_are_any() {
    let parts = [Changes::new(1, 0, 0), Changes::new(2, 10, 3)];
    assert_eq!(parts[0].to_string(), "1 file");
    assert_eq!(parts.into_iter().sum::<Changes>().to_string(), "3 files, +10 -3");
}

#[test]
fn a_redo_that_was_cut_short_is_taken_back_however_many_crashes_came_before() {
    let mut rig = after_three_turns();
    let id = rig.goal().id();
    rig.undo();
    rig.send(Command::start_restore(id, rig.timeline().redo().unwrap()));
    assert_eq!([rig.undo(), rig.redo()], ["2", "3"]);

    rig.send(Command::start_restore(id, rig.timeline().undo().unwrap()));
    rig.send(Command::start_restore(id, rig.timeline().redo().unwrap()));
    assert_eq!(rig.timeline().unreached(), ["2", "3"].map(TreeId::new));
    assert_eq!([rig.undo(), rig.undo(), rig.redo(), rig.redo()], ["2", "1", "2", "3"]);
}

#[test]
fn each_attempt_at_a_turn_is_told_apart_and_can_be_returned_to() {
    let mut rig = Rig::running();
    rig.hand_over("0");
    rig.pause();
    rig.record("first");
    rig.undo();
    rig.resume();
    rig.work("0", "second");
    rig.pause();
    assert_eq!(rig.timeline().undone_attempts()[&1], [true, false]);
    assert_eq!(rig.restore(rig.timeline().undo_to_attempt(1, 1).unwrap()), "first");
    assert_eq!(rig.timeline().undone_attempts()[&1], [false, true]);
    assert!(rig.timeline().undo_to_attempt(1, 3).is_err());
}

#[test]
fn a_state_from_after_the_first_turn_is_not_taken_for_the_start() {
    let mut rig = Rig::running();
    rig.record("1");
    rig.send(Command::set_fact(rig.goal().id(), goal_core::facts::Fact::RecordedLate));
    rig.finish("", 1);
    assert!(rig.timeline().undo_to(0).unwrap_err().to_string().contains("start is missing"));
    assert_eq!(rig.timeline().undo_to(1).unwrap().to().as_str(), "1");
}
