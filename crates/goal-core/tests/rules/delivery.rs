//! What becomes of a verified candidate, and what a landing holds it to.

use goal_core::delivery::Candidate;
use goal_core::plan::{self, Merge, Plan, Protection};
use goal_core::{
    Assurance, CheckRun, Command, GoalId, Inquiry, InquiryStep, PauseKind, Scrutiny, Status,
    TestCounts, Timestamp, TreeId, Verdict,
};

use crate::checker::{counted, fail, pass};
use crate::plans::open;
use crate::rig::{COMPLETE, Rig};

fn verify(rig: &mut Rig, progress: u64) {
    rig.finish(COMPLETE, progress);
    let candidate = Candidate { base: "base".into(), tree: TreeId::new("tree") };
    rig.act(|permit| Command::verify_candidate(permit, candidate));
    rig.verdict(Verdict::accept(Assurance::Checks, "it passes"));
}

fn verified() -> Rig {
    let mut rig = Rig::with(|goal| goal.branch("goal/plan"));
    verify(&mut rig, 1);
    rig
}

fn send_back(rig: &Rig) -> Command {
    Command::send_back(rig.goal().id(), Verdict::reject("it breaks task a"), None)
}

#[test]
fn work_that_is_sent_back_gets_a_turn_with_the_reason_and_the_messages_that_it_missed() {
    let mut rig = Rig::with(|goal| goal.branch("goal/plan"));
    rig.finish(COMPLETE, 1);
    rig.say("mind the docs");
    let candidate = Candidate { base: "base".into(), tree: TreeId::new("tree") };
    rig.act(|permit| Command::verify_candidate(permit, candidate));
    rig.verdict(Verdict::accept(Assurance::Checks, "it passes"));
    assert!(rig.view().goal.unwrap().undelivered);

    rig.send(send_back(&rig));
    assert_eq!((rig.goal().status(), rig.goal().undelivered()), (Status::Active, None));
    assert!(rig.prompt().contains("it breaks task a") && rig.prompt().contains("mind the docs"));
}

#[test]
fn only_verified_work_that_is_not_on_the_branch_can_be_sent_back() {
    let mut running = Rig::running();
    assert!(running.refusal(send_back(&running)).contains("send back"));

    let mut delivered = verified();
    delivered.send(Command::deliver(delivered.goal().id(), "commit".into()));
    assert!(delivered.refusal(send_back(&delivered)).contains("send back"));
    assert_eq!(delivered.view().goal.unwrap().commit.as_deref(), Some("commit"));
}

#[test]
fn an_agent_that_does_nothing_about_it_is_paused_as_for_any_empty_proposal() {
    let mut rig = verified();
    for _ in 0..3 {
        rig.send(send_back(&rig));
        verify(&mut rig, 0);
    }
    rig.send(send_back(&rig));
    assert_eq!(rig.pause_kind(), Some(PauseKind::EmptyProposals));
}

fn check(passes: u32, tests: Option<u64>) -> plan::Check {
    let tests = tests.map(|passed| TestCounts::new(passed, 0, 0));
    plan::Check { command: "t".into(), passes, tests, ..plan::Check::default() }
}

fn after_landing(check: plan::Check) -> Plan {
    let task = || "a".into();
    let merge = Merge {
        goal: Some(GoalId::from_u128(1)),
        parent: "base".into(),
        tree: TreeId::new("tree"),
        checks: vec![check],
        protection: Protection::default(),
        own: Vec::new(),
    };
    let mut plan = Plan::default();
    let [outline, begin] = open(&[("a", &[])], 1, &[]);
    for command in [
        outline,
        begin,
        plan::Command::AskToLand { task: task(), submission: plan::Submission::default() },
        plan::Command::Report { task: task(), trial: 1, result: plan::TrialResult::Passed(merge) },
        plan::Command::Land { task: task(), commit: "a".into(), assurance: None },
    ] {
        assert!(!plan.handle(command, Timestamp::default()).is_empty());
    }
    plan
}

/// The reason why a task cannot land, given exactly these runs. `own` have verified this very tree.
#[track_caller]
fn objection(landed: plan::Check, own: &[plan::Check], runs: &[CheckRun]) -> Option<String> {
    let plan = after_landing(landed);
    let terms = (plan.guards(), own);
    let mut inquiry = Inquiry::of_landing(Some(verified().goal()), terms, Scrutiny::Full, Some(7));
    let mut runs = runs.iter();
    loop {
        match inquiry.step(|| Some(7)) {
            InquiryStep::CompareProtected => inquiry.compared(None),
            InquiryStep::RunCheck { .. } => {
                inquiry.checked(runs.next().unwrap().clone().between(Some(7), Some(7)));
            }
            InquiryStep::ListTestChanges => inquiry.listed(Ok(goal_core::TestChanges::default())),
            InquiryStep::FixCandidate => {}
            InquiryStep::Conclude(verdict) => {
                assert_eq!(runs.len(), 0, "runs were left");
                return (!verdict.is_accepted()).then(|| verdict.reason().to_owned());
            }
            step => panic!("{step:?}"),
        }
    }
}

#[test]
fn a_landed_check_keeps_its_tests() {
    let objection = |run| objection(check(1, Some(3)), &[], &[run]);
    assert_eq!(objection(counted(&[[4, 0, 0]])), None);
    assert!(objection(counted(&[[2, 0, 0]])).unwrap().contains("ran 2 tests"));
    assert!(objection(counted(&[[3, 0, 1]])).unwrap().contains("skipped 1 test"));
    assert!(objection(pass()).unwrap().contains("shows no tests"));
}

#[test]
fn a_check_that_landed_without_tests_is_asked_for_none() {
    assert_eq!(objection(check(1, Some(0)), &[], &[counted(&[[0, 0, 0]])]), None);
}

#[test]
fn a_landed_check_keeps_its_passes() {
    assert_eq!(objection(check(3, None), &[], &[pass(), pass(), pass()]), None);
    assert!(objection(check(3, None), &[], &[pass(), fail()]).unwrap().contains("Run 2 of the 3"));
}

#[test]
fn the_runs_that_verified_the_same_tree_count_and_are_held_to_the_landed_terms() {
    assert_eq!(objection(check(2, Some(3)), &[check(2, Some(3))], &[]), None);
    assert_eq!(objection(check(2, None), &[check(1, None)], &[pass()]), None);
    assert!(
        objection(check(1, Some(3)), &[check(1, Some(2))], &[]).unwrap().contains("ran 2 tests")
    );
}
