//! The rules of a plan, and what it does to the Goals of its tasks.

use std::num::NonZeroUsize;

use goal_core::plan::{
    Command, Event, Outcome, Outline, Plan, Scope, Stop, StopCause, Terms, awaits_user,
    restored_ceilings, resumption,
};
use goal_core::{
    Budget, Command as GoalCommand, Failure, GoalId, Grant, PauseKind, Status, Timestamp, Tokens,
};

use crate::rig::{MINUTE, Rig};

pub fn open(tasks: &[(&str, &[&str])], jobs: usize, totals: &[(Budget, u64)]) -> [Command; 2] {
    let outline = |(name, after): &(&str, &[&str])| Outline {
        name: (*name).into(),
        title: String::new(),
        after: after.iter().map(|name| (*name).into()).collect(),
        has_setup: false,
    };
    let (jobs, totals) = (NonZeroUsize::new(jobs).unwrap(), totals.iter().copied().collect());
    let terms = Terms {
        file: String::new(),
        options: String::new(),
        jobs,
        totals,
        title: None,
        origin: None,
    };
    [
        Command::Outline(tasks.iter().map(outline).collect()),
        Command::Open { terms, scope: Scope::All },
    ]
}

/// The tasks that start.
fn send(plan: &mut Plan, command: Command) -> Vec<String> {
    let events = plan.handle(command, Timestamp::default()).into_iter();
    events
        .filter_map(|event| {
            if let Event::Started { task, .. } = event { Some(task.to_string()) } else { None }
        })
        .collect()
}

fn begin(plan: &mut Plan, commands: [Command; 2]) -> Vec<String> {
    commands.into_iter().flat_map(|command| send(plan, command)).collect()
}

fn stop(task: &str) -> Command {
    Command::Stop {
        task: task.into(),
        stop: Stop { cause: StopCause::Failed, reason: String::new() },
    }
}

fn spend(task: &str, tokens: u64) -> Command {
    Command::Spend {
        task: task.into(),
        goal: GoalId::from_u128(1),
        usage: Tokens::from_total(tokens).into(),
    }
}

fn spent_plan() -> Plan {
    let mut plan = Plan::default();
    begin(&mut plan, open(&[("a", &[])], 1, &[(Budget::Tokens, 10)]));
    send(&mut plan, spend("a", 10));
    plan
}

#[test]
fn a_stop_holds_up_only_what_comes_after_it_and_the_first_one_counts() {
    let mut plan = Plan::default();
    let tasks: [(&str, &[&str]); 4] = [("a", &[]), ("b", &["a"]), ("c", &[]), ("d", &[])];
    assert_eq!(begin(&mut plan, open(&tasks, 2, &[])), ["a", "c"]);
    assert_eq!(send(&mut plan, stop("c")), ["d"]);
    assert!(send(&mut plan, stop("a")).is_empty() && !plan.is_over());
    assert!(send(&mut plan, stop("d")).is_empty() && plan.is_over());
    assert!(
        matches!(plan.outcome(), Outcome::Stopped(task, _) if task.outline.name.as_str() == "c")
    );
    assert_eq!(send(&mut plan, Command::Release { task: "a".into() }), ["a"]);
}

#[test]
fn spend_is_charged_once_and_no_task_starts_past_a_total() {
    let mut plan = Plan::default();
    let tasks: [(&str, &[&str]); 2] = [("a", &[]), ("b", &[])];
    begin(&mut plan, open(&tasks, 1, &[(Budget::Tokens, 100)]));
    for tokens in [60, 60, 100, 80] {
        send(&mut plan, spend("a", tokens));
    }
    assert_eq!(plan.used(Budget::Tokens), 100);
    assert!(send(&mut plan, stop("a")).is_empty());
    assert_eq!(plan.outcome(), Outcome::Spent(Budget::Tokens));
    assert!(begin(&mut plan, open(&tasks[1..], 1, &[(Budget::Tokens, 100)])).is_empty());
    assert_eq!(begin(&mut plan, open(&tasks[1..], 1, &[(Budget::Tokens, 101)])), ["b"]);
}

