//! The queue of tasks that wait to land, and what a reviewer may ask of those that have.

use goal_core::limits::{CLAIM_TIME, MAX_LOST_WORKERS};
use goal_core::plan::{
    Check, Chore, Command, Conflict, Denial, Event, Merge, Outcome, Plan, Protection, Scope, Stage,
    Stop, StopCause, Submission, TaskName, TrialResult, Wish,
};
use goal_core::{Budget, CommitId, GoalId, TestCounts, Timestamp, Tokens, TreeId};

use crate::plans::open;

struct Host(Plan);

fn check(command: &str, passed: Option<u64>) -> Check {
    Check {
        command: command.into(),
        tests: passed.map(|it| TestCounts::new(it, 0, 0)),
        ..Check::default()
    }
}

impl Host {
    fn running(tasks: &[(&str, &[&str])], jobs: usize) -> Self {
        let mut host = Self(Plan::default());
        _ = open(tasks, jobs, &[]).map(|command| host.send(command));
        host
    }

    /// With `a`, `b` and `c` in the queue, each with its commit and a check of its own name.
    fn queued() -> Self {
        let mut host = Self::running(&[("a", &[]), ("b", &[]), ("c", &[])], 3);
        for task in ["a", "b", "c"] {
            host.submit(task, &[task]);
            host.build(task, task);
        }
        host
    }

    fn send(&mut self, command: Command) -> Vec<Event> {
        self.0.handle(command, Timestamp::default())
    }

    fn submit(&mut self, task: &str, files: &[&str]) {
        let files = files.iter().map(ToString::to_string).collect();
        let submission =
            Submission { checks: vec![check(task, None)], files, ..Submission::default() };
        self.send(Command::AskToLand { task: task.into(), submission });
    }

    fn trial(&self, task: &str) -> u64 {
        self.0.trial(&task.into()).unwrap().number
    }

    fn onto(&self, task: &str) -> Option<&str> {
        self.0.trial(&task.into()).unwrap().onto.as_ref().map(CommitId::as_str)
    }

    fn stage(&self, task: &str) -> &Stage {
        &self.0.task(&task.into()).unwrap().stage
    }

    fn checks_for(&self, task: &str) -> Vec<String> {
        self.0.guards_for(&task.into()).checks().into_iter().map(|it| it.command).collect()
    }

    fn build(&mut self, task: &str, commit: &str) {
        self.send(Command::Build {
            task: task.into(),
            trial: self.trial(task),
            commit: commit.into(),
        });
    }

    fn report(&mut self, task: &str, result: TrialResult) {
        self.send(Command::Report { task: task.into(), trial: self.trial(task), result });
    }

    fn pass(&mut self, task: &str, checks: &[Check]) {
        let own = checks.iter().map(|it| it.command.clone()).collect();
        let merge = Merge {
            goal: Some(GoalId::from_u128(1)),
            parent: "base".into(),
            tree: TreeId::new(task),
            checks: checks.to_vec(),
            protection: Protection::default(),
            own,
        };
        self.report(task, TrialResult::Passed(merge));
    }

    fn land(&mut self, task: &str) {
        assert!(matches!(self.stage(task), Stage::Approved(_)), "{task} is {:?}", self.stage(task));
        self.send(Command::Land { task: task.into(), commit: task.into(), assurance: None });
    }

    fn see_through(&mut self, task: &str, commands: &[&str]) {
        self.submit(task, &[]);
        self.pass(task, &commands.iter().map(|it| check(it, None)).collect::<Vec<_>>());
        self.land(task);
    }
}

#[test]
fn each_task_is_tried_on_those_ahead_and_lands_in_its_turn() {
    let mut host = Host::queued();
    assert_eq!([host.onto("a"), host.onto("b"), host.onto("c")], [None, Some("a"), Some("b")]);
    assert_eq!(host.checks_for("c"), ["a", "b"]);
    for task in ["c", "b"] {
        host.pass(task, &[]);
        assert_eq!(host.stage(task), &Stage::Merging);
    }
    host.pass("a", &[]);
    ["a", "b", "c"].into_iter().for_each(|task| host.land(task));
}

