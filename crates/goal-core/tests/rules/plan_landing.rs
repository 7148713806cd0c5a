//! The stages of a plan's task, what the user is told, and what an edited file changes.

use std::time::Duration;

use goal_core::plan::{
    Check, Command, Event, Merge, Plan, Protection, Stage, Stop, StopCause, Submission, TrialResult,
};
use goal_core::{Budget, Failure, GoalId, Timestamp, Tokens, TreeId, Usage};

use crate::plans::open;
use crate::rig::MINUTE;

const GOAL: GoalId = GoalId::from_u128(1);

fn send(plan: &mut Plan, command: Command) -> Vec<Event> {
    plan.handle(command, Timestamp::default())
}

/// With `a` and `b` at work.
fn running(totals: &[(Budget, u64)]) -> Plan {
    let mut plan = Plan::default();
    _ = open(&[("a", &[]), ("b", &[])], 2, totals).map(|command| send(&mut plan, command));
    plan
}

fn check(hidden: bool, minutes: u32) -> Check {
    Check { command: "make".into(), hidden, timeout: Some(MINUTE * minutes), ..Check::default() }
}

fn approve(plan: &mut Plan, task: &str, check: Check) -> Merge {
    let merge = Merge {
        goal: Some(GOAL),
        parent: "p".into(),
        tree: TreeId::new("t"),
        checks: vec![check],
        protection: Protection::default(),
        own: vec!["make".into()],
    };
    send(plan, Command::AskToLand { task: task.into(), submission: Submission::default() });
    let trial = plan.trial(&task.into()).unwrap().number;
    send(
        plan,
        Command::Report { task: task.into(), trial, result: TrialResult::Passed(merge.clone()) },
    );
    merge
}

fn land(plan: &mut Plan, task: &str, check: Check) {
    approve(plan, task, check);
    send(plan, Command::Land { task: task.into(), commit: task.into(), assurance: None });
}

fn stop(task: &str) -> Command {
    let stop = Stop { cause: StopCause::Failed, reason: String::new() };
    Command::Stop { task: task.into(), stop }
}

fn spend(task: &str, tokens: u64, micros: u64) -> Command {
    let usage = Usage::from(Tokens::from_total(tokens)).with_cost_micros(micros);
    Command::Spend { task: task.into(), goal: GOAL, usage }
}

#[test]
fn an_approved_task_outlasts_its_host_and_cannot_be_stopped() {
    let mut plan = running(&[]);
    let merge = approve(&mut plan, "b", check(false, 1));
    assert_eq!(send(&mut plan, stop("b")), []);
    assert_eq!(send(&mut plan, Command::Close), [Event::Closed]);
    assert_eq!((plan.approved(), plan.last_commit()), (Some((&"b".into(), &merge)), None));
    assert_eq!(plan.task(&"a".into()).unwrap().stage, Stage::Pending);
    send(&mut plan, Command::Land { task: "b".into(), commit: "c".into(), assurance: None });
    assert_eq!((plan.approved(), plan.last_commit()), (None, Some(&"c".into())));
    for late in [stop("b"), Command::SendBack { task: "b".into() }, Command::Close] {
        assert_eq!(send(&mut plan, late), []);
    }
}

#[test]
fn a_run_is_closed_whether_it_was_halted_or_had_nothing_left_to_do() {
    let mut halted = running(&[]);
    send(&mut halted, Command::Halt);
    assert_eq!(send(&mut halted, Command::Close), [Event::Closed]);
    let mut idle = running(&[]);
    for task in ["a", "b"] {
        send(&mut idle, stop(task));
    }
    assert_eq!(send(&mut idle, Command::Close), [Event::Closed]);
}

#[test]
fn a_command_that_two_tasks_share_is_kept_once_and_stays_hidden() {
    let mut plan = running(&[]);
    land(&mut plan, "a", check(true, 1));
    land(&mut plan, "b", check(false, 5));
    assert_eq!(plan.guards().checks(), [check(true, 5)]);
}

#[test]
fn an_edited_file_changes_only_the_tasks_that_have_not_landed() {
    let mut plan = running(&[]);
    land(&mut plan, "a", check(false, 1));
    send(&mut plan, Command::Close);
    _ = open(&[("a", &["new"]), ("b", &["new"]), ("new", &[])], 1, &[])
        .map(|command| send(&mut plan, command));
    let after = |task: &str| plan.task(&task.into()).unwrap().outline.after.clone();
    assert_eq!((after("a"), after("b")), (vec![], vec!["new".into()]));
}

#[test]
fn the_same_stop_is_news_once_until_the_task_has_worked_again() {
    let mut plan = running(&[]);
    let work = |task: &str| Command::Work { task: task.into(), goal: GOAL };
    let is_news = |plan: &mut Plan| send(plan, Command::Announce) == [Event::Announced];
    let stop_again = |plan: &mut Plan, works: bool| {
        send(plan, Command::Release { task: "a".into() });
        if works {
            assert_eq!(send(plan, work("a")).len(), 1);
            assert!(is_news(plan));
        }
        send(plan, stop("a"));
        is_news(plan)
    };
    assert!(!is_news(&mut plan));
    assert!(stop_again(&mut plan, false));
    assert_eq!(send(&mut plan, work("a")), []);
    assert!(!stop_again(&mut plan, false));
    assert!(stop_again(&mut plan, true));
}

#[test]
fn time_and_spend_reach_the_totals_and_a_stale_reading_changes_nothing() {
    let mut plan = running(&[(Budget::Cost, 1_000), (Budget::Time, 60_000)]);
    send(&mut plan, spend("a", 10, 100));
    send(&mut plan, spend("b", 5, 99));
    for stale in [spend("a", 10, 100), spend("a", 9, 200), spend("a", 11, 50)] {
        assert_eq!(send(&mut plan, stale), []);
    }
    assert_eq!(plan.usage(), Usage::from(Tokens::from_total(15)).with_cost_micros(199));
    assert_eq!(plan.cost_share(), Some(401));
    assert_eq!(send(&mut plan, Command::Tick(Duration::ZERO)), []);
    send(&mut plan, Command::Tick(MINUTE));
    assert_eq!(plan.spent_budget(), Some(Budget::Time));
    send(&mut plan, spend("a", 10, 901));
    assert_eq!(plan.cost_share(), None);
}

#[test]
fn a_spent_quota_is_foreseen_and_told_once() {
    let (mut plan, failure) = (running(&[]), Failure::OutOfQuota("no credit".into()));
    let fail = || Command::Fail { agent: "codex".into(), failure: failure.clone() };
    assert_eq!([(); 2].map(|()| send(&mut plan, fail()).len()), [1, 0]);
    assert_eq!(plan.foreseen_failure("codex", Timestamp::default()), Some(failure));
}