#[test]
fn one_providers_limit_is_foreseen_for_that_agent_until_it_ends() {
    let (mut plan, now) = (Plan::default(), Timestamp::default());
    let limit = Failure::PassingUntil("slow down".into(), now.after(MINUTE));
    for failure in [limit.clone(), Failure::Agent("crashed".into())] {
        send(&mut plan, Command::Fail { agent: "codex".into(), failure });
    }
    assert_eq!(plan.foreseen_failure("codex", now), Some(limit));
    assert_eq!(plan.foreseen_failure("claude", now), None);
    assert_eq!(plan.foreseen_failure("codex", now.after(MINUTE)), None);
}

fn obey(rig: &mut Rig, orders: impl Fn(&goal_core::Goal) -> Vec<GoalCommand>) {
    orders(rig.goal()).into_iter().for_each(|command| _ = rig.send(command));
}

#[test]
fn a_spent_total_winds_a_task_down_and_a_later_run_gives_its_own_ceiling_back() {
    for (spent, budget, own) in [(7, Budget::Tokens, Some(500)), (0, Budget::Time, None)] {
        let mut rig = Rig::with(|goal| goal.grant(Grant::tokens(500).unwrap()));
        rig.spend(spent);
        rig.advance(MINUTE);
        obey(&mut rig, |goal| spent_plan().binding(goal));
        assert!(spent_plan().binding(rig.goal()).is_empty());
        rig.finish("work", 1);
        assert_eq!(rig.next(), "wind_down");
        rig.finish("hand-off", 0);
        assert!(rig.goal().status() == Status::UsageLimited && !awaits_user(rig.goal()));
        assert!(rig.goal().stop().unwrap().reason().starts_with("The plan's total is spent."));

        obey(&mut rig, restored_ceilings);
        obey(&mut rig, |goal| resumption(goal, false));
        assert_eq!((rig.next(), rig.goal().meter(budget).ceiling()), ("continuation", own));
    }
}

#[test]
fn a_spent_total_spares_only_a_task_that_has_had_no_turn() {
    let mut rig = Rig::running();
    assert!(Plan::default().stop_before_first_turn(rig.goal()).is_none());
    rig.send(spent_plan().stop_before_first_turn(rig.goal()).unwrap());
    assert_eq!(rig.pause_kind(), Some(PauseKind::Interrupted));

    let mut rig = Rig::running();
    rig.finish("work", 1);
    assert!(spent_plan().stop_before_first_turn(rig.goal()).is_none());
}

#[test]
fn a_spent_total_does_not_wait_for_a_provider() {
    let mut rig = Rig::running();
    let reset = rig.now.after(MINUTE * 90);
    rig.act(|permit| GoalCommand::fail_turn(permit, Failure::PassingUntil("limit".into(), reset)));
    obey(&mut rig, |goal| spent_plan().binding(goal));
    assert_eq!(rig.pause_kind(), Some(PauseKind::Interrupted));
}

#[test]
fn running_a_plan_again_buys_no_budget() {
    let mut rig = Rig::with(|goal| goal.grant(Grant::tokens(10).unwrap()));
    rig.spend(10);
    rig.control(GoalCommand::interrupt);
    rig.send(GoalCommand::detach());
    obey(&mut rig, |goal| resumption(goal, false));
    rig.restart();
    assert_eq!(rig.next(), "wind_down");
    rig.finish("hand-off", 0);
    assert!(resumption(rig.goal(), true).is_empty() && awaits_user(rig.goal()));
}

#[test]
fn a_change_resumes_a_task_that_got_nowhere_but_none_that_the_user_paused() {
    let mut rig = Rig::running();
    while rig.goal().stop().is_none() {
        rig.finish("talk", 0);
    }
    assert!(resumption(rig.goal(), false).is_empty());
    obey(&mut rig, |goal| resumption(goal, true));
    rig.pause();
    assert!(resumption(rig.goal(), true).is_empty());
}

#[test]
fn a_spent_total_lowers_the_ceiling_of_the_same_budget() {
    let mut rig = Rig::running();
    rig.spend(7);
    obey(&mut rig, |goal| spent_plan().binding(goal));
    assert_eq!(rig.goal().meter(Budget::Tokens).ceiling(), Some(7));
}