#[test]
fn nobody_is_blamed_for_a_task_ahead_that_fails() {
    let mut host = Host::queued();
    let outdated = host.trial("c");
    host.report("b", TrialResult::Failed);
    assert_eq!((host.onto("c"), host.checks_for("c")), (Some("a"), vec!["a".to_owned()]));
    assert_eq!(
        host.send(Command::Report {
            task: "c".into(),
            trial: outdated,
            result: TrialResult::Failed
        }),
        []
    );

    host.report("a", TrialResult::Failed);
    assert_eq!(
        (host.stage("a"), host.stage("b"), host.onto("b")),
        (&Stage::Running, &Stage::Merging, None)
    );
    assert_eq!(host.stage("c"), &Stage::Queued);
}

#[test]
fn a_task_that_ran_fewer_tests_than_one_ahead_landed_with_is_tried_again() {
    for (own, is_approved) in [(Some(12), true), (Some(11), false), (None, false)] {
        let mut host = Host::queued();
        let behind = host.trial("c");
        host.pass("b", &Vec::from_iter(own.map(|_| check("a", own))));
        host.pass("a", &[check("a", Some(12))]);
        host.land("a");
        assert_eq!(matches!(host.stage("b"), Stage::Approved(_)), is_approved, "{own:?}");
        assert_eq!(host.trial("c"), behind);
    }
}

#[test]
fn tasks_that_change_a_file_wait_for_the_one_that_resolves_a_conflict_in_it() {
    let in_conflict = || {
        let mut host = Host::running(&[("a", &[]), ("b", &[]), ("c", &[])], 3);
        host.submit("a", &["log"]);
        host.submit("b", &["log"]);
        host.report(
            "a",
            TrialResult::Conflict(Conflict { files: vec!["log".into()], with: vec![] }),
        );
        assert_eq!(host.0.holder_of(&"b".into()), Some(&"a".into()));
        host
    };
    let mut host = in_conflict();
    host.see_through("c", &[]);
    host.submit("a", &["log"]);
    assert_eq!(host.stage("b"), &Stage::Queued);
    host.pass("a", &[]);
    host.land("a");
    assert_eq!(host.stage("b"), &Stage::Merging);

    let stop = Stop { cause: StopCause::Failed, reason: String::new() };
    for ending in [Command::Tick(CLAIM_TIME), Command::Stop { task: "a".into(), stop }] {
        let mut host = in_conflict();
        host.send(ending);
        assert_eq!(host.stage("b"), &Stage::Merging);
    }
}

#[test]
fn a_slot_is_used_again_unless_a_stopped_tasks_setup_has_built_on_it() {
    for (has_setup, next) in [(false, 1), (true, 3)] {
        let [Command::Outline(mut tasks), begin] =
            open(&[("a", &[]), ("b", &[]), ("c", &[]), ("d", &[])], 2, &[])
        else {
            unreachable!()
        };
        tasks[0].has_setup = has_setup;
        let mut host = Host(Plan::default());
        _ = [Command::Outline(tasks), begin].map(|command| host.send(command));
        host.send(Command::Stop {
            task: "a".into(),
            stop: Stop { cause: StopCause::Failed, reason: String::new() },
        });
        host.see_through("b", &[]);
        assert_eq!(["c", "d"].map(|task| host.0.slot(&task.into())), [Some(next), Some(2)]);
    }
}

fn rejection(task: &str) -> Wish {
    Wish::Chore(Chore::Reject { tasks: vec![task.into()], shared: Vec::new() })
}

