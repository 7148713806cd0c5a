//! What counts as new, turn by turn.

use goal_core::{Ledger, ToolResult, TurnEnd};

use crate::rig::Rig;

/// Recalls its ledger before every turn, as a new process would, and compares it with a kept one.
struct Bench {
    rig: Rig,
    kept: Ledger,
    workspace: u64,
}

impl Bench {
    fn new() -> Self {
        let rule = goal_core::Rule::NoProgressLimit(100);
        Self { rig: Rig::with(|goal| goal.rule(rule)), kept: Ledger::default(), workspace: 0 }
    }

    /// Runs commands that each print their own name, and leaves the workspace in `state`.
    fn turn(&mut self, commands: &[&str], state: u64) -> u64 {
        let mut recalled = Ledger::recall(self.rig.newest_first()).unwrap();
        let [progress, from_history] = [&mut self.kept, &mut recalled].map(|ledger| {
            ledger.begin_turn(self.rig.permit(), Some(self.workspace));
            commands.iter().for_each(|name| ledger.observe(&ToolResult::ok("shell", *name, *name)));
            ledger.end_turn(Some(state))
        });
        assert_eq!(progress, from_history);
        self.workspace = state;
        let count = progress.count().unwrap();
        self.rig.end(TurnEnd::new("", progress));
        count
    }
}

#[test]
fn a_result_is_new_once_and_again_after_eight_turns_without_it() {
    let mut bench = Bench::new();
    assert_eq!(bench.turn(&["a", "a", "b"], 0), 2);
    (0..7).for_each(|_| assert_eq!(bench.turn(&[], 0), 0));
    assert_eq!(bench.turn(&["a"], 0), 0);
    assert_eq!(bench.turn(&["a", "b"], 0), 1);
}

#[test]
fn the_same_command_after_a_real_change_is_new() {
    let mut bench = Bench::new();
    assert_eq!([1, 2, 3].map(|state| bench.turn(&["test"], state)), [2, 2, 2]);
    assert_eq!(bench.turn(&["test"], 3), 0);
    assert_eq!(bench.turn(&[], 4), 1);
    assert_eq!(bench.turn(&["test"], 4), 1);
}

#[test]
fn flipping_between_two_states_is_quiet() {
    let mut bench = Bench::new();
    assert_eq!([1, 0, 1, 0].map(|state| bench.turn(&["edit"], state)), [2, 0, 0, 0]);
    assert!(bench.rig.prompt().contains("undid its edits"));
}

#[test]
fn a_repeat_is_named_by_its_commonest_call() {
    let mut bench = Bench::new();
    (0..2).for_each(|_| _ = bench.turn(&["ls", "make", "make", "pwd"], 0));
    assert!(bench.rig.prompt().contains("`make` kept giving the same result"));
}

#[test]
fn an_edit_makes_everything_new() {
    let mut bench = Bench::new();
    bench.turn(&["a"], 0);
    bench.rig.edit("Something else");
    assert_eq!([(); 2].map(|()| bench.turn(&["a"], 0)), [1, 0]);
    assert_eq!(bench.rig.turn().number(), 4);
}

#[test]
fn a_failure_shows_in_the_status_or_in_the_output() {
    assert!(ToolResult::failed("shell", "make", "").shows_failure());
    assert!(ToolResult::ok("shell", "make", "error: no rule").shows_failure());
    assert!(!ToolResult::ok("shell", "make", "built").shows_failure());
}

#[test]
fn an_unknown_workspace_leaves_the_turn_unmeasured() {
    for (start, end) in [(None, Some(1)), (Some(1), None)] {
        let mut ledger = Ledger::default();
        ledger.begin_turn(Rig::running().permit(), start);
        assert_eq!(ledger.end_turn(end).count(), None);
    }
}