#[test]
fn a_rejection_lifts_the_checks_that_no_other_task_has_and_holds_up_what_comes_after() {
    let mut host = Host::running(&[("a", &[]), ("b", &[]), ("c", &["a", "b"])], 1);
    host.see_through("a", &["own", "shared"]);
    assert_eq!(host.0.task_for(&rejection("b")), Err(Denial::NotLanded("b".into())));
    host.send(Command::Ask(rejection("a")));
    host.send(Command::Ask(rejection("a")));
    host.see_through("b", &["shared"]);
    assert_eq!(host.checks_for("reject-a-1"), ["shared"]);
    host.see_through("reject-a-1", &[]);
    assert_eq!((host.stage("a"), host.stage("c")), (&Stage::Rejected, &Stage::Pending));
    assert!(host.0.is_over() && host.0.outcome() == Outcome::Unfinished);
    assert_eq!(host.0.task_for(&rejection("a")), Err(Denial::Rejected("a".into())));

    host.send(Command::FindReinstated { task: "a".into() });
    assert_eq!((host.checks_for("c").len(), host.stage("c")), (2, &Stage::Running));
}

#[test]
fn a_revision_runs_alone_replaces_its_tasks_checks_and_can_be_given_up() {
    let mut host = Host::running(&[("a", &[]), ("b", &[])], 1);
    host.see_through("a", &["old"]);
    host.send(Command::Close);
    let terms = host.0.terms().unwrap().clone();
    host.send(Command::Open { terms, scope: Scope::Asked });
    let revise = || Command::Ask(Wish::Revise { task: "a".into(), comments: "Shorter".into() });
    host.send(revise());
    assert_eq!((host.stage("a"), host.stage("b")), (&Stage::Running, &Stage::Pending));
    host.send(Command::Close);
    host.send(Command::Drop { task: "a".into() });
    assert!(host.stage("a").has_landed());

    host.send(Command::Open { terms: host.0.terms().unwrap().clone(), scope: Scope::Asked });
    host.send(revise());
    host.see_through("a", &["new"]);
    assert_eq!(host.checks_for("b"), ["new"]);
    assert!(host.0.is_over() && host.0.task(&TaskName::from("a")).unwrap().commits.len() == 2);
}

#[test]
fn a_task_that_is_handed_back_leaves_the_queue_and_its_old_attempt_counts_no_more() {
    let mut host = Host::queued();
    let old = host.0.task(&"a".into()).unwrap().attempt;
    assert!(host.0.holds(&"a".into(), old));
    host.send(Command::HandBack { task: "a".into(), is_lost: true });
    assert!(!host.0.holds(&"a".into(), old));
    assert_eq!((host.stage("a"), host.onto("b")), (&Stage::Running, None));
}

#[test]
fn a_task_stops_once_it_has_lost_too_many_workers_or_its_plan_is_paused() {
    let mut host = Host::running(&[("a", &[]), ("b", &[])], 2);
    for _ in 0..MAX_LOST_WORKERS {
        assert_eq!(host.stage("a"), &Stage::Running);
        host.send(Command::HandBack { task: "a".into(), is_lost: true });
        host.send(Command::HandBack { task: "b".into(), is_lost: false });
    }
    assert_eq!((host.stage("a"), host.stage("b")), (&Stage::Stopped, &Stage::Running));
    host.send(Command::Halt);
    host.send(Command::HandBack { task: "b".into(), is_lost: false });
    assert!(host.0.is_over());
}

#[test]
fn what_a_lost_turn_has_spent_stays_spent() {
    let mut host = Host::running(&[("a", &[])], 1);
    let goal = GoalId::from_u128(1);
    let spend =
        |count| Command::Spend { task: "a".into(), goal, usage: Tokens::from_total(count).into() };
    host.send(spend(30));
    host.send(Command::Rewind { task: "a".into(), goal, usage: Tokens::from_total(20).into() });
    host.send(spend(25));
    assert_eq!(host.0.used(Budget::Tokens), 35);
    assert_eq!(host.0.usage().tokens().map(Tokens::total), Some(35));
}
